"""An anticoagulant that was not ordered or not taken, because of a refusal or contraindication."""

import re
from collections.abc import Iterable, Sequence

from fhir_mapping.dates import When, parse_when
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.facts.codes import (
    NONE,
    coded,
    diagnosis_by_name,
    label_of,
    names_of,
    reference_to,
    shortened,
)
from fhir_mapping.facts.medicine_fields import MedicationUse
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.facts.products import named_product
from fhir_mapping.resources import Clinical, CodeableConcept, each_of
from fhir_mapping.terminology import Terminology

_REASONS = frozenset({"reason_refused", "reason_contraindicated", "anticoagulation_declined"})
_ONE_DRUG, _EVERY_DRUG = "anticoagulant_problem", "anticoagulation_declined"
_THERAPY = re.compile(r"\b(therapy|treatment)\b", re.IGNORECASE)
_ANY_ANTICOAGULANT = re.compile(
    r"(?:oral )?anticoagula(?:nts?|tion)(?: (?:therapy|treatment|medications?|agents?|drugs?))?"
    r"(?: \(.*\))?|medicinal product acting as anticoagulant agent(?: \(product\))?",
    re.I,
)
# SNOMED CT's anticoagulant, as a substance, a product and a therapy.
_ANY_ANTICOAGULANT_CODES = ("372862008", "81839001", "182764009")


def read_refusal(
    found: MedicationUse,
    status_reason: tuple[CodeableConcept, ...] | CodeableConcept,
    terminology: Terminology,
    out: list[RecordItem],
) -> bool:
    """Reads a medicine that was not given, and says whether it is anticoagulants as a whole."""
    product, code = named_product(found, terminology), found.medication_codeable_concept
    reasons = (*each_of(status_reason), *each_of(found.reason_code))
    written, happened = found.dates()
    concept = _refused_concept(code, product.names, product.concepts)
    if concept and (reason := _first_refusal(reasons, terminology)):
        when = parse_when(written or happened)
        out.append(_refusal(found, concept, product.names, reason, when))
    return concept == _EVERY_DRUG


def read_refused_therapy(
    found: Clinical,
    code: CodeableConcept,
    reasons: Iterable[CodeableConcept],
    when: When | None,
    terminology: Terminology,
    out: list[RecordItem],
) -> None:
    """Reads anticoagulation that was not done. Refusing a test or a visit refuses no drug."""
    names = names_of(code)
    drugs = [terminology.medicine_named(name) for name in names if _THERAPY.search(name)]
    concept = _refused_concept(code, names, NONE.union(*drugs))
    if concept and (reason := _first_refusal(reasons, terminology)):
        out.append(_refusal(found, concept, names, reason, when))


def _refused_concept(
    code: CodeableConcept, names: Sequence[str], drugs: frozenset[str]
) -> str | None:
    """Returns the concept for refusing one drug, which leaves others open, or for refusing all."""
    if not drugs.isdisjoint(ORAL_ANTICOAGULANTS):
        return _ONE_DRUG
    is_coded = any(coding.code in _ANY_ANTICOAGULANT_CODES for coding in code.coding)
    is_named = any(_ANY_ANTICOAGULANT.fullmatch(name.strip()) for name in names)
    return _EVERY_DRUG if is_coded or is_named else None


def _first_refusal(reasons: Iterable[CodeableConcept], terminology: Terminology) -> str | None:
    """Returns the words of the first reason that is a refusal or a contraindication."""
    for reason in reasons:
        if _REASONS & (coded(reason, terminology) | diagnosis_by_name(reason, terminology)):
            return label_of(reason, terminology)
    return None


def _refusal(
    found: Clinical, concept: str, names: Sequence[str], reason: str, when: When | None
) -> Diagnosis:
    label = shortened(f"{names[0] if names else 'Anticoagulant'} not given: {reason}")
    return Diagnosis(frozenset({concept}), reference_to(found), label, when)
