"""anticoagulant-order-check."""

import pytest

from cds_service.web.errors import CallError
from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, HAS_AF, ON_APIXABAN, ORDER_CHECK, draft, order_request
from tests.records import (
    APIXABAN_2_5,
    APIXABAN_5,
    RXNORM,
    WARFARIN,
    ago,
    cards_for,
    concept,
    condition,
    creatinine,
    issue,
    medicine,
    outcomes,
    patient,
    procedure,
    weight,
)
from tests.servers import Reply, serve

BASE = (HAS_AF, *GOOD_KIDNEYS)
FRAIL = (patient(85, "female"), HAS_AF, creatinine(1.0), weight(55))
TWICE = "1 tablet twice daily"
APIXABAN = draft(APIXABAN_5, TWICE, id="d1")
NSAID = draft(c.IBUPROFEN, id="d2")
ON_WARFARIN = medicine(WARFARIN, id="w1")
PRODUCT = {"resourceType": "Medication", "id": "m1", "code": concept(APIXABAN_5, RXNORM)}
DUPLICATE, UNCHECKED, ADDED = "duplicate-anticoagulant", "verify-record", "antiplatelet-or-nsaid"
FULL_DOSE = "1 mg/kg every 12 hours"


def cards(drafts, *resources, **context):
    return cards_for(order_request(drafts, *resources, **context), ORDER_CHECK)


def check(drafts, *resources, **context):
    return c.findings_in(cards(drafts, *resources, **context))


def linked(reference, **fields):
    return draft(None, TWICE, medicationReference={"reference": reference}, **fields)


def refusal(request):
    with pytest.raises(CallError) as raised:
        cards_for(request, ORDER_CHECK)
    return raised.value.status


@pytest.mark.parametrize(
    ("entry", "finding", "indicator"),
    [
        (ON_WARFARIN, DUPLICATE, "critical"),
        (issue(WARFARIN, ago(10)), DUPLICATE, "critical"),
        (condition(c.GUT_BLEED, ago(10)), "recent-bleed", "critical"),
        (c.platelets(30), "severe-thrombocytopenia", "critical"),
        (condition(c.MECHANICAL_VALVE), "doac-with-mechanical-valve", "critical"),
        (c.UNKNOWN_VALVE, "confirm-valve-type", "warning"),
        (medicine(c.ASPIRIN), ADDED, "info"),
    ],
)
def test_a_doac_finding_needs_no_af_shows_the_clearance_and_orders_nothing(
    entry, finding, indicator
):
    (card,) = cards([APIXABAN], *GOOD_KIDNEYS, entry)
    assert (outcomes([card]), card.indicator) == ([finding], indicator)
    assert "Clearance 77.8 mL/min" in card.detail
    assert "1 mg/dL (2026-03-02)" in card.detail and "80 kg (2026-03-02)" in card.detail
    assert card.suggestions is None


def test_a_dose_card_shows_the_clearance_once_and_the_criteria_met():
    (card,) = cards([APIXABAN], *FRAIL)
    assert card.summary.startswith("Apixaban 5 mg twice daily is above the label's 2.5 mg twice")
    assert card.detail.count("Clearance 35.7 mL/min") == 1  # 55 × 55 × 0.85 / 72
    assert "Met: age 80 or over; weight 60 kg or less." in card.detail
    assert "Not met: creatinine" in card.detail


def test_a_criterion_that_we_cannot_read_in_full_is_not_called_unmet():
    request = order_request([draft("1723476", "one BD")], *BASE)  # dabigatran 110 mg
    (card,) = cards_for(request, ORDER_CHECK, label="eu")
    assert "Not known: gastritis" in card.detail


def test_with_no_indication_any_licensed_dose_passes_and_a_missing_result_is_named():
    assert check([APIXABAN], patient(85), creatinine(1.0), weight(55)) == []
    assert check([APIXABAN]) == ["kidney-test-due"]
    assert check([APIXABAN], HAS_AF) == ["kidney-test-due", "dose-not-checked"]


