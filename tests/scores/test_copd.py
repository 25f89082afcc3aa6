from math import log

import pytest

from scores.copd import haroon_2015, targetcopd
from tests.scores.patients import run

SYMPTOMS = {"dyspnoea": True, "salbutamol_prescriptions": 2, "antibiotic_prescribed": True}


# Worked by hand from the equation. No other implementation is known.
@pytest.mark.parametrize(
    ("given", "risk"),
    [
        ({}, 3.24),
        ({"smoking_status": "ex"}, 5.29),
        ({"smoking_status": "current"}, 14.24),
        ({"smoking_status": "ex"} | SYMPTOMS, 35.09),
    ],
)
def test_targetcopd_at_60(given, risk):
    assert run(targetcopd.SCORE, **given) == pytest.approx(risk, abs=0.005)


def test_smoking_alone_reaches_the_cut_point_from_46_to_78():
    flagged = [
        age
        for age in range(40, 80)
        if run(targetcopd.SCORE, age=age, smoking_status="current") >= targetcopd.CUT_POINT_PERCENT
    ]
    assert flagged == list(range(46, 79))


@pytest.mark.parametrize(
    ("keyword", "weights"),
    [
        ("smoking_status", {"never": 0, "ex": 1.55, "current": 2.46, "unrecorded": 0.89}),
        ("asthma", {True: 0.75}),
        ("respiratory_infections", {1: 0.94, 2: 1.46, 9: 1.46}),
        ("salbutamol_prescriptions", {1: 1.93, 9: 1.93}),
    ],
)
def test_haroon_weights(keyword, weights):
    assert {value: run(haroon_2015.SCORE, **{keyword: value}) for value in weights} == weights


def test_the_first_salbutamol_prescription_weighs_more_than_the_next():
    risks = [run(targetcopd.SCORE, salbutamol_prescriptions=n) for n in (0, 1, 2)]
    none, one, two = (log(risk / (100 - risk)) for risk in risks)
    assert (one - none, two - one) == pytest.approx((0.99 + 0.045, 0.045))


def test_the_papers_cut_points():
    assert (targetcopd.CUT_POINT_PERCENT, haroon_2015.CUT_POINT) == (7.5, 2.5)
