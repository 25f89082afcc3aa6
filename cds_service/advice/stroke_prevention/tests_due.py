"""What a review card offers to order: the review, and the tests for it that the record lacks."""

from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Order
from cds_service.advice.orders import ANTICOAGULATION_REVIEW, CREATININE, HAEMOGLOBIN, LOINC
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.values import Basis

URINE_ACR = Order(
    "urine_acr",
    "test",
    "Urine albumin/creatinine ratio",
    "Order a urine albumin/creatinine ratio: no urine protein test on record",
    "urine_acr_ordered",
    (LOINC, "9318-7", "Albumin/Creatinine [Mass Ratio] in Urine"),
)
ORDERS = (ANTICOAGULATION_REVIEW, CREATININE, HAEMOGLOBIN, URINE_ACR)
_SHOWN_BY = {CREATININE: ("creatinine", "egfr"), HAEMOGLOBIN: ("haemoglobin",)}


def orders_for(assessment: Assessment) -> tuple[Order, ...]:
    return (ANTICOAGULATION_REVIEW, *tests_due(assessment))


def tests_due(assessment: Assessment) -> list[Order]:
    """Returns the tests that the record lacks. One whose search failed is not known to be due."""
    chart = assessment.chart
    due = [
        test
        for test, results in _SHOWN_BY.items()
        if chart.is_complete(PREDICTORS[results[0]].sources)
        and not any(is_recent(chart, chart[name]) for name in results)
    ]
    if assessment.guideline.score == "atria" and chart["proteinuria"].basis is Basis.ASSUMED:
        due.append(URINE_ACR)
    return due
