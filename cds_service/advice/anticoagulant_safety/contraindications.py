"""Rules on patients in whom a particular anticoagulant is unsafe."""

from typing import NamedTuple

from cds_service.advice.anticoagulant_safety.labels.model import Region
from cds_service.advice.anticoagulant_safety.labels.reading import excluded_liver_classes
from cds_service.advice.anticoagulant_safety.sources import EMA, LABEL_TABLES, LABELS
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_ANTICOAGULANT,
    EACH_DOAC,
    EACH_ORAL_ANTICOAGULANT,
    Treatment,
    taken_before,
)
from cds_service.advice.rule import (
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
from fhir_mapping.drugs import VITAMIN_K_ANTAGONISTS, drug_name
from fhir_mapping.facts.model import Fact
from fhir_mapping.needs import searches_for
from fhir_mapping.searches import CONDITIONS, ONLY
from fhir_mapping.values import Basis, Value

_PREGNANT = Message(
    "{Subject} in pregnancy: urgent specialist review; do not stop it unadvised",
    rules_out="pregnancy",
)
_ALLERGIC = Message(
    "{Subject} with a recorded allergy to it: check the reaction", rules_out="recorded allergy"
)
_ANTIPHOSPHOLIPID = Message(
    "{Subject} with antiphospholipid syndrome: DOACs are not recommended; {ask}",
    lambda chart, figures: ["Clots recur more often on a DOAC, above all if triple-positive."],
    rules_out="antiphospholipid syndrome",
)
_DECOMPENSATED = Message(
    "{Subject} with decompensated cirrhosis: DOACs are unsuitable; ask a liver specialist",
    rules_out="decompensated cirrhosis",
)
_CLASS_EXCLUDED = Message(
    "{Subject} with Child-Pugh class {grade} liver disease, which rules it out: review the drug",
    rules_out="Child-Pugh class {grade}",
)
_CLASS_UNKNOWN = Message(
    "{Subject} with cirrhosis: its label excludes Child-Pugh class B and C; confirm the class",
    asks_for="the Child-Pugh class",
)


@reads(searches=searches_for(["anticoagulant_problem"]))
def anticoagulant_problems(case: Case) -> tuple[Fact, ...]:
    return case.chart["anticoagulant_problem"].evidence


class Ask(NamedTuple):
    routine: str
    urgent: str


@reads()
def in_place_of_a_doac(case: Case) -> Ask:
    """Returns what to ask for when no DOAC will do.

    It changes only words, so it declares no predictor that could hold a rule back.
    """
    problems = case.chart["anticoagulant_problem"].evidence
    is_allergic = any("allergy_to_drug_warfarin" in problem.concepts for problem in problems)
    if is_allergic or case.chart["pregnancy"].value:
        return Ask("ask a specialist", "ask a specialist urgently")
    for drug in VITAMIN_K_ANTAGONISTS:
        if drug in case.value_of(taken_before):
            return Ask(f"keep to {drug_name(drug)}", f"use only {drug_name(drug)}")
    return Ask("review for warfarin", "arrange warfarin urgently")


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


@rule(
    "doac-with-antiphospholipid-syndrome",
    "Antiphospholipid syndrome",
    about=EACH_DOAC,
    inputs=(in_place_of_a_doac,),
    chart=WARNING,
    order=WARNING,
    source=EMA,
)
def doac_with_antiphospholipid_syndrome(
    antiphospholipid_syndrome: bool, in_place_of_a_doac: Ask
) -> Verdict:
    """A DOAC with antiphospholipid syndrome."""
    if antiphospholipid_syndrome:
        return found(_ANTIPHOSPHOLIPID, ask=in_place_of_a_doac.routine)
    return PASSED


class Liver(NamedTuple):
    region: Region
    is_diseased: bool
    cirrhosis: Value
    decompensated: Value
    grade: Value
    """The Child-Pugh class that the record states."""


@reads(
    "chronic_liver_disease",
    "cirrhosis",
    searches=CONDITIONS,
    for_some=("decompensated_cirrhosis", "child_pugh_class"),
)
def liver(case: Case) -> Liver:
    chart = case.chart
    return Liver(
        case.site.region,
        bool(chart["chronic_liver_disease"].value),
        chart["cirrhosis"],
        chart["decompensated_cirrhosis"],
        chart["child_pugh_class"],
    )


@rule(
    "liver-contraindication",
    "Liver disease",
    about=EACH_DOAC,
    inputs=(liver,),
    chart=WARNING + INFO,
    order=WARNING + INFO,
    source=LABEL_TABLES,
)
def liver_contraindication(treatment: Treatment, liver: Liver) -> Verdict:
    """A DOAC with decompensated cirrhosis, or with a Child-Pugh class that its label excludes. It
    is info if the class of a cirrhosis is unknown and class B is excluded."""
    excluded, grade = excluded_liver_classes(liver.region, treatment.drug), liver.grade
    if grade.value and grade.value in excluded:
        return found(
            _CLASS_EXCLUDED, evidence=grade.evidence, changes=[grade.value], grade=grade.value
        )
    if liver.decompensated.value:
        return found(_DECOMPENSATED, evidence=liver.decompensated.evidence, changes=["C"])
    if liver.is_diseased and grade.basis is Basis.UNKNOWN:
        return not_checked("A Child-Pugh score may have been missed.", ONLY["liver"])
    if liver.cirrhosis.value and not grade.value and "B" in excluded:
        return found(_CLASS_UNKNOWN, "info", evidence=liver.cirrhosis.evidence)
    return PASSED
