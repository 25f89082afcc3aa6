"""Anticoagulation, signs of it elsewhere, and the other medicines that the scores ask about."""

from collections.abc import Iterator

from fhir_mapping.drugs import (
    ANTICOAGULANTS,
    ANTIPLATELETS,
    NSAIDS,
    ORAL_ANTICOAGULANTS,
    UNIDENTIFIED,
    VITAMIN_K_ANTAGONISTS,
)
from fhir_mapping.facts.model import Fact, Measurement, Medicine
from fhir_mapping.predictors import taking
from fhir_mapping.predictors.events import COPD_LOOK_BACK_MONTHS
from fhir_mapping.predictors.measurements import results
from fhir_mapping.predictors.model import EITHER, Need, Predictor, flag
from fhir_mapping.searches import CONDITIONS, MEDICINES, ONLY
from fhir_mapping.timeline import Timeline, latest, may_be_since, newest_first
from fhir_mapping.values import Basis, Value
from scores.time_in_range import rosendaal

RAISED_INR, RAISED_INR_DAYS = 1.8, 90
RECENT_HOLD_DAYS = 30
TIME_IN_RANGE_MONTHS = 6
PLAUSIBLE_SALBUTAMOL_PRESCRIPTIONS = 12
"""Our bound on how many more an unread medicine list could hold."""

_BLOOD = ONLY["blood"]


def _anticoagulant(chart: Timeline) -> Value:
    """When unknown, the evidence is whichever entries leave it in doubt."""
    doses = [(m, taking.intensity(chart, m)) for m in taking.current(chart, ANTICOAGULANTS)]
    if treating := tuple(medicine for medicine, dose in doses if dose == "treatment"):
        return Value(True, Basis.RECORDED, treating)
    doubts = [medicine for medicine, dose in doses if dose == "unclear"]
    doubts += taking.current(chart, (UNIDENTIFIED,))
    doubts += [m for m in _unsettled(chart) if taking.intensity(chart, m) != "prophylaxis"]
    if doubts:
        return Value(None, Basis.UNKNOWN, newest_first(doubts), EITHER)
    return flag(chart, (), MEDICINES)


def _unsettled(chart: Timeline) -> Iterator[Medicine]:
    """Entries that may be anticoagulants, and whose status or date leaves it open."""
    since = chart.months_ago(12)
    for concept in (*ANTICOAGULANTS, UNIDENTIFIED):
        for medicine in chart.record.facts.get(concept, ()):
            if type(medicine) is not Medicine or medicine.status not in ("active", "unknown"):
                continue
            if not chart.has_happened(medicine.when):
                # Nothing in a live record is from the future: it is planned, or misdated.
                if chart.now is not None:
                    yield medicine
            elif medicine.status == "unknown":
                dates = (taking.last_dated(chart, medicine), taking.stated_end(medicine))
                if dates[0] is None or any(may_be_since(when, since) for when in dates):
                    yield medicine


def _low_dose_anticoagulant(chart: Timeline) -> Value:
    medicines = taking.current(chart, ANTICOAGULANTS)
    return flag(
        chart, [m for m in medicines if taking.intensity(chart, m) == "prophylaxis"], MEDICINES
    )


def _held_anticoagulant(chart: Timeline) -> Value:
    medicines = newest_first(
        [m for m in chart.facts(Medicine, ANTICOAGULANTS) if m.status == "held"]
    )
    return flag(
        chart, [m for m in medicines if taking.intensity(chart, m) != "prophylaxis"], MEDICINES
    )


def _past_anticoagulant(chart: Timeline) -> Value:
    """The latest entry, other than a hold, for an oral anticoagulant that is no longer taken."""
    ended = chart.record.facts.keys() & set(ORAL_ANTICOAGULANTS)
    for taken in (chart["anticoagulant"], chart["low_dose_anticoagulant"]) if ended else ():
        ended = ended.difference(*(m.concepts for m in taken.evidence if taken.value))
    past = latest([m for m in chart.facts(Medicine, ended) if m.status != "held"])
    return flag(chart, newest_first(past)[:1], MEDICINES)


def _supplies_of_unknown_length(chart: Timeline) -> list[Medicine]:
    """Warfarin is often issued "as directed". At a tablet a day, these would still last."""
    found = []
    for drug in ORAL_ANTICOAGULANTS:
        supplies = [
            m
            for m in chart.facts(Medicine, (drug,))
            if (issued := taking.issued_on(chart, m))
            and taking.covers_today(chart, issued, m.quantity or 0)
            and taking.supply_days(m) is None
            and taking.intensity(chart, m) == "treatment"
        ]
        found += taking.not_since_ended(chart, drug, supplies)
    return found


def _inrs(chart: Timeline, months: int) -> tuple[Measurement, ...]:
    return newest_first([inr for inr in results(chart, "obs_inr", months) if not inr.problem])


def _treatment_elsewhere(chart: Timeline) -> Value:
    signs: list[Fact] = list(chart["long_term_anticoagulant"].evidence)
    raised = {
        inr.when: inr
        for inr in _inrs(chart, 12)
        if inr.low >= RAISED_INR and may_be_since(inr.when, chart.today - RAISED_INR_DAYS)
    }
    signs += [*raised.values()][:2] if len(raised) >= 2 else []
    since = chart.today - RECENT_HOLD_DAYS + 1
    held = chart["held_anticoagulant"].evidence
    signs += [m for m in held if may_be_since(chart.last_noted(m), since)]
    if not chart.record.facts.keys().isdisjoint(ORAL_ANTICOAGULANTS):
        signs += _supplies_of_unknown_length(chart)
    return flag(chart, newest_first(signs), MEDICINES | CONDITIONS | _BLOOD)


