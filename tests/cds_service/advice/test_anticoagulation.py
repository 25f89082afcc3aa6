"""The anticoagulation decision table, row by row."""

import pytest

from scores.model import Result, Status
from tests import clinical as c
from tests.clinical import AT_RISK, GUIDELINES, HAS_AF, YOUNG, inr, occlusion, with_unread
from tests.records import (
    AF,
    DIABETES,
    HEART_FAILURE,
    HYPERTENSION,
    STROKE,
    TIA,
    WARFARIN,
    ago,
    assessed,
    condition,
    creatinine,
    medicine,
    patient,
    procedure,
    resource,
)

LOW, CONSIDER, RECOMMEND, VERIFY = (
    "low-risk",
    "consider-review",
    "recommend-review",
    "verify-record",
)
HIGH = (*AT_RISK, condition(DIABETES))
"""ATRIA is 5 + 1 + 1 = 7, so this is "recommend" under all five."""
VALVE = condition(c.MECHANICAL_VALVE)
every_guideline = pytest.mark.parametrize("guideline", GUIDELINES)


def verdict(*resources, **site):
    advice = assessed(*resources, **site).anticoagulation
    return advice.outcome, advice.indicator


def outcome(*resources, **site):
    return verdict(*resources, **site)[0]


@pytest.mark.parametrize(
    ("guideline", "age", "gender", "codes", "expected"),
    [
        ("acc-aha-2023", 64, "male", [], LOW),
        ("acc-aha-2023", 65, "male", [], CONSIDER),
        ("acc-aha-2023", 75, "male", [], RECOMMEND),
        ("acc-aha-2023", 64, "female", [], LOW),
        ("acc-aha-2023", 74, "female", [], CONSIDER),
        ("acc-aha-2023", 65, "female", [HYPERTENSION], RECOMMEND),
        ("esc-2024", 64, "female", [], LOW),
        ("esc-2024", 65, "female", [], CONSIDER),
        ("esc-2024", 74, "male", [], CONSIDER),
        ("esc-2024", 75, "male", [], RECOMMEND),
        ("esc-2024", 50, "female", [HYPERTENSION, DIABETES], RECOMMEND),
        ("nice-ng196", 64, "male", [], LOW),
        ("nice-ng196", 65, "male", [], CONSIDER),
        ("nice-ng196", 75, "male", [], RECOMMEND),
        ("nice-ng196", 64, "female", [], LOW),
        ("nice-ng196", 65, "female", [], RECOMMEND),
        # ATRIA: 5 points at 75-84 and 6 from 85, and one for each of the others.
        ("atria-2013", 84, "male", [], LOW),
        ("atria-2013", 85, "male", [], CONSIDER),
        ("atria-2013", 75, "female", [], CONSIDER),
        ("atria-2013", 75, "female", [HEART_FAILURE], RECOMMEND),
        ("qstroke-2013", 35, "male", [], LOW),
        ("qstroke-2013", 65, "male", [], CONSIDER),
        ("qstroke-2013", 84, "male", [], RECOMMEND),
        # QStroke is for ages 25-84, so these fall back to the default.
        ("qstroke-2013", 24, "male", [], LOW),
        ("qstroke-2013", 24, "male", [HYPERTENSION], CONSIDER),
        ("qstroke-2013", 85, "male", [], RECOMMEND),
    ],
)
def test_each_guideline_has_its_own_thresholds(guideline, age, gender, codes, expected):
    indicator = {LOW: None, CONSIDER: "info", RECOMMEND: "warning"}[expected]
    record = (patient(age, gender), HAS_AF, *map(condition, codes))
    assert verdict(*record, guideline=guideline) == (expected, indicator)


