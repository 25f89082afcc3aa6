"""Whom advice can be for at all."""

from fhir_mapping.chart import Chart
from fhir_mapping.predictors.person import ADULT

DIED = "The patient has died."


def not_a_living_adult(chart: Chart) -> str | None:
    """Returns the reason if the patient has surely died or is surely under 18, or else None."""
    if chart["deceased"].value:
        return DIED
    return "Under 18." if max(chart["age"].possibilities) < ADULT else None
