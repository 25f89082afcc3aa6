"""Where one patient's points come from."""

from collections.abc import Sequence
from itertools import product
from math import ceil, floor
from typing import Any

from msgspec import Struct

from scores.model import Input, Inputs, Score, Span
from scores.points import Item


class Contribution(Struct, frozen=True):
    factor: str
    """The row of the table that applies, such as "Age 65–74" or "Diabetes"."""
    predictors: tuple[str, ...]
    points: float | None
    """0 for a factor that the patient does not have. None when it turns on an unknown input."""
    range: Span | None = None
    """How far assumed or unknown inputs could move the points. None if they could not."""


def breakdown(score: Score, inputs: Inputs) -> tuple[Contribution, ...]:
    """Returns a contribution for each item of the score's table, and none if it has no table.

    They add up to the result's `value`, or to its `points` if its value is a risk. Whether the
    score applies to the patient is not checked here: `evaluate` says that.
    """
    items = score.table.items if score.table else ()
    return tuple(_contribution(item, score, inputs) for item in items)


def _contribution(item: Item, score: Score, inputs: Inputs) -> Contribution:
    predictors = tuple(score.predictors[keyword] for keyword in item.keywords)
    given = {keyword: inputs[score.predictors[keyword]] for keyword in item.keywords}
    possible = [
        dict(zip(given, case, strict=True))
        for case in product(*(_possible(keyword, each) for keyword, each in given.items()))
    ]
    # An assumed value stands, so only the unknown inputs vary among these cases.
    standing = [
        case for case in possible if all(given[k].value in (None, case[k]) for k in item.keywords)
    ]
    factors = {item.factor(case) for case in standing}
    points = {item.scored(case) for case in standing}
    reach = {item.scored(case) for case in possible}
    return Contribution(
        factor=factors.pop() if len(factors) == 1 else item.label,
        predictors=predictors,
        points=points.pop() if len(points) == 1 else None,
        range=(min(reach), max(reach)) if len(reach) > 1 else None,
    )


def _possible(keyword: str, given: Input) -> Sequence[Any]:
    options: Sequence[Any] = given.options
    if keyword == "age" and options:
        # Every year is tried, since points need not rise with age.
        options = range(floor(min(options)), ceil(max(options)) + 1)
    return options if given.value is None else (given.value, *options)
