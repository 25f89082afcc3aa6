from itertools import product
from random import Random
from typing import get_args

import pytest

from scores.catalogue import BY_ID, SCORES
from scores.evaluate import evaluate
from scores.model import Result, Status
from scores.stroke.qstroke import Ethnicity, Smoking
from tests.scores.patients import Given, Patient, assumed, run, unknown


def result(name, **given):
    return evaluate(BY_ID[name], Patient(**given))


def test_certain_inputs_give_a_computed_score():
    found = result("cha2ds2_vasc", age=70, heart_failure_or_low_lvef=True)
    assert found == Result(Status.COMPUTED, 2, ends=(2, 2))


def test_an_assumed_input_gives_an_estimate_with_a_range():
    found = result("atria", age=70, proteinuria=assumed(False))
    assert found == Result(Status.ESTIMATED, 3, (3, 4), (3, 3), unsure=("proteinuria",))


def test_an_unknown_input_gives_no_value_and_only_it_moves_the_ends():
    found = result("atria", age=70, proteinuria=assumed(False), diabetes=unknown())
    assert found == Result(Status.UNKNOWN, None, (3, 5), (3, 4), None, ("diabetes", "proteinuria"))


def test_unsure_inputs_that_cannot_move_the_score_leave_it_computed():
    found = result("has_bled", age=unknown(70, 71), systolic_bp=assumed(130, 110, 160))
    assert found == Result(Status.COMPUTED, 1, ends=(1, 1))


def test_ages_between_the_bounds_are_tried():
    assert result("atria", age=unknown(18, 110), ischaemic_stroke=True).range == (7, 9)


@pytest.mark.parametrize("female", [False, True])
def test_the_range_finds_the_turn_in_qstrokes_bmi_curve_at_every_age(female):
    for age in range(25, 85):
        person = {"age": age, "female": female, "atrial_fibrillation": True}
        low, high = result("qstroke", **person, bmi=unknown(20, 40)).range
        risks = [run(BY_ID["qstroke"], **person, bmi=n) for n in range(20, 41)]
        assert low - 1e-12 <= min(risks) and max(risks) <= high + 1e-12


@pytest.mark.parametrize(
    ("name", "given", "reason"),
    [
        ("targetcopd", {"age": 81}, "Aged 81; derived in ages 40-79"),
        ("targetcopd", {"age": unknown(80, 81)}, "Age unknown (80-81); derived in ages 40-79"),
        ("targetcopd", {"age": unknown(38, 39)}, "Age unknown (38-39); derived in ages 40-79"),
        ("targetcopd", {"age": 39}, "Aged 39; derived in ages 40-79"),
        ("haroon_2015", {"age": 34}, "Aged 34; derived in ages 35 and over"),
        ("haroon_2015", {"age": 131}, "Aged 131; derived in ages 35-130"),
        ("targetcopd", {"copd": True}, "COPD is already diagnosed"),
        ("qstroke", {"age": unknown(18, 110), "stroke_or_tia": True}, "Earlier stroke or TIA"),
        ("framingham_1991", {"stroke_or_tia": True}, "Earlier stroke or TIA"),
        ("framingham_af_stroke", {"stroke_or_tia_since_af": True}, "Stroke or TIA since"),
        ("framingham_af_stroke", {"significant_mitral_stenosis": True}, "Mitral stenosis"),
        ("orbit", {"atrial_fibrillation": False}, "No atrial fibrillation"),
    ],
)
def test_outside_the_population_nothing_else_is_read(name, given, reason):
    score, patient = BY_ID[name], Patient(**given)
    found = evaluate(score, patient)
    assert found == Result(Status.NOT_APPLICABLE, reason=found.reason)
    assert found.reason.startswith(reason)
    assert set(patient) <= {"age", *(requirement.predictor for requirement in score.requires)}


@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.id)
def test_both_sides_of_each_populations_ages(score):
    youngest, oldest = score.ages
    ages = (youngest - 1, youngest, oldest, oldest + 1)
    found = [result(score.id, age=age).status for age in ages]
    assert found == ["not-applicable", "computed", "computed", "not-applicable"]


def test_which_scores_apply_without_af():
    applying = {name for name in BY_ID if result(name, atrial_fibrillation=False).ends}
    assert applying == {
        "qstroke",
        "framingham_1991",
        "multimorbid_index",
        "targetcopd",
        "haroon_2015",
    }


@pytest.mark.parametrize(("inside", "outside"), [(79, 80), (40, 39)])
def test_an_age_that_may_be_outside_the_population_is_unknown(inside, outside):
    ends = result("targetcopd", age=inside).ends
    first, last = sorted((inside, outside))
    reason = f"Age unknown ({first}-{last}); derived in ages 40-79"
    for age in (unknown(first, last), assumed(outside, first, last)):
        found = result("targetcopd", age=age)
        assert found == Result(Status.UNKNOWN, None, ends, ends, reason, ("age",))


