"""Runs a score on one patient's inputs, and says how far the unsure ones could move it.

The range comes from rerunning the formula at each possible age and sex, and within those at each
other input's choices or bounds. That is exact while inputs interact only with age or sex, and a
measurement whose effect changes direction declares its turning point. A local model's inputs all
interact, so its range is a bound, which may be wider than the truth.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from math import ceil, floor
from typing import Any, NamedTuple

from scores.checks import ADULT_AGES
from scores.model import Inputs, Result, Score, Span, Status

Keywords = dict[str, Any]
Options = dict[str, Sequence[Any]]
Move = tuple[str, Any, float]
"""A keyword, the option that takes the score furthest one way, and the score there."""


class _Reach(NamedTuple):
    range: Span
    ends: Span
    movers: set[str]


def evaluate(score: Score, inputs: Inputs, **fixed: Any) -> Result:
    """Score one patient. `fixed` goes to the formula unchanged, such as QStroke's `years`.

    Outside the score's population, no other input is read. An impossible value raises ValueError.
    """
    age = inputs["age"]
    youngest, oldest = score.ages
    doubts: dict[str, str] = {}
    if not (bounds := age.options):
        if not youngest <= age.value <= oldest:
            return Result(Status.NOT_APPLICABLE, reason=_age_reason(score, age.value, age.value))
    else:
        first, last = floor(min(bounds)), ceil(max(bounds))
        if last < youngest or first > oldest:
            return Result(Status.NOT_APPLICABLE, reason=_age_reason(score, first, last))
        if first < youngest or last > oldest:
            doubts["age"] = _age_reason(score, first, last)
    for requirement in score.requires:
        met = inputs[requirement.predictor].value
        if met is None:
            doubts[requirement.predictor] = requirement.doubt
        elif met != requirement.must_be:
            return Result(Status.NOT_APPLICABLE, reason=requirement.reason)

    values = fixed
    options: Options = {}
    for keyword, predictor in score.predictors.items():
        given = inputs[predictor]
        values[keyword] = given.value
        if given.options:
            options[keyword] = given.options
    if not options and not doubts:
        value = score.formula(**values)
        return Result(Status.COMPUTED, value, None, (value, value), points=_points(score, values))

    if "age" in options:
        # Every year, not just the bounds: ATRIA after a stroke is 8, 7, 7, 9 as age rises.
        options["age"] = range(max(first, youngest), min(last, oldest) + 1)
    unknown = {k for k in options if values[k] is None or (k == "age" and k in doubts)}
    for keyword in unknown:
        values[keyword] = min(options[keyword])
    value = score.formula(**values)
    span, ends, movers = _reach(score, values, value, options, unknown)
    unsure = [score.predictors[keyword] for keyword in options if keyword in movers]
    if doubts or ends[0] != ends[1]:
        reason = ". ".join(doubts.values()) or None
        return Result(
            Status.UNKNOWN, None, span, ends, reason, (*dict.fromkeys([*doubts, *unsure]),)
        )
    points = _points(score, values)
    if not unsure:
        return Result(Status.COMPUTED, value, None, ends, points=points)
    return Result(Status.ESTIMATED, value, span, ends, None, tuple(unsure), points)


def _age_reason(score: Score, first: int, last: int) -> str:
    youngest, oldest = score.ages
    aged = f"Aged {first}" if first == last else f"Age unknown ({first}-{last})"
    open_ended = oldest == ADULT_AGES[1] and last <= oldest
    return f"{aged}; derived in ages {youngest}{' and over' if open_ended else f'-{oldest}'}"


def _points(score: Score, values: Keywords) -> int | None:
    return score.points(**values) if score.points else None


def _reach(
    score: Score, values: Keywords, value: float, options: Options, unknown: set[str]
) -> _Reach:
    """Returns the lowest and highest scores that the options allow, and what moves the score.

    In the published models, inputs interact only with age or sex. Once those two are fixed, each
    other input pushes the same way whatever the rest are, so it can be tried alone: the cost grows
    with the number of unsure inputs, not with their combinations.
    """
    if score.bounds:
        return _reach_by_bounds(score.bounds, values, value, options, unknown)
    outer = [keyword for keyword in ("age", "female") if keyword in options]
    if not outer:
        return _reach_at_age_and_sex(score, values, value, options, unknown)
    inner = {keyword: tried for keyword, tried in options.items() if keyword not in outer}
    people: dict[tuple[Any, ...], _Reach] = {}
    ends: list[float] = []
    for person in product(*({values[keyword], *options[keyword]} for keyword in outer)):
        trial = values | dict(zip(outer, person, strict=True))
        reach = _reach_at_age_and_sex(score, trial, score.unchecked(**trial), inner, unknown)
        people[person] = reach
        if all(keyword in unknown or trial[keyword] == values[keyword] for keyword in outer):
            ends += reach.ends
    movers = {keyword for reach in people.values() for keyword in reach.movers}
    for i, keyword in enumerate(outer):
        if any(
            reach.range != people[(*person[:i], values[keyword], *person[i + 1 :])].range
            for person, reach in people.items()
        ):
            movers.add(keyword)
    span = [bound for reach in people.values() for bound in reach.range]
    return _Reach((min(span), max(span)), (min(ends), max(ends)), movers)


def _reach_by_bounds(
    bounds: Callable[[Mapping[str, Span]], Span],
    values: Keywords,
    value: float,
    options: Options,
    unknown: set[str],
) -> _Reach:
    """Asks the score for its bounds. As its inputs interact, every unsure one counts as a mover."""

    def moved_by(unsure: Collection[str]) -> Span:
        if not unsure:
            return value, value
        tried = {
            k: (given, *options[k]) if k in unsure else (given,) for k, given in values.items()
        }
        low, high = bounds({keyword: (min(each), max(each)) for keyword, each in tried.items()})
        return (value, value) if low == high else (min(low, value), max(high, value))

    span = moved_by(options)
    ends = span if unknown == options.keys() else moved_by(unknown)
    return _Reach(span, ends, set(options) if span[0] < span[1] else set())


def _reach_at_age_and_sex(
    score: Score, values: Keywords, value: float, options: Options, unknown: set[str]
) -> _Reach:
    """Tries each unsure input alone, then every move down at once, and every move up."""
    formula = score.unchecked
    trial = values.copy()
    down: list[Move] = []
    up: list[Move] = []
    for keyword, tried in options.items():
        if keyword in score.turning_points:
            turn = score.turning_points[keyword](values["age"], values["female"])
            if min(tried) < turn < max(tried):
                tried = (*tried, turn)
        start = values[keyword]
        low = high = (keyword, start, value)
        for option in tried:
            if option != start:
                trial[keyword] = option
                moved = formula(**trial)
                if moved < low[2]:
                    low = (keyword, option, moved)
                elif moved > high[2]:
                    high = (keyword, option, moved)
        trial[keyword] = start
        if low[2] < value:
            down.append(low)
        if high[2] > value:
            up.append(high)
    span = (_together(formula, values, value, down), _together(formula, values, value, up))
    movers = {move[0] for move in down + up}
    if movers.isdisjoint(unknown):
        return _Reach(span, (value, value), movers)
    if movers <= unknown:
        return _Reach(span, span, movers)
    lowest, highest = (
        _together(formula, values, value, [move for move in moves if move[0] in unknown])
        for moves in (down, up)
    )
    return _Reach(span, (lowest, highest), movers)


def _together(
    formula: Callable[..., float], values: Keywords, value: float, moves: list[Move]
) -> float:
    """Returns the score with all of these moves made at once."""
    if len(moves) < 2:
        return moves[0][2] if moves else value
    return formula(**(values | {keyword: option for keyword, option, _ in moves}))