def test_an_order_for_a_child_says_that_it_was_not_checked():
    (card,) = cards([APIXABAN], patient(17), ON_WARFARIN)
    assert card.indicator == "info" and "under 18" in card.detail
    assert check([NSAID], patient(17), ON_WARFARIN) == [UNCHECKED]
    assert check([NSAID], patient(17)) == []
    assert check([APIXABAN], patient(deceasedBoolean=True), ON_WARFARIN) == []


def replacing(**prior):
    return draft(APIXABAN_5, TWICE, priorPrescription=prior)


@pytest.mark.parametrize(
    ("drafts", "expected"),
    [
        ([replacing(reference="MedicationRequest/w1")], []),
        ([replacing(display="Warfarin 5 mg")], []),
        ([replacing(reference="MedicationRequest/other")], [DUPLICATE]),
        ([APIXABAN, ON_WARFARIN | {"status": "stopped"}], []),
        ([APIXABAN, draft(WARFARIN, status="stopped")], []),
        ([APIXABAN, draft(WARFARIN, doNotPerform=True)], []),
        ([APIXABAN, draft(WARFARIN, status="cancelled")], [DUPLICATE]),
        ([draft(WARFARIN)], []),
        ([draft(c.ENOXAPARIN, FULL_DOSE)], []),
        ([APIXABAN | {"status": "active"}], [DUPLICATE]),
    ],
)
def test_a_switch_that_names_what_it_replaces_is_no_duplicate(drafts, expected):
    assert check(drafts, *BASE, ON_WARFARIN, issue(WARFARIN, ago(10))) == expected


def test_a_dose_change_is_no_duplicate_and_is_judged_on_the_new_dose():
    lower = draft(APIXABAN_2_5, TWICE)
    assert check([lower], *FRAIL, ON_APIXABAN) == []
    assert check([lower], *BASE, ON_APIXABAN) == ["dose-too-low"]


def test_a_renewal_repeats_a_warning_but_no_mere_information():
    assert check([APIXABAN], *BASE, ON_APIXABAN, medicine(c.ASPIRIN)) == []
    assert check([APIXABAN], *FRAIL, ON_APIXABAN) == ["dose-too-high"]


def test_it_comments_only_on_what_the_draft_changes():
    troubles = (ON_APIXABAN, ON_WARFARIN, c.platelets(30), medicine(c.ASPIRIN))
    (card,) = cards([NSAID], *FRAIL, *troubles)
    assert "with an NSAID" in card.summary
    assert "Draft order: ibuprofen" in card.detail and "pixaban" in card.detail


@pytest.mark.parametrize(
    ("order", "record", "expected"),
    [
        (NSAID, [], []),
        (NSAID, [ON_WARFARIN], [ADDED]),
        (NSAID, [ON_WARFARIN, medicine("naproxen oral tablet")], [ADDED]),
        (draft("diclofenac topical gel"), [ON_WARFARIN], []),
        (draft(c.ASPIRIN), [ON_WARFARIN], [ADDED]),
        (draft(c.ASPIRIN), [ON_WARFARIN, procedure(c.STENT, ago(2))], []),
        (draft(c.ASPIRIN), [medicine(c.RIVAROXABAN_2_5, sig=TWICE)], []),
        (draft(c.ENOXAPARIN, FULL_DOSE), [ON_APIXABAN], [DUPLICATE]),
        (draft(c.ENOXAPARIN, "40 mg daily"), [ON_APIXABAN], []),
        (draft(c.ENOXAPARIN, "40 mg daily"), [c.platelets(30)], ["severe-thrombocytopenia"]),
        (draft("heparin lock flush"), [condition(c.GUT_BLEED, ago(5))], []),
        (draft(WARFARIN), [c.inr(1.0, days) for days in (1, 20, 40, 60)], []),
    ],
)
def test_other_drafts(order, record, expected):
    assert check([order], *BASE, *record) == expected


