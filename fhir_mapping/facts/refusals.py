"""An anticoagulant that was not ordered or not taken, because of a refusal or contraindication."""

import re

from fhir_mapping.dates import parse_when
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.facts.codes import coded, diagnosis_by_name, label_of, reference_to, shortened
from fhir_mapping.facts.medicine_fields import MedicationUse
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.facts.products import named_product
from fhir_mapping.resources import CodeableConcept
from fhir_mapping.terminology import Terminology

_REASONS = frozenset({"reason_refused", "reason_contraindicated"})
_ANY_ANTICOAGULANT = re.compile(
    r"(?:oral )?anticoagula(?:nts?|tion)(?: (?:therapy|medications?|agents?|drugs?))?(?: \(.*\))?"
    r"|medicinal product acting as anticoagulant agent(?: \(product\))?",
    re.I,
)
# SNOMED CT's anticoagulant, as a substance and as a product.
_ANY_ANTICOAGULANT_CODES = ("372862008", "81839001")


def read_refusal(
    found: MedicationUse,
    status_reason: tuple[CodeableConcept, ...] | CodeableConcept,
    terminology: Terminology,
    out: list[RecordItem],
) -> bool:
    """Adds the reason as a finding, and says whether it is about anticoagulants as a whole.

    Refusing one drug is only a problem with that drug, since another may suit.
    """
    product = named_product(found, terminology)
    codes = [coding.code for coding in found.medication_codeable_concept.coding]
    one_drug = not product.concepts.isdisjoint(ORAL_ANTICOAGULANTS)
    every_drug = not one_drug and (
        any(code in _ANY_ANTICOAGULANT_CODES for code in codes)
        or any(_ANY_ANTICOAGULANT.fullmatch(name.strip()) for name in product.names)
    )
    if not (one_drug or every_drug):
        return False
    for reason in (*_each(status_reason), *_each(found.reason_code)):
        if _REASONS & (coded(reason, terminology) | diagnosis_by_name(reason, terminology)):
            concept = "anticoagulation_declined" if every_drug else "anticoagulant_problem"
            drug = product.names[0] if product.names else "Anticoagulant"
            label = shortened(f"{drug} not given: {label_of(reason, terminology)}")
            written, happened = found.dates()
            when = parse_when(written or happened)
            out.append(Diagnosis(frozenset({concept}), reference_to(found), label, when))
            break
    return every_drug


def _each(codes: tuple[CodeableConcept, ...] | CodeableConcept) -> tuple[CodeableConcept, ...]:
    return codes if isinstance(codes, tuple) else (codes,)