@pytest.mark.parametrize(
    ("threshold", "below", "at"), [(5.1, LOW, CONSIDER), (15.1, CONSIDER, RECOMMEND)]
)
@pytest.mark.parametrize("gender", ["male", "female"])
def test_both_sides_of_qstrokes_thresholds(gender, threshold, below, at):
    for risk, expected in ((threshold - 0.01, below), (threshold, at)):
        found = assessed(patient(60, gender), HAS_AF, guideline="qstroke-2013")
        found.scores._results["qstroke"] = Result(Status.COMPUTED, risk, ends=(risk, risk))
        assert found.anticoagulation.outcome == expected


@every_guideline
@pytest.mark.parametrize(
    "code", [c.MECHANICAL_VALVE, c.RHEUMATIC_STENOSIS, c.HCM, c.AMYLOID, STROKE, TIA]
)
def test_some_diagnoses_are_recommend_with_no_other_factor(code, guideline):
    assert verdict(*YOUNG, condition(code), guideline=guideline) == (RECOMMEND, "warning")


@every_guideline
@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ((patient(84, deceasedBoolean=True), *HIGH[1:]), ("not-applicable", None)),
        ((patient(17), HAS_AF, VALVE), ("not-applicable", None)),
        ((patient(18), HAS_AF, VALVE), (RECOMMEND, "warning")),
        ((patient(84), *HIGH[2:]), ("not-applicable", None)),
        ((condition(AF, verificationStatus="provisional"), VALVE), ("not-applicable", None)),
        ((*HIGH, medicine(WARFARIN), condition(c.HOSPICE, ago(5))), ("treated", None)),
        ((*HIGH, occlusion()), ("exception", None)),
        ((*YOUNG, condition(c.DECLINED, ago(5))), ("exception", None)),
        ((*YOUNG, inr(2.5, 5), inr(2.5, 20)), (LOW, None)),
        ((*YOUNG, c.UNKNOWN_VALVE), (VERIFY, "info")),
        ((*YOUNG, condition(c.MITRAL_STENOSIS)), (VERIFY, "info")),
        ((*YOUNG, c.UNKNOWN_VALVE, procedure(c.TISSUE_VALVE)), (LOW, None)),
        ((*HIGH, c.UNKNOWN_VALVE), (RECOMMEND, "warning")),
        ((*HIGH, c.UNIDENTIFIED, condition(c.BRAIN_BLEED)), (VERIFY, "info")),
        ((*HIGH, c.UNIDENTIFIED, VALVE), (VERIFY, "warning")),
        ((*HIGH, condition(c.BRAIN_BLEED)), (CONSIDER, "info")),
        ((*HIGH, condition(c.BRAIN_BLEED), VALVE), (CONSIDER, "warning")),
        (HIGH, (RECOMMEND, "warning")),
    ],
)
def test_the_first_row_that_fits_decides(record, expected, guideline):
    assert verdict(*record, guideline=guideline) == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([medicine(c.RIVAROXABAN_20)], "treated"),
        ([medicine(c.ENOXAPARIN, sig="1 mg/kg every 12 hours")], "treated"),
        ([medicine(c.ENOXAPARIN, sig="40 mg once daily")], RECOMMEND),
        ([medicine(c.ENOXAPARIN)], VERIFY),
        ([medicine(c.RIVAROXABAN_2_5, sig="1 tablet twice daily")], RECOMMEND),
        ([medicine(c.ASPIRIN), medicine(c.CLOPIDOGREL)], RECOMMEND),
        ([medicine(WARFARIN, "stopped")], RECOMMEND),
        ([medicine(WARFARIN, "unknown", ago(365))], VERIFY),
        ([medicine(WARFARIN, "unknown", ago(366))], RECOMMEND),
        ([medicine(WARFARIN, "on-hold", ago(29))], VERIFY),
        ([medicine(WARFARIN, "on-hold", ago(30))], RECOMMEND),
        ([condition(c.LONG_TERM_USE, ago(365))], VERIFY),
        ([condition(c.LONG_TERM_USE, ago(366))], RECOMMEND),
        ([inr(1.8, 1), inr(1.8, 273)], VERIFY),
        ([inr(1.8, 1), inr(1.8, 274)], RECOMMEND),
        ([inr(1.8, 1), inr(1.79, 30)], RECOMMEND),
        ([c.UNIDENTIFIED, medicine(WARFARIN)], "treated"),
    ],
)
def test_treatment_is_found_absent_or_in_doubt(entries, expected):
    assert outcome(*AT_RISK, *entries) == expected


