"""The points scores, against their published tables."""

import pytest

from scores.catalogue import BY_ID
from scores.stroke import atria, cha2ds2_vasc, chads2
from tests.scores.patients import run

WEIGHTS = {
    "chads2": {1: "heart_failure hypertension diabetes", 2: "stroke_or_tia"},
    "cha2ds2_vasc": {
        1: "heart_failure hypertension diabetes vascular_disease female",
        2: "stroke_tia_or_embolism",
    },
    "cha2ds2_va": {
        1: "heart_failure hypertension diabetes vascular_disease",
        2: "stroke_tia_or_embolism",
    },
    "atria": {
        1: "female diabetes heart_failure hypertension proteinuria kidney_impairment",
        8: "prior_stroke",
    },
    "multimorbid_index": {
        1: "female heart_failure vascular_disease valvular_disease coronary_heart_disease "
        "chronic_kidney_disease sleep_apnoea copd_or_bronchiectasis alcohol_misuse "
        "major_bleeding inflammatory_disease lipid_disorder",
        2: "hypertension diabetes",
        19: "prior_stroke",
    },
    "has_bled": {
        1: "severe_kidney_disease liver_disease any_stroke bleeding_or_anaemia labile_inr "
        "antiplatelet_or_nsaid alcohol"
    },
    "orbit": {1: "egfr_under_60 antiplatelet", 2: "anaemia bleeding_history"},
    "atria_bleeding": {
        1: "prior_bleeding hypertension",
        3: "low_haemoglobin egfr_under_30_or_dialysis",
    },
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_each_factor_has_its_published_weight(name):
    score = BY_ID[name]
    weights = {factor: n for n, factors in WEIGHTS[name].items() for factor in factors.split()}
    factors = score.predictors.keys() - {"age", "systolic_bp"}
    assert {factor: run(score, age=40, **{factor: True}) for factor in factors} == weights
    assert run(score, age=40, **dict.fromkeys(factors, True)) == sum(weights.values())


@pytest.mark.parametrize(
    ("name", "given", "points_by_age"),
    [
        ("chads2", {}, {18: 0, 74: 0, 75: 1}),
        ("cha2ds2_vasc", {}, {64: 0, 65: 1, 74: 1, 75: 2}),
        ("cha2ds2_va", {}, {64: 0, 65: 1, 74: 1, 75: 2}),
        ("atria", {}, {64: 0, 65: 3, 74: 3, 75: 5, 84: 5, 85: 6}),
        ("atria", {"prior_stroke": True}, {64: 8, 65: 7, 74: 7, 75: 7, 84: 7, 85: 9}),
        ("multimorbid_index", {}, {54: 0, 55: 4, 64: 4, 65: 8, 74: 8, 75: 12}),
        ("has_bled", {}, {65: 0, 66: 1}),
        ("orbit", {}, {74: 0, 75: 1}),
        ("atria_bleeding", {}, {74: 0, 75: 2}),
    ],
)
def test_both_sides_of_each_age_threshold(name, given, points_by_age):
    assert {age: run(BY_ID[name], age=age, **given) for age in points_by_age} == points_by_age


def test_has_bled_scores_a_pressure_above_160():
    assert [run(BY_ID["has_bled"], systolic_bp=bp) for bp in (160, 160.5)] == [0, 1]


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("chads2", [0.36, 1.20, 2.59, 3.72, 6.19, *[100 * (19 + 11) / (450 + 101)] * 2]),
        (
            "cha2ds2_vasc",
            [0.04, 0.55, 0.83, 1.66, 2.80, 4.31, 4.77, 4.82, *[100 * (14 + 5) / (179 + 30)] * 2],
        ),
        (
            "atria",
            [0.08, 0.43, 0.99, 0.73, 0.64, 0.99, 1.91, 2.50, 3.86, 4.33, 6.35, 6.18]
            + [100 * (20 + 4 + 2 + 0) / (183 + 53 + 12 + 7)] * 4,
        ),
        ("has_bled", [1.13, 1.02, 1.88, 3.74, 8.70, 12.50]),
        ("orbit", [1.7, 2.3, 2.9, 4.7, 6.8, 9.0, 12.3, 14.9]),
        ("atria_bleeding", [0.76] * 4 + [2.62] + [5.76] * 6),
        ("multimorbid_index", [2.46] + [3.79] * 4 + [7.38] * 43),
        ("cha2ds2_va", []),
    ],
)
def test_published_rates_and_none_beyond_them(name, rates):
    score = BY_ID[name]
    found = [score.rate(points).per_100_years for points in range(len(rates))]
    assert found == pytest.approx(rates, abs=0.005)
    assert score.rate(len(rates)) is None


def test_only_the_multimorbid_index_has_rates_without_af():
    rate = BY_ID["multimorbid_index"].rate
    assert [rate(n, with_af=False).per_100_years for n in (0, 1, 4, 5)] == [0.14, 0.24, 0.24, 1.86]
    assert rate(47, with_af=False) and not rate(48, with_af=False)
    assert BY_ID["atria"].rate(3, with_af=False) is None


@pytest.mark.parametrize(
    ("name", "bands"),
    [
        ("atria", {5: "low", 6: "moderate", 7: "high", 15: "high"}),
        ("multimorbid_index", {0: "low", 1: "medium", 4: "medium", 5: "high"}),
        ("has_bled", {2: "low to moderate", 3: "high", 9: "high"}),
        ("orbit", {2: "low", 3: "medium", 4: "high"}),
        ("atria_bleeding", {3: "low", 4: "intermediate", 5: "high"}),
        ("chads2", {3: None}),
    ],
)
def test_both_sides_of_each_band(name, bands):
    assert {points: BY_ID[name].band(points) for points in bands} == bands


@pytest.mark.parametrize(
    ("table", "lost_in_rounding"),
    [(atria.TABLE_4, 1), (chads2.TABLE_4, 0), (cha2ds2_vasc.TABLE_4, 0)],
)
def test_table_4_adds_up_to_the_atria_papers_totals(table, lost_in_rounding):
    events, person_years, _ = map(sum, zip(*table, strict=True))
    assert (events, person_years + lost_in_rounding) == (685, 32_609)
    # The rates come from unrounded person-years, and 36 in 3,614 is printed as 0.99.
    for events, person_years, rate in table:
        assert 100 * events / (person_years + 0.5) - 0.006 <= rate
        assert 100 * events / (person_years - 0.5) + 0.005 >= rate
