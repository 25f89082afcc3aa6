"""The COPD decision table, row by row."""

import pytest

from tests.clinical import ASTHMA, GUIDELINES, HOSPICE, fev1_fvc, with_unread
from tests.records import (
    COPD,
    DYSPNOEA,
    EX_SMOKER,
    NEVER_SMOKED,
    SMOKER,
    ago,
    assessed,
    condition,
    medicine,
    observation,
    patient,
    procedure,
    smoking,
)

SMOKES, NEVER = smoking(SMOKER), smoking(NEVER_SMOKED)
BREATHLESS = condition(DYSPNOEA, ago(100))
LIKELY = (patient(60), SMOKES, BREATHLESS)
SPIROMETRY, OBSTRUCTION = "127783003", "obstruction-undiagnosed"
OUT, CASE, TESTED = ("not-applicable", None), ("case-find", "info"), ("recently-tested", None)
LOW, VERIFY, QUIET = ("low-risk", None), ("verify-record", "info"), ("verify-record", None)


def verdict(found):
    return found.copd.outcome, found.copd.indicator


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ((patient(39), SMOKES, BREATHLESS), OUT),
        ((patient(40), fev1_fvc(60)), (OBSTRUCTION, "info")),
        ((patient(79), SMOKES, BREATHLESS), CASE),
        ((patient(80), SMOKES, BREATHLESS), OUT),
        ((patient(60, deceasedBoolean=True), SMOKES, BREATHLESS), OUT),
        ((*LIKELY, condition(COPD), fev1_fvc(60)), OUT),
        ((*LIKELY, condition(COPD, verificationStatus="provisional")), CASE),
        ((*LIKELY, condition(HOSPICE, ago(365))), OUT),
        ((*LIKELY, condition(HOSPICE, ago(366))), CASE),
        ((*LIKELY, fev1_fvc(69.9, post=True)), (OBSTRUCTION, "warning")),
        ((*LIKELY, fev1_fvc(70, post=True)), TESTED),
        ((*LIKELY, fev1_fvc(0.69, unit="1")), (OBSTRUCTION, "info")),
        ((*LIKELY, fev1_fvc(0.70, unit="1")), TESTED),
        ((*LIKELY, fev1_fvc(60, ago(400)), fev1_fvc(75)), TESTED),
        ((*LIKELY, fev1_fvc(65), fev1_fvc(72, post=True)), TESTED),
        ((NEVER, condition(ASTHMA), fev1_fvc(60)), TESTED),
        ((*LIKELY, observation("19926-5", 60, "%", comparator=">")), TESTED),
        ((patient(None), SMOKES, fev1_fvc(80)), TESTED),
        ((patient(None), SMOKES, fev1_fvc(60, post=True)), VERIFY),
        ((NEVER, fev1_fvc(60)), (OBSTRUCTION, "info")),
        ((smoking(EX_SMOKER), condition(ASTHMA), fev1_fvc(60)), (OBSTRUCTION, "info")),
        ((condition(ASTHMA), fev1_fvc(60)), (OBSTRUCTION, "info")),
        ((*LIKELY, fev1_fvc(80, "2023-06-01")), TESTED),
        ((*LIKELY, fev1_fvc(80, "2023-05-31")), CASE),
        ((*LIKELY, procedure(SPIROMETRY, "2023-06-01")), TESTED),
        ((*LIKELY, procedure(SPIROMETRY, "2023-05-31")), CASE),
        ((*LIKELY, procedure(SPIROMETRY, ago(5), status="not-done")), CASE),
        ((patient(60), NEVER), LOW),
        ((patient(40),), LOW),  # below the cut-point even as a smoker
        ((patient(60),), QUIET),
        ((patient(60), BREATHLESS), VERIFY),
        ((patient(50), medicine("albuterol inhaler")), VERIFY),
        ((patient(None), SMOKES, BREATHLESS), VERIFY),
        ((patient(None), NEVER), QUIET),
        ((patient(60, None), SMOKES, BREATHLESS), CASE),
    ],
)
def test_the_first_row_that_fits_decides(record, expected):
    assert verdict(assessed(*record)) == expected