ALLERGY = resource("AllergyIntolerance", code={"text": "Warfarin"})


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([condition(c.HOSPICE, ago(365))], "exception"),
        ([condition(c.HOSPICE, ago(366))], RECOMMEND),
        ([condition(c.DECLINED, ago(365))], "exception"),
        ([condition(c.DECLINED, ago(366))], RECOMMEND),
        ([condition(c.DECLINED, None)], RECOMMEND),
        ([condition(c.DECLINED, ago(100)), condition(STROKE, ago(101))], "exception"),
        ([condition(c.DECLINED, ago(100)), condition(STROKE, ago(99))], RECOMMEND),
        ([occlusion(ago(100)), condition(c.EMBOLISM, ago(101))], "exception"),
        ([occlusion(ago(100)), condition(c.EMBOLISM, ago(99))], RECOMMEND),
        ([condition(c.HOSPICE, ago(100)), condition(STROKE, ago(99))], "exception"),
        ([condition(c.HOSPICE, ago(5)), VALVE], RECOMMEND),
        ([condition(c.DECLINED, ago(5)), VALVE], RECOMMEND),
        ([occlusion(), VALVE], RECOMMEND),
        ([procedure("1344914001")], RECOMMEND),  # open occlusion of the appendage
        ([condition(c.WARFARIN_NOT_INDICATED, ago(5))], RECOMMEND),
        ([ALLERGY], RECOMMEND),
    ],
)
def test_an_exception_is_recent_general_and_not_overtaken(entries, expected):
    assert outcome(*AT_RISK, *entries) == expected


@pytest.mark.parametrize(
    ("event", "named"),
    [
        (condition(c.BRAIN_BLEED, "1999"), "intracranial haemorrhage"),
        (condition(c.GUT_BLEED, ago(90)), "recent major bleed"),
        (condition(c.GUT_BLEED, ago(91)), None),
        (condition(STROKE, ago(14)), "stroke within 14 days"),
        (condition(STROKE, ago(15)), None),
        (condition(TIA, ago(1)), None),
    ],
)
def test_a_bleed_or_a_new_stroke_is_named_and_is_for_a_specialist(event, named):
    advice = assessed(*AT_RISK, event).anticoagulation
    assert advice.outcome == (CONSIDER if named else RECOMMEND)
    assert ("specialist" in advice.headline) == bool(named)
    assert (named or "review") in advice.headline
    assert "no anticoagulant found in this record" in advice.headline


def after_surgery(days, category="encounter-diagnosis"):
    episode = condition(AF, ago(200 - days), category=category)
    return patient(80), procedure(c.VALVE_REPAIR, ago(200)), episode


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (after_surgery(30), CONSIDER),
        (after_surgery(31), RECOMMEND),
        (after_surgery(-1), RECOMMEND),
        (after_surgery(3, "problem-list-item"), RECOMMEND),
        ((*after_surgery(3), condition(AF, ago(9), category="encounter-diagnosis")), RECOMMEND),
    ],
)
def test_af_seen_only_just_after_heart_surgery_asks_whether_it_recurred(record, expected):
    advice = assessed(*record).anticoagulation
    assert (advice.outcome, "recurred" in advice.headline) == (expected, expected == CONSIDER)


def test_a_mechanical_valve_needs_treatment_whether_or_not_af_recurred_after_surgery():
    advice = assessed(*after_surgery(3), VALVE).anticoagulation
    assert (advice.outcome, advice.indicator) == (CONSIDER, "warning")
    assert "the valve needs one" in advice.headline
    assert "recurred" not in advice.headline


