"""The papers' own figures, recovered from their own tables."""

import numpy as np
import pytest

from cds_service.research.decisions import Outcomes
from cds_service.research.discrimination import harrell_c, r_squared
from cds_service.research.resampling import Resamples
from cds_service.research.survival import FollowUp, event_rate

# Singer 2013, Table 4: events and person-years at each score from 0.
ATRIA = (
    (2, 12, 14, 13, 19, 36, 83, 119, 151, 104, 75, 31, 20, 4, 2, 0),
    (2652, 2819, 1419, 1780, 2960, 3614, 4346, 4768, 3913, 2400, 1181, 501, 183, 53, 12, 7),
)
CHADS2 = ((22, 121, 253, 178, 81, 19, 11), (6126, 10084, 9757, 4782, 1309, 450, 101))
CHA2DS2_VASC = (
    (1, 21, 46, 121, 193, 175, 85, 24, 14, 5),
    (2493, 3806, 5560, 7305, 6898, 4057, 1783, 498, 179, 30),
)


def table_4(events, person_years):
    """Each event is set against each person-year at risk, as scores were updated over time."""
    points = np.arange(len(events), dtype=float)
    score = np.concatenate([np.repeat(points, events), np.repeat(points, person_years)])
    event = np.arange(len(score)) < sum(events)
    return score, FollowUp(np.full(len(score), 365), event, 365), Resamples.draw(len(score))


@pytest.mark.parametrize(("table", "c"), [(ATRIA, 0.73), (CHADS2, 0.69), (CHA2DS2_VASC, 0.70)])
def test_atria_table_4_gives_its_c_indexes(table, c):
    score, follow_up, sample = table_4(*table)
    assert round(harrell_c(score, follow_up, sample)[0], 2) == c
    assert round(Outcomes.at_horizon(follow_up, score, sample).roc_area(score)[0], 2) == c


@pytest.mark.parametrize(
    ("table", "bands", "c"),
    [(ATRIA, (6, 7), 0.69), (CHADS2, (2, 4), 0.66), (CHA2DS2_VASC, (1, 2), 0.58)],
)
def test_atria_table_4_gives_its_c_indexes_for_three_categories(table, bands, c):
    score, follow_up, sample = table_4(*table)
    assert harrell_c(np.digitize(score, bands), follow_up, sample)[0] == pytest.approx(c, abs=0.006)


@pytest.mark.parametrize(("d", "explained"), [(2.37, 57.3), (1.80, 43.7), (1.15, 24.1)])
def test_qstroke_table_5_gives_r_squared_from_d(d, explained):
    # D is printed to two places, so R² may be anywhere between those of its rounding limits.
    low, high = r_squared(np.array([d - 0.005, d + 0.005]))
    assert low < explained < high


def test_qstroke_d_of_2_37_is_57_3_percent():
    assert round(r_squared(np.array([2.37]))[0], 1) == 57.3


# Lip 2021, Table 2: events, and the rate with its interval, with AF and then without.
@pytest.mark.parametrize(
    ("events", "rate", "low", "high"),
    [
        (4566, 5.12, 4.97, 5.27),
        (5064, 6.17, 6.00, 6.34),
        (8636, 8.87, 8.68, 9.06),
        (1172, 3.59, 3.38, 3.79),
        (2461, 4.78, 4.59, 4.97),
        (14633, 7.93, 7.80, 8.06),
        (256, 2.46, 2.16, 2.76),
        (1113, 3.79, 3.57, 4.01),
        (16897, 7.38, 7.27, 7.49),
        (35497, 0.30, 0.29, 0.30),
        (20130, 1.38, 1.36, 1.40),
        (23899, 5.19, 5.13, 5.26),
        (11737, 0.23, 0.22, 0.23),
        (20794, 0.30, 0.30, 0.31),
        (46995, 2.54, 2.52, 2.56),
        (5391, 0.14, 0.14, 0.14),
        (16402, 0.24, 0.24, 0.24),
        (57733, 1.86, 1.84, 1.88),
    ],
)
def test_multimorbid_table_2_intervals_follow_from_events_and_rates(events, rate, low, high):
    found = event_rate(events, 100 * events / rate)
    # The rate and each limit are rounded separately, each by up to 0.005.
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.01)


def test_targetcopd_at_7_5_percent_needs_seven_tests_a_case():
    # Its 1,083 patients at 68.8% sensitivity and specificity: 53 of 77 cases, 314 of 1,006 others.
    score = np.repeat([10.0, 5.0, 10.0, 5.0], [53, 24, 314, 692])
    follow_up = FollowUp(np.ones(1083, int), np.arange(1083) < 77, 1)
    (cut,) = Outcomes.at_horizon(follow_up, score, Resamples.draw(1083, 400)).cut_points(
        score, [7.5]
    )
    needed = cut.number_needed_to_test
    assert round(cut.flagged_percent, 1) == 33.9
    assert round(cut.sensitivity.value, 1) == round(cut.specificity.value, 1) == 68.8
    assert round(needed.value) == 7
    assert (needed.low, needed.high) == pytest.approx((6, 10), abs=1)
