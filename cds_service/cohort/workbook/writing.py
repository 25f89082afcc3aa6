"""Writes a workbook a row at a time, so that its size does not bear on memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from cds_service.cohort import columns, spill
from cds_service.cohort.cells import Cell, Cells, Day
from cds_service.cohort.columns import LISTS, TABLES, Table
from cds_service.cohort.memory.model import Edition
from cds_service.cohort.memory.statuses import REASONS
from cds_service.cohort.tables import SortedTables

ABOUT, EDITION = "about", "Edition"
MOST_ROWS = 10_000
"""A longer list goes on over further sheets, since a sheet is read back whole into memory."""
_LINE_POINTS, _LINES_IN_A_LIST, _LINES_ELSEWHERE = 15, 4, 2
"""Rows are equally tall, since a height stays behind when its row is sorted."""

DAY_ZERO = date(1899, 12, 30)
"""A spreadsheet keeps a date as the number of days since this one."""
_FIRST_DAY = date(1900, 3, 1)
"""Spreadsheets disagree about earlier dates, so those are written as text."""
_DATES = (*columns.INVITATIONS, columns.DECIDED_ON)
_USUAL_WIDTH = 13
_WIDTHS = {
    8: ("Rank", "Age", "Sex"),
    22: (
        *("Name", "Status", "Outcome", "Score", "Finding", "Indication", "Due", "Measure"),
        *("Practice", "Clinician", "Email", "Source", "List", "Phone"),
    ),
    38: ("Note", "Stroke risk", "Bleeding risk", "Address", "Patient id", "History", "Title"),
    50: ("Reason", columns.GAPS),
    75: ("Read first", "Key factors", "Notes", "Findings", "Not checked"),
    150: ("How ours differs",),
}
_WIDTH_OF = {column: width for width, names in _WIDTHS.items() for column in names}
_STYLES: dict[str, dict[str, Any]] = {
    # The text format keeps what is typed in a cell from becoming a number or a formula.
    "text": {"num_format": "@", "text_wrap": True},
    "number": {"align": "center"},
    "date": {"num_format": "yyyy-mm-dd", "align": "left"},
    "heading": {"bold": True, "text_wrap": True, "bg_color": "#14568F", "font_color": "#FFFFFF"},
    "staff heading": {"bold": True, "text_wrap": True, "bg_color": "#FFE699"},
}


@dataclass(frozen=True)
class Book:
    """What a worker needs to write one workbook."""

    tables: SortedTables
    practice: str | None
    """None for the whole network's."""
    about: Sequence[tuple[str, Cell]]
    edition: Edition
    shows_sources: bool


def write_workbook(book: Book) -> Path:
    """Return the file, which is in the run's private folder, as are its temporary ones."""
    folder = book.tables.path.parent
    path = spill.save(folder, [])
    try:
        with Workbook(os.fspath(path), {"constant_memory": True, "tmpdir": folder}) as workbook:
            writer = _Writer(workbook)
            for table in TABLES.values():
                writer.table(table, book)
            writer.about([*book.about, (EDITION, str(book.edition))])
    except FileCreateError as error:
        raise error.args[0] from None
    return path


class _Writer:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._styles = {
            name: workbook.add_format({"valign": "top", **style}) for name, style in _STYLES.items()
        }

    def table(self, table: Table, book: Book) -> None:
        added = book.tables.added(table.name, book.practice)
        names = [name for name in table.on_sheet if book.shows_sources or name != columns.SOURCE]
        for_staff = [*columns.FOR_STAFF, *added] if table.name in LISTS else []
        if added:
            after_note = names.index(columns.NOTE) + 1
            names[after_note:after_note] = added
        sheetfuls = _sheetfuls(book.tables.rows(table.name, book.practice))
        for number, rows in enumerate(sheetfuls, 1):
            sheet = self._workbook.add_worksheet(table.name + f" {number}" * (number > 1))
            self._head(sheet, names, for_staff)
            last = self._fill(sheet, names, rows)
            sheet.autofilter(0, 0, last, len(names) - 1)
            if for_staff and last:
                self._guide_entries(sheet, names, last)

    def _head(self, sheet: Any, names: Sequence[str], for_staff: Sequence[str]) -> None:
        sheet.freeze_panes(1, 2 if for_staff else 0)
        sheet.set_default_row(_LINE_POINTS * (_LINES_IN_A_LIST if for_staff else _LINES_ELSEWHERE))
        sheet.set_row(0, 3 * _LINE_POINTS + 1)
        sheet.set_landscape()
        sheet.repeat_rows(0)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        for at, name in enumerate(names):
            is_typed_text = name in (columns.STATUS, columns.NOTE)
            style = self._styles.get("date" if name in _DATES else "text" * is_typed_text)
            sheet.set_column(at, at, _WIDTH_OF.get(name, _USUAL_WIDTH), style)
            heading = self._styles["staff heading" if name in for_staff else "heading"]
            sheet.write_string(0, at, _literal(name), heading)

    def _fill(self, sheet: Any, names: Sequence[str], rows: Iterable[Cells]) -> int:
        """Return the number of rows."""
        number = 0
        for number, cells in enumerate(rows, 1):
            for at, name in enumerate(names):
                if (cell := cells.get(name)) is not None and cell != "":
                    self._write(sheet, number, at, cell)
        return number

    def _write(self, sheet: Any, row: int, column: int, cell: Cell) -> None:
        if isinstance(cell, int | float):
            sheet.write_number(row, column, cell, self._styles["number"])
        elif isinstance(cell, Day) and cell.date >= _FIRST_DAY:
            sheet.write_number(row, column, (cell.date - DAY_ZERO).days, self._styles["date"])
        else:
            sheet.write_string(row, column, _literal(str(cell)), self._styles["text"])

    def _guide_entries(self, sheet: Any, names: Sequence[str], last: int) -> None:
        at = names.index(columns.STATUS)
        sheet.data_validation(1, at, last, at, {"validate": "list", "source": [*REASONS]})
        a_date = {
            "validate": "date",
            "criteria": ">",
            "value": date(2000, 1, 1),
            "error_message": "Enter a date.",
        }
        for at in map(names.index, _DATES):
            sheet.data_validation(1, at, last, at, a_date)

    def about(self, rows: Iterable[tuple[str, Cell]]) -> None:
        sheet = self._workbook.add_worksheet(ABOUT)
        sheet.set_column(0, 0, 26)
        sheet.set_column(1, 1, 100)
        for number, (heading, cell) in enumerate(rows):
            lines = sum(len(line) // 100 + 1 for line in str(cell).split("\n"))
            sheet.set_row(number, _LINE_POINTS * lines + 1)
            sheet.write_string(number, 0, heading, self._styles["heading"])
            self._write(sheet, number, 1, cell)


def _sheetfuls(rows: Iterator[Cells]) -> Iterator[Iterable[Cells]]:
    """Yield at least one. Each must be read before the next is asked for."""
    yield islice(rows, MOST_ROWS)
    for first in rows:
        yield chain([first], islice(rows, MOST_ROWS - 1))


def _literal(text: str) -> str:
    """XlsxWriter takes text between these tags for its own markup, and would not escape it."""
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
