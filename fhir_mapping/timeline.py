"""Which facts count on a date: nothing later, and nothing undated inside a look-back window."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from math import inf
from typing import Any, TypeVar

import msgspec

from fhir_mapping.dates import When, months_before
from fhir_mapping.facts.model import Diagnosis, Fact, Medicine
from fhir_mapping.record import Record
from fhir_mapping.values import Value

F = TypeVar("F", bound=Fact)
_EARLIEST_ZONE_SECONDS = 14 * 3600
"""A date with no time of day begins, somewhere, this long before it does in UTC."""


class Timeline(ABC):
    """What a predictor reads from: the facts, and other predictors by id.

    `now` is the present moment, for a live call. An order written a minute ago in a time zone
    that has reached tomorrow has happened all the same.
    """

    def __init__(
        self, record: Record, as_of: date, townsend: float | None, now: float | None
    ) -> None:
        self.record = record
        self.as_of = as_of
        self.townsend = townsend
        self.now = now
        self.today = as_of.toordinal()
        self.drugs: dict[str, Any] = {}
        """Each drug's history, once `predictors.taking` has worked it out."""

    @abstractmethod
    def __getitem__(self, name: str) -> Value:
        """The value of a predictor."""

    def is_complete(self, sources: frozenset[str]) -> bool:
        return self.record.incomplete.isdisjoint(sources)

    def has_happened(self, when: When | None) -> bool:
        """Whether a date is on or before the as-of date. A missing date counts as past."""
        if when is None or when.first <= self.today:
            return True
        if self.now is None:
            return False
        has_a_time = when.start == when.end
        return when.start - (0 if has_a_time else _EARLIEST_ZONE_SECONDS) <= self.now

    @cached_property
    def goes_on_later(self) -> bool:
        """Whether the record has entries from after the date, and so was exported later."""
        dated = (item.when for item in self.record.items if isinstance(item, Fact))
        return any(when and when.first > self.today for when in dated)

    def facts(self, kind: type[F], concepts: Iterable[str]) -> list[F]:
        """Returns the facts with these concepts up to the as-of date, unsorted and with repeats."""
        found: list[Any] = []
        for concept in concepts:
            found += self.record.facts.get(concept, ())
        if not found:
            return found
        today, has_happened = self.today, self.has_happened
        return [
            fact
            for fact in found
            if type(fact) is kind
            and ((fact.when and fact.when.first <= today) or has_happened(fact.when))
        ]

    def months_ago(self, months: int) -> int:
        """Returns the day, as an ordinal, that is this many months before the as-of date."""
        return months_before(self.as_of, months)

    def last_noted(self, fact: Fact) -> When | None:
        """Returns when a lasting state was last written down, rather than when it began."""
        later = fact.recorded if isinstance(fact, Diagnosis | Medicine) else None
        if later and fact.when and later > fact.when and self.has_happened(later):
            return later
        return fact.when


def may_be_since(when: When | None, day: int) -> bool:
    """Whether any part of a partial date is on or after the day. Use it to raise a concern."""
    return when is not None and when.last >= day


def is_since(when: When | None, day: int) -> bool:
    """Whether all of a partial date is on or after the day. Use it to silence a card."""
    return when is not None and when.first >= day


_canonical = msgspec.msgpack.Encoder(order="deterministic").encode


def _order(fact: Fact) -> tuple[float, str, bytes]:
    """Gives a sort key on which no two facts tie, so that the input's order never shows."""
    return -fact.when.start if fact.when else inf, fact.reference, _canonical(fact)


def newest_first(facts: Sequence[F]) -> tuple[F, ...]:
    """Returns the facts without repeats, newest first and the undated last."""
    return tuple(facts) if len(facts) < 2 else tuple(sorted(set(facts), key=_order))


def latest(facts: Sequence[F]) -> list[F]:
    """Returns the facts that no other is surely later than. The caller breaks any tie."""
    start = -inf
    for fact in facts if len(facts) > 1 else ():
        if (when := fact.when) and when.start > start:
            start = when.start
    return [f for f in facts if f.when and f.when.end >= start] if start > -inf else list(facts)
