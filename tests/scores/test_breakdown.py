import random

import pytest

from scores.breakdown import Contribution, breakdown
from scores.catalogue import BY_ID, SCORES
from scores.evaluate import evaluate
from tests.scores.patients import Patient, assumed, unknown

WITH_POINTS = [score for score in SCORES if score.unit == "points" or score.points]
BOUNDS = {
    "age": (55, 94),
    "systolic_bp": (100, 200),
    "respiratory_infections": (0, 3),
    "salbutamol_prescriptions": (0, 3),
}


def test_a_woman_of_70_with_a_stroke():
    found = breakdown(BY_ID["cha2ds2_vasc"], Patient(age=70, female=True, stroke_tia_or_embolism=1))
    assert [each for each in found if each.points] == [
        Contribution("Age 65–74", ("age",), 1),
        Contribution("Stroke, TIA or thromboembolism", ("stroke_tia_or_embolism",), 2),
        Contribution("Female sex", ("female",), 1),
    ]
    assert found[0].predictors == ("heart_failure_or_low_lvef",)


@pytest.mark.parametrize(
    ("age", "stroke", "factor", "points", "span"),
    [
        (80, True, "Age 75–84 with a prior stroke", 7, None),
        (80, unknown(), "Age and prior stroke", None, (5, 7)),
        (80, assumed(False), "Age 75–84 with no prior stroke", 5, (5, 7)),
        (unknown(66, 67), False, "Age 65–74 with no prior stroke", 3, None),
        (unknown(60, 90), True, "Age and prior stroke", None, (7, 9)),
    ],
)
def test_atria_scores_age_and_stroke_together(age, stroke, factor, points, span):
    first = breakdown(BY_ID["atria"], Patient(age=age, ischaemic_stroke=stroke))[0]
    assert first == Contribution(factor, ("age", "ischaemic_stroke"), points, span)


def test_a_score_without_points_has_none():
    assert breakdown(BY_ID["qstroke"], Patient()) == ()


def any_input(predictor, chance):
    if predictor in BOUNDS:
        options = BOUNDS[predictor]
        value = chance.randint(*options)
    else:
        smoking = ("never", "ex", "current", "unrecorded")
        options = smoking if "smoking" in predictor else (False, True)
        value = chance.choice(options)
    return chance.choices([value, assumed(value, *options), unknown(*options)], [20, 2, 1])[0]


@pytest.mark.parametrize("score", WITH_POINTS, ids=lambda score: score.id)
def test_the_breakdown_adds_up_to_the_score_and_its_range(score):
    chance = random.Random(0)
    for _ in range(100):
        patient = Patient(**{each: any_input(each, chance) for each in score.predictors.values()})
        result, found = evaluate(score, patient), breakdown(score, patient)
        assert {p for each in found for p in each.predictors} == {*score.predictors.values()}
        if result.value is None:
            assert None in [each.points for each in found]
        else:
            total = result.points if score.points else result.value
            assert sum(each.points for each in found) == pytest.approx(total)
        if result.range and not score.points:
            spans = [each.range or (each.points, each.points) for each in found]
            assert tuple(map(sum, zip(*spans, strict=True))) == pytest.approx(result.range)
