"""Refuses impossible input to a formula, going by the formula's own annotations."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import wraps
from math import inf
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

P = ParamSpec("P")
R = TypeVar("R")
_NUMBERS = (float, int, Real)


class Allowed(NamedTuple):
    values: Container[Any]
    wording: str


@dataclass(frozen=True)
class _Between:
    floor: float
    ceiling: float = inf

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, _NUMBERS) and self.floor < float(value) < self.ceiling


def whole(lowest: int, highest: int) -> Allowed:
    return Allowed(range(lowest, highest + 1), f"a whole number from {lowest} to {highest}")


ADULT_AGES = (18, 130)
"""In completed years. The upper limit is ours: nobody has lived so long."""

AdultAge = Annotated[int, whole(*ADULT_AGES)]
Count = Annotated[int, whole(0, 100_000)]
Positive = Annotated[float, Allowed(_Between(0), "a number above 0")]
Finite = Annotated[float, Allowed(_Between(-inf), "a finite number")]
Systolic = Annotated[float, Allowed(_Between(0, 500), "above 0 and under 500 mmHg")]


def _allowed(annotation: Any) -> Allowed:
    if annotation is bool:
        return Allowed(frozenset({False, True}), "True or False")
    if get_origin(annotation) is Literal:
        return Allowed(get_args(annotation), "one of " + ", ".join(get_args(annotation)))
    allowed: Allowed = get_args(annotation)[1]
    return allowed


def checked(formula: Callable[P, R]) -> Callable[P, R]:
    """Makes a keyword-only formula raise ValueError, naming the keyword, for an impossible value.

    None is impossible too: an unknown input must never be scored as an absent one.
    """
    rules = {k: _allowed(a) for k, a in formula.__annotations__.items() if k != "return"}
    values = {keyword: rule.values for keyword, rule in rules.items()}

    @wraps(formula)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        for keyword, value in kwargs.items():
            if keyword in values and value not in values[keyword]:
                raise ValueError(f"{keyword} must be {rules[keyword].wording}, not {value!r}")
        return formula(*args, **kwargs)

    return call
