"""The `_typeFilter` queries with which an export leaves out Observations that would not be read.

An Observation is exported if it matches any query. Only dated, numeric laboratory results and vital
signs are ever left out. A diagnosis or a smoking history that is coded as an Observation counts
however old it is, and so may a result with no date.
"""

from collections.abc import Iterable
from datetime import date
from typing import Literal
from urllib.parse import quote
from zlib import crc32

from fhir_mapping.client.manifest import Filter
from fhir_mapping.dates import months_before
from fhir_mapping.facts.units import LOOK_BACK_MONTHS, MEASURES
from fhir_mapping.sources.search_codes import codes_of, escaped, export_codes
from fhir_mapping.terminology import Terminology

FilterBy = Literal["years", "codes", "none"]

_DAYS_FOR_TIME_ZONES = 2
_UNDATED = "Observation?date:missing=true"


def filters_for(filter_by: FilterBy, terminology: Terminology, as_of: date) -> list[Filter]:
    """Return the filters to offer a server, narrowest first."""
    first_day = max(months_before(as_of, LOOK_BACK_MONTHS) - _DAYS_FOR_TIME_ZONES, 1)
    recent = f"Observation?date=ge{date.fromordinal(first_day)}"
    by_years = Filter("years", _queries(recent, terminology), as_of)
    if filter_by != "codes":
        return [by_years] if filter_by == "years" else []
    codes = _listed(export_codes(terminology))
    # The name changes with the codes, so that a kept download is made afresh when one is added.
    name = f"codes {crc32(codes.encode()):08x}"
    return [Filter(name, _queries(f"{recent}&code={codes}", terminology), as_of), by_years]


def _queries(recent: str, terminology: Terminology) -> tuple[str, ...]:
    """Return the query for recent results, with those for what counts at any age.

    The undated come first and last. A server that obeys only one query of several then sends
    nothing with a date, which the client notices.
    """
    lasting = frozenset(measure.concept for measure in MEASURES.values() if measure.lasting)
    # A blood pressure has no value of its own, but its components are numbers like any other.
    pressures = _listed(codes_of(frozenset({"obs_bp_panel"}), terminology))
    return (
        _UNDATED,
        recent,
        f"Observation?value-quantity:missing=true&code:not={pressures}",
        "Observation?category:not=laboratory&category:not=vital-signs",
        f"Observation?code={_listed(codes_of(lasting, terminology))}",
        _UNDATED,
    )


def _listed(codes: Iterable[tuple[str, str]]) -> str:
    """Bare codes are short, and match however a server spells their system."""
    return ",".join(sorted({quote(escaped(code), safe="") for _, code in codes}))
