"""The diagnoses that an order gives as its `reasonCode`."""

import re
from collections.abc import Iterable

from fhir_mapping.dates import When
from fhir_mapping.facts.codes import coded, diagnosis_by_name, label_of, names_of, reference_to
from fhir_mapping.facts.linking import PAST_EVENT, STROKES_AND_BLEEDS
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.resources import Clinical, CodeableConcept
from fhir_mapping.terminology import Terminology

_NOT_DIAGNOSES = ("obs_", "drug_", "ethnicity_", "dipstick_", "reason_", "removed_by_site")
_PREVENTION = re.compile(r"\b(prophyla|prevent|risk|screen)", re.IGNORECASE)
# "Stroke" as the reason for apixaban usually means the stroke that it is to prevent.
_OFTEN_ONLY_FEARED = STROKES_AND_BLEEDS | {"systemic_embolism", "myocardial_infarction"}


def _concepts(reason: CodeableConcept, terminology: Terminology) -> frozenset[str]:
    return coded(reason, terminology) or diagnosis_by_name(reason, terminology)


def read_reasons(
    order: Clinical,
    reasons: Iterable[CodeableConcept],
    when: When | None,
    terminology: Terminology,
    out: list[RecordItem],
    *,
    preventive: bool = False,
) -> None:
    """Each diagnosis among the reasons, dated by the order.

    It is only possible if the order may be there to prevent it or to look for it: when
    `preventive` is set, and whenever it is a stroke, bleed, embolism or infarction.
    """
    for reason in reasons:
        concepts = frozenset(
            concept
            for concept in _concepts(reason, terminology)
            if not concept.startswith(_NOT_DIAGNOSES)
        )
        if not concepts or any(map(_PREVENTION.search, names_of(reason))):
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
