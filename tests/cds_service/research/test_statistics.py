from math import isnan

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score

from cds_service.research.decisions import Outcomes
from cds_service.research.discrimination import harrell_c, royston_d
from cds_service.research.resampling import Estimate, Resamples
from cds_service.research.survival import FollowUp, event_rate, observed_risk, quantile_groups
from cds_service.research.validation import Column, calibration, validate
from tests.cds_service.research.simulated import cohort, true_risk


def followed(days, events, horizon=10):
    return FollowUp(np.array(days), np.array(events, bool), horizon)


def uncensored(events):
    return followed([10] * len(events), events)


@pytest.mark.parametrize("places", [-1, 0, 6])
def test_c_agrees_with_lifelines_in_the_sample_and_in_each_resample(places):
    values, follow_up = cohort(3000)
    follow_up = FollowUp(follow_up.days // 90 + 1, follow_up.event, 21)  # many tied times
    score, resamples = true_risk(values).round(places), Resamples.draw(3000, 2)
    expected = [
        concordance_index(follow_up.days[rows], -score[rows], follow_up.event[rows])
        for rows in (np.repeat(np.arange(3000), draws) for draws in resamples.draws.T)
    ]
    assert harrell_c(score, follow_up, resamples) == pytest.approx(expected)


def test_d_and_its_interval_agree_with_a_cox_model_of_the_normal_ranks():
    values, follow_up = cohort(4000)
    score = true_risk(values) + np.random.default_rng(1).random(4000)
    z = norm.ppf((rankdata(score) - 0.375) / 4000.25) / np.sqrt(8 / np.pi)
    frame = pd.DataFrame({"z": z, "days": follow_up.days, "event": follow_up.event})
    cox = CoxPHFitter().fit(frame, "days", "event")
    d = Estimate.of(royston_d(score, follow_up, Resamples.draw(4000, 400)))
    assert d.value == pytest.approx(cox.params_["z"], abs=0.002)
    assert [d.low, d.high] == pytest.approx(list(cox.confidence_intervals_.iloc[0]), abs=0.04)


@pytest.mark.parametrize("score", [[1.0, 1.0, 1.0, 1.0], [4.0, 3.0, 2.0, 1.0]])
def test_d_is_unknown_for_a_constant_or_a_perfect_score(score):
    follow_up = followed([1, 2, 10, 10], [1, 1, 0, 0])
    assert isnan(royston_d(np.array(score), follow_up, Resamples.draw(4))[0])


def test_roc_area_is_the_weighted_area_that_scikit_learn_gives():
    values, follow_up = cohort(3000)
    score = true_risk(values).round()
    outcomes = Outcomes.at_horizon(follow_up, score, Resamples.draw(3000))
    expected = roc_auc_score(follow_up.event, score, sample_weight=outcomes.cases + outcomes.others)
    assert outcomes.roc_area(score)[0] == pytest.approx(expected)
    curve = outcomes.roc("", score)
    assert np.trapezoid(curve.y, curve.x) / 100**2 == pytest.approx(expected, abs=0.002)


def test_censoring_of_the_high_risks_biases_neither_roc_nor_predictive_value():
    values, follow_up = cohort(60_000)
    risk = true_risk(values)
    outcomes = Outcomes.at_horizon(follow_up, risk, Resamples.draw(60_000))
    labels, weights = np.repeat([1, 0], 60_000), np.concatenate([risk, 100 - risk])
    true_area = roc_auc_score(labels, np.tile(risk, 2), sample_weight=weights)
    assert outcomes.roc_area(risk)[0] == pytest.approx(true_area, abs=0.01)
    (cut,) = outcomes.cut_points(risk, [20])
    assert cut.ppv.value == pytest.approx(risk[risk >= 20].mean(), abs=1.5)
    assert 100 * follow_up.event[risk >= 20].mean() < cut.ppv.value - 5


@pytest.mark.parametrize("overstated", [1, 2])
def test_calibration_is_recovered_from_a_known_hazard(overstated):
    values, follow_up = cohort(40_000, censoring_with_risk=0)
    truth = true_risk(values)
    risk = 100 * (1 - (1 - truth / 100) ** overstated)
    outcomes = Outcomes.at_horizon(follow_up, risk, Resamples.draw(40_000, 50))
    found = calibration(risk, follow_up, outcomes)
    tenth = quantile_groups(risk, 10)
    expected = [truth[tenth == n].mean() for n in range(10)]
    observed = [t.observed for t in found.tenths]
    assert [each.value for each in observed] == pytest.approx(expected, rel=0.15)
    assert (
        sum(o.low < e < o.high for o, e in zip(observed, expected, strict=True)) >= 8
    )  # 99% of samples
    assert found.observed_over_expected.value == pytest.approx(truth.sum() / risk.sum(), rel=0.04)
    assert found.slope.low < 1 < found.slope.high


def test_kaplan_meier_by_hand():
    # 1 − 4/5 × 2/3: the second patient is censored between the two events.
    assert observed_risk(followed([2, 3, 4, 10, 10], [1, 0, 1, 0, 0])).value == pytest.approx(
        700 / 15
    )


def test_no_event_still_has_an_upper_limit():
    assert observed_risk(uncensored([0] * 100)) == Estimate(0, 0, pytest.approx(3.62, abs=0.01))
    assert event_rate(0, 100) == Estimate(0, 0, pytest.approx(3.689, abs=0.001))


def test_few_events_get_the_exact_poisson_limits():
    rate = event_rate(10, 100)
    assert (rate.low, rate.high) == pytest.approx((4.795, 18.39), abs=0.001)


@pytest.mark.parametrize("events", [[0, 0], [1, 0]])
def test_risk_is_unknown_when_everyone_was_censored_before_the_horizon(events):
    assert isnan(observed_risk(followed([2, 5], events)).value)


def test_cut_points_net_benefit_and_lift_by_hand():
    score = np.array([9.0, 8, 7, 6, 5, 4, 3, 2, 1, 0])
    follow_up = uncensored([1, 1, 0, 0, 0, 1, 0, 0, 0, 0])
    outcomes = Outcomes.at_horizon(follow_up, score, Resamples.draw(10))
    (cut,) = outcomes.cut_points(score, [6])
    shares = (cut.sensitivity, cut.specificity, cut.ppv, cut.npv, cut.number_needed_to_test)
    assert [each.value for each in shares] == pytest.approx([200 / 3, 500 / 7, 50, 500 / 6, 2])
    benefit = outcomes.net_benefit("", score, np.array([6.0]), np.array([20.0, 50.0]))
    assert benefit.y == pytest.approx([20 - 20 / 4, 0])
    lift = outcomes.lift("", score)
    assert dict(zip(lift.x, lift.y, strict=True))[40] == pytest.approx((2 / 4) / (3 / 10))


def test_reclassification_by_hand():
    # Of 4 events, 2 move up and 1 down. Of 5 others, 2 move down.
    none = np.zeros(9, bool)
    old = Column("old", "Old", "points", np.array([0.0, 1, 2, 2, 2, 1, 0, 0, 0]), none, (1, 2))
    new = Column("new", "New", "points", np.array([6.0, 7, 0, 9, 6, 5, 0, 0, 0]), none, (6, 7))
    result = validate(new, old, uncensored([1] * 4 + [0] * 5), {}, Resamples.draw(9))
    moved = result.at_horizon.reclassification
    assert [[cell.patients for cell in row] for row in moved.cells] == [
        [3, 1, 0],
        [1, 0, 1],
        [1, 1, 1],
    ]
    assert (moved.nri.events.value, moved.nri.non_events.value, moved.nri.total.value) == (
        25,
        40,
        65,
    )


def test_a_score_is_compared_with_the_reference_only_where_it_applies():
    none = np.zeros(4, bool)
    old = Column("old", "Old", "points", np.array([2.0, 1, 0, 3]), none, (1, 2))
    new = Column("new", "New", "%", np.array([20, 10, np.nan, np.nan]), none)
    result = validate(new, old, uncensored([1, 0, 1, 0]), {}, Resamples.draw(4))
    assert (result.overall.patients, result.c_over_reference.value) == (2, 0)


def test_the_seed_fixes_the_intervals():
    values, follow_up = cohort(500)
    first, again, other = (
        Estimate.of(harrell_c(true_risk(values), follow_up, Resamples.draw(500, 50, seed)))
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first.low < first.value == other.value < first.high


def test_no_interval_is_given_when_many_resamples_have_no_event():
    c = Estimate.of(harrell_c(np.arange(20.0), uncensored([0] * 19 + [1]), Resamples.draw(20, 100)))
    assert c.value == 1
    assert isnan(c.low)


def test_censoring_by_the_reference_biases_neither_its_curve_nor_the_nri():
    """Anticoagulation, which censors, is started on the reference score and not on the new one."""
    random, count = np.random.default_rng(0), 40_000
    old, new = random.integers(3, size=(2, count)).astype(float)
    onset = random.exponential(40 / (1 + old + new))
    left = np.minimum(random.exponential(np.where(old == 2, 6, 100)), 10)
    follow_up = followed(np.ceil(100 * np.minimum(onset, left)).astype(int), onset <= left, 1000)
    none, had = np.zeros(count, bool), onset <= 10
    columns = [Column(n, n, "points", v, none, (1, 2)) for n, v in (("new", new), ("old", old))]
    found = validate(*columns, follow_up, {}, Resamples.draw(count)).at_horizon
    moved, nri, curve = np.sign(new - old), found.reclassification.nri, found.roc[1]
    assert nri.events.value == pytest.approx(100 * moved[had].mean(), abs=1.5)
    assert nri.non_events.value == pytest.approx(-100 * moved[~had].mean(), abs=1.5)
    area = np.trapezoid(curve.y, curve.x) / 100**2
    assert area == pytest.approx(roc_auc_score(had, old), abs=0.01)
