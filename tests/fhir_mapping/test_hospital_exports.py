"""A hospital's export in the shapes of MIMIC-IV on FHIR. The patient and the stays are invented."""

from datetime import timedelta

import pytest

from tests.medicine_entries import period
from tests.records import (
    TODAY,
    ago,
    assessed,
    concept,
    condition,
    observation,
    patient,
    procedure,
    referring,
    resource,
    weight,
)

OWN = "http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-"


def own(system, code, display=None):
    return {"coding": [{"system": OWN + system, "code": code, "display": display}]}


def admission(name, start, end):
    fields = {"class": {"code": "EMER"}, "hospitalization": {"admitSource": {"text": "ED"}}}
    times = period(start, end, "T10:00:00-04:00")
    return resource("Encounter", id=name, status="finished", period=times, **fields)


def billed(code, version=10, stay="first"):
    link = {"reference": f"Encounter/{stay}"}
    return condition(own(f"diagnosis-icd{version}", code), None, encounter=link)


def ordered(name, stocked, dose, unit, often, status="completed"):
    """An order that runs from 98 to 92 days ago, and its Medication."""
    directions = {
        "text": stocked,
        "timing": {"code": own("medication-frequency", often)},
        "doseAndRate": [{"doseQuantity": {"value": dose, "unit": unit}}],
    }
    order = referring(
        "Medication/m",
        id="order",
        status=status,
        on=ago(98),
        encounter={"reference": "Encounter/first"},
        dispenseRequest={"validityPeriod": period(98, 92, "T16:00:00-04:00")},
        dosageInstruction=[directions],
    )
    named = [{"system": OWN + "medication-name", "value": name}]
    code = own("medication-formulary-drug-cd", "X1")
    return order, resource("Medication", id="m", subject=None, code=code, identifier=named)


def dose_given(code, system="formulary-drug-cd", display=None, **fields):
    named = own(f"medication-{system}", code, display)
    fields |= {"status": "completed", "effectiveDateTime": ago(95)}
    return resource("MedicationAdministration", medicationCodeableConcept=named, **fields)


ADMITTED = (patient(84), admission("first", 100, 90), *map(billed, ("I4891", "I10", "N390")))
UNDER_THE_ORDER = {"request": {"reference": "MedicationRequest/order"}}


def on_day(days_ago, *resources):
    return assessed(*ADMITTED, *resources, as_of=TODAY - timedelta(days_ago))


def test_there_is_no_af_and_no_gap_400_days_before_the_first_admission():
    before, during = on_day(500), on_day(95)
    assert (before.anticoagulation.outcome, before.gaps()) == ("not-applicable", [])
    assert (during.anticoagulation.outcome, during.gaps()) == ("recommend-review", [])


@pytest.mark.parametrize(
    ("code", "version", "recent"),
    [
        ("I6340", 10, {"recent_stroke"}),
        ("43411", 9, {"recent_stroke"}),
        ("K922", 10, {"recent_bleed"}),
        ("431", 9, {"recent_bleed"}),
        ("Z8673", 10, set()),
        ("I69351", 10, set()),
    ],
)
def test_a_stroke_or_bleed_is_recent_two_days_into_its_admission(code, version, recent):
    chart = on_day(38, admission("second", 40, 30), billed(code, version, "second")).chart
    assert {name for name in ("recent_stroke", "recent_bleed") if chart[name].value} == recent


def test_procedure_codes_are_not_taken_for_diagnoses():
    valve = procedure(own("procedure-icd10", "02RF0JZ"), ago(98))
    marrow_transplant = procedure(own("procedure-icd9", "4101"), ago(98))
    chart = on_day(80, valve, marrow_transplant).chart
    assert (chart["prosthetic_valve"].value, chart["myocardial_infarction"].value) == (True, False)


@pytest.mark.parametrize("status", ["completed", "stopped", "unknown"])
@pytest.mark.parametrize(
    ("order", "outcome"),
    [
        (("Warfarin", "5mg Tablet", 5, "mg", "DAILY16"), "treated"),
        (("Apixaban", "5mg Tablet", 5, "mg", "BID"), "treated"),
        (("Enoxaparin Sodium", "80mg/0.8mL Syringe", 80, "mg", "Q12H"), "treated"),
        (("Enoxaparin Sodium", "40mg/0.4mL Syringe", 40, "mg", "DAILY"), "recommend-review"),
        (("Heparin", "5000 Units / mL- 1mL Vial", 5000, "UNIT", "TID"), "recommend-review"),
        (("Heparin Sodium", "25,000 unit Premix Bag", 25000, "UNIT", "ASDIR"), "verify-record"),
        (("Senna", "1 Tablet", 1, "TAB", "BID:PRN"), "recommend-review"),
    ],
)
def test_a_finished_order_counts_in_the_middle_of_its_period_and_not_after(order, outcome, status):
    entries = (weight(80, ago(99)), *ordered(*order, status))
    assert on_day(95, *entries).anticoagulation.outcome == outcome
    assert on_day(85, *entries).anticoagulation.outcome == "recommend-review"


@pytest.mark.parametrize(
    ("dose", "taking"),
    [
        (dose_given("Warfarin", "name"), True),
        (dose_given("Insulin", "name"), False),
        (dose_given("225975", "icu", "Heparin Sodium (Prophylaxis)"), False),
        (dose_given("225152", "icu", "Heparin Sodium"), None),
        (dose_given("X1"), None),
    ],
)
def test_a_dose_may_have_its_name_as_its_code(dose, taking):
    assert on_day(95, dose).chart["anticoagulant"].value is taking


@pytest.mark.parametrize(("name", "taking"), [("Apixaban", True), ("Senna", False)])
def test_a_dose_with_only_a_formulary_code_is_of_its_orders_drug(name, taking):
    order, product = ordered(name, "1 Tablet", 1, "TAB", "BID")
    del order["dispenseRequest"]
    chart = on_day(95, order, product, dose_given("X1", **UNDER_THE_ORDER)).chart
    assert chart["anticoagulant"].value is taking


@pytest.mark.parametrize(
    ("name", "code", "value", "unit"),
    [
        ("inr", own("d-labitems", "51237", "INR(PT)"), 2.4, None),
        ("alt", own("d-labitems", "50861", "Alanine Aminotransferase (ALT)"), 30, "IU/L"),
        ("creatinine", concept("LP14355-9", "http://loinc.org", "Creatinine"), 1.1, "mg/dL"),
    ],
)
def test_results_are_read_by_the_laboratorys_names(name, code, value, unit):
    assert on_day(80, observation(code, value, unit, ago(98))).chart[name].value == value
