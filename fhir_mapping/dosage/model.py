"""A dose, and the claims from which it is settled."""

from collections.abc import Iterable
from enum import Flag, auto

import msgspec


class Dose(msgspec.Struct, frozen=True, kw_only=True):
    """What the directions and the product agree on. A number that is unclear is None."""

    strength_mg: float | None = None  # of one tablet or syringe
    strength_units: float | None = None
    each_mg: float | None = None
    each_units: float | None = None  # international units
    # An amount that depends on weight or time: (1.5, "mg/kg"), (18, "units/kg/h").
    relative: tuple[float, str] | None = None
    per_day: float | None = None  # None for a single dose, and for one taken as needed
    items_per_day: float | None = None
    as_needed: bool = False
    once: bool = False
    less_than_daily: bool = False  # every other day, or at longer intervals; it is also `unread`
    topical: bool = False  # for the eye, ear or skin
    flush: bool = False  # for a line, not for the patient
    # The directions give, or may give, an amount that could not be settled.
    unread: bool = False

    @property
    def daily_mg(self) -> float | None:
        if self.each_mg is None or self.per_day is None:
            return None
        return self.each_mg * self.per_day


class Says(Flag):
    NOTHING = 0
    AS_NEEDED = auto()
    ONCE = auto()
    LESS_THAN_DAILY = auto()
    TOPICAL = auto()
    SYSTEMIC = auto()
    FLUSH = auto()
    VAGUE = auto()  # "as directed": the real dose is written somewhere else
    UNREAD = auto()  # a taper, a range, a number that we cannot place
    # In "2 tablets (5 mg)", only the product can tell whether 5 mg is one tablet or both.
    NEEDS_STRENGTH = auto()
    STRANGE_WORDS = auto()  # one of them could be the count, in another language perhaps


class Claims(msgspec.Struct, frozen=True):
    """What one or more sources say. Two values of the same thing are a contradiction."""

    amounts: frozenset[tuple[float, str]] = frozenset()  # of one dose, with its unit
    strengths: frozenset[tuple[float, str]] = frozenset()  # of one tablet or syringe
    per_day: frozenset[float] = frozenset()
    times: frozenset[str] = frozenset()  # parts of the day
    says: Says = Says.NOTHING


UNREAD = Claims(says=Says.UNREAD)


def pooled(sources: Iterable[Claims]) -> Claims:
    amounts: set[tuple[float, str]] = set()
    strengths: set[tuple[float, str]] = set()
    per_day: set[float] = set()
    times: set[str] = set()
    says = Says.NOTHING
    for source in sources:
        amounts |= source.amounts
        strengths |= source.strengths
        per_day |= source.per_day
        times |= source.times
        says |= source.says
    return Claims(
        frozenset(amounts), frozenset(strengths), frozenset(per_day), frozenset(times), says
    )
