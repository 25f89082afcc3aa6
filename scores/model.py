"""What a score declares about itself, and what running it gives."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, Protocol

from msgspec import Struct


class Input(Protocol):
    """One predictor's value for one patient."""

    @property
    def value(self) -> Any:
        """The recorded or assumed value. None means unknown: one of `options`, we cannot say which."""

    @property
    def options(self) -> tuple[Any, ...]:
        """What it could plausibly be: each choice, or a number's two bounds. Empty when certain."""


class Inputs(Protocol):
    def __getitem__(self, predictor: str, /) -> Input: ...


@dataclass(frozen=True)
class Requirement:
    """A yes/no predictor that must have one value for the score to apply."""

    predictor: str
    must_be: bool
    reason: str


@dataclass(frozen=True)
class Rate:
    """How often the outcome happened in a published cohort, at a range of points."""

    lowest: int
    highest: int
    per_100_years: float
    cohort: str
    band: str | None = None


@dataclass(frozen=True)
class Score:
    id: str
    name: str
    topic: Literal["stroke", "bleeding", "copd"]
    unit: Literal["points", "%"]
    formula: Callable[..., float]
    """Takes keywords. Each one without a default is the predictor of that name, unless renamed."""
    outcome: str
    horizon_years: int | None
    population: str
    citation: str
    c_statistic: str
    limits: tuple[str, ...]
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Keyword to predictor id, where the two differ."""
    ages: tuple[int, int] = (18, 130)
    requires: tuple[Requirement, ...] = ()
    rates: tuple[Rate, ...] = ()
    notice: str | None = None
    """Must be shown wherever the value is."""
    version: str = "1"

    @cached_property
    def predictors(self) -> Mapping[str, str]:
        """Keyword to predictor id, for everything that the formula needs."""
        parameters = inspect.signature(self.formula).parameters.values()
        return {
            p.name: self.renamed.get(p.name, p.name) for p in parameters if p.default is p.empty
        }


class Status(StrEnum):
    COMPUTED = "computed"
    ESTIMATED = "estimated"
    UNKNOWN = "unknown"
    NOT_APPLICABLE = "not-applicable"


class Result(Struct, frozen=True):
    status: Status
    value: float | None = None
    """Set when computed or estimated."""
    range: tuple[float, float] | None = None
    """How far the assumed and unknown inputs could move it. Set when estimated or unknown."""
    ends: tuple[float, float] | None = None
    """The same, moving the unknown inputs only. Advice must agree at both. Unset if not applicable."""
    reason: str | None = None
    """Why it does not apply, or may not."""
    unsure: tuple[str, ...] = ()
    """The assumed and unknown predictors that could move it."""
