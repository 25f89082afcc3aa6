"""Anticoagulation, signs of it elsewhere, and the other medicines that the scores ask about."""

from fhir_mapping.drugs import (
    ANTICOAGULANTS,
    ANTIPLATELETS,
    NSAIDS,
    ORAL_ANTICOAGULANTS,
    UNIDENTIFIED,
)
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors import inrs, taking
from fhir_mapping.predictors.events import COPD_LOOK_BACK_MONTHS
from fhir_mapping.predictors.model import EITHER, Need, Predictor, flag
from fhir_mapping.predictors.taking import DrugHistory, State
from fhir_mapping.predictors.taking.spans import UNKNOWN_LENGTH
from fhir_mapping.predictors.taking.stays import in_hospital
from fhir_mapping.predictors.taking.weighing import RECENT_HOLD_DAYS
from fhir_mapping.searches import (
    CONDITIONS,
    MEDICINES,
    MEDICINES_AND_SUPPLIES,
    OLDER_MEDICINES,
    ONLY,
)
from fhir_mapping.timeline import Timeline, may_be_since, newest_first
from fhir_mapping.values import Basis, Value

PLAUSIBLE_SALBUTAMOL_PRESCRIPTIONS = 12
"""Our bound on how many more an unread medicine list could hold."""
MOST_PAST_ENTRIES = 10
"""How much of the anticoagulants' timeline is shown beside what is being taken."""

_BLOOD = ONLY["blood"]


def _histories(chart: Timeline, concepts: tuple[str, ...], *states: State) -> list[DrugHistory]:
    drugs = [taking.history(chart, name) for name in concepts if name in chart.record.facts]
    return [drug for drug in drugs if not states or drug.state in states]


def _entries(chart: Timeline, concepts: tuple[str, ...], state: State) -> list[Medicine]:
    """Returns the entries that put these drugs in this state, except doses too low for AF."""
    entries = (entry for drug in _histories(chart, concepts, state) for entry in drug.entries)
    return [entry for entry in entries if taking.intensity(chart, entry) != "prophylaxis"]


def _is_issue_of_unknown_length(entry: Medicine) -> bool:
    """Warfarin is often issued "as directed", which is a sign of treatment and no more."""
    return entry.kind == "order" and entry.remark == UNKNOWN_LENGTH


def _anticoagulant(chart: Timeline) -> Value:
    """True on a treatment dose. If unknown, its evidence is the entries that leave it in doubt."""
    doses = [(m, taking.intensity(chart, m)) for m in taking.current(chart, ANTICOAGULANTS)]
    past = _past_entries(chart)
    if treating := tuple(medicine for medicine, dose in doses if dose == "treatment"):
        return Value(True, Basis.RECORDED, treating, set_aside=past)
    doubts = [medicine for medicine, dose in doses if dose == "unclear"]
    doubts += taking.current(chart, (UNIDENTIFIED,))
    unsettled = _entries(chart, (*ANTICOAGULANTS, UNIDENTIFIED), State.IN_DOUBT)
    doubts += [entry for entry in unsettled if not _is_issue_of_unknown_length(entry)]
    if doubts:
        return Value(None, Basis.UNKNOWN, newest_first(doubts), EITHER, past)
    return flag(chart, (), MEDICINES_AND_SUPPLIES, past)


def _past_entries(chart: Timeline) -> tuple[Medicine, ...]:
    """Returns the oral anticoagulant entries that have ended, each saying what became of it."""
    past: list[Medicine] = []
    for drug in _histories(chart, ORAL_ANTICOAGULANTS):
        past += drug.other_entries(MOST_PAST_ENTRIES)
        past += drug.entries if drug.state not in (State.TAKING, State.IN_DOUBT) else ()
    return newest_first(past)[:MOST_PAST_ENTRIES]


def _low_dose_anticoagulant(chart: Timeline) -> Value:
    medicines = taking.current(chart, ANTICOAGULANTS)
    return flag(
        chart, [m for m in medicines if taking.intensity(chart, m) == "prophylaxis"], MEDICINES
    )


