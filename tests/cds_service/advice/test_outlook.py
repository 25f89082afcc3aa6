"""Absolute risks over one year, and the tests that a review would need."""

import pytest

from cds_service.advice.stroke_prevention import tests_due
from cds_service.advice.stroke_prevention.outlook import TREATED_RELATIVE_RISK_RANGE, outlook_of
from cds_service.advice.stroke_prevention.risk import standing_of
from tests.clinical import HAS_AF, with_unread
from tests.records import ago, assessed, creatinine, observation, patient


def outlook(age=75, guideline="acc-aha-2023", **edits):
    return outlook_of(assessed(patient(age), HAS_AF, edits=edits, guideline=guideline))


@pytest.mark.parametrize(
    "record",
    [(patient(17), HAS_AF), (patient(deceasedBoolean=True), HAS_AF), (patient(80),)],
)
@pytest.mark.parametrize("unread", ["lipids", "conditions"])
def test_only_a_living_adult_with_known_af_has_an_outlook(record, unread):
    found = with_unread(unread, *record)
    assert standing_of(found) is outlook_of(found) is None


@pytest.mark.parametrize("guideline", ["acc-aha-2023", "esc-2024"])
def test_treatment_leaves_0_36_of_the_cohorts_rate(guideline):
    found = outlook(guideline=guideline)  # CHA2DS2-VASc 2
    assert (found.stroke.percent, found.stroke.at_least) == (0.83, False)
    assert found.treated == pytest.approx(0.83 * 0.36)
    assert TREATED_RELATIVE_RISK_RANGE == (0.26, 0.51)  # Hart 2007: a reduction of 74% to 49%


def test_qstroke_gives_its_own_risk_at_one_year():
    """ClinRisk's release gives 0.6831% for this man."""
    measured = {"bmi": 27, "cholesterol_ratio": 4, "systolic_bp": 140, "townsend": 0}
    stroke = outlook(65, "qstroke-2013", **measured).stroke
    assert (stroke.percent, stroke.at_least) == (pytest.approx(0.6831, abs=5e-5), False)


@pytest.mark.parametrize("guideline", ["acc-aha-2023", "qstroke-2013"])
def test_with_an_unknown_input_the_risk_is_at_least_that_without_it(guideline):
    known = outlook_of(assessed(HAS_AF, guideline=guideline))
    unsure = outlook_of(with_unread("conditions", HAS_AF, guideline=guideline))
    for risk, least in ((unsure.stroke, known.stroke), (unsure.bleeding, known.bleeding)):
        assert risk.at_least and risk.percent <= least.percent


@pytest.mark.parametrize(("systolic", "at_least"), [(160, False), (161, True)])
def test_has_bled_above_5_is_at_least_the_rate_at_5(systolic, at_least):
    four = ("any_stroke", "liver_disease", "labile_inr", "alcohol_misuse")
    bleeding = outlook(systolic_bp=systolic, **dict.fromkeys(four, True)).bleeding
    assert (bleeding.percent, bleeding.at_least) == (12.5, at_least)


def test_a_risk_that_would_mislead_is_withheld_and_the_cause_named():
    amyloid, dialysis = outlook(cardiac_amyloid=True), outlook(on_dialysis=True)
    assert (amyloid.stroke, str(amyloid.no_stroke_risk)) == (None, "cardiac amyloid")
    assert (dialysis.treated, str(dialysis.no_treated_risk)) == (None, "current dialysis")
    assert dialysis.stroke and amyloid.bleeding is dialysis.bleeding is None
    assert dialysis.no_bleeding_risk.predictor == "on_dialysis"


@pytest.mark.parametrize(
    ("guideline", "edits", "expected"),
    [
        ("acc-aha-2023", {"systolic_bp": 160, "anaemia": True}, ()),
        ("acc-aha-2023", {"nsaid": True}, ("NSAID",)),
        ("acc-aha-2023", {"labile_inr": True}, ("unstable INR",)),
        ("nice-ng196", {"anaemia": True, "antiplatelet": True}, ("antiplatelet", "anaemia")),
        (
            "nice-ng196",
            {"systolic_bp": 161, "alcohol_misuse": True},
            ("systolic pressure over 160", "harmful alcohol use"),
        ),
    ],
)
def test_what_can_be_modified_is_has_bleds_and_the_shown_scores(guideline, edits, expected):
    assert outlook(guideline=guideline, **edits).modifiable == expected


def test_an_unread_pressure_is_not_called_high():
    assert outlook_of(with_unread("vitals", HAS_AF)).modifiable == ()


HAEMOGLOBIN = observation("718-7", 14, "g/dL")


@pytest.mark.parametrize(
    ("unread", "record", "guideline", "due"),
    [
        ("lipids", (), "esc-2024", ["creatinine", "haemoglobin"]),
        ("lipids", (creatinine(1.0, ago(366)), HAEMOGLOBIN), "esc-2024", ["creatinine"]),
        ("lipids", (observation("98979-8", 80, "mL/min/{1.73_m2}"),), "esc-2024", ["haemoglobin"]),
        ("kidney", (HAEMOGLOBIN,), "atria-2013", ["urine_acr"]),
        ("kidney urine", (HAEMOGLOBIN,), "atria-2013", []),
    ],
)
def test_a_test_is_due_only_if_it_is_known_to_be_missing(unread, record, guideline, due):
    found = with_unread(unread, HAS_AF, *record, guideline=guideline)
    assert [order.id for order in tests_due.tests_due(found)] == due