@pytest.mark.parametrize("guideline", GUIDELINES)
def test_the_stroke_guideline_has_no_say(guideline):
    assert verdict(assessed(*LIKELY, guideline=guideline)) == CASE


def test_a_risk_at_the_sites_cut_point_is_a_case_to_find():
    risk = assessed(*LIKELY).scores["targetcopd"].value
    assert verdict(assessed(*LIKELY, copd_cut_point=risk)) == CASE
    assert verdict(assessed(*LIKELY, copd_cut_point=risk + 0.001)) == LOW


def test_the_default_cut_point_is_7_5_percent():
    seen = set()
    for age in range(40, 80):
        found = assessed(patient(age), SMOKES)
        assert verdict(found) == (CASE if found.scores["targetcopd"].value >= 7.5 else LOW)
        seen.add(verdict(found))
    assert seen == {CASE, LOW}


@pytest.mark.parametrize(
    ("unread", "record", "expected"),
    [
        ("lungs", (patient(60), NEVER), QUIET),
        ("lungs", (*LIKELY, procedure(SPIROMETRY, ago(5))), QUIET),
        ("smoking", (patient(60), BREATHLESS), VERIFY),
        ("medicationRequests", (patient(60), NEVER, BREATHLESS), VERIFY),
        ("medicationRequests", LIKELY, CASE),
        ("medicationRequests smoking", (patient(50), medicine("albuterol inhaler")), VERIFY),
        ("smoking", (patient(40), NEVER), QUIET),
        ("procedures", LIKELY, VERIFY),
        ("lungs", LIKELY, VERIFY),
        ("conditions", LIKELY, VERIFY),
        ("conditions", (patient(30),), OUT),
        ("kidney", (patient(60), NEVER), LOW),
    ],
)
def test_an_unread_source_is_never_low_risk_or_recently_tested(unread, record, expected):
    assert verdict(with_unread(unread, *record)) == expected


@pytest.mark.parametrize(
    ("unread", "record", "parts"),
    [
        ("kidney", (fev1_fvc(60),), ["Obstruction, with no diagnosis", "Not confirmed"]),
        ("kidney", (fev1_fvc(80),), ["2026-03-02"]),
        ("lungs", (procedure(SPIROMETRY, "2025-01-02"),), ["2025-01-02", "could not all be read"]),
        ("lungs", (patient(60), NEVER), ["is 3%, but part of the record could not be read"]),
        ("conditions", LIKELY, ["COPD could not be ruled out", "at or above the cut-point"]),
    ],
)
def test_the_reasons_give_the_evidence_and_what_is_in_doubt(unread, record, parts):
    advice = with_unread(unread, *record).copd
    assert all(part in reason for part, reason in zip(parts, advice.reasons, strict=True))
    assert bool(advice.scope_unknown) == (unread == "conditions")


def test_an_uncertain_risk_asks_for_what_would_settle_it():
    unasked = assessed(patient(60), edits={"dyspnoea": True}).copd
    unread = with_unread("medicationRequests", patient(60), NEVER, BREATHLESS).copd
    assert unasked.headline.endswith("confirm smoking status")
    assert unread.headline.endswith("check the record")
    assert verdict(assessed(patient(50), edits={"salbutamol_prescriptions": 1})) == VERIFY


@pytest.mark.parametrize(
    ("record", "risk"),
    [((), "at least 14%"), ((BREATHLESS, medicine("albuterol inhaler")), "over 30%")],
)
def test_a_risk_that_could_be_higher_says_so(record, risk):
    found = with_unread("medicationRequests", patient(60), SMOKES, *record)
    assert found.copd.headline.startswith(f"Risk of undiagnosed COPD {risk}:")


def test_a_range_that_just_reaches_the_cut_point_is_not_low_risk():
    _, highest = assessed(patient(60)).scores["targetcopd"].range
    advice = assessed(patient(60), copd_cut_point=highest).copd
    assert advice.outcome == "verify-record" and "on either side" in advice.reasons[0]
