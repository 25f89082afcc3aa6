"""What a card, a page or a note says behind the advice."""

from types import SimpleNamespace

import pytest

from cds_service.advice.explanation import factor_text
from cds_service.advice.wording import score_text
from scores.catalogue import BY_ID
from tests import clinical as c
from tests.clinical import AT_RISK, HAS_AF, YOUNG, with_unread
from tests.records import (
    AF,
    COPD,
    DIABETES,
    DYSPNOEA,
    EX_SMOKER,
    NEVER_SMOKED,
    SMOKER,
    STROKE,
    ago,
    assessed,
    concept,
    condition,
    patient,
    smoking,
)

SMOKES = smoking(SMOKER)


def plain(assessment, topic="anticoagulation"):
    """The topic's summary, with its lines as strings or pairs."""
    found = assessment.summary(topic)
    plainer = {
        "cautions": [str(line) for line in found.cautions],
        "risks": [(line.lead, line.text) for line in found.risks],
        "other_scores": [(line.lead, line.text) for line in found.other_scores],
        "doubts": list(found.doubts),
    }
    return SimpleNamespace(**vars(found) | plainer)


def summary(*resources, **site):
    return plain(assessed(*resources, **site))


def lungs(*resources, **site):
    return plain(assessed(*resources, **site), "copd")


@pytest.mark.parametrize(
    ("record", "names"),
    [
        (AT_RISK, ["ATRIA", "CHADS2", "QStroke", "Framingham AF stroke"]),
        (YOUNG, ["ATRIA", "CHADS2", "QStroke"]),  # Framingham starts at 55
        ((*AT_RISK, condition(c.HCM)), []),
    ],
)
def test_the_other_scores_are_those_that_apply_and_would_not_mislead(record, names):
    assert [name for name, _ in summary(*record).other_scores] == names
    assert ("CHA2DS2-VASc" in dict(summary(*record, guideline="esc-2024").other_scores)) == bool(
        names
    )


@pytest.mark.parametrize(
    ("score", "age", "text"),
    [
        ("chads2", 65, "0: 0.36% a year (ATRIA cohort)"),
        ("chads2", 75, "1: 1.2% a year (ATRIA cohort)"),
        ("qstroke", 65, "8.8% in 10 years (UK general practice)"),
        ("targetcopd", 60, "3%"),
    ],
)
def test_a_score_is_given_with_its_risk(score, age, text):
    edits = {"bmi": 27, "cholesterol_ratio": 4, "systolic_bp": 140, "townsend": 0}
    found = assessed(patient(age), HAS_AF, smoking(NEVER_SMOKED), edits=edits)
    assert score_text(found.scores, BY_ID[score]) == text


def test_each_risk_names_its_cohort_and_score():
    # ATRIA 5 + 1 has 1.91% a year, and 0.36 of that is 0.69%. HAS-BLED 1 has 1.02%.
    assert dict(summary(*AT_RISK, guideline="atria-2013").risks) == {
        "Stroke": "about 2 in 100 a year without anticoagulation (ATRIA cohort, ATRIA 6); "
        "fewer than 1 in 100 (0.7%) with it.",
        "Major bleeding": "about 1 in 100 a year in total on treatment (Euro Heart Survey, "
        "HAS-BLED 1).",
    }
    assert (
        "(QStroke, UK general practice);" in summary(*AT_RISK, guideline="qstroke-2013").risks[0][1]
    )
    assert summary(*YOUNG, condition(c.AMYLOID)).risks[0] == (
        "Stroke",
        "high. The scores do not allow for this patient's cardiac amyloid.",
    )


def test_a_lower_bound_never_reads_as_fewer_than():
    # CHA2DS2-VASc 3 has 1.66% a year, and 0.36 of that is 0.6%.
    stroke = plain(with_unread("conditions", *AT_RISK)).risks[0][1]
    assert stroke.startswith("at least 2 in 100") and "at least 0.6 in 100 with it" in stroke


def entry(code, on, **fields):
    return condition(concept(code, display="Entry"), on, **fields)


@pytest.mark.parametrize(
    ("summarise", "code", "name", "dates", "shown"),
    [
        (summary, DIABETES, "diabetes", ("2024", "2025", None), "2024"),
        (summary, DIABETES, "diabetes", (None,), "undated"),
        (summary, STROKE, "stroke_tia_or_embolism", ("2024", "2025"), "2025"),
        (lungs, DYSPNOEA, "dyspnoea", ("2024", "2025"), "2025"),
    ],
)
def test_a_diagnosis_dates_from_its_first_entry_and_an_event_from_its_last(
    summarise, code, name, dates, shown
):
    factors = summarise(HAS_AF, *(entry(code, on) for on in dates)).factors
    assert {f.id: factor_text(f) for f in factors}[name] == f"Entry ({shown})"


