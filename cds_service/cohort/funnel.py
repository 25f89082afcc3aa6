"""Where the marks of the report's funnel plot go. It is drawn from rounded counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

from cds_service.cohort.figures import Row, rounding_range

INNER, OUTER = 1.96, 3.09
"""The normal deviates of the 95% and 99.8% limits."""
_STEPS = 60

Point = tuple[float, float]
"""Across and down, each as a percentage of the plot."""


@dataclass(frozen=True)
class Dot:
    number: int
    """Its row in the table beside the plot."""
    at: Point
    span: tuple[float, float]
    """How far down and up rounding could have moved it."""
    is_outside: bool
    """Whether all of that span is beyond the outer limits."""
    earlier_here: int
    """How many dots are at the same place already."""


@dataclass(frozen=True)
class Funnel:
    most: int
    """The number of people at the right edge."""
    average: float
    inner: list[list[Point]]
    outer: list[list[Point]]
    dots: list[Dot]


def _limit(rate: float, people: float, deviates: float) -> float:
    return min(max(rate + deviates * sqrt(rate * (1 - rate) / people), 0), 1)


def funnel_of(practices: Sequence[Row], network: Row) -> Funnel | None:
    """Plot the practices whose counts can be shown, if there are at least two."""
    shown = [
        (number, row.total, row.parts[0])
        for number, row in enumerate(practices, 1)
        if row.total and row.parts[0]
    ]
    if len(shown) < 2 or not network.total or not network.parts[0]:
        return None
    rate = network.parts[0] / network.total
    most = 20 * ceil(1.05 * max(people for _, people, _ in shown) / 20)

    def place(people: float, share: float) -> Point:
        return round(100 * people / most, 2), round(100 * (1 - share), 2)

    def curves(deviates: float) -> list[list[Point]]:
        sizes = [most * (step / _STEPS) ** 2 for step in range(1, _STEPS + 1)]
        return [[place(n, _limit(rate, n, side)) for n in sizes] for side in (deviates, -deviates)]

    dots: list[Dot] = []
    taken: Counter[Point] = Counter()
    for number, people, treated in shown:
        low, high = (end / 100 for end in rounding_range(treated, people))
        is_outside = high < _limit(rate, people, -OUTER) or low > _limit(rate, people, OUTER)
        at, span = place(people, treated / people), (place(0, low)[1], place(0, high)[1])
        dots.append(Dot(number, at, span, is_outside, taken[at]))
        taken[at] += 1
    return Funnel(most, place(0, rate)[1], curves(INNER), curves(OUTER), dots)
