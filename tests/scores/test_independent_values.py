"""For every score, at least one value that was worked out somewhere other than in our code."""

import pytest

from scores.catalogue import BY_ID, SCORES
from tests.scores.patients import run


def having(names, **measured):
    return dict.fromkeys(names.split(), True) | measured


# The score's id: the patient, and the value. The comment above each says where it is from.
PINNED = {
    # The next six are test cases of the openEHR GDL guidelines.
    "chads2": (having("heart_failure hypertension stroke_or_tia", age=40), 4),
    "cha2ds2_vasc": (having("heart_failure hypertension stroke_tia_or_embolism", age=40), 4),
    "atria": (having("female hypertension", age=75), 7),
    "has_bled": (having("severe_kidney_disease", age=60, systolic_bp=161), 2),
    "orbit": (having("bleeding_history egfr_under_60", age=75), 4),
    "atria_bleeding": (having("low_haemoglobin prior_bleeding hypertension", age=78), 7),
    # ClinRisk's C program.
    "qstroke": (having("female coronary_heart_disease", age=65), 6.2028074364),
    # The R package dori.
    "framingham_af_stroke": (having("female", age=57, systolic_bp=130), 9.28047292),
    "framingham_af_stroke_or_death": ({"age": 57, "systolic_bp": 110}, 8.74398379),
    # The R function CVDAnderson.
    "framingham_1991": (
        having("female lvh", age=52, cholesterol_ratio=215 / 47, systolic_bp=141, years=4),
        0.4700959,
    ),
    # Keyoniq's implementation.
    "haroon_2015": ({"respiratory_infections": 1, "salbutamol_prescriptions": 1}, 2.87),
    # No other implementation of the last three is known, so they are worked from the published
    # weights. Age 75 scores 2, a stroke 2 and diabetes 1.
    "cha2ds2_va": (having("stroke_tia_or_embolism diabetes", age=75), 5),
    # Age 65 to 74 scores 8, a stroke 19, hypertension 2 and female sex 1.
    "multimorbid_index": (having("prior_stroke hypertension female", age=70), 30),
    # The log odds are -6.16 + 30.888 - 28.1232339 + 1.60 = -1.7952339.
    "targetcopd": ({"age": 60, "smoking_status": "current"}, 14.2432227),
}


def test_no_score_is_without_one():
    assert PINNED.keys() == {score.id for score in SCORES}


@pytest.mark.parametrize("name", PINNED)
def test_the_score_gives_it(name):
    patient, value = PINNED[name]
    assert run(BY_ID[name], **patient) == pytest.approx(value, rel=1e-6)
