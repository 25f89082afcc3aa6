"""Implanted Devices, ServiceRequests, and the reasons that orders give."""

import pytest

from tests.records import (
    AF,
    COPD,
    HYPERTENSION,
    LOINC,
    STROKE,
    WARFARIN,
    ago,
    assessed,
    concept,
    condition,
    medicine,
    predictor,
    procedure,
    resource,
)

IMPLANTS = (
    "mechanical_valve",
    "tissue_valve",
    "valve_of_unknown_type",
    "laa_percutaneous",
    "laa_surgical",
)
COMFORT, SPIROMETRY, REFUSED = "133918004", "127783003", "105480006"


def device(kind, status="active", **fields):
    owner = {"subject": None, "patient": {"reference": "Patient/p1"}}
    return resource("Device", type=kind and concept(kind), status=status, **owner | fields)


def request(code, on=10, status="active", intent="order", **fields):
    written = None if on is None else ago(on)
    given = {"code": concept(code), "status": status, "intent": intent, "authoredOn": written}
    return resource("ServiceRequest", **given | fields)


@pytest.mark.parametrize(
    ("found", "implant"),
    [
        (device("Mechanical mitral valve prosthesis"), "mechanical_valve"),
        (device("Aortic bi-leaflet heart valve with sewing ring"), "mechanical_valve"),
        (device("VALVE AORTIC MECH 23MM"), "mechanical_valve"),
        (device("Mechanical valve prosthesis"), "mechanical_valve"),
        (device("705991002"), "mechanical_valve"),
        (device(None, deviceName=[{"name": "On-X aortic valve 23mm"}]), "mechanical_valve"),
        (device("Aortic transcatheter heart valve bioprosthesis"), "tissue_valve"),
        (device("VALVE AORTIC 25MM"), "valve_of_unknown_type"),
        (device("WATCHMAN FLX 27mm"), "laa_percutaneous"),
        (device("Left atrial appendage occluder"), "laa_percutaneous"),
        (device("AtriClip LAA exclusion system"), "laa_surgical"),
        (device("Mechanical mitral valve prosthesis", "inactive"), None),
        (device("Mechanical mitral valve prosthesis", "entered-in-error"), None),
        (device("Mechanical ventilator exhalation valve"), None),
        (device("Ventriculoperitoneal shunt valve"), None),
        (device("Mitral valve annuloplasty ring"), None),
        (device("Mechanical heart valve sizer"), None),
        (device("Atrial septal occluder"), None),
        (device("Cardiac pacemaker"), None),
        (device(None), None),
    ],
)
def test_which_implant_a_device_is(found, implant):
    chart = assessed(found).chart
    assert [name for name in IMPLANTS if chart[name].value] == [implant] * bool(implant)
    assert not chart.record.gaps


@pytest.mark.parametrize(
    ("order", "palliative"),
    [
        (request(COMFORT), True),
        (request("Comfort measures only"), True),
        (request("Code status: DNR - Comfort Measures Only (CMO)"), True),
        (request("Code status: DNR"), False),
        (request(COMFORT, on=400), False),
        (request(COMFORT, status="revoked"), False),
        (request(COMFORT, status="draft"), False),
        (request(COMFORT, intent="proposal"), False),
        (request(COMFORT, doNotPerform=True), False),
        (request("Comfort mattress"), False),
    ],
)
def test_an_order_for_comfort_care_is_palliative_care(order, palliative):
    assert predictor("palliative_care", order).value is palliative


