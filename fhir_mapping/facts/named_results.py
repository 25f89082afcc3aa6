"""Results whose code is unusable, matched by their whole name and a unit that fits."""

import re

from fhir_mapping.facts.codes import NONE, names_of
from fhir_mapping.facts.measurements import read_value
from fhir_mapping.facts.observation_fields import Component, Observation
from fhir_mapping.facts.units import Measure, conversion, measure_among, searches_using
from fhir_mapping.terminology import Terminology

_QUESTIONS = frozenset({"obs_smoking_status", "obs_history"})
_WITH_A_UNIT = re.compile(r"(.{1,120}?) ?[(\[]([^()\[\]]{1,20})[)\]]")
_NOT_BLOOD = re.compile(r"urin|csf|fluid|dialys|\bcord\b|birth", re.IGNORECASE)


def result_by_name(result: Observation | Component, terminology: Terminology) -> frozenset[str]:
    """Returns the concepts of the measurement or question that a whole name matches, if any."""
    names = names_of(result.code)
    for name in names:
        concepts = terminology.diagnosis_named(name) or _without_its_unit(name, terminology)
        if questions := concepts & _QUESTIONS:
            return questions
        if (measure := measure_among(concepts)) and _fits(measure, result, names, terminology):
            return concepts
    return NONE


def _without_its_unit(name: str, terminology: Terminology) -> frozenset[str]:
    """Reads "Weight (kg)", but not "Creatinine (urine)"."""
    if not name.endswith((")", "]")) or not (parts := _WITH_A_UNIT.fullmatch(name)):
        return NONE
    concepts = terminology.diagnosis_named(parts[1])
    measure = measure_among(concepts)
    return concepts if measure and conversion(measure.concept, None, parts[2])[0] else NONE


def _fits(
    measure: Measure, result: Observation | Component, names: list[str], terminology: Terminology
) -> bool:
    if measure.source != "urine" and any(map(_NOT_BLOOD.search, names)):
        return False
    reading = read_value(measure, result, terminology)
    return reading is not None and reading[-1] is None


def searches_with_unit_of(result: Observation | Component) -> frozenset[str]:
    """Returns the searches that an unnamed result could belong to, going by its unit."""
    quantity = result.value_quantity
    if quantity is None:
        return NONE
    units = ("".join(quantity.code or ""), quantity.unit or "")
    return NONE.union(*map(searches_using, units))
