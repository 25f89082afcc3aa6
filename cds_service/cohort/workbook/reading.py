"""Reads back what staff entered in a workbook. Rows and columns are found by name, not by place."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from cds_service.cohort import columns
from cds_service.cohort.cells import Cell, Cells, Day
from cds_service.cohort.columns import LISTS, PATIENT_ID, SOURCE, TABLES, PatientList
from cds_service.cohort.memory.model import Edition
from cds_service.cohort.workbook.writing import ABOUT, DAY_ZERO, EDITION
from cds_service.cohort.workers import CohortError
from cds_service.cohort.worklists import RowKey

_DATES = (*columns.INVITATIONS, columns.DECIDED_ON, columns.BORN)
_LIKELY_SERIALS = range(36526, 73051)
"""The numbers that a spreadsheet keeps for the dates from 2000 to 2099."""
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
)
_FURTHER_SHEET = re.compile(r"[ _]*\(?\d+\)?$")


class SheetRow(NamedTuple):
    key: RowKey
    source: str
    patient: str
    who: Cells
    entered: Cells
    """Every column for staff that the sheet has, whether or not the cell is empty."""


@contextmanager
def opened(path: Path) -> Iterator["Reader"]:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            yield Reader(path, workbook)
    except (CalamineError, OSError) as error:
        cause = "it has a password" if isinstance(error, PasswordError) else str(error)
        raise _refusal(
            path, f"it cannot be read ({cause})", "Save it again as a workbook"
        ) from None


def _refusal(path: Path, cause: str, cure: str) -> CohortError:
    return CohortError(
        f"{path}: {cause}, and it may hold decisions. Nothing was changed. {cure}, or move it "
        "away to go on without what was entered in it since the last run."
    )


class Reader:
    def __init__(self, path: Path, workbook: CalamineWorkbook) -> None:
        self._path, self._workbook = path, workbook
        sheets = workbook.sheets_metadata
        self._names = [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]
        self.unread_sheets: list[str] = []
        """Those that are no list, and that staff added or added to. Ask once the rows are read."""

    def _lines(self, name: str) -> Iterator[Sequence[object]]:
        sheet = self._workbook.get_sheet_by_name(name, load_merged_cells=False)
        return sheet.iter_rows(preserve_errors=True) if sheet.start else iter(())

    def edition(self) -> Edition | None:
        for name in self._names:
            for line in self._lines(name) if _folded(name) == ABOUT else ():
                texts = [_text(_cell(value)) for value in line]
                if EDITION in texts and (numbers := [t for t in texts if t.isdecimal()]):
                    return int(numbers[0])
        return None

    def rows(self, needs_source: bool, added: dict[str, str]) -> Iterator[SheetRow]:
        """Yield the rows of every list.

        `added` gives the first spelling of each column that staff added, by its name in lower case.
        Any that are new are put in it.
        """
        for name in self._names:
            stem = _FURTHER_SHEET.sub("", _folded(name))
            if stem == ABOUT:
                continue
            lines = self._lines(name)
            if stem in TABLES and stem not in LISTS:
                if {*map(_folded, next(lines, ()))} - {"", *map(_folded, TABLES[stem].on_sheet)}:
                    self.unread_sheets.append(name)
                continue
            headings = next(filter(_is_the_header, lines), ())
            found = LISTS.get(stem) or _list_with({_folded(each) for each in headings})
            if found:
                names = _named(headings, found, added)
                yield from self._rows_of(name, found, names, lines, needs_source)
            else:
                self.unread_sheets.append(name)

    def _rows_of(
        self,
        sheet: str,
        found: PatientList,
        names: list[str],
        lines: Iterator[Sequence[object]],
        needs_source: bool,
    ) -> Iterator[SheetRow]:
        item = found.worklist.item
        for needed in filter(None, (PATIENT_ID, item, SOURCE * needs_source)):
            if needed not in names:
                cause = f'the sheet "{sheet}" has no column "{needed}"'
                raise _refusal(self._path, cause, "Put the column back")
        ours = {*found.on_sheet} - {*columns.FOR_STAFF}
        who = {"Name", "Identifier", columns.BORN, PATIENT_ID, SOURCE, item}
        wanted = [(at, name) for at, name in enumerate(names) if name not in ours or name in who]
        for line in lines:
            # A formula that has failed says nothing, and must not clear what was entered.
            cells = {
                name: _cell(line[at], name in _DATES)
                for at, name in wanted
                if not isinstance(line[at], CellError)
            }
            patient = _text(cells.get(PATIENT_ID))
            if _folded(patient) != _folded(PATIENT_ID):  # A header may be repeated for printing.
                key = found.name, _text(cells.get(item)) if item else ""
                known: Cells = {name: cell for name, cell in cells.items() if name in who and cell}
                entered = {name: cell for name, cell in cells.items() if name not in ours}
                yield SheetRow(key, _text(cells.get(SOURCE)), patient, known, entered)


def _folded(value: object) -> str:
    return " ".join(str(value).split()).casefold()


def _is_the_header(line: Sequence[object]) -> bool:
    return _folded(PATIENT_ID) in map(_folded, line)


def _list_with(headings: set[str]) -> PatientList | None:
    """Recognise a renamed or copied sheet by the columns of its topic."""
    fits = [each for each in LISTS.values() if headings >= {*map(_folded, each.worklist.columns)}]
    return max(fits, key=lambda each: len(each.worklist.columns), default=None)


def _named(headings: Sequence[object], found: PatientList, added: dict[str, str]) -> list[str]:
    """Give each column a name of its own, spelt as ours is if it is one of ours."""
    ours = {_folded(name): name for name in found.on_sheet}
    names: list[str] = []
    for heading in headings:
        typed = " ".join(_text(_cell(heading)).split())
        name = stem = ours.get(typed.casefold()) or added.setdefault(
            typed.casefold(), typed or "Untitled"
        )
        for number in range(2, len(names) + 2):
            name = f"{stem} {number}" if name in names else name
        names.append(name)
    return names


def _cell(value: object, is_for_a_date: bool = False) -> Cell:
    """Return a typed cell. Text such as 01/02/2026 stays text, as it could be in either month."""
    if isinstance(value, datetime):
        is_a_day = is_for_a_date or value.time() == datetime.min.time()
        return Day(value.date()) if is_a_day else str(value)
    if isinstance(value, date):
        return Day(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        if is_for_a_date and int(value) in _LIKELY_SERIALS:
            return Day(DAY_ZERO + timedelta(int(value)))
        return int(value) if value == int(value) and abs(value) < 2**53 else value
    text = str(value).strip().replace("\r\n", "\n")
    return (is_for_a_date and _typed_day(text)) or text or None


def _typed_day(text: str) -> Day | None:
    """Return the date, if the text can mean only one."""
    words, days = re.sub(r"[-/., ]+", " ", text), set()
    for form in _DATE_FORMATS if text else ():
        with suppress(ValueError):
            days.add(datetime.strptime(words, form).date())
    return Day(days.pop()) if len(days) == 1 else None


def _text(cell: Cell) -> str:
    return "" if cell is None else str(cell)
