"""The tests that an anticoagulation review would need, and that the record lacks."""

from cds_service.advice.assessment import Assessment
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.predictors.model import Basis


def tests_due(assessment: Assessment) -> list[str]:
    """A result that could not be read is not known to be missing."""
    chart = assessment.chart
    due = [
        names[0]
        for names in (("creatinine", "egfr"), ("haemoglobin",))
        if all(
            chart[n].basis is not Basis.UNKNOWN and not is_recent(chart, chart[n]) for n in names
        )
    ]
    if assessment.guideline.score == "atria" and chart["proteinuria"].basis is Basis.ASSUMED:
        due.append("urine_acr")
    return due
