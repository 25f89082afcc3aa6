from math import log

import pytest

from scores.stroke import framingham_1991
from scores.stroke.framingham_af import STROKE, STROKE_OR_DEATH
from tests.scores.patients import keywords, run


def points(score, **given):
    return score.points(**keywords(score, **{"age": 55, "systolic_bp": 110} | given))


@pytest.mark.parametrize(
    ("score", "total", "table", "cox"), [(STROKE, 12, 16, 16.03), (STROKE_OR_DEATH, 23, 49, 47.03)]
)
def test_the_papers_man_of_75_with_diabetes(score, total, table, cox):
    man = {"age": 75, "systolic_bp": 150, "diabetes": True}
    assert points(score, **man) == total
    assert score.points_risk(total) == table
    assert run(score, **man) == pytest.approx(cox, abs=0.005)


def test_figure_1_points_at_every_age():
    bands = [(55, 59), (60, 62), (63, 66), (67, 71), (72, 74), (75, 77), (78, 81), (82, 85)]
    bands += [(86, 90), (91, 93), (94, 94)]
    for n, (first, last) in enumerate(bands):
        assert points(STROKE, age=first) == points(STROKE, age=last) == n


def test_figure_2_gives_a_point_a_year_but_for_six_pairs_of_ages():
    ages = range(56, 95)
    steps = [points(STROKE_OR_DEATH, age=n) - points(STROKE_OR_DEATH, age=n - 1) for n in ages]
    assert steps == [int(age not in (59, 65, 71, 77, 83, 91)) for age in ages]


@pytest.mark.parametrize(("score", "top"), [(STROKE, 4), (STROKE_OR_DEATH, 5)])
def test_both_sides_of_each_pressure_threshold(score, top):
    found = [points(score, systolic_bp=bp) for bp in (119, 120, 139, 140, 159, 160, 179, 180)]
    assert found == [0, 1, 1, 2, 2, 3, 3, top]


@pytest.mark.parametrize(
    ("score", "factor", "weight", "beta"),
    [
        (STROKE, "female", 6, 0.650715),
        (STROKE, "diabetes", 5, 0.589268),
        (STROKE, "stroke_or_tia", 6, 0.631572),
        (STROKE_OR_DEATH, "diabetes", 4, 0.333309),
        (STROKE_OR_DEATH, "current_smoker", 5, 0.492189),
        (STROKE_OR_DEATH, "heart_failure_or_infarction", 6, 0.503179),
        (STROKE_OR_DEATH, "heart_murmur", 4, 0.355479),
        (STROKE_OR_DEATH, "lvh", 2, 0.167387),
    ],
)
def test_each_factors_points_and_hazard_ratio(score, factor, weight, beta):
    assert points(score, **{factor: True}) == weight
    ratio = log(1 - run(score, **{factor: True}) / 100) / log(1 - run(score) / 100)
    assert log(ratio) == pytest.approx(beta)


@pytest.mark.parametrize(
    ("score", "printed"),
    [
        (
            STROKE,
            "5 5 6 6 7 8 9 9 11 12 13 14 16 18 19 21 "
            "24 26 28 31 34 37 41 44 48 51 55 59 63 67 71 75",
        ),
        (
            STROKE_OR_DEATH,
            "8 9 10 10 11 12 13 15 16 17 19 20 22 24 26 28 "
            "30 32 35 37 40 43 46 49 52 55 58 61 65 68 71 75 78",
        ),
    ],
)
def test_the_risk_at_every_total_and_none_beyond_the_figure(score, printed):
    risks = [*map(int, printed.split()), None]
    assert [score.points_risk(n) for n in range(len(risks))] == risks


def test_stroke_or_death_against_an_implementation_in_r():
    assert run(STROKE_OR_DEATH, age=55, systolic_bp=110) == pytest.approx(7.56365441, abs=1e-7)


@pytest.mark.parametrize(
    ("given", "risk"),
    [
        (
            {"age": 55, "systolic_bp": 135, "cholesterol_ratio": 230 / 48}
            | {"female": True, "current_smoker": True, "diabetes": True},
            5.97856945,
        ),
        (
            {"age": 37, "systolic_bp": 162, "cholesterol_ratio": 214 / 41}
            | {"female": True, "lvh": True},
            0.9424769,
        ),
    ],
)
def test_the_1991_equation_against_an_implementation_in_r(given, risk):
    assert run(framingham_1991.SCORE, **given) == pytest.approx(risk, abs=1e-7)


@pytest.mark.parametrize(("female", "shift"), [(False, 0.3087), (True, 0.3087 + 0.2627)])
def test_diabetes_weighs_more_in_women_in_the_1991_equation(female, shift):
    hazards = [
        log(1 - run(framingham_1991.SCORE, female=female, diabetes=diabetes) / 100)
        for diabetes in (False, True)
    ]
    assert log(hazards[1] / hazards[0]) == pytest.approx(shift / 0.649729, rel=1e-5)
