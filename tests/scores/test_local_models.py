"""Saved models as scores. The files were written by `riskcards fit` 0.1.0 on simulated adults."""

import random
from math import exp, log
from pathlib import Path

import pytest
from msgspec import structs

from scores.evaluate import evaluate
from scores.local.hazards import Logistic, Trees
from scores.local.saved_model import Input, load
from scores.local.score import as_score
from tests.scores.patients import Patient, assumed, unknown

RELEASED = Path(__file__).with_name("released_models")
# What version 0.1.0 gave for a well man of 50, and for WOMAN.
RISKS = {
    "local_boosting": (1.7353592388089163, 8.308512019073422),
    "local_logistic": (1.4613414540279561, 8.215963892423101),
    "local_network": (2.142491619553811, 6.765486690257842),
    "local_tree": (1.4539297258360637, 9.467821092544979),
}
WOMAN = {"age": 80, "female": True, "years_since_af": 3, "diabetes": True, "heart_failure": True}


@pytest.mark.parametrize("name", RISKS)
def test_a_version_1_file_loads_whole_and_gives_the_risks_that_it_did(name):
    path = RELEASED / f"{name}.json"
    model = load(path)
    assert model.to_json() == path.read_bytes()
    patients = (Patient(age=50, atrial_fibrillation=False), Patient(**WOMAN))
    risks = [evaluate(as_score(model, str), patient).value for patient in patients]
    assert risks == pytest.approx(RISKS[name], rel=1e-12)


def score_of(predictor, *inputs):
    """Its cumulative hazard is 0.01 where the log relative hazard is 0."""
    ranges = [Input(name, 0, 20 if "years" in name else 1, 0, 1) for name in inputs]
    model = load(RELEASED / "local_tree.json")
    model = structs.replace(model, inputs=ranges, baseline_hazard=0.01, predictor=predictor)
    return as_score(model, str)


USUAL, RAISED = 100 * (1 - exp(-0.01)), 100 * (1 - exp(-0.05))


def two_splits(inputs, thresholds, last_leaves):
    """Left at the first split is a leaf of 0. Right leads to the second split."""
    return Trees(
        intercept=0,
        roots=[0],
        input=[inputs[0], 0, inputs[1], 0, 0],
        threshold=[thresholds[0], 0, thresholds[1], 0, 0],
        left=[1, 1, 3, 3, 4],
        right=[2, 1, 4, 3, 4],
        value=[0, 0, 0, *last_leaves],
    )


@pytest.mark.parametrize(
    "only_together", [two_splits((0, 1), (0.5, 0.5), (0, log(5))), Logistic(0, [0, 0], [log(5)])]
)
def test_two_unread_diagnoses_that_matter_only_together(only_together):
    score = score_of(only_together, "diabetes", "heart_failure")
    result = evaluate(score, Patient(diabetes=unknown(), heart_failure=unknown()))
    assert (result.status, result.unsure) == ("unknown", ("diabetes", "heart_failure"))
    assert result.range == pytest.approx((USUAL, RAISED))

    result = evaluate(score, Patient(diabetes=unknown(), heart_failure=False))
    assert (result.status, result.range) == ("computed", None)
    assert result.value == pytest.approx(USUAL)


def test_a_risk_that_is_raised_only_between_the_bounds_of_a_number():
    score = score_of(two_splits((0, 0), (2, 5), (log(5), 0)), "years_since_af")
    result = evaluate(score, Patient(years_since_af=assumed(1, 0, 20)))
    assert result.status == "estimated"
    assert (result.value, *result.range) == pytest.approx((USUAL, USUAL, RAISED))


def test_a_score_asks_only_for_the_inputs_that_its_model_uses():
    tree = two_splits((1, 2), (0.5, 0.5), (0, 1))
    score = score_of(tree, "female", "diabetes", "heart_failure")
    assert list(score.predictors) == ["diabetes", "heart_failure"]


@pytest.mark.parametrize("name", RISKS)
def test_the_range_holds_whatever_the_unknown_inputs_turn_out_to_be(name):
    score, chance = as_score(load(RELEASED / f"{name}.json"), str), random.Random(0)
    numbers = {"age": (18, 100), "years_since_af": (0, 20), "years_since_stroke": (0, 20)}
    for _ in range(150):
        truth = {each: chance.randint(*numbers.get(each, (0, 1))) for each in score.predictors}
        hidden = chance.sample(list(truth), chance.randint(1, len(truth)))
        seen = truth | {each: unknown(*numbers.get(each, ())) for each in hidden}
        low, high = evaluate(score, Patient(**seen)).ends
        assert low - 1e-9 <= score.formula(**truth) <= high + 1e-9