def test_a_doubt_about_the_population_does_not_make_an_assumed_input_unknown():
    found = result("atria", age=70, atrial_fibrillation=unknown(), proteinuria=assumed(False))
    assert (found.range, found.ends) == ((3, 4), (3, 3))


def test_an_unknown_requirement_is_unknown_not_absent():
    found = result("chads2", atrial_fibrillation=unknown(), diabetes=True)
    assert (found.status, found.value, found.ends) == (Status.UNKNOWN, None, (1, 1))
    assert found.unsure == ("atrial_fibrillation",)
    assert "could not be established" in found.reason


def test_fixed_keywords_reach_the_formula():
    patient = Patient(age=65, female=True, townsend=assumed(0, -3.5, 3.5))
    assert evaluate(BY_ID["qstroke"], patient).range == pytest.approx((8.57, 9.93), abs=0.005)
    at_5 = evaluate(BY_ID["qstroke"], patient, years=5)
    assert at_5.value == pytest.approx(4.0301, abs=5e-5)
    assert at_5.range[1] < 5


@pytest.mark.parametrize("pressure", [150, assumed(150, 110, 170)])
def test_framingham_af_carries_its_points(pressure):
    assert result("framingham_af_stroke", age=75, systolic_bp=pressure, diabetes=True).points == 12


@pytest.mark.parametrize("given", [{"bmi": -1}, {"bmi": assumed(-1, 20, 30)}, {"bmi": None}])
def test_an_impossible_value_is_refused(given):
    with pytest.raises(ValueError, match="bmi must be"):
        result("qstroke", **given)


def test_everything_unknown_at_once_is_tractable():
    score = BY_ID["qstroke"]
    given = {name: unknown(*DOMAINS.get(name, ())) for name in score.predictors.values()}
    found = result("qstroke", **given | {"age": unknown(18, 110)})
    assert set(found.unsure) == set(given)
    assert 0 < found.range[0] < 0.1 < 99 < found.range[1] <= 100


NUMBERS = {
    "systolic_bp": range(90, 221, 10),
    "bmi": range(18, 43),
    "cholesterol_ratio": range(2, 9),
    "townsend": range(-7, 12, 3),
    "salbutamol_prescriptions": range(5),
    "respiratory_infections": range(4),
}
DOMAINS = NUMBERS | {
    "smoking": get_args(Smoking),
    "ethnicity": get_args(Ethnicity),
    "smoking_status": ("never", "ex", "current"),
    "recorded_smoking_status": ("never", "ex", "current", "unrecorded"),
}


def random_patient(score, random):
    """Each predictor's input, and every value that it could take."""
    names = list(score.predictors.values())
    unsure = {*random.sample(names, 3), *random.sample(["age", "female", None, None], 1)}
    given, possible = {}, {}
    for name in names:
        domain = DOMAINS.get(name, (False, True))
        if name == "age":
            domain = range(max(score.ages[0], 45), min(score.ages[1], 90) + 1)
        if name not in unsure:
            given[name] = Given(random.choice(domain))
            possible[name] = [given[name].value]
            continue
        options = domain
        if isinstance(domain, range):
            first, last = sorted(random.sample(range(len(domain)), 2))
            domain = domain[first : last + 1]
            options = (domain[0], domain[-1])
        given[name] = Given(random.choice([None, random.choice(domain)]), options)
        possible[name] = domain
    return given, possible


def brute_force(score, possible):
    values = [
        score.unchecked(**dict(zip(score.predictors, each, strict=True)))
        for each in product(*possible.values())
    ]
    return min(values), max(values)


@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.id)
def test_ranges_agree_with_trying_every_combination(score):
    random = Random(score.id)
    for _ in range(150):
        given, possible = random_patient(score, random)
        held = {name: [each.value] for name, each in given.items() if each.value is not None}
        span, ends = brute_force(score, possible), brute_force(score, possible | held)
        entry = {requirement.predictor: requirement.must_be for requirement in score.requires}
        found = evaluate(score, Patient(**given | entry))

        # Brute force steps over whole BMIs, so it can just miss the turning point.
        tolerance = 2e-3 if len(possible.get("bmi", ())) > 1 else 1e-12
        low, high = found.range or found.ends
        assert (low, high) == pytest.approx(span, rel=tolerance)
        assert found.ends == pytest.approx(ends, rel=tolerance)
        assert low - 1e-9 <= span[0] <= span[1] <= high + 1e-9
        if ends[0] != ends[1]:
            assert (found.status, found.value) == (Status.UNKNOWN, None)
        else:
            status = Status.COMPUTED if span == ends else Status.ESTIMATED
            assert (found.status, found.value) == (status, ends[0])
        settled = {name: each[:1] for name, each in possible.items() if name not in found.unsure}
        assert brute_force(score, possible | settled) == span


def test_an_unknown_age_up_to_the_oldest_allowed_is_still_open_ended():
    assert result("haroon_2015", age=unknown(18, 130)).reason.endswith("ages 35 and over")
