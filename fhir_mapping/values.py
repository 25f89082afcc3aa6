"""What a predictor gives for one patient: a value, how it is known, and the evidence for it."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from fhir_mapping.facts.model import IN_WORDS, Fact


class Basis(StrEnum):
    RECORDED = "recorded"
    DERIVED = "derived"
    """Worked out from other entries."""
    ABSENT = "absent"
    """Not in a record that was read in full. A measurement then has no value."""
    ASSUMED = "assumed"
    """Not in the record, so a stated default stands in."""
    UNKNOWN = "unknown"
    """Its source could not be read, or does not say."""
    ENTERED = "entered"
    """Put in by the user, in place of the record."""


class Value(Struct, frozen=True, gc=False):
    value: Any
    basis: Basis
    evidence: tuple[Fact, ...] = ()
    """Newest first."""
    options: tuple[Any, ...] = ()
    """What it could be: each choice, or a number's bounds. Empty when certain."""
    set_aside: tuple[Fact, ...] = ()
    """Possible diagnoses and unusable measurements. Each one's note says why."""

    @property
    def possibilities(self) -> tuple[Any, ...]:
        """Its options if it is unsure, and otherwise its one value."""
        return self.options or (self.value,)

    @property
    def is_only_possible(self) -> bool:
        """Whether it is open because of a diagnosis that only its words suggest."""
        return bool(self.options) and any(IN_WORDS in fact.concepts for fact in self.set_aside)