@pytest.mark.parametrize(
    ("order", "record", "expected"),
    [
        (NSAID, [c.UNIDENTIFIED], [UNCHECKED]),
        (NSAID, [c.inr(2.5, 5), c.inr(2.5, 30)], [UNCHECKED]),
        (APIXABAN, [condition(c.LONG_TERM_USE, ago(0))], []),
        (APIXABAN, [medicine(WARFARIN, "unknown")], [UNCHECKED]),
        (APIXABAN, [medicine(APIXABAN_5, "unknown")], []),
        (APIXABAN, [medicine(WARFARIN, "on-hold", ago(2))], []),
        (
            APIXABAN,
            [medicine(WARFARIN, "completed", ago(9), dispenseRequest={"quantity": {"value": 56}})],
            ["possible-duplicate"],
        ),
        (draft(c.ENOXAPARIN), [ON_APIXABAN], [UNCHECKED]),
        (draft(c.ENOXAPARIN), [ON_WARFARIN], []),
    ],
)
def test_what_may_be_another_anticoagulant_is_not_passed_in_silence(order, record, expected):
    assert check([order], *BASE, *record) == expected


@pytest.mark.parametrize(
    ("selections", "expected"),
    [
        (["MedicationRequest/d1"], ["dose-too-high", ADDED]),
        (["MedicationRequest/d2"], [ADDED]),
        (["MedicationRequest/d3"], []),
        (["ServiceRequest/s1"], []),
        (["MedicationRequest/not-there"], ["dose-too-high", ADDED]),
    ],
)
def test_order_select_advises_on_the_selections_with_the_rest_as_background(selections, expected):
    drafts = [APIXABAN, NSAID, draft("paracetamol", id="d3")]
    assert check(drafts, *FRAIL, selections=selections) == expected


def test_two_drafts_can_duplicate_each_other():
    assert check([APIXABAN, draft(WARFARIN)], *BASE) == [DUPLICATE]


@pytest.mark.parametrize(
    ("drafts", "record"),
    [
        ([linked("#m1", contained=[PRODUCT])], []),
        ([linked("Medication/m1"), PRODUCT], []),
        ([linked("Medication/m1")], [PRODUCT, medicine("ramipril")]),
    ],
)
def test_the_medication_may_be_contained_in_the_drafts_or_in_the_prefetch(drafts, record):
    assert check(drafts, *FRAIL, *record) == ["dose-too-high"]


def test_a_medication_that_is_nowhere_else_is_fetched():
    with serve({"/Medication/m1": Reply(PRODUCT)}) as server:
        request = order_request([linked("Medication/m1")], *FRAIL) | {"fhirServer": server.url}
        assert outcomes(cards_for(request, ORDER_CHECK)) == ["dose-too-high"]


@pytest.mark.parametrize(
    "drafts",
    [[], [draft("paracetamol")], [draft("heparin lock flush")], [{"resourceType": "Task"}]],
)
def test_an_irrelevant_draft_is_answered_with_nothing_fetched(drafts):
    with serve() as server:
        request = order_request(drafts) | {"fhirServer": server.url, "prefetch": None}
        assert cards_for(request, ORDER_CHECK) == []
    assert server.received == []


@pytest.mark.parametrize(
    "order",
    [
        linked("Medication/nowhere"),
        APIXABAN | {"medicationCodeableConcept": 5},
        APIXABAN | {"subject": {"reference": "Patient/p2"}},
    ],
)
def test_a_draft_that_cannot_be_checked_is_never_passed(order):
    assert refusal(order_request([order], *BASE)) == 412
    assert check([order, NSAID], *BASE) == [UNCHECKED]


@pytest.mark.parametrize("orders", [None, [], {"resourceType": "Patient"}])
def test_draft_orders_must_be_a_bundle(orders):
    request = order_request([])
    request["context"]["draftOrders"] = orders
    assert refusal(request) == 400


def test_unread_data_is_never_an_all_clear():
    request = order_request([APIXABAN], *BASE)
    del request["prefetch"]["medicationRequests"]
    (card,) = cards_for(request, ORDER_CHECK)
    assert outcomes([card]) == ["checks-incomplete"]
    assert "Could not read the medicines" in card.detail
    request["context"] = order_request([NSAID])["context"]
    assert refusal(request) == 412
