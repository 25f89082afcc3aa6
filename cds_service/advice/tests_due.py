"""The tests that an anticoagulation review would need, and that the record lacks."""

from cds_service.advice.assessment import Assessment
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.predictors.model import Basis


def tests_due(assessment: Assessment) -> list[str]:
    """A result that could not be read is not known to be missing."""
    chart = assessment.chart
    due = [
        names[0]
        for names in (("creatinine", "egfr"), ("haemoglobin",))
        if chart.is_complete(PREDICTORS[names[0]].sources)
        and not any(is_recent(chart, chart[name]) for name in names)
    ]
    if assessment.guideline.score == "atria" and chart["proteinuria"].basis is Basis.ASSUMED:
        due.append("urine_acr")
    return due
