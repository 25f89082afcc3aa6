"""What the anticoagulation advice says when the record leaves a doubt."""

import pytest

from cds_service.advice.stroke_prevention.risk import Tier, standing_of
from tests import clinical as c
from tests.clinical import AT_RISK, GUIDELINES, HAS_AF, YOUNG, with_unread
from tests.records import (
    AF,
    STROKE,
    WARFARIN,
    ago,
    assessed,
    condition,
    medicine,
    observation,
    patient,
)

OF_UNKNOWN_LENGTH = medicine(
    WARFARIN, "completed", ago(5), dispenseRequest={"quantity": {"value": 28}}
)
UNREAD = "part of the record could not be read"
UNSETTLED = "The advice could change: the record does not settle the patient's"


@pytest.mark.parametrize(
    ("unread", "record", "reason"),
    [
        ("", (patient(None), HAS_AF), f"{UNSETTLED} age."),
        ("", (patient(70, None), HAS_AF), f"{UNSETTLED} sex."),
        ("heart", (patient(None), HAS_AF), f"{UNSETTLED} age and {UNREAD}."),
        ("heart", YOUNG, f"The advice could change: {UNREAD}."),
        ("heart", (*YOUNG, condition(c.BRAIN_BLEED)), f"The advice could change: {UNREAD}."),
        ("", (*AT_RISK, c.UNIDENTIFIED), "Not identified, so may be an anticoagulant"),
        ("", (*AT_RISK, medicine(WARFARIN, "unknown")), "May or may not still be taken"),
        ("", (*AT_RISK, medicine(c.ENOXAPARIN)), "May or may not be a treatment dose"),
        ("", (*AT_RISK, medicine(WARFARIN, "on-hold", ago(5))), "On hold"),
        ("", (*AT_RISK, OF_UNKNOWN_LENGTH), "Perhaps treated elsewhere"),
        ("", (condition(AF, verificationStatus="provisional"),), "AF is only a possible"),
        ("", (), "No atrial fibrillation or flutter on record."),
    ],
)
def test_the_reason_names_the_cause(unread, record, reason):
    if unread:
        found = with_unread(unread, *record, guideline="nice-ng196")
    else:
        found = assessed(*record, guideline="nice-ng196")
    assert found.anticoagulation.reasons[0].startswith(reason)
    assert not found.anticoagulation.scope_unknown


def test_unread_diagnoses_leave_it_unknown_whether_the_topic_applies():
    assert with_unread("conditions").anticoagulation.scope_unknown


def test_an_exception_renewed_after_a_stroke_holds():
    declined = (condition(c.DECLINED, ago(days)) for days in (300, 100))
    found = assessed(*AT_RISK, *declined, condition(STROKE, ago(200)))
    assert found.anticoagulation.outcome == "exception"


def test_a_valve_that_could_not_be_ruled_out_leaves_a_low_score_uncertain():
    for guideline in GUIDELINES:
        risk = standing_of(with_unread("procedures", *YOUNG, guideline=guideline))
        assert (risk.lowest, risk.highest) == (Tier.LOW, Tier.RECOMMEND)


def test_an_unread_result_could_replace_a_normal_one_behind_a_low_score():
    record = (*YOUNG, observation("10230-1", 60, "%"))  # LVEF
    assert with_unread("heart", *record).anticoagulation.outcome == "verify-record"


def test_an_exception_is_not_sure_while_a_later_stroke_could_be_unread():
    found = with_unread("conditions", *AT_RISK, c.occlusion()).what_if({"mechanical_valve": False})
    assert found.anticoagulation.outcome == "verify-record"