def test_factors_are_what_was_found_or_entered_and_not_what_was_assumed():
    edits = {"bmi": 31, "townsend": 0, "cardiac_amyloid": True, "heart_failure": True}
    factors = summary(HAS_AF, guideline="qstroke-2013", edits=edits).factors
    assert [factor.label for factor in factors] == [
        "Atrial fibrillation or flutter",
        "Cardiac amyloid",
        "Age 70",
        "BMI: 31 kg/m²",
        "Heart failure",
    ]
    assert [f.id for f in summary(patient(None), HAS_AF).factors] == ["atrial_fibrillation"]


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        ([patient(63)], [patient(64)], False),
        ([patient(64)], [patient(65)], True),
        ([patient(65)], [patient(74)], False),
        ([patient(74)], [patient(75)], True),
        ([entry(STROKE, "2020")], [entry(STROKE, "2020"), entry(STROKE, "2024")], True),
    ],
)
def test_a_birthday_that_scores_or_another_stroke_is_a_new_factor(before, after, is_new):
    assert (summary(HAS_AF, *before).factor_ids < summary(HAS_AF, *after).factor_ids) == is_new


def test_taking_up_smoking_again_is_a_new_factor_for_copd():
    assert lungs(smoking(EX_SMOKER)).factor_ids < lungs(SMOKES).factor_ids


RESOLVED = entry(AF, "2024", clinicalStatus="resolved")


@pytest.mark.parametrize(
    ("entries", "starts"),
    [
        ([HAS_AF], []),
        ([RESOLVED], ["AF that is marked as over"]),
        ([RESOLVED, HAS_AF], []),
        ([HAS_AF, condition(c.MITRAL_STENOSIS)], ["Confirm the valve disease"]),
        ([HAS_AF, condition(c.RHEUMATIC_STENOSIS)], ["DOACs are unsuitable"]),
        ([HAS_AF, condition(c.GUT_BLEED)], ["Earlier bleeding"]),
        ([HAS_AF, condition(c.GUT_BLEED, ago(5))], ["Major bleeding within 90 days"]),
        ([HAS_AF, condition(c.BRAIN_BLEED, ago(5))], ["Intracranial haemorrhage"]),
        ([HAS_AF, c.UNIDENTIFIED], ["Not identified"]),
    ],
)
def test_each_caution_is_said_once(entries, starts):
    cautions = summary(patient(80), *entries).cautions
    assert len(cautions) == len(starts) and all(map(str.startswith, cautions, starts))


def test_what_was_entered_by_hand_is_a_caution_too():
    edits = {"atrial_fibrillation": True, "intracranial_haemorrhage": True, "pregnancy": True}
    assert summary(patient(80), edits=edits).cautions == [
        "Intracranial haemorrhage: entered by hand.",
        "Pregnancy limits the choice of drug: entered by hand.",
    ]


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"verificationStatus": "provisional"}, "Possible, so not counted"),
        ({"category": "encounter-diagnosis"}, "This advice depends on hypertrophic"),
    ],
)
def test_a_weak_record_of_what_would_decide_the_advice_is_a_doubt(fields, doubt):
    (said,) = summary(*YOUNG, condition(c.HCM, **fields)).doubts
    assert said.startswith(doubt)


def test_only_the_assumptions_of_the_scores_that_are_weighed_are_listed():
    of_has_bled = {"normal kidney function", "normal haemoglobin", "systolic pressure 130 mmHg"}
    assert set(summary(*AT_RISK).assumed) == of_has_bled
    assert set(summary(*AT_RISK, guideline="qstroke-2013").assumed) == of_has_bled | {
        *("never smoked", "BMI 26 kg/m²", "cholesterol ratio 4.1", "Townsend deprivation score 0")
    }


@pytest.mark.parametrize(
    ("age", "edits", "text"),
    [
        # By the equation, a smoker's logits here are -2.24, -2.12 and -0.04.
        (50, {}, "about 10 in 100 (TargetCOPD trial, UK general practice)."),
        (52, {}, "about 11 in 100 (TargetCOPD trial, UK general practice). The model overestim"),
        (60, {"dyspnoea": True, "salbutamol_prescriptions": 1}, "over 30 in 100 (TargetCOPD"),
    ],
)
def test_the_copd_risk_says_where_the_model_is_weak(age, edits, text):
    found = lungs(patient(age), SMOKES, edits=edits)
    ((_, said),) = found.risks
    assert said.startswith(text) and ("overestimates" in said) == (age > 50)
    assert len(found.cautions) == 1 and found.doubts == []


def test_an_uncertain_copd_risk_has_its_reason_and_no_figure():
    found = lungs(patient(60), condition(COPD, verificationStatus="provisional"))
    assert found.risks == []
    # Never-smoker to current smoker.
    assert found.cautions == [
        "TargetCOPD risk could be 3–14%, on either side of the cut-point of 7.5%."
    ]
    assert found.doubts[0].startswith("Possible, so not counted")


def test_a_copd_risk_that_could_be_higher_is_given_from_its_low_end():
    ((_, said),) = plain(with_unread("medicationRequests", patient(60), SMOKES), "copd").risks
    assert said.startswith("at least 14 in 100")


@pytest.mark.parametrize(("summarise", "name"), [(summary, "smoking"), (lungs, "smoking_status")])
def test_an_ex_smoker_is_dated_from_the_latest_statement(summarise, name):
    record = (HAS_AF, entry(SMOKER, "2020"), entry(NEVER_SMOKED, "2025"))
    factors = summarise(*record, guideline="qstroke-2013").factors
    assert {f.id: factor_text(f) for f in factors}[name] == "Entry (2025)"