def _held_anticoagulant(chart: Timeline) -> Value:
    return flag(chart, newest_first(_entries(chart, ANTICOAGULANTS, State.HELD)), MEDICINES)


def _past_anticoagulant(chart: Timeline) -> Value:
    """True if an oral anticoagulant has stopped or lapsed.

    It cites the last entry of the latest.
    """
    ended = _histories(chart, ORAL_ANTICOAGULANTS, State.STOPPED, State.LAPSED)
    if chart["anticoagulant"].value is False and not chart["low_dose_anticoagulant"].value:
        # The user has said that what the record shows as current is no longer taken.
        ended += _histories(chart, ORAL_ANTICOAGULANTS, State.TAKING)
    latest = max(ended, key=lambda drug: drug.last_noted, default=None)
    return flag(chart, latest.entries[:1] if latest else (), MEDICINES)


def _treatment_elsewhere(chart: Timeline) -> Value:
    raised = inrs.raised_twice(chart) or chart["high_inr"].evidence
    signs: list[Fact] = [*chart["long_term_anticoagulant"].evidence, *raised]
    since = chart.today - RECENT_HOLD_DAYS + 1
    held = chart["held_anticoagulant"].evidence
    signs += [m for m in held if may_be_since(chart.last_noted(m), since)]
    unsettled = _entries(chart, ORAL_ANTICOAGULANTS, State.IN_DOUBT)
    signs += [entry for entry in unsettled if _is_issue_of_unknown_length(entry)]
    return flag(chart, newest_first(signs), MEDICINES | CONDITIONS | _BLOOD)


def _takes(name: str, label: str, *concepts: str) -> Predictor:
    def read(chart: Timeline) -> Value:
        return flag(chart, taking.current(chart, concepts), MEDICINES)

    return Predictor(name, label, read, MEDICINES, concepts=concepts)


def _prescriptions(chart: Timeline, concept: str) -> list[Medicine]:
    """Returns the prescriptions of the last 3 years, one a day at most.

    Dispenses and statements repeat the orders, so they count only if there are no orders.
    """
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    recent = [m for m in chart.facts(Medicine, (concept,)) if may_be_since(m.when, since)]
    entries = [
        m for m in newest_first(recent) if not in_hospital(chart, m) and taking.is_systemic(m)
    ]
    orders = [m for m in entries if m.kind == "order"]
    dispenses = [m for m in entries if m.kind == "dispense"]
    return [*{m.when.first: m for m in orders or dispenses or entries if m.when}.values()]


def _salbutamol(chart: Timeline) -> Value:
    orders = tuple(_prescriptions(chart, "drug_salbutamol"))
    count = len(orders)
    if chart.is_complete(MEDICINES):
        return Value(count, Basis.RECORDED if count else Basis.ABSENT, orders)
    return Value(None, Basis.UNKNOWN, orders, (count, count + PLAUSIBLE_SALBUTAMOL_PRESCRIPTIONS))


def _antibiotic(chart: Timeline) -> Value:
    return flag(chart, _prescriptions(chart, "drug_respiratory_antibiotic"), MEDICINES)


PREDICTORS = (
    Predictor(
        "anticoagulant", "Anticoagulant", _anticoagulant, MEDICINES_AND_SUPPLIES, ("weight",)
    ),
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
        MEDICINES | OLDER_MEDICINES,
        ("anticoagulant", "low_dose_anticoagulant"),
    ),
    Predictor(
        "treatment_elsewhere",
        "Signs of anticoagulation elsewhere",
        _treatment_elsewhere,
        MEDICINES | _BLOOD,
        ("long_term_anticoagulant", "held_anticoagulant", "high_inr"),
        needs=(Need("obs_inr", inrs.LOOK_BACK_MONTHS),),
    ),
    Predictor(
        "time_in_range",
        "Time with INR in range",
        inrs.time_in_range,
        _BLOOD,
        ("anticoagulant",),
        "number",
        "%",
        (0, 100),
        needs=(Need("obs_inr", inrs.LOOK_BACK_MONTHS),),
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
