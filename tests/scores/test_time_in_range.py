import pytest

from scores.time_in_range import rosendaal

# In range for half of 10 days, all of 20, a quarter of 20 and none of 10: 30 of 60 days.
READINGS = [(0, 1.5), (10, 2.5), (30, 2.75), (50, 3.75), (60, 3.25)]


def steady(*days, inr=2.5):
    return [(day, inr) for day in days]


def test_time_is_interpolated_between_readings():
    assert rosendaal(READINGS) == 50


def test_order_and_duplicates_change_nothing():
    assert rosendaal(READINGS[::-1] + READINGS[:2]) == 50


def test_a_swing_across_the_range_counts_the_part_inside():
    assert rosendaal([(0, 1.0), (10, 5.0), (20, 1.0), (30, 5.0)]) == 25


def test_results_on_one_day_are_averaged():
    assert rosendaal([(0, 1.0), (0, 4.0), *steady(10, 20, 30)]) == 100


@pytest.mark.parametrize(("inr", "percent"), [(1.99, 0), (2.0, 100), (3.0, 100), (3.01, 0)])
def test_the_limits_are_in_range(inr, percent):
    assert rosendaal(steady(0, 10, 20, 30, inr=inr)) == percent


def test_another_target():
    assert rosendaal(steady(0, 10, 20, 30, inr=3.4), low=2.5, high=3.5) == 100
    assert rosendaal(steady(0, 10, 20, 30, inr=1.1), low=0.8, high=1.2) == 100


@pytest.mark.parametrize(
    ("days", "percent"),
    [
        ((), None),
        ((0, 20, 40), None),
        ((0, 9, 18, 27), None),
        ((0, 9, 18, 28), 100),
        ((0, 20, 40, 96), 100),
        ((0, 20, 40, 97), None),
    ],
)
def test_too_few_readings_give_no_answer(days, percent):
    assert rosendaal(steady(*days)) == percent


def test_a_long_gap_is_left_out():
    assert rosendaal([*steady(0, 30), *steady(200, 210, inr=4.0)]) == 75


@pytest.mark.parametrize(
    "arguments",
    [
        *(([(0, inr)],) for inr in (0.0, float("nan"), float("inf"))),
        *((READINGS, low, 2.0) for low in (3.0, 2.0, 0.0)),
    ],
    ids=str,
)
def test_impossible_input_is_refused(arguments):
    with pytest.raises(ValueError, match="must"):
        rosendaal(*arguments)
