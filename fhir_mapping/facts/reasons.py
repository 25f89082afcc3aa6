"""The diagnoses that an order gives as its `reasonCode`."""

import re
from collections.abc import Iterable

from fhir_mapping.dates import When
from fhir_mapping.facts.codes import (
    coded,
    diagnosis_by_name,
    has_standard_coding,
    label_of,
    names_of,
    reference_to,
    starting,
)
from fhir_mapping.facts.linking import PAST_EVENT, STROKES_AND_BLEEDS
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.facts.unmatched import diagnosis_in_words
from fhir_mapping.resources import Clinical, CodeableConcept
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.index import REMOVED

_NOT_DIAGNOSES = ("obs_", "drug_", "ethnicity_", "dipstick_", "reason_", REMOVED)
_PREVENTION = re.compile(r"\b(prophyla|prevent|risk|screen)", re.IGNORECASE)
# "Stroke" as the reason for apixaban usually means the stroke that it is to prevent.
_OFTEN_ONLY_FEARED = STROKES_AND_BLEEDS | {"systemic_embolism", "myocardial_infarction"}


def _diagnoses_in(reason: CodeableConcept, terminology: Terminology) -> frozenset[str]:
    """Returns what a reason says the patient has: in "stroke prevention in AF", only the AF."""
    concepts = coded(reason, terminology) or diagnosis_by_name(reason, terminology)
    for name in filter(_PREVENTION.search, names_of(reason) if concepts else ()):
        concepts &= terminology.diagnosis_mentioned(name)
    return concepts - starting(concepts, _NOT_DIAGNOSES)


def _read_words(
    order: Clinical,
    reason: CodeableConcept,
    when: When | None,
    terminology: Terminology,
    out: list[RecordItem],
) -> None:
    """A reason such as "AF, rate control" is possible, as the same words in a Condition are."""
    concepts = diagnosis_in_words(reason, terminology)
    if concepts and concepts.isdisjoint(_OFTEN_ONLY_FEARED):
        reference, label = reference_to(order), label_of(reason, terminology)
        out.append(Diagnosis(concepts, reference, label, when, certain=False, origin="reason"))


def read_reasons(
    order: Clinical,
    reasons: Iterable[CodeableConcept],
    when: When | None,
    terminology: Terminology,
    out: list[RecordItem],
    *,
    preventive: bool = False,
) -> None:
    """Keeps each diagnosis among an order's reasons, dated by the order.

    It is only possible if the order may be there to prevent it or to look for it: when
    `preventive` is set, and whenever it is a stroke, bleed, embolism or infarction.
    """
    for reason in reasons:
        concepts = _diagnoses_in(reason, terminology)
        if not concepts:
            if not (preventive or has_standard_coding(reason, terminology)):
                _read_words(order, reason, when, terminology, out)
            continue
        feared = not concepts.isdisjoint(_OFTEN_ONLY_FEARED) and PAST_EVENT not in concepts
        certain = not (preventive or feared)
        out.append(
            Diagnosis(
                concepts,
                reference_to(order),
                label_of(reason, terminology),
                when,
                status=None if certain else "possible",
                certain=certain,
                by_name=not coded(reason, terminology),
                origin="reason",
            )
        )
