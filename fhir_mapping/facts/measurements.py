"""An Observation's value becomes a measurement in our unit, or one marked unusable."""

import re

from fhir_mapping.facts.codes import NONE, coded, names_of, number_in, shortened
from fhir_mapping.facts.model import rounded
from fhir_mapping.facts.observation_fields import Component, Observation
from fhir_mapping.facts.units import Measure, conversion
from fhir_mapping.resources import Quantity
from fhir_mapping.terminology import Terminology

DIPSTICK_ONE_PLUS_MG_DL = 30
_JUST = 1e-6
_NO_UNIT = Quantity()
_WRITTEN = re.compile(r"([<>]=?|[≤≥])? ?(\d+(?:\.\d+)?)(?: ?[-–] ?(\d+(?:\.\d+)?))? ?(.*)")
_POSITIVE = re.compile(r"\+{1,4}|[1-4] ?\+|\+[1-4]|positive|small|moderate|large", re.I)
_NEGATIVE = re.compile(r"neg(ative)?|nil|none|not detected|trace|\+/-|-", re.I)

Reading = tuple[float, float, float | str, str, str | None]
"""The last five fields of a `Measurement`: low, high, result, unit and problem."""


def read_value(
    measure: Measure, result: Observation | Component, terminology: Terminology
) -> Reading | None:
    """Reads a result into the measure's unit, or returns None if it has no value at all."""
    quantity = result.value_quantity
    if quantity is not None and (value := quantity.value) is not None:
        if isinstance(value, float):
            return _convert(measure, quantity.comparator, value, value, quantity)
        return _from_text(measure, f"{quantity.comparator or ''}{value}", quantity)
    if result.value_integer is not None:
        return _from_text(measure, str(result.value_integer), _NO_UNIT)
    if (span := result.value_range) is not None:
        low, high = number_in(span.low), number_in(span.high)
        if low is None and high is None:
            return None
        text = f"<={high}" if low is None else f">={low}" if high is None else f"{low}-{high}"
        return _from_text(measure, text, span.low or span.high or _NO_UNIT)
    answer = result.value_codeable_concept
    words = result.value_string or (answer and next(iter(names_of(answer)), "(coded)"))
    if not words:
        return None
    if measure.concept == "obs_urine_dipstick":
        concepts = coded(answer, terminology) if answer else NONE
        if reading := read_dipstick(measure, concepts, words.strip()):
            return reading
    if answer and measure.concept == "obs_child_pugh" and coded(answer, terminology):
        return None  # A coded class is a finding, not a number.
    return _from_text(measure, words, _NO_UNIT)


def read_dipstick(measure: Measure, concepts: frozenset[str], words: str = "") -> Reading | None:
    if "dipstick_positive" in concepts or _POSITIVE.fullmatch(words):
        return DIPSTICK_ONE_PLUS_MG_DL, measure.possible[1], "1+ or more", "", None
    if "dipstick_negative" in concepts or _NEGATIVE.fullmatch(words):
        return 0, DIPSTICK_ONE_PLUS_MG_DL - _JUST, "negative or trace", "", None
    return None


def _from_text(measure: Measure, text: str, unit: Quantity) -> Reading:
    """Reads a result that is written out, such as ">60", "55-60%" or "1.2 mg/dL"."""
    text = " ".join(shortened(text).split())
    match = _WRITTEN.fullmatch(text)
    if match is None:
        return 0, 0, text, "", "not a number"
    comparator, low, high, rest = match.groups()
    unit = Quantity(unit=rest) if rest else unit
    return _convert(measure, comparator, float(low), float(high or low), unit)


def _convert(
    measure: Measure, comparator: str | None, low: float, high: float, quantity: Quantity
) -> Reading:
    factor, unit = conversion(measure.concept, quantity.code, quantity.unit)
    if factor is None:
        return 0, 0, low, unit, "unknown unit" if unit else "no unit"
    if 0 < high <= measure.fraction_up_to:
        low, high = round(low * 100, 6), round(high * 100, 6)
    bottom, top = (low, high) if factor == 1 else (round(low * factor, 6), round(high * factor, 6))
    least, most = measure.possible
    result = low if low == high else f"{rounded(low)}–{rounded(high)}"
    if not least <= bottom <= top <= most:
        return 0, 0, result, unit, "impossible value"
    if not comparator:
        return bottom, top, result, unit, None
    result = f"{comparator[:2]}{rounded(low)}"
    if comparator in (">", ">=", "≥"):
        bottom, top = bottom + _JUST * (comparator == ">"), most
    elif comparator in ("<", "<=", "≤"):
        bottom, top = least, top - _JUST * (comparator == "<")
    else:
        return 0, 0, result, unit, "unknown comparator"
    return bottom, top, result, unit, None if bottom <= top else "impossible value"