@pytest.mark.parametrize(
    ("guideline", "person", "codes", "expected"),
    [
        ("acc-aha-2023", patient(50, "unknown"), [], LOW),
        ("acc-aha-2023", patient(70, "other"), [], CONSIDER),
        ("acc-aha-2023", patient(80, None), [], RECOMMEND),
        ("esc-2024", patient(70, None), [], CONSIDER),
        ("nice-ng196", patient(50, None), [], LOW),
        ("nice-ng196", patient(70, None), [], VERIFY),  # 1 for a man, 2 for a woman
        ("atria-2013", patient(80, None), [], VERIFY),  # 5 or 6
        *((g, patient(None), [], VERIFY) for g in GUIDELINES),
        *((g, patient(None, None), [STROKE], RECOMMEND) for g in GUIDELINES),
        ("acc-aha-2023", patient(None), [HYPERTENSION], VERIFY),
        ("acc-aha-2023", patient(None), [HYPERTENSION, DIABETES], RECOMMEND),
        ("acc-aha-2023", patient(birthDate="1961"), [], VERIFY),  # 64 or 65
        ("acc-aha-2023", patient(birthDate="1960"), [], CONSIDER),
        ("acc-aha-2023", patient(birthDate="2008"), [STROKE], VERIFY),  # 17 or 18
    ],
)
def test_unknown_age_or_sex_is_decided_at_both_ends(guideline, person, codes, expected):
    assert outcome(person, HAS_AF, *map(condition, codes), guideline=guideline) == expected


@pytest.mark.parametrize(
    ("unread", "record", "expected"),
    [
        ("medicationRequests", AT_RISK, VERIFY),
        ("medicationStatements", AT_RISK, VERIFY),
        ("medicationStatements", (*AT_RISK, medicine(WARFARIN)), "treated"),
        ("medicationRequests", YOUNG, LOW),
        ("conditions", YOUNG, VERIFY),
        ("conditions", (patient(84),), VERIFY),
        ("conditions", AT_RISK, VERIFY),
        ("procedures", YOUNG, VERIFY),
        ("procedures", (patient(70), HAS_AF), VERIFY),
        ("procedures", (*AT_RISK, condition(c.HOSPICE, ago(5))), VERIFY),
        ("procedures", (patient(70), HAS_AF, condition(c.BRAIN_BLEED)), VERIFY),
        ("procedures", AT_RISK, VERIFY),  # an appendage occlusion would be an exception
        ("blood", AT_RISK, VERIFY),  # raised INRs would show treatment elsewhere
        ("kidney allergies", AT_RISK, RECOMMEND),
        ("heart", YOUNG, VERIFY),  # a low ejection fraction would score
        ("lipids liver lungs", YOUNG, LOW),
        ("procedures medicationRequests", (patient(84),), "not-applicable"),
    ],
)
def test_a_silent_outcome_and_a_review_each_need_all_that_could_overturn_them(
    unread, record, expected
):
    advice = with_unread(unread, *record).anticoagulation
    assert advice.outcome == expected
    assert bool(advice.indicator) == (expected in (VERIFY, CONSIDER, RECOMMEND))
    assert expected != VERIFY or "no anticoagulant" not in advice.headline


@pytest.mark.parametrize("status", ["resolved", "inactive"])
def test_af_that_is_marked_as_over_follows_the_score(status):
    assert outcome(patient(80), condition(AF, clinicalStatus=status)) == RECOMMEND


def test_a_high_bleeding_score_never_suppresses_the_card():
    risks = [condition(c.GUT_BLEED), condition(STROKE), medicine(c.ASPIRIN), creatinine(3.0)]
    found = assessed(*AT_RISK, *risks)
    assert found.scores["has_bled"].value == 5
    assert found.anticoagulation.outcome == RECOMMEND


def test_a_treatment_edited_away_is_not_said_to_be_missing_from_the_record():
    entries = (condition(AF), condition(HYPERTENSION), medicine(WARFARIN))
    headline = assessed(*entries, edits={"anticoagulant": False}).anticoagulation.headline
    assert "as entered" in headline and "this record" not in headline
