"""Reads a site's CSV files as a spreadsheet or an analyst saves them.

A file is UTF-8, separated by commas, semicolons, tabs or bars. Headings may be in any case and
order. Up to 19 lines above the header, empty rows, rows that start with # and other columns are
ignored.
"""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 20
# How spreadsheets mark a cell as text: '0123 or ="0123".
_MARKED_AS_TEXT = re.compile(r"'(.*)|=\"(.*)\"", re.DOTALL)

Columns = Mapping[str, Collection[str]]
"""Each column's name, and its other headings in lower case without spaces or punctuation."""


class SiteFileError(ValueError):
    """One of a site's files cannot be used. The message says where and why."""

    def __init__(self, where: object, cause: str) -> None:
        super().__init__(f"{where}: {cause}")


def read_table(
    path: Path, columns: Columns, required: Sequence[Sequence[str]]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each row's place in the file, and its cells in whichever columns the file has.

    The header is the first line with one column from each group in `required`. Lines above it,
    empty rows, `#` comments and other columns are ignored.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = list(islice(file, _MOST_LINES_ABOVE_HEADER))
            above, delimiter = _find_header(path, top, columns, required)
            rows = _rows(path, chain(top[above:], file), above, delimiter)
            where, header = next(rows)
            positions = _positions(header, columns)
            for name, found in positions.items():
                if len(found) > 1:
                    headings = " and ".join(repr(header[index]) for index in found)
                    raise SiteFileError(where, f"{headings} could each be the {name}. Keep one.")
            for where, row in rows:
                if any(row[len(header) :]):
                    raise SiteFileError(
                        where,
                        f"the row has more cells than the header. Put quotes round a cell "
                        f"that contains {delimiter!r}.",
                    )
                if row != header:
                    row += [""] * (len(header) - len(row))
                    yield where, {name: row[found[0]] for name, found in positions.items()}
    except UnicodeDecodeError:
        raise SiteFileError(path, "the file is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise SiteFileError(path, f"cannot be read: {error.strerror}.") from None


def _find_header(
    path: Path, top: Sequence[str], columns: Columns, required: Sequence[Sequence[str]]
) -> tuple[int, str]:
    for above, line in enumerate(top):
        for delimiter in _DELIMITERS:
            found = _positions(line.split(delimiter), columns)
            if all(any(name in found for name in group) for group in required):
                return above, delimiter
    if any("\0" in line for line in top):
        raise SiteFileError(path, "the file is not UTF-8 text. Save it as CSV UTF-8.")
    wanted = ", ".join(" or ".join(group) for group in required)
    raise SiteFileError(
        path, f"no header in the first {_MOST_LINES_ABOVE_HEADER} lines has the columns {wanted}."
    )


def _positions(header: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for index, cell in enumerate(header):
        heading = "".join(filter(str.isalnum, cell.lower()))
        for name, others in columns.items():
            if heading == name or heading in others:
                positions.setdefault(name, []).append(index)
    return positions


def _rows(
    path: Path, lines: Iterator[str], above: int, delimiter: str
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        for row in reader:
            cells = [_text(cell) for cell in row]
            if any(cells) and (start == above + 1 or not cells[0].startswith("#")):
                yield f"{path}, line {start}", cells
            start = above + reader.line_num + 1
    except csv.Error as error:
        raise SiteFileError(f"{path}, line {start}", f"check the quotes ({error}).") from None


def _text(cell: str) -> str:
    cell = cell.replace("\0", "").strip()
    if cell.startswith(("'", "=")) and (marked := _MARKED_AS_TEXT.fullmatch(cell)):
        return (marked[1] or marked[2] or "").strip()
    return cell
