"""Allergies to anticoagulants, and coronary disease in the family."""

import re

from fhir_mapping.dates import parse_when
from fhir_mapping.drugs import ANTICOAGULANTS
from fhir_mapping.facts.codes import (
    NEVER_TRUE,
    NONE,
    coded,
    diagnosis_by_name,
    label_of,
    names_of,
    number_in,
    reference_to,
    status_of,
)
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.resources import (
    NO_CODE,
    Clinical,
    CodeableConcept,
    Dates,
    Element,
    Quantity,
    Range,
    Status,
)
from fhir_mapping.terminology import Terminology

PREMATURE_UNDER_AGE = 60
_PREMATURE = frozenset({"family_history_chd_premature"})
_CORONARY = {"coronary_heart_disease", "myocardial_infarction"}
# HL7 v3 RoleCode, and the same relatives in words.
_FIRST_DEGREE = re.compile(
    r"n?(prn|fth|mth|sib|bro|sis|child)|(son|dau)c?"
    r"|(natural )?(parent|father|mother|sibling|brother|sister|child|son|daughter)",
    re.I,
)


def allergy_concepts(
    code: CodeableConcept, terminology: Terminology, only_if_named: bool = False
) -> frozenset[str]:
    """Returns an `allergy_to_` concept for each anticoagulant that the code names.

    With `only_if_named`, one of its names must also say "allergy".
    """
    names = [*names_of(code), label_of(code, terminology)]
    if only_if_named and not any("allerg" in name.lower() for name in names):
        return NONE
    drugs = coded(code, terminology).union(*map(terminology.medicine_named, names))
    return frozenset(f"allergy_to_{drug}" for drug in drugs if drug in ANTICOAGULANTS)


class Reaction(Element, frozen=True):
    substance: CodeableConcept = NO_CODE


class AllergyIntolerance(Clinical, frozen=True):
    clinical_status: Status = None
    verification_status: Status = None
    code: CodeableConcept = NO_CODE
    reaction: tuple[Reaction, ...] = ()
    onset_date_time: str | None = None
    recorded_date: str | None = None
    asserted_date: str | None = None

    def dates(self) -> Dates:
        return self.recorded_date or self.asserted_date, self.onset_date_time


def read_allergy(
    found: AllergyIntolerance, terminology: Terminology, out: list[RecordItem]
) -> None:
    """Unconfirmed allergies count, as GP Connect marks every one so."""
    clinical = status_of(found.clinical_status)
    if status_of(found.verification_status) in NEVER_TRUE:
        return
    if clinical in (*NEVER_TRUE, "resolved", "inactive"):
        return
    when = parse_when(found.onset_date_time or found.recorded_date or found.asserted_date)
    for code in (found.code, *(reaction.substance for reaction in found.reaction)):
        allergies = allergy_concepts(code, terminology)
        if allergies or "anticoagulant_problem" in coded(code, terminology):
            label = f"Allergy or intolerance: {label_of(code, terminology)}"
            concepts = allergies | {"anticoagulant_problem"}
            out.append(Diagnosis(concepts, reference_to(found), label, when))


class FamilyCondition(Element, frozen=True):
    code: CodeableConcept = NO_CODE
    onset_age: Quantity | None = None
    onset_range: Range | None = None


class FamilyMemberHistory(Clinical, frozen=True):
    status: str | None = None
    date: str | None = None
    relationship: CodeableConcept = NO_CODE
    deceased_age: Quantity | None = None
    condition: tuple[FamilyCondition, ...] = ()


def read_family_history(
    found: FamilyMemberHistory, terminology: Terminology, out: list[RecordItem]
) -> None:
    relative = found.relationship
    words = [coding.code or "" for coding in relative.coding] + names_of(relative)
    close = any(map(_FIRST_DEGREE.fullmatch, words))
    if not close or status_of(found.status) in NEVER_TRUE:
        return
    for condition in found.condition:
        code = condition.code
        concepts = coded(code, terminology) or diagnosis_by_name(code, terminology)
        if not concepts & (_CORONARY | _PREMATURE):
            continue
        span = condition.onset_range
        age = number_in(condition.onset_age or (span.high if span else None))
        died = number_in(found.deceased_age)
        if age is not None and age >= PREMATURE_UNDER_AGE:
            continue
        certain = age is not None or bool(concepts & _PREMATURE)
        certain = certain or (died is not None and died < PREMATURE_UNDER_AGE)
        label = f"{label_of(relative, terminology)}: {label_of(code, terminology)}"
        status = None if certain else "age at onset not stated"
        when = parse_when(found.date)
        out.append(Diagnosis(_PREMATURE, reference_to(found), label, when, None, status, certain))
