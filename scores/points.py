"""A table of points. A score's sum, its printed table and a patient's breakdown all read it."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

Values = Mapping[str, Any]
"""A formula's inputs, by keyword."""


class Row(NamedTuple):
    """One line of a published table, such as "Age 65–74" and 1."""

    factor: str
    points: float


@dataclass(frozen=True)
class _OneInput:
    keyword: str
    label: str

    @property
    def keywords(self) -> tuple[str, ...]:
        return (self.keyword,)


@dataclass(frozen=True)
class Flag(_OneInput):
    """A yes/no input that scores when it is yes."""

    points: float

    @property
    def rows(self) -> tuple[Row, ...]:
        return (Row(self.label, self.points),)

    def scored(self, values: Values) -> float:
        return self.points if values[self.keyword] else 0

    def factor(self, values: Values) -> str:
        return self.label


@dataclass(frozen=True)
class Above(Flag):
    """A number that scores when it is above a limit, and not at it. The label names the limit."""

    limit: float

    def scored(self, values: Values) -> float:
        return self.points if values[self.keyword] > self.limit else 0


@dataclass(frozen=True)
class Choice(_OneInput):
    """An input with a row for each of its values."""

    choices: Mapping[str, Row]

    @property
    def rows(self) -> tuple[Row, ...]:
        return tuple(self.choices.values())

    def scored(self, values: Values) -> float:
        return self.choices[values[self.keyword]].points

    def factor(self, values: Values) -> str:
        return self.choices[values[self.keyword]].factor


@dataclass(frozen=True)
class Bands(_OneInput):
    """A number that scores by the band that it falls in."""

    points_from: Mapping[int, float]
    """The lowest value of each band, rising, and its points. The first band starts at 0."""
    wording: str = "{label} {band}"
    """How each row is named."""

    @cached_property
    def _limits(self) -> tuple[int, ...]:
        return tuple(self.points_from)[1:]

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        limits = self._limits
        bands = [
            "0" if limits[0] == 1 else f"under {limits[0]}",
            *(f"{low}" if low + 1 == end else f"{low}–{end - 1}" for low, end in pairwise(limits)),
            f"{limits[-1]} or more",
        ]
        return tuple(
            Row(self.wording.format(label=self.label, band=band), points)
            for band, points in zip(bands, self.points_from.values(), strict=True)
        )

    def scored(self, values: Values) -> float:
        return self.rows[bisect_right(self._limits, values[self.keyword])].points

    def factor(self, values: Values) -> str:
        return self.rows[bisect_right(self._limits, values[self.keyword])].factor


@dataclass(frozen=True)
class BandsByFlag(_OneInput):
    """A yes/no input that decides which bands a number scores by."""

    if_no: Bands
    if_yes: Bands

    @property
    def keywords(self) -> tuple[str, ...]:
        return (self.if_no.keyword, self.keyword)

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.if_no.rows + self.if_yes.rows

    def scored(self, values: Values) -> float:
        return (self.if_yes if values[self.keyword] else self.if_no).scored(values)

    def factor(self, values: Values) -> str:
        return (self.if_yes if values[self.keyword] else self.if_no).factor(values)


Item = Flag | Choice | Bands | BandsByFlag
"""Each gives its printed `rows`, what a patient `scored`, and the `factor` that they scored for."""


class PointsTable:
    def __init__(self, *items: Item) -> None:
        self.items = items

    def total(self, values: Values) -> float:
        """The sum of the points. A formula passes its own arguments, as `locals()`."""
        return sum([item.scored(values) for item in self.items])
