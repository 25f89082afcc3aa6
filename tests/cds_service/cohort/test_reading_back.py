"""What staff entered is read back, however they handled the workbooks."""

import shutil
from datetime import date

import pytest

from tests.cds_service.cohort.books import enter, lines_of, save, sheet
from tests.cds_service.cohort.months import AUGUST, JULY, JUNE, row_of, shown
from tests.cds_service.cohort.people import with_af


def test_the_practice_wins_a_conflict_and_nothing_is_lost(month, book):
    practices = {"north": with_af("a"), "south": with_af("b")}
    month(JUNE, **practices)
    enter(
        book.parent / "practices/north/worklists.xlsx", "a", Status="Patient declines", Note="One"
    )
    enter(book, "a", Status="Contraindicated", Note="Two", days_later=3)
    row = row_of(month(JULY, **practices), "a")
    assert (row["Status"], row["Note"]) == ("Patient declines", "Two | One")
    assert "Contraindicated" in row["History"]


def test_last_months_workbook_saved_over_this_months_undoes_nothing(month, book, tmp_path):
    people = with_af("a") + with_af("b")
    month(JUNE, *people)
    stale = shutil.copy(book, tmp_path / "stale.xlsx")
    enter(book, "a", Status="Patient declines")
    month(JULY, *people)
    enter(stale, "b", Status="Contraindicated")
    shutil.copy(stale, book)
    assert shown(month(AUGUST, *people), "Status") == [("Patient declines",), ("Contraindicated",)]


@pytest.mark.parametrize("name", ["worklists (1).xlsx", "Copy of WORKLISTS.XLSX", "June.xlsx"])
def test_a_copy_beside_the_workbook_is_read_once_and_left_alone(month, book, name):
    month(JUNE, *with_af("a"))
    book.with_name("rota.xlsx").write_text("Somebody else's, and unreadable")
    copy = shutil.copy(book, book.with_name(name))
    enter(copy, "a", Note="First")
    assert row_of(month(JULY, *with_af("a")), "a")["Note"] == "First"
    enter(book, "a", Note="Second")
    assert (row_of(month(AUGUST, *with_af("a")), "a")["Note"], copy.exists()) == ("Second", True)


def test_a_copy_of_one_sheet_adds_its_entries_and_never_clears_any(month, book):
    people = with_af("a") + with_af("b")
    month(JUNE, *people)
    copy = book.with_name("worklists for printing.xlsx")
    save(copy, {"anticoagulation": lines_of(book)["anticoagulation"]})
    enter(copy, "b", Status="Reviewed", Note="From the copy")
    enter(book, "a", Status="Contraindicated", Note="Varices")
    assert row_of(month(JULY, *people), "b")["Status"] == "Reviewed"
    enter(book, "b", Status="")
    for as_of in (AUGUST, "2026-09-01"):
        assert shown(month(as_of, *people), "Patient id", "Status", "Note") == [
            ("b", "", "From the copy"),
            ("a", "Contraindicated", "Varices"),
        ]


def rearranged(sheets):
    header, *lines = sheets.pop("anticoagulation")
    header = [f" {name.upper()} " for name in header]
    lines = [[1001 if cell == "1001" else cell for cell in line] for line in reversed(lines)]
    body = [["June's list"], [], header, lines[0], [], header, *lines[1:], ["Total", 2]]
    return {"Our list": [["", *reversed(line)] if len(line) > 2 else line for line in body]}


def test_sorting_titles_renaming_and_deleting_lose_nothing(month, book):
    people = with_af("1001") + with_af("007")
    month(JUNE, *people)
    enter(book, "1001", Status="Reviewed", Note="=1+1")
    enter(
        book,
        "007",
        First_invitation="4 Jun 2026",
        Second_invitation="03/04/2026",
        Third_invitation=46180,
    )
    save(book, rearranged(lines_of(book)))
    assert "not clearly one date" in month(JULY, *people).stderr
    seven, other = sheet(book)
    assert seven["First invitation"] == date(2026, 6, 4)
    assert (other["Patient id"], other["Status"], other["Note"]) == ("1001", "Reviewed", "=1+1")
    assert (seven["Second invitation"], seven["Third invitation"]) == (
        "03/04/2026",
        date(2026, 6, 7),
    )


def test_an_added_column_is_carried_and_an_added_sheet_is_pointed_out(month, book):
    month(JUNE, *with_af("a"))
    enter(book, "a", Reviewed=date(2026, 6, 5), Status="Left a message")
    save(book, lines_of(book) | {"Rota": [["Monday"]], "resolved": [["Name", "Checked"]]})
    run = month(JULY, *with_af("a"))
    assert ("resolved, Rota" in run.stderr, "not from the drop-down" in run.stderr) == (True, True)
    assert row_of(month(AUGUST, *with_af("a")), "a")["Reviewed"] == "2026-06-05"
    assert (sheet(book)[0]["Reviewed"], sheet(book)[0]["Status"]) == (
        date(2026, 6, 5),
        "Left a message",
    )


def test_an_edited_csv_is_kept(month, book):
    month(JUNE, *with_af("a"))
    (book.parent / "anticoagulation.csv").write_text("Reviewed\nyes\n")
    assert "anticoagulation.csv had been changed" in month(JULY, *with_af("a")).stderr
    assert (book.parent / "earlier" / JUNE / "anticoagulation.csv").read_text() == "Reviewed\nyes\n"


def without_ids(book):
    sheets = lines_of(book)
    save(book, sheets | {"anticoagulation": [line[:-1] for line in sheets["anticoagulation"]]})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda book: book.write_bytes(book.read_bytes()[:900]), "cannot be read"),
        (lambda book: book.with_name("~$worklists.xlsx").touch(), "is open"),
        (lambda book: book.with_name(".~lock.worklists.xlsx#").touch(), "is open"),
        (lambda book: book.with_name("riskcards-memory.db").write_text("x" * 999), "could not use"),
        (without_ids, 'no column "Patient id"'),
    ],
)
def test_what_cannot_be_read_back_stops_the_run_and_changes_nothing(month, book, spoil, cause):
    month(JUNE, *with_af("a"))
    spoil(book)
    before = {path: path.read_bytes() for path in book.parent.iterdir()}
    run = month(JULY, *with_af("b"))
    assert (run.status, cause in run.stderr) == (1, True)
    assert {path: path.read_bytes() for path in book.parent.iterdir()} == before


def test_a_save_during_the_run_is_read_by_the_next(month, book, monkeypatch):
    from cds_service.cohort import outputs

    month(JUNE, *with_af("a"))
    replace_results = outputs.replace_results
    with monkeypatch.context() as patch:
        patch.setattr(
            outputs,
            "replace_results",
            lambda *given: (enter(book, "a", Note="Late"), replace_results(*given)),
        )
        assert "saved during the run" in month(JULY, *with_af("a")).stderr
    assert row_of(month(AUGUST, *with_af("a")), "a")["Note"] == "Late"


@pytest.mark.parametrize("lost", ["worklists.xlsx", "riskcards-memory.db"])
def test_either_the_workbook_or_the_memory_is_enough(month, book, lost):
    month(JUNE, *with_af("a"))
    enter(book, "a", Status="Patient declines")
    month(JULY, *with_af("a"))
    book.with_name(lost).unlink()
    assert shown(month(AUGUST, *with_af("a")), "Status", "Decided on") == [
        ("Patient declines", JUNE)
    ]
