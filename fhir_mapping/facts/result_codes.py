"""What the code of an Observation means. A few hundred codes make up nearly all results."""

from functools import lru_cache

from msgspec import Struct

from fhir_mapping.facts.codes import coded
from fhir_mapping.facts.model import Unmatched
from fhir_mapping.facts.units import Measure, measure_among
from fhir_mapping.facts.unmatched import readable_code
from fhir_mapping.resources import CodeableConcept, Coding
from fhir_mapping.terminology import Terminology


class Meaning(Struct, frozen=True):
    concepts: frozenset[str]
    measure: Measure | None = None
    """What it measures, if that is one of our measurements."""
    other_test: Unmatched | None = None
    """Set when the code is sound and none of our concepts. It is all that is kept of a number."""
    by_name: bool = False


def meaning_of(code: CodeableConcept, terminology: Terminology) -> Meaning:
    """Returns what the codings mean, whatever the words beside them say."""
    if len(codings := code.coding) == 1:
        only = codings[0]
        return _of_one(only.system, only.code, terminology)
    return _worked_out(code, terminology)


@lru_cache(maxsize=8192)
def _of_one(system: str | None, code: str | None, terminology: Terminology) -> Meaning:
    return _worked_out(CodeableConcept((Coding(system, code),)), terminology)


def _worked_out(code: CodeableConcept, terminology: Terminology) -> Meaning:
    if concepts := coded(code, terminology):
        return Meaning(concepts, measure_among(concepts))
    readable = readable_code(code, terminology)
    return Meaning(concepts, other_test=Unmatched("results", readable) if readable else None)
