from math import exp

import pytest

from scores.stroke.qstroke import SCORE
from scores.stroke.qstroke_coefficients import MEN, WOMEN
from tests.scores.patients import run

TABLE_4 = {
    # women, men
    "systolic_bp": (1.12, 1.15),
    "cholesterol_ratio": (1.08, 1.08),
    "townsend": (1.33, 1.23),
    "smoking_ex": (1.16, 1.17),
    "smoking_light": (1.57, 1.70),
    "smoking_moderate": (1.85, 1.70),
    "smoking_heavy": (2.25, 2.06),
    "indian": (0.97, 0.93),
    "pakistani": (1.56, 1.06),
    "bangladeshi": (1.31, 1.08),
    "other_asian": (0.77, 0.98),
    "black_caribbean": (0.95, 0.98),
    "black_african": (0.76, 0.84),
    "chinese": (0.51, 0.66),
    "other": (0.85, 0.74),
    "family_history_chd": (1.33, 1.29),
    "atrial_fibrillation": (3.08, 1.60),
    "coronary_heart_disease": (3.12, 2.56),
    "heart_failure": (2.72, 2.42),
    "diabetes_type1": (3.64, 3.62),
    "diabetes_type2": (2.17, 1.97),
    "treated_hypertension": (1.82, 1.84),
    "rheumatoid_arthritis": (1.34, 1.24),
    "kidney_disease": (1.47, 1.39),
    "valvular_disease": (2.42, 2.40),
}
UNITS = {"systolic_bp": 10, "townsend": 5}
# The release gives 2.2551 and 0.9748, which the paper rounds the other way.
ROUNDING_EDGES = {("smoking_heavy", True), ("other_asian", False)}


@pytest.mark.parametrize("female", [True, False])
@pytest.mark.parametrize("term", TABLE_4)
def test_table_4_hazard_ratios(term, female):
    model = WOMEN if female else MEN
    beta = model.ethnicity[term] if term in model.ethnicity else model.terms[term][0]
    tolerance = 0.0053 if (term, female) in ROUNDING_EDGES else 0.005
    printed = TABLE_4[term][0 if female else 1]
    assert exp(beta * UNITS.get(term, 1)) == pytest.approx(printed, abs=tolerance)


AF = {"age": 65, "atrial_fibrillation": True}
OLDER = AF | {"age": 75, "treated_hypertension": True, "diabetes_type2": True}


@pytest.mark.parametrize(
    ("given", "female", "risks"),
    [
        ({"age": 65}, True, [0.3249, 1.8636, 4.3297]),
        ({"age": 65}, False, [0.4279, 2.4274, 5.6016]),
        (AF, True, [0.7090, 4.0301, 9.2251]),
        (AF, False, [0.6831, 3.8513, 8.8014]),
        (OLDER, True, [2.5046, 13.6396, 29.1804]),
        (OLDER, False, [2.3402, 12.6883, 27.2611]),
    ],
)
def test_clinrisks_results_at_1_5_and_10_years(given, female, risks):
    found = [run(SCORE, female=female, years=years, **given) for years in (1, 5, 10)]
    assert found == pytest.approx(risks, abs=5e-5)


