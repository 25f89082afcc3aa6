"""Rules on patients in whom a particular anticoagulant is unsafe."""

from cds_service.advice.anticoagulant_safety.sources import LABELS
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_ANTICOAGULANT,
    EACH_ORAL_ANTICOAGULANT,
    Treatment,
)
from cds_service.advice.rule import (
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    reads,
    rule,
)
from fhir_mapping.facts.model import Fact
from fhir_mapping.needs import searches_for

_PREGNANT = Message("{Subject} in pregnancy: urgent specialist review; do not stop it unadvised")
_ALLERGIC = Message("{Subject} with a recorded allergy to it: check the reaction")


@reads(searches=searches_for(["anticoagulant_problem"]))
def anticoagulant_problems(case: Case) -> tuple[Fact, ...]:
    return case.chart["anticoagulant_problem"].evidence


@rule(
    "anticoagulant-in-pregnancy",
    "Pregnancy",
    about=EACH_ORAL_ANTICOAGULANT,
    chart=WARNING,
    order=WARNING,
    source=LABELS,
)
def anticoagulant_in_pregnancy(pregnancy: bool) -> Verdict:
    """An oral anticoagulant, with a pregnancy recorded within 10 months and not ended."""
    return found(_PREGNANT) if pregnancy else PASSED


@rule(
    "anticoagulant-allergy",
    "Allergy",
    about=EACH_ANTICOAGULANT,
    inputs=(anticoagulant_problems,),
    chart=WARNING,
    order=WARNING,
    source=LABELS,
)
def anticoagulant_allergy(
    treatment: Treatment, anticoagulant_problems: tuple[Fact, ...]
) -> Verdict:
    """An allergy to the same ingredient, even if it is unconfirmed."""
    allergy = f"allergy_to_{treatment.drug}"
    allergies = [problem for problem in anticoagulant_problems if allergy in problem.concepts]
    return found(_ALLERGIC, evidence=allergies) if allergies else PASSED
