"""What is remembered. These are saved, so a field may be added with a default, and none changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal

from msgspec import Struct

from cds_service.advice.concerns import Grounds
from cds_service.cohort.cells import Cell, Cells
from cds_service.cohort.columns import BORN, PATIENT_ID
from fhir_mapping.dates import SECONDS_A_DAY

RERUN_DAYS = 7
"""Our choice. A run this long after another is the next round, even within the same month."""

Edition = int
"""Names a run and the workbooks that it wrote. It is the second at which the run wrote them."""


class Decision(Struct, omit_defaults=True):
    status: str
    """Empty if staff cleared the cell, which withdraws what was decided before."""
    day: date
    """On the calendar of the as-of dates, by which it lapses."""
    given: int
    """On the real clock, by which cards are silenced."""
    grounds: Grounds | None = None
    """What the row said when it was decided, if that is known."""
    card: str = ""
    """The uuid of the card, if it is an answer to one."""
    card_days: float = 0
    """How long that answer silenced the card for."""
    is_shared: bool = False
    """Whether the row's silences in the store rest on this decision, and not on an earlier one."""


class Entry(Struct, omit_defaults=True):
    """A patient's row on one list, over the months."""

    since: date
    """When its present or last spell on the list began."""
    practice: str = ""
    who: Cells = {}
    lines: list[Cells] = []
    rank: list[Any] = []
    assessed: date | None = None
    """The as-of date of `who` and `lines`."""
    grounds: list[tuple[Edition, Grounds]] = []
    """Each change in what it rests on, so that an older workbook is read as it was seen."""
    fields: dict[str, list[tuple[Edition, Cell]]] = {}
    """Each value that a column for staff has had. The last is what the workbooks now show."""
    decision: Decision | None = None
    history: list[str] = []
    left: date | None = None
    why: str = ""
    silences: list[str] = []
    """The uuids under which its decision silences cards in the store."""
    only_from_gaps: bool = False
    """Whether it has never been listed from a record that was read in full."""

    def value(self, column: str, edition: Edition | None = None) -> Cell:
        """Return what a cell for staff held in that edition, or else in the latest."""
        values = reversed(self.fields.get(column, ()))
        return next((value for at, value in values if edition is None or at <= edition), None)

    def record(self, column: str, value: Cell, edition: Edition) -> None:
        if value != self.value(column):
            self.fields.setdefault(column, []).append((edition, value))

    def grounds_in(self, edition: Edition) -> Grounds | None:
        return next((grounds for at, grounds in reversed(self.grounds) if at <= edition), None)


def is_somebody_else(one: Cells, other: Cells) -> bool:
    """Whether two rows with one id are about two people. A corrected date or name is not that."""
    if BORN not in one or BORN not in other or str(one[BORN]) == str(other[BORN]):
        return False
    shared = [
        one[name] for name in ("Name", "Identifier") if name in one and one[name] == other.get(name)
    ]
    return all(value == one.get(PATIENT_ID) for value in shared)


class Edit(Struct, array_like=True):
    """A cell that staff changed."""

    row: tuple[str, str]
    column: str
    value: Cell
    edition: Edition
    is_a_practices: bool
    saved: int
    """When its workbook was saved."""


class Programme(Struct, omit_defaults=True):
    format: Literal[1]
    editions: dict[Edition, date] = {}
    """The as-of date of each run, oldest first."""
    sources: list[str] = []
    digests: dict[str, str] = {}
    """Of each workbook as it was written, so that one that nobody has saved need not be read."""
    added_columns: dict[str, str] = {}
    """How staff first spelt each column that they added, by its name in lower case."""
    measures: list[Cells] = []
    """The rows of measures.csv."""

    @property
    def latest(self) -> Edition:
        return max(self.editions, default=0)


def month_of(day: date) -> tuple[int, int]:
    return day.year, day.month


@dataclass(frozen=True)
class ThisRun:
    as_of: date
    edition: Edition
    earlier: Programme
    silence_days: Mapping[str, float]

    @property
    def is_backdated(self) -> bool:
        """Whether it looks at a month before the last run's. It then takes nobody off a list."""
        last = self.earlier.editions.get(self.earlier.latest, self.as_of)
        return month_of(self.as_of) < month_of(last)

    def is_this_round(self, day: date) -> bool:
        """Whether this run is the one as of that day, or a rerun that takes its place."""
        return month_of(day) == month_of(self.as_of) and (self.as_of - day).days < RERUN_DAYS

    def day_saved(self, edit: Edit) -> date:
        """Return the as-of date of the edited workbook, plus the days until it was saved."""
        written = self.earlier.editions.get(edit.edition)
        if written is None:
            return self.as_of
        days = max(edit.saved - edit.edition, 0) // SECONDS_A_DAY
        return min(written + timedelta(days), max(written, self.as_of))