# Results of ClinRisk's release. Between them, each sex has every age interaction.
RELEASE = [
    (
        (57, True, "other_asian", "heavy", 1),
        (27.2, 209, 7.4, -2.62),
        "atrial_fibrillation heart_failure coronary_heart_disease rheumatoid_arthritis "
        "kidney_disease treated_hypertension diabetes_type1",
        25.1313126738,
    ),
    (
        (54, False, "white_or_unrecorded", "heavy", 5),
        (22.8, 123, 1.4, -3.25),
        "atrial_fibrillation heart_failure rheumatoid_arthritis kidney_disease "
        "treated_hypertension family_history_chd",
        8.1563962460,
    ),
    (
        (73, True, "bangladeshi", "moderate", 9),
        (23.4, 142, 3.6, 0.01),
        "atrial_fibrillation diabetes_type2 valvular_disease family_history_chd",
        41.8141508434,
    ),
    (
        (79, False, "other", "ex", 10),
        (31.3, 123, 1.2, 10.29),
        "atrial_fibrillation coronary_heart_disease diabetes_type2 valvular_disease",
        21.4244139948,
    ),
    (
        (74, False, "bangladeshi", "light", 10),
        (30.6, 102, 5.8, -4.77),
        "atrial_fibrillation diabetes_type1",
        32.6950263967,
    ),
    ((63, True, "other_asian", "light", 10), (29.4, 204, 8.4, 3.93), "", 9.6744910797),
    ((78, True, "pakistani", "ex", 5), (33.6, 148, 1.0, -3.27), "", 8.1115539710),
    ((67, False, "other_asian", "moderate", 10), (36.1, 108, 6.5, 10.28), "", 10.1699102452),
]


@pytest.mark.parametrize(("person", "measurements", "conditions", "risk"), RELEASE)
def test_clinrisks_results_with_many_factors(person, measurements, conditions, risk):
    given = dict(zip(("age", "female", "ethnicity", "smoking", "years"), person, strict=True))
    given |= zip(("bmi", "systolic_bp", "cholesterol_ratio", "townsend"), measurements, strict=True)
    given |= dict.fromkeys(conditions.split(), True)
    assert run(SCORE, **given) == pytest.approx(risk, abs=1e-8)


@pytest.mark.parametrize(
    ("keyword", "low", "high"),
    [("bmi", 20, 40), ("systolic_bp", 70, 210), ("cholesterol_ratio", 1, 12), ("townsend", -7, 11)],
)
def test_measurements_are_clamped_at_their_limits(keyword, low, high):
    def risk(value):
        return run(SCORE, **{keyword: value})

    assert risk(low - 0.5) == risk(low) != risk(low + 0.5)
    assert risk(high + 0.5) == risk(high) != risk(high - 0.5)


# Results of ClinRisk's release for a woman and a man of 65 with AF.
BY_YEAR = {
    1: (0.709006, 0.683080),
    2: (1.461621, 1.402961),
    3: (2.246958, 2.150958),
    4: (3.108245, 2.972652),
    5: (4.030068, 3.851340),
    6: (5.000747, 4.779077),
    7: (5.991916, 5.753805),
    8: (7.014345, 6.725642),
    9: (8.100404, 7.740848),
    10: (9.225140, 8.801422),
    11: (10.439553, 9.921879),
    12: (11.659009, 11.147818),
    13: (12.926391, 12.332078),
    14: (14.208236, 13.588941),
    15: (14.928867, 14.256428),
}
BY_ETHNICITY_AT_10_YEARS = {
    "indian": (8.960494, 8.181015),
    "pakistani": (13.989316, 9.294132),
    "bangladeshi": (11.878778, 9.453630),
    "other_asian": (7.192342, 8.589552),
    "black_caribbean": (8.805705, 8.637572),
    "black_african": (7.061708, 7.443994),
    "chinese": (4.800522, 5.931668),
    "other": (7.907995, 6.547802),
}


@pytest.mark.parametrize(
    ("keyword", "table"), [("years", BY_YEAR), ("ethnicity", BY_ETHNICITY_AT_10_YEARS)]
)
def test_clinrisks_results_for_every_year_and_ethnic_group(keyword, table):
    for value, risks in table.items():
        found = [run(SCORE, female=female, **AF, **{keyword: value}) for female in (True, False)]
        assert found == pytest.approx(risks, abs=1e-6)


def test_type_1_diabetes_lowers_a_womans_risk_from_74():
    def lowers(age):
        woman = {"age": age, "female": True}
        return run(SCORE, diabetes_type1=True, **woman) < run(SCORE, **woman)

    assert (lowers(73), lowers(74)) == (False, True)
