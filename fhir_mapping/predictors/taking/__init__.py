"""Which medicines a patient is taking on the as-of date, since when, and at what dose.

Each drug has one timeline. `spans` works out what each entry says by itself, `weighing` sets the
entries against each other, and `histories` gives the result.
"""

from fhir_mapping.predictors.taking.directions import dose_of, intensity, is_systemic
from fhir_mapping.predictors.taking.hindsight import as_it_stood
from fhir_mapping.predictors.taking.histories import DrugHistory, State, current, history
from fhir_mapping.predictors.taking.spans import day_text

__all__ = [
    "DrugHistory",
    "State",
    "as_it_stood",
    "current",
    "day_text",
    "dose_of",
    "history",
    "intensity",
    "is_systemic",
]
