"""Time in the therapeutic INR range.

Rosendaal FR, Cannegieter SC, van der Meer FJ, Briët E. A method to determine the optimal intensity
of oral anticoagulant therapy. Thromb Haemost 1993;69(3):236-9.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import fsum, inf

# These three limits are ours, not the paper's.
LONGEST_GAP_DAYS = 56
FEWEST_READINGS = 4
FEWEST_DAYS = 28


def rosendaal(
    readings: Sequence[tuple[int, float]], low: float = 2.0, high: float = 3.0
) -> float | None:
    """The percentage of time from `low` to `high`, if INR moves in a straight line between tests.

    `readings` are (day number, INR) in any order. Different results on one day are averaged into
    one reading. A gap longer than LONGEST_GAP_DAYS is left out. None unless what remains has
    FEWEST_READINGS and covers FEWEST_DAYS.
    """
    if not 0 < low < high:
        raise ValueError(f"the range must have 0 < low < high, not {low!r} to {high!r}")
    by_day: defaultdict[int, set[float]] = defaultdict(set)
    for day, inr in readings:
        if not 0 < inr < inf:
            raise ValueError(f"an INR must be a number above 0, not {inr!r}")
        by_day[day].add(inr)
    daily = sorted((day, fsum(inrs) / len(inrs)) for day, inrs in by_day.items())

    used: set[int] = set()
    days, days_in_range = 0, 0.0
    for (start, first), (end, second) in pairwise(daily):
        if end - start <= LONGEST_GAP_DAYS:
            used |= {start, end}
            days += end - start
            days_in_range += (end - start) * _share_in_range(first, second, low, high)
    if len(used) < FEWEST_READINGS or days < FEWEST_DAYS:
        return None
    return 100 * days_in_range / days


def _share_in_range(first: float, second: float, low: float, high: float) -> float:
    if first == second:
        return float(low <= first <= high)
    bottom, top = sorted((first, second))
    return max(0.0, min(top, high) - max(bottom, low)) / (top - bottom)