@pytest.mark.parametrize(
    ("order", "pending"),
    [
        (request(SPIROMETRY, on=180), "spirometry_ordered"),
        (request(SPIROMETRY, status="draft", intent="proposal"), "spirometry_ordered"),
        (request(SPIROMETRY, None, meta={"lastUpdated": ago(3)}), "spirometry_ordered"),
        (request(concept("2160-0", LOINC)), "creatinine_ordered"),
        (request(concept("24323-8", LOINC)), "creatinine_ordered"),
        (request("Full blood count"), "blood_count_ordered"),
        (request("Urine albumin/creatinine ratio"), "urine_acr_ordered"),
        (request("Anticoagulation review"), "anticoagulation_review_ordered"),
        (request("Respiratory review"), "respiratory_review_ordered"),
        (request(SPIROMETRY, on=190), None),
        (request(SPIROMETRY, None), None),
        (request(SPIROMETRY, status="completed"), None),
        (request(SPIROMETRY, status="revoked"), None),
        (request(SPIROMETRY, doNotPerform=True), None),
        (request("Incentive spirometry"), None),
        (request("Hemoglobin A1c"), None),
        (request("Full blood count", on=100), None),
        (request("182836005"), None),
    ],
)
def test_which_test_is_pending(order, pending):
    chart = assessed(order).chart
    names = "spirometry creatinine blood_count urine_acr anticoagulation_review respiratory_review"
    found = [f"{name}_ordered" for name in names.split() if chart[f"{name}_ordered"].value]
    assert found == [pending] * bool(pending)
    assert chart["spirometry_done"].value is False


@pytest.mark.parametrize(
    ("code", "reason", "forbidden", "declined"),
    [
        ("182764009", REFUSED, True, True),
        ("Anticoagulant therapy", "410536001", True, True),
        ("182764009", "Surgery on Monday", True, False),
        ("182764009", REFUSED, False, False),
        ("Anticoagulation clinic visit", REFUSED, True, False),
        (SPIROMETRY, REFUSED, True, False),
        ("Warfarin therapy", REFUSED, True, False),
    ],
)
def test_an_order_not_to_anticoagulate_needs_a_reason(code, reason, forbidden, declined):
    order = request(code, doNotPerform=forbidden, reasonCode=[concept(reason)])
    assert predictor("anticoagulation_declined", order).value is declined
    status = "not-done" if forbidden else "completed"
    not_done = procedure(code, ago(10), status=status, statusReason=concept(reason))
    assert predictor("anticoagulation_declined", not_done).value is declined


def test_a_tests_reason_is_only_possible_since_it_may_be_ruling_it_out():
    af = predictor("atrial_fibrillation", request("Holter monitor", reasonCode=[concept(AF)]))
    assert af.value is False
    assert [fact.note for fact in af.set_aside] == ["possible, the reason for an order"]
    copd = predictor("copd", request(SPIROMETRY, reasonCode=[concept(COPD)]))
    assert (copd.value, copd.set_aside) == (False, ())


def test_a_medicines_reason_is_a_diagnosis_even_if_the_drug_is_none_of_ours():
    for drug in (WARFARIN, "Levothyroxine 50 mcg"):
        (fact,) = predictor(
            "atrial_fibrillation", medicine(drug, reasonCode=[concept(AF)])
        ).evidence
        assert fact.reference.startswith("MedicationRequest/")


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("stroke", medicine(WARFARIN, reasonCode=[concept(STROKE)])),
        (
            "hypertension",
            medicine(WARFARIN, "entered-in-error", reasonCode=[concept(HYPERTENSION)]),
        ),
        ("hypertension", medicine(WARFARIN, doNotPerform=True, reasonCode=[concept(HYPERTENSION)])),
        (
            "atrial_fibrillation",
            medicine(WARFARIN, reasonCode=[concept(AF, display="AF prevention")]),
        ),
    ],
)
def test_a_reason_that_may_not_be_a_diagnosis_does_not_count(name, order):
    assert predictor(name, order).value is False


def test_a_reason_adds_nothing_to_a_diagnosis_that_was_already_recorded():
    value = predictor(
        "atrial_fibrillation", condition(AF), medicine(WARFARIN, reasonCode=[concept(AF)])
    )
    assert [fact.reference.split("/")[0] for fact in value.evidence] == ["Condition"]
