"""Opens and saves a workbook as staff would."""

import os
from datetime import date

from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook


def lines_of(path):
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


def sheet(path, name="anticoagulation"):
    header, *lines = lines_of(path)[name]
    return [dict(zip(header, line, strict=True)) for line in lines]


def save(path, sheets, days_later=0):
    with Workbook(path, {"strings_to_formulas": False}) as book:
        as_a_date = book.add_format({"num_format": "dd/mm/yyyy"})
        for name, lines in sheets.items():
            page = book.add_worksheet(name)
            for row, line in enumerate(lines):
                for column, cell in enumerate(line):
                    page.write(row, column, cell, as_a_date if isinstance(cell, date) else None)
    saved = path.stat().st_mtime + days_later * 86400
    os.utime(path, (saved, saved))


def enter(path, patient, name="anticoagulation", days_later=0, **cells):
    """Fill in a patient's rows. A column that is not there is added. `where` narrows the rows."""
    sheets = lines_of(path)
    header, *lines = sheets[name]
    wanted = {"Patient id": patient, **cells.pop("where", {})}
    chosen = [line for line in lines if all(line[header.index(c)] == v for c, v in wanted.items())]
    assert chosen
    for column, value in cells.items():
        column = column.replace("_", " ")
        if column not in header:
            for line in sheets[name]:
                line.append(column if line is header else "")
        for line in chosen:
            line[header.index(column)] = value
    save(path, sheets, days_later)
