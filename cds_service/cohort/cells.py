"""Typed cells, and lines of CSV that a spreadsheet shows as they were written."""

import csv
import re
from collections.abc import Iterable
from datetime import date

from msgspec import Struct

from cds_service.spreadsheet import text_cell

_SAFE_NUMBER = re.compile(r"[1-9]\d{0,10}")
_MONTH = "(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NUMBER_OR_DATE = re.compile(
    rf"[\d.][\d.,:/%-]*(?:e[-+]?\d+)?|\d*[-/ ]?{_MONTH}[-/ ]?\d*", re.IGNORECASE
)
_ID_COLUMNS = frozenset({"Identifier", "Patient id", "Phone"})


class Day(Struct, frozen=True, array_like=True):
    """A date in a cell. Once serialised, a bare date could not be told from text."""

    date: date

    def __str__(self) -> str:
        return self.date.isoformat()


Cell = str | int | float | Day | None
Cells = dict[str, Cell]
"""A row, by column. An empty cell may be left out."""


class _Unwritten:
    def write(self, text: str) -> str:
        return text


def line(cells: Iterable[object]) -> bytes:
    """Return a CSV line. Text from a record must have been through `text_cell` or `id_cell`."""
    text: str = csv.writer(_Unwritten()).writerow(cells)
    return text.encode()


def guarded_line(columns: Iterable[str], cells: Cells) -> bytes:
    """Return a row as a line, with all its text guarded."""
    return line(_guarded(column, cells.get(column)) for column in columns)


def _guarded(column: str, cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    return id_cell(cell) if column in _ID_COLUMNS else text_cell(cell)


def id_cell(text: str | None) -> str:
    """Return an id as it is, unless a spreadsheet would change it, as it would 007 or 1-2."""
    cell = text_cell(text or "")
    spoilt = _NUMBER_OR_DATE.fullmatch(cell) and not _SAFE_NUMBER.fullmatch(cell)
    return f"'{cell}" if spoilt else cell


def joined_cell(parts: Iterable[str | None], separator: str = " ") -> str:
    return text_cell(separator.join(filter(None, parts)))
