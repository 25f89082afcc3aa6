"""How a topic declares a list of patients."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from cds_service.advice.concerns import Grounds
from cds_service.advice.model import Advice
from fhir_mapping.facts.model import Gap

if TYPE_CHECKING:
    from cds_service.advice.assessment import Assessment

Cell = str | int | float | date | None


class Row(NamedTuple):
    rank: Sequence[Any]
    """What the list is sorted by, lowest first."""
    cells: Sequence[Cell]
    grounds: Grounds
    """What it rests on. A decision on the row lapses when they hold something new."""


def by_the_outcome(assessment: "Assessment", advice: Advice, item: str) -> str | None:
    """Say why a patient has no row, or return None if the record leaves that in doubt."""
    if advice.outcome == "verify-record":
        return None
    reason = advice.reasons[0] if advice.reasons else ""
    return f"{advice.title}. {reason}" if advice.applies and advice.title else reason


@dataclass(frozen=True)
class Worklist:
    """A list of patients. The columns that say who they are, and those for staff, are added."""

    file: str
    columns: tuple[str, ...]
    rows: Callable[["Assessment", Advice, Collection[Gap]], Iterable[Row]]
    """Gives a patient's rows. Its third argument is the gaps that everybody's record has."""
    added: tuple[str, ...] = ()
    """The columns that come last in the CSV, so that those of an earlier release stay in place."""
    item: str | None = None
    """The column that tells a patient's rows apart, if each needs a decision of its own."""
    why_not: Callable[["Assessment", Advice, str], str | None] = by_the_outcome
    """Says why a row has gone, given its `item`. If it returns None, the row is kept."""
