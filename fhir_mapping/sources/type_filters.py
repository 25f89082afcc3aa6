"""The `_typeFilter` queries with which an export leaves out Observations that would not be read.

An Observation is exported if it matches any query. Only plain numeric results are ever left out:
a diagnosis or smoking status coded as an Observation counts however old, and so does a result with
no date.
"""

from datetime import date
from typing import Literal

from fhir_mapping.client.manifest import Filter
from fhir_mapping.terminology import Terminology

_DAYS_FOR_TIME_ZONES = 2


FilterBy = Literal["years", "codes", "none"]


def filters_for(filter_by: FilterBy, terminology: Terminology, as_of: date) -> list[Filter]:
    """Return the filters to offer a server, narrowest first."""
    return []
