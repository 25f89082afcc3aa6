"""Rules on an anticoagulant beside another drug that causes bleeding."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.sources import ESC, LABELS, OUR_JUDGEMENT, PINCER
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_ORAL_ANTICOAGULANT,
    FULL_ANTICOAGULATION,
    ORAL_OR_FULL_ANTICOAGULATION,
    Together,
    in_doubt,
    ruled_out,
    together,
    treatments,
)
from cds_service.advice.rule import (
    CRITICAL,
    INFO,
    LIST,
    NOT_SHOWN,
    PASSED,
    WARNING,
    About,
    Case,
    Message,
    Verdict,
    found,
    not_applicable,
    not_checked,
    reads,
    rule,
)
from cds_service.advice.wording import named
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import (
    ANTICOAGULANTS,
    ANTIPLATELETS,
    DOACS,
    GASTROPROTECTION,
    HEPARINS,
    NSAIDS,
    P2Y12_INHIBITORS,
    UNIDENTIFIED,
)
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors.events import happened_on
from fhir_mapping.predictors.taking import current
from fhir_mapping.searches import MEDICINES, listed

TRIPLE_THERAPY_DAYS = 45
"""Our limit. The guidelines stop aspirin within a month, and we allow two weeks more."""

_LONGEST_REASON = 28
_NO_PROTECTION = "No gastroprotection is on record: consider a proton pump inhibitor."


def _about_the_added_drug(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    if figures["unexplained"]:
        yield "No infarction or stent in the last 12 months explains it."
    if not current(chart, GASTROPROTECTION) and chart.is_complete(MEDICINES):
        yield _NO_PROTECTION


def _about_prophylaxis(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    if any(each.drug in HEPARINS and not each.full_dose for each in figures["drugs"]):
        yield "The EU label rules out heparin beside a DOAC, even at a prophylactic dose."


_DUPLICATE = Message(
    "More than one anticoagulant ({names}): confirm which should continue", _about_prophylaxis
)
_DUPLICATE_SETTLED = Message("More than one anticoagulant ({names}): {action} {drug}{why}")
_DUPLICATE_UNSUITABLE = Message("More than one anticoagulant ({names}), and none suits: review all")
_ADDED_DRUG = Message(
    "{Subject} with an {kinds} raises bleeding risk: review whether both are needed",
    _about_the_added_drug,
)
_TRIPLE_THERAPY = Message(
    "{Subject} with aspirin and a P2Y12 inhibitor beyond 45 days: review stopping {which}",
    _about_the_added_drug,
)
_UNPROTECTED = Message("{Subject} with an {kinds} and no gastroprotection: consider adding it")


@reads(*treatments.predictors, searches=MEDICINES)
def not_to_be_combined(case: Case) -> list[Together] | Verdict:
    """Returns the anticoagulants of which only one should be taken.

    Heparin beside warfarin is bridging, so it is left out. Beside a DOAC it is not, and the EU
    labels contraindicate it at any dose.
    """
    oral = case.value_of(EACH_ORAL_ANTICOAGULANT.subjects)
    if isinstance(oral, Verdict):
        return oral
    heparins = [
        each
        for each in case.value_of(treatments)
        if each.drug in HEPARINS and (each.full_dose or case.site.region == "eu")
    ]
    return together(oral + heparins if any(each.drug in DOACS for each in oral) else oral)


@reads()
def stop_may_be_unread(case: Case) -> bool:
    """On a chart, one of two drugs has often been stopped, and the stop may be unread."""
    return not case.ordering and not case.chart.is_complete(MEDICINES)


@reads()
def another_may_be_taken(case: Case) -> bool:
    return bool(in_doubt(case.chart, ANTICOAGULANTS) or current(case.chart, (UNIDENTIFIED,)))


@rule(
    "duplicate-anticoagulant",
    "A second anticoagulant",
    about=About("anticoagulation", not_to_be_combined, "No oral anticoagulant is taken."),
    inputs=(stop_may_be_unread, another_may_be_taken, ruled_out),
    chart=WARNING,
    order=CRITICAL,
    source=LABELS,
)
def duplicate_anticoagulant(
    anticoagulation: Together,
    stop_may_be_unread: bool,
    another_may_be_taken: bool,
    ruled_out: dict[str, str],
) -> Verdict:
    """Two oral anticoagulants, or a DOAC with a treatment dose of heparin. Under the EU label, a
    DOAC with any dose of heparin. It says which to stop if another finding settles that."""
    drugs = anticoagulation.treatments
    if len(drugs) == 1:
        return not_checked("Another entry may be one.") if another_may_be_taken else PASSED
    if stop_may_be_unread:
        return not_checked("One of the drugs may have been stopped.")
    names = listed(drug.name for drug in drugs) if len(drugs) == 2 else f"{len(drugs)} drugs"
    unsuitable = [each for each in drugs if each.drug in ruled_out]
    if len(unsuitable) == len(drugs):
        return found(_DUPLICATE_UNSUITABLE, names=names)
    if len(unsuitable) != 1:
        return found(_DUPLICATE, names=names, drugs=drugs)
    (to_stop,) = unsuitable
    action = "do not start" if to_stop.is_draft else "stop"
    reason = ruled_out[to_stop.drug]
    why = f" ({reason})" if len(reason) <= _LONGEST_REASON else ", which is ruled out"
    return found(_DUPLICATE_SETTLED, names=names, action=action, drug=to_stop.name, why=why)


@reads("nsaid", "antiplatelet")
def added_drugs(case: Case) -> dict[str, tuple[Fact, ...]]:
    """Returns the entries for each kind of drug that adds to bleeding."""
    chart = case.chart
    return {kind: chart[kind].evidence for kind in ("nsaid", "antiplatelet") if chart[kind].value}


def _kinds(kinds: Iterable[str]) -> str:
    return " and an ".join(map(named, kinds))


@reads()
def is_triple_therapy_overdue(case: Case) -> bool:
    return case.has_found(combination_overdue)


@rule(
    "antiplatelet-or-nsaid",
    "Antiplatelet or NSAID",
    about=ORAL_OR_FULL_ANTICOAGULATION,
    inputs=(added_drugs, is_triple_therapy_overdue),
    chart=INFO,
    order=INFO,
    source=OUR_JUDGEMENT,
)
def antiplatelet_or_nsaid(
    anticoagulation: Together,
    added_drugs: dict[str, tuple[Fact, ...]],
    recent_infarction_or_stent: bool,
    is_triple_therapy_overdue: bool,
) -> Verdict:
    """An NSAID, or an antiplatelet with no infarction or stent in 12 months to explain it.
    Rivaroxaban 2.5 mg is meant to be taken with aspirin."""
    is_full_dose = any(treatment.full_dose for treatment in anticoagulation.treatments)
    added = dict(added_drugs)
    if recent_infarction_or_stent or is_triple_therapy_overdue or not is_full_dose:
        added.pop("antiplatelet", None)
    if not added:
        return PASSED
    entries = tuple(entry for each in added.values() for entry in each)
    return found(
        _ADDED_DRUG,
        evidence=entries,
        also_about=entries,
        changes=(c for entry in entries for c in entry.concepts if c in ANTIPLATELETS + NSAIDS),
        kinds=_kinds(added),
        unexplained="antiplatelet" in added,
    )


@reads("antiplatelet")
def dual_antiplatelets(case: Case) -> tuple[Fact, ...]:
    """Returns the entries for aspirin and a P2Y12 inhibitor, if both are taken."""
    chart = case.chart
    aspirin, p2y12 = current(chart, ("drug_aspirin",)), current(chart, P2Y12_INHIBITORS)
    return (*aspirin, *p2y12) if aspirin and p2y12 and chart["antiplatelet"].value else ()


@reads("myocardial_infarction", "coronary_stent")
def last_stent_or_infarction(case: Case) -> tuple[Fact, int] | None:
    """Returns the latest event, and the fewest days that can have passed since.

    A "history of" entry counts only if no other gives a date, and the event is then at least as old
    as the entry.
    """
    chart = case.chart
    events = chart["myocardial_infarction"].evidence + chart["coronary_stent"].evidence
    dated = [event for event in events if happened_on(event)] or events
    days = [(event, chart.today - event.when.last) for event in dated if event.when]
    return min(days, key=lambda each: each[1], default=None)


@rule(
    "combination-overdue",
    "Two antiplatelets",
    about=FULL_ANTICOAGULATION,
    inputs=(dual_antiplatelets, last_stent_or_infarction),
    chart=WARNING,
    order=WARNING,
    source=ESC,
)
def combination_overdue(
    dual_antiplatelets: tuple[Fact, ...],
    last_stent_or_infarction: tuple[Fact, int] | None,
    recent_infarction_or_stent: bool,
) -> Verdict:
    """Aspirin and a P2Y12 inhibitor as well as the anticoagulant, over 45 days after the latest
    stent or infarction."""
    if not dual_antiplatelets:
        return PASSED
    if not last_stent_or_infarction:
        return not_applicable("No stent or infarction with a date is on record.")
    event, days = last_stent_or_infarction
    if days <= TRIPLE_THERAPY_DAYS:
        return PASSED
    return found(
        _TRIPLE_THERAPY,
        evidence=(event, *dual_antiplatelets),
        also_about=dual_antiplatelets,
        changes=() if recent_infarction_or_stent else ("over a year",),
        which="aspirin" if recent_infarction_or_stent else "both",
        unexplained=not recent_infarction_or_stent,
    )


@reads(searches=MEDICINES)
def has_gastroprotection(case: Case) -> bool:
    return bool(current(case.chart, GASTROPROTECTION))


@rule(
    "no-gastroprotection",
    "Gastroprotection",
    about=ORAL_OR_FULL_ANTICOAGULATION,
    inputs=(added_drugs, has_gastroprotection),
    chart=LIST,
    order=NOT_SHOWN,
    source=PINCER,
)
def no_gastroprotection(
    added_drugs: dict[str, tuple[Fact, ...]], has_gastroprotection: bool
) -> Verdict:
    """An antiplatelet or an NSAID, with no proton pump inhibitor or H2 blocker."""
    if not added_drugs:
        return not_applicable("No antiplatelet or NSAID is taken.")
    if has_gastroprotection:
        return PASSED
    entries = [entry for each in added_drugs.values() for entry in each]
    return found(_UNPROTECTED, evidence=entries, kinds=_kinds(added_drugs))