def _time_in_range(chart: Timeline) -> Value:
    """Only on a vitamin K antagonist, and only from enough readings."""
    medicines = chart["anticoagulant"].evidence if chart["anticoagulant"].value else ()
    if all(m.concepts.isdisjoint(VITAMIN_K_ANTAGONISTS) for m in medicines):
        unread = not medicines and not chart.is_complete(MEDICINES)
        return Value(None, Basis.UNKNOWN if unread else Basis.ABSENT)
    entries = chart.facts(Medicine, VITAMIN_K_ANTAGONISTS)
    began = min(m.when.first if m.when else 0 for m in entries)
    # The record may hold only the latest renewal, so an earlier INR that is raised still counts.
    inrs = tuple(
        inr
        for inr in _inrs(chart, TIME_IN_RANGE_MONTHS)
        if inr.low >= RAISED_INR or may_be_since(inr.when, began + 1)
    )
    share = rosendaal(sorted({(inr.when.first, inr.low) for inr in inrs if inr.when}))
    if share is None:
        return Value(None, Basis.ABSENT if chart.is_complete(_BLOOD) else Basis.UNKNOWN)
    return Value(share, Basis.DERIVED, inrs)


def _takes(name: str, label: str, *concepts: str) -> Predictor:
    def read(chart: Timeline) -> Value:
        medicines = taking.current(chart, concepts)
        return flag(chart, [m for m in medicines if not _is_topical(m)], MEDICINES)

    return Predictor(name, label, read, MEDICINES, concepts=concepts)


def _is_topical(medicine: Medicine) -> bool:
    """Most codes settle the route. An ingredient alone leaves it to the directions."""
    local_forms = ("drug_nsaid", "drug_respiratory_antibiotic")
    return not medicine.concepts.isdisjoint(local_forms) and taking.dose_of(medicine).topical


def _prescriptions(chart: Timeline, concept: str) -> list[Medicine]:
    """One a day at most. Plans and statements repeat their issues, so count only with none."""
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    recent = [m for m in chart.facts(Medicine, (concept,)) if may_be_since(m.when, since)]
    entries = [m for m in newest_first(recent) if not m.inpatient and not _is_topical(m)]
    entries = [m for m in entries if m.is_order] or entries
    return [*{m.when.first: m for m in entries if m.when}.values()]


def _salbutamol(chart: Timeline) -> Value:
    orders = tuple(_prescriptions(chart, "drug_salbutamol"))
    count = len(orders)
    if chart.is_complete(MEDICINES):
        return Value(count, Basis.RECORDED if count else Basis.ABSENT, orders)
    return Value(None, Basis.UNKNOWN, orders, (count, count + PLAUSIBLE_SALBUTAMOL_PRESCRIPTIONS))


def _antibiotic(chart: Timeline) -> Value:
    return flag(chart, _prescriptions(chart, "drug_respiratory_antibiotic"), MEDICINES)


PREDICTORS = (
    Predictor("anticoagulant", "Anticoagulant", _anticoagulant, MEDICINES, ("weight",)),
    Predictor(
        "low_dose_anticoagulant",
        "Anticoagulant at a dose too low for AF",
        _low_dose_anticoagulant,
        MEDICINES,
        ("weight",),
    ),
    Predictor(
        "held_anticoagulant", "Anticoagulant on hold", _held_anticoagulant, MEDICINES, ("weight",)
    ),
    Predictor(
        "past_anticoagulant",
        "Earlier anticoagulant",
        _past_anticoagulant,
        MEDICINES,
        ("anticoagulant", "low_dose_anticoagulant"),
    ),
    Predictor(
        "treatment_elsewhere",
        "Signs of anticoagulation elsewhere",
        _treatment_elsewhere,
        MEDICINES | _BLOOD,
        ("long_term_anticoagulant", "held_anticoagulant"),
        needs=(Need("obs_inr", months=12),),
    ),
    Predictor(
        "time_in_range",
        "Time with INR in range",
        _time_in_range,
        _BLOOD,
        ("anticoagulant",),
        "number",
        "%",
        (0, 100),
        needs=(Need("obs_inr", TIME_IN_RANGE_MONTHS),),
    ),
    _takes("antiplatelet", "Antiplatelet", *ANTIPLATELETS),
    _takes("nsaid", "NSAID", *NSAIDS),
    _takes("antihypertensive", "Antihypertensive", "drug_antihypertensive"),
    Predictor(
        "salbutamol_prescriptions",
        "Salbutamol prescriptions within 3 years",
        _salbutamol,
        MEDICINES,
        kind="number",
        limits=(0, 1100),
        concepts=("drug_salbutamol",),
    ),
    Predictor(
        "antibiotic_prescribed",
        "Respiratory antibiotic within 3 years",
        _antibiotic,
        MEDICINES,
        concepts=("drug_respiratory_antibiotic",),
    ),
)
