"""Inputs for the scores' tests."""

from typing import Any, NamedTuple

NOT_FLAGS = {
    "age": 60,
    "systolic_bp": 140,
    "bmi": 27,
    "cholesterol_ratio": 4,
    "townsend": 0,
    "salbutamol_prescriptions": 0,
    "respiratory_infections": 0,
    "smoking": "never",
    "smoking_status": "never",
    "recorded_smoking_status": "never",
    "ethnicity": "white_or_unrecorded",
}


class Given(NamedTuple):
    value: Any
    options: tuple = ()


def unknown(*options):
    return Given(None, options or (False, True))


def assumed(value, *options):
    return Given(value, options or (False, True))


class Patient(dict):
    """Has AF and nothing else unless told. Its keys are the predictors that were read."""

    def __init__(self, **given):
        self.given = NOT_FLAGS | {"atrial_fibrillation": True} | given

    def __missing__(self, predictor):
        given = self.given.get(predictor, False)
        self[predictor] = given if isinstance(given, Given) else Given(given)
        return self[predictor]


def keywords(score, **given):
    """Every keyword of a formula, for a 60-year-old man with no conditions unless told."""
    return {keyword: NOT_FLAGS.get(keyword, False) for keyword in score.predictors} | given


def run(score, **given):
    return score.formula(**keywords(score, **given))
