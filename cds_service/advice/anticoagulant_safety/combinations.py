"""Rules on an anticoagulant beside another drug that causes bleeding."""

from cds_service.advice.anticoagulant_safety.sources import LABELS, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    FULL_ANTICOAGULATION,
    Together,
    Treatment,
    about,
    together,
)
from cds_service.advice.rule import (
    CRITICAL,
    INFO,
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    not_checked,
    reads,
    rule,
)
from cds_service.advice.wording import named
from fhir_mapping.drugs import DOACS, HEPARINS, ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import Fact
from fhir_mapping.searches import MEDICINES, listed

_DUPLICATE = Message("More than one anticoagulant ({names}): confirm which should continue")
_ADDED_DRUG = Message(
    "{Subject} with an {kinds} raises bleeding risk: review whether both are needed",
    lambda chart, figures: (
        ["No infarction or stent in the last 12 months explains it."] * figures["unexplained"]
    ),
)


def _not_to_be_combined(taken: list[Treatment]) -> list[Together]:
    """Heparin beside warfarin is bridging, and beside a DOAC it is not."""
    oral = [each for each in taken if each.drug in ORAL_ANTICOAGULANTS]
    heparins = [each for each in taken if each.drug in HEPARINS and each.full_dose]
    return together(oral + heparins if any(each.drug in DOACS for each in oral) else oral)


@reads()
def stop_may_be_unread(case: Case) -> bool:
    """On a chart, one of two drugs has often been stopped, and the stop may be unread."""
    return not case.ordering and not case.chart.is_complete(MEDICINES)


@rule(
    "duplicate-anticoagulant",
    "A second anticoagulant",
    about=about("anticoagulation", _not_to_be_combined, "No oral anticoagulant is taken."),
    inputs=(stop_may_be_unread,),
    chart=WARNING,
    order=CRITICAL,
    source=LABELS,
)
def duplicate_anticoagulant(anticoagulation: Together, stop_may_be_unread: bool) -> Verdict:
    """Two oral anticoagulants, or a DOAC with a treatment dose of heparin."""
    drugs = anticoagulation.treatments
    if len(drugs) == 1:
        return PASSED
    if stop_may_be_unread:
        return not_checked("One of the drugs may have been stopped.")
    names = listed(drug.name for drug in drugs) if len(drugs) == 2 else f"{len(drugs)} drugs"
    return found(_DUPLICATE, names=names)


@reads("nsaid", "antiplatelet", "recent_infarction_or_stent")
def added_drugs(case: Case) -> dict[str, tuple[Fact, ...]]:
    """The entries for each kind of drug that adds to bleeding, and that nothing explains."""
    chart = case.chart
    explained = chart["recent_infarction_or_stent"].value
    kinds = ("nsaid",) if explained else ("nsaid", "antiplatelet")
    return {kind: chart[kind].evidence for kind in kinds if chart[kind].value}


@rule(
    "antiplatelet-or-nsaid",
    "Antiplatelet or NSAID",
    about=FULL_ANTICOAGULATION,
    inputs=(added_drugs,),
    chart=INFO,
    order=INFO,
    source=OUR_JUDGEMENT,
)
def antiplatelet_or_nsaid(added_drugs: dict[str, tuple[Fact, ...]]) -> Verdict:
    """An NSAID, or an antiplatelet with no infarction or stent in 12 months to explain it."""
    if not added_drugs:
        return PASSED
    entries = tuple(entry for each in added_drugs.values() for entry in each)
    return found(
        _ADDED_DRUG,
        evidence=entries,
        also_about=entries,
        kinds=" and an ".join(map(named, added_drugs)),
        unexplained="antiplatelet" in added_drugs,
    )
