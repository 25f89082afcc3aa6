"""What the order check says. tests/cds_service/hooks/test_orders.py has which cards it gives."""

import pytest

from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, ON_APIXABAN, ORDER_CHECK, draft, order_request
from tests.records import (
    APIXABAN_5,
    INFARCTION,
    WARFARIN,
    ago,
    cards_for,
    condition,
    medicine,
    operation_outcome,
    outcomes,
)

APIXABAN, NSAID = draft(APIXABAN_5, "1 tablet twice daily"), draft(c.IBUPROFEN)
UNCLEAR_HEPARIN = medicine(c.ENOXAPARIN)
VASCULAR_DOSE = draft(c.RIVAROXABAN_2_5, "1 tablet twice daily")
NAMELESS = c.UNIDENTIFIED | {"id": "old"}
OF_UNKNOWN_LENGTH = medicine(
    APIXABAN_5, "completed", ago(5), dispenseRequest={"quantity": {"value": 56}}
)
BLEED = condition(c.GUT_BLEED, ago(5))


def cards(order, *record):
    return cards_for(order_request([order], *record), ORDER_CHECK)


@pytest.mark.parametrize(
    ("order", "record", "expected"),
    [
        (APIXABAN, [UNCLEAR_HEPARIN], ["verify-record"]),
        (NSAID, [ON_APIXABAN, UNCLEAR_HEPARIN], ["antiplatelet-or-nsaid"]),
        (NSAID, [ON_APIXABAN, OF_UNKNOWN_LENGTH], ["antiplatelet-or-nsaid"]),
        (APIXABAN | {"priorPrescription": {"reference": "MedicationRequest/old"}}, [NAMELESS], []),
        (VASCULAR_DOSE, [c.HAS_AF, condition(INFARCTION)], []),
        (draft("heparin injection", "flush the line daily"), [BLEED], []),
        (draft("diclofenac", "apply to the skin twice daily"), [c.UNIDENTIFIED], []),
        (APIXABAN, [ON_APIXABAN, medicine(c.ASPIRIN)], []),  # a renewal, with no AF
    ],
)
def test_only_doubts_that_bear_on_the_draft_are_raised(order, record, expected):
    assert c.findings_in(cards(order, *GOOD_KIDNEYS, *record)) == expected


def test_a_doac_beside_heparin_of_unknown_dose_may_be_a_duplicate():
    assert "would duplicate" in cards(APIXABAN, UNCLEAR_HEPARIN)[0].detail


@pytest.mark.parametrize(
    ("order", "record", "said"),
    [
        (APIXABAN, GOOD_KIDNEYS, ["Clearance"]),
        (APIXABAN, [condition(c.DIALYSIS)], ["On dialysis"]),
        (APIXABAN, [], []),
        (draft(WARFARIN), GOOD_KIDNEYS, []),
    ],
)
def test_kidney_function_is_shown_with_a_doac_if_it_is_known(order, record, said):
    (card,) = cards(order, BLEED, *record)
    assert [w for w in ("Clearance", "On dialysis", "No clearance") if w in card.detail] == said


@pytest.mark.parametrize(
    ("order", "expected"), [(VASCULAR_DOSE, ["checks-incomplete"]), (NSAID, [])]
)
def test_unread_results_matter_only_with_an_anticoagulant_at_some_dose(order, expected):
    request = order_request([order])
    request["prefetch"]["blood"] = operation_outcome()
    assert outcomes(cards_for(request, ORDER_CHECK)) == expected
