"""A hook call sees the same drug timelines as a file does."""

import pytest

from cds_service.fire import Harness
from tests.medicine_entries import bounded, dispense, given, supply
from tests.records import (
    AF,
    APIXABAN_5,
    HYPERTENSION,
    TODAY,
    WARFARIN,
    ago,
    condition,
    medicine,
    patient,
)
from tests.service import app_with

AT_RISK = (patient(80), condition(AF), condition(HYPERTENSION))


@pytest.mark.parametrize("ehr", ["standard", "minimal"])
@pytest.mark.parametrize(
    ("entry", "untreated"),
    [
        (dispense(10, code=WARFARIN), False),
        (dispense(100, code=WARFARIN), True),
        (given(0, code=WARFARIN), False),
    ],
)
def test_dispenses_and_doses_are_fetched_before_anyone_is_called_untreated(ehr, entry, untreated):
    with Harness(app_with(TODAY), server="ordinary", delay=False, ehr=ehr) as harness:
        call = harness.fire("af-anticoagulation", [*AT_RISK, entry])
    found = [card["extension"]["org.riskcards.outcome"] for card in call.cards]
    assert ("recommend-review" in found) is untreated
    assert "verify-record" not in found


@pytest.mark.parametrize(
    "dates", [{}, supply(valid_until=300), bounded(400, 300), bounded(-30, None)]
)
@pytest.mark.parametrize("warfarin", [medicine(WARFARIN), dispense(10, code=WARFARIN)])
def test_a_draft_is_about_to_start_whatever_its_dates(dates, warfarin):
    draft = medicine(APIXABAN_5, "draft", ago(400), **dates)
    service = "anticoagulant-order-check"
    with Harness(app_with(TODAY), server="ordinary", delay=False) as harness:
        call = harness.fire(service, [*AT_RISK, warfarin], draft_orders=[draft])
    assert [card["indicator"] for card in call.cards][:1] == ["critical"]
