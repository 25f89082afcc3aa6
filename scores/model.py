"""What a score declares about itself, and what running it gives."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, Protocol

from msgspec import Struct

from scores.checks import ADULT_AGES
from scores.points import PointsTable

Span = tuple[float, float]
"""A lowest and a highest value."""


class Input(Protocol):
    """One predictor's value for one patient."""

    @property
    def value(self) -> Any:
        """The recorded or assumed value. None means unknown: any one of `options`."""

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
    """Why the score does not apply when the predictor has the other value."""
    doubt: str = "Could not establish whether the score applies"
    """What to say when the predictor is unknown."""


@dataclass(frozen=True)
class Rate:
    """How often the outcome happened in a published cohort, at a range of points."""

    lowest: int
    highest: int
    per_100_years: float
    cohort: str
    band: str | None = None
    with_af: bool = True
    """Whether the cohort had atrial fibrillation."""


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
    ages: tuple[int, int] = ADULT_AGES
    requires: tuple[Requirement, ...] = ()
    rates: tuple[Rate, ...] = ()
    cohort: str = ""
    """For a score whose value is a risk: the few words that name its cohort beside the number."""
    ceiling_percent: int | None = None
    """For a rough risk: it is shown in whole percentages, and only as "over" this above it."""
    notice: str | None = None
    """Must be shown wherever the value is."""
    version: str = "1"
    table: PointsTable | None = None
    """What `formula` adds up, or `points` if the score has that."""
    points: Callable[..., int] | None = None
    """The paper's points, for a score whose value is a risk. Takes the formula's keywords."""
    points_risks: tuple[int, ...] = ()
    """The paper's risk in % at 0, 1, 2... of those points."""
    modifiable: tuple[str, ...] = ()
    """The predictors that treatment or a change of habit can improve."""
    turning_points: Mapping[str, Callable[[int, bool], float]] = field(default_factory=dict)
    """For a measurement whose effect changes direction: where it does, given age and `female`."""
    bounds: Callable[[Mapping[str, Span]], Span] | None = None
    """Bounds the value, given a span for each keyword. A formula needs this if its inputs interact
    with each other, since trying them one at a time would then miss part of its range."""

    @cached_property
    def predictors(self) -> Mapping[str, str]:
        """Keyword to predictor id, for everything that the formula needs."""
        parameters = inspect.signature(self.formula).parameters.values()
        return {
            p.name: self.renamed.get(p.name, p.name) for p in parameters if p.default is p.empty
        }

    @cached_property
    def unchecked(self) -> Callable[..., float]:
        """The formula without its input checks, for rerunning it on inputs that have passed."""
        formula: Callable[..., float] = inspect.unwrap(self.formula)
        return formula

    def rate(self, points: float, *, with_af: bool = True) -> Rate | None:
        """The published rate at these points. None where none was published."""
        for rate in self.rates:
            if rate.lowest <= points <= rate.highest and rate.with_af == with_af:
                return rate
        return None

    def band(self, points: float) -> str | None:
        """The risk band. The top band also covers points too rare to have a published rate."""
        return next((rate.band for rate in reversed(self.rates) if rate.lowest <= points), None)

    def points_risk(self, points: int) -> int | None:
        """The risk in % that the paper's table gives for these points. None beyond the table."""
        return self.points_risks[points] if 0 <= points < len(self.points_risks) else None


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
    """How far the unknown inputs alone could move it.

    Advice must agree at both ends. It is None if the score does not apply.
    """
    reason: str | None = None
    """Why it does not apply, or may not."""
    unsure: tuple[str, ...] = ()
    """The assumed and unknown predictors that could move it."""
    points: int | None = None
    """Set with `value` when the score has a points version of its risk."""
