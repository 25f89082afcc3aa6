"""A programme over the months: who is new, who has left, and what staff decided."""

from datetime import date

import pytest

from tests import records as r
from tests.cds_service.cohort.books import enter, sheet
from tests.cds_service.cohort.months import AUGUST, JULY, JUNE, left, row_of, shown
from tests.cds_service.cohort.people import WELL, person, with_af, write

STROKE = r.condition(r.STROKE)
WARFARIN = r.medicine(r.WARFARIN)


def test_three_months_for_three_practices(month, book):
    seen_by = {"generalPractitioner": [{"reference": "Practitioner/7", "display": "Dr Example"}]}
    north = [*with_af("1001", STROKE, **seen_by), *with_af("1002")]
    june = month(JUNE, north=north, south=with_af("1001"), west=with_af("3001") + with_af("3002"))
    assert june.status == 0
    assert shown(june, "Practice", "Patient id", "Clinician", "Change") == [
        ("north", "1001", "Dr Example", "new"),
        ("north", "1002", "", "new"),
        ("south", "1001", "", "new"),
        ("west", "3001", "", "new"),
        ("west", "3002", "", "new"),
    ]
    norths = book.parent / "practices/north/worklists.xlsx"
    assert [row["Patient id"] for row in sheet(norths)] == ["1001", "1002"]
    enter(norths, "1001", Status="Contraindicated", Note="Varices")
    enter(book, "3001", Status="Review booked", First_invitation=date(2026, 6, 9))

    south, west = with_af("1001", WARFARIN), with_af("3001") + with_af("3002", deceasedBoolean=True)
    july = month(JULY, north=north, south=south + with_af("2002"), west=west)
    assert shown(july, "Practice", "Patient id", "Change", "Status", "Note") == [
        ("north", "1002", "continuing", "", ""),
        ("south", "2002", "new", "", ""),
        ("west", "3001", "continuing", "", ""),
        ("north", "1001", "continuing", "Contraindicated", "Varices"),
    ]
    assert row_of(july, "3001")["History"] == "Review booked (2026-06-01): lapsed on 2026-07-01."
    assert row_of(july, "3001")["First invitation"] == "2026-06-09"
    assert shown(july, "Practice", "Patient id", name="resolved") == [
        ("south", "1001"),
        ("west", "3002"),
    ]
    assert "warfarin" in left(july)["1001"]
    assert left(july)["3002"] == "The patient has died."
    kept = book.parent / "earlier" / JUNE / "practices/north/worklists.xlsx"
    assert sheet(kept)[0]["Note"] == "Varices"
    assert sheet(book)[-1]["Status"] == "Contraindicated"

    north = [
        *with_af("1001", STROKE, r.condition(r.DIABETES, "2026-07-20")),
        *with_af("1002", WARFARIN),
    ]
    august = month(AUGUST, north=north, south=south + with_af("2002"), west=west)
    first = august.rows("anticoagulation")[0]
    assert (first["Practice"], first["Status"], first["Note"]) == ("north", "", "Varices")
    assert "something is new (diabetes)" in first["History"]
    assert [*left(august)] == ["1002"]
    assert [
        (row["Month"], row["Numerator"], row["Denominator"])
        for row in august.rows("measures")
        if (row["Practice"], row["Measure"]) == ("All practices", "Guideline")
    ] == [("2026-08", "2", "5"), ("2026-07", "1", "5"), ("2026-06", "0", "5")]


def test_a_rerun_keeps_the_months_changes(month, book):
    month(JUNE, *with_af("a"), *with_af("b"))
    people = [*with_af("a"), *with_af("b", WARFARIN), *with_af("c")]
    month(JULY, *people)
    enter(book, "c", Note="Rang")
    again = month("2026-07-03", *people)
    assert shown(again, "Patient id", "Change", "Note") == [
        ("a", "continuing", ""),
        ("c", "new", "Rang"),
    ]
    assert [*left(again)] == ["b"]
    months = shown(again, "Month", "Measure", name="measures")
    assert len(months) == len({*months})
    mended = month("2026-07-04", *with_af("a"), *with_af("b"), *with_af("c"))
    assert (row_of(mended, "b")["Change"], left(mended)) == ("continuing", {})
    assert len([*(book.parent / "earlier").iterdir()]) == 3


def test_a_run_four_weeks_later_is_the_next_round_although_the_month_is_the_same(month):
    month(JUNE, *with_af("a"), *with_af("b"))
    people = [*with_af("a"), *with_af("b", WARFARIN), *with_af("c")]
    month(JULY, *people)
    later = month("2026-07-29", *people)
    assert (row_of(later, "c")["Change"], left(later)) == ("continuing", {})


@pytest.mark.parametrize(
    ("typed", "status"), [("Already done", "Reviewed"), ("DECLINED.", "Patient declines")]
)
def test_a_cards_words_for_an_answer_are_a_status_too(month, book, typed, status):
    month(JUNE, *with_af("a"))
    enter(book, "a", Status=typed)
    assert row_of(month(JULY, *with_af("a")), "a")["Status"] == status


def test_a_resolved_row_keeps_a_decision_that_has_lapsed(month, book):
    month(JUNE, *with_af("a"))
    enter(book, "a", Status="Review booked")
    (row,) = month(AUGUST, *with_af("a", WARFARIN)).rows("resolved")
    assert row["History"].startswith("Review booked")


@pytest.mark.parametrize(("in_july", "status"), [("treated", ""), ("absent", "Reviewed")])
def test_a_decision_lapses_when_a_resolved_row_comes_back(month, book, in_july, status):
    month(JUNE, *with_af("a"))
    enter(book, "a", Status="Reviewed", Note="Started warfarin")
    assert [*left(month(JULY, *with_af("a", WARFARIN) * (in_july == "treated")))] == ["a"]
    row = row_of(month(AUGUST, *with_af("a")), "a")
    assert (row["Change"], row["Status"], row["Note"]) == ("new", status, "Started warfarin")


def test_looking_back_resolves_nobody_and_forgets_nothing(month, book):
    month(JULY, *with_af("a"))
    enter(book, "a", Status="Patient declines")
    assert left(month("2026-01-01", *with_af("z"))) == {}
    run = month(AUGUST, *with_af("a"))
    assert (shown(run, "Change", "Status"), left(run)) == ([("continuing", "Patient declines")], {})


@pytest.mark.parametrize(
    ("as_of", "status"), [("2026-12-07", "Contraindicated"), ("2026-12-08", "")]
)
def test_a_decision_lapses_180_days_after_it_was_saved(month, book, as_of, status):
    month(JUNE, *with_af("a"))
    enter(book, "a", Status=" contraindicated ", days_later=10)
    assert row_of(month(as_of, *with_af("a")), "a")["Status"] == status


def test_the_sites_periods_apply_and_a_decision_can_be_renewed(month, book, monkeypatch):
    monkeypatch.setenv("RISKCARDS_SILENCE_DAYS__PATIENT_REFUSES", "40")
    month(JUNE, *with_af("a"))
    enter(book, "a", Status="Patient declines")
    assert row_of(month(JULY, *with_af("a")), "a")["Lapses on"] == "2026-07-11"
    enter(book, "a", Decided_on=date(2026, 7, 8))
    assert row_of(month(AUGUST, *with_af("a")), "a")["Lapses on"] == "2026-08-17"
    enter(book, "a", Status="")
    row = row_of(month(AUGUST, *with_af("a")), "a")
    assert (row["Status"], "withdrawn" in row["History"]) == ("", True)


def test_a_decision_does_not_cover_what_came_before_it_was_read(month, book):
    month(JUNE, *with_af("a"))
    enter(book, "a", Status="Patient declines")
    assert row_of(month(JULY, *with_af("a", STROKE)), "a")["Status"] == ""


def test_a_missing_source_is_not_resolved_until_that_is_accepted(month, book):
    month(JUNE, north=with_af("a"), south=with_af("a"))
    enter(book, "a", Status="Patient declines", where={"Source": "south"})
    run = month(JULY, north=with_af("a"))
    assert (run.status, left(run)) == (1, {})
    assert shown(run, "Source", "Status") == [("north", ""), ("south", "Patient declines")]
    assert "Shown as on 2026-06-01" in run.rows("anticoagulation")[1]["Gaps in the record"]
    run = month(JULY, north=with_af("a"), options=["--accept-counts"])
    assert (run.status, shown(run, "Source", name="resolved")) == (0, [("south",)])


def test_a_practice_missing_from_one_export_is_not_resolved(month):
    def at(practice, key):
        return with_af(key, managingOrganization={"display": practice})

    month(JUNE, *at("North", "a"), *at("North", "b"), *at("South", "c"))
    run = month(JULY, *at("North", "a"))
    assert (left(run), "Nobody from South" in run.stderr) == (
        {"b": "No longer in the export."},
        True,
    )


@pytest.mark.parametrize("lost", ["Condition", "Patient"])
def test_somebody_whose_data_is_unread_is_not_resolved(month, cohort, tmp_path, lost):
    month(JUNE, *with_af("a"))
    people = [each for each in with_af("a") if each["resourceType"] != lost]
    folder = write(tmp_path / "july", *WELL, *people)
    if lost == "Condition":
        (folder / "Condition.ndjson").write_text('{"resourceType": "Cond')
    run = cohort(folder, as_of=JULY)
    assert (left(run), shown(run, "Patient id", "Change")) == ({}, [("a", "continuing")])


def test_mending_an_incomplete_run_resolves_nobody_whom_only_it_had_listed(month):
    month(JUNE, *with_af("a", WARFARIN))
    lost = r.resource("MedicationRequest", status=5)
    assert shown(month(JULY, *with_af("a", lost)), "Outcome") == [("verify-record",)]
    assert left(month("2026-07-02", *with_af("a", WARFARIN))) == {}


def test_a_decision_follows_a_merge_and_not_a_reused_id(month, book):
    month(JUNE, *with_af("old"), *with_af("x"))
    enter(book, "old", Status="Patient declines")
    enter(book, "x", Status="Patient declines")
    link = [{"type": "replaces", "other": {"reference": "Patient/old"}}]
    run = month(JULY, *with_af("new", link=link), *with_af("x", age=72))
    assert shown(run, "Patient id", "Change", "Status") == [
        ("x", "new", ""),
        ("new", "continuing", "Patient declines"),
    ]
    assert [*left(run)] == ["x"]


def test_each_finding_has_its_own_decision_and_a_critical_one_stays_on_top(month, book):
    apixaban = r.medicine(r.APIXABAN_5, sig="1 tablet twice daily")
    valve = with_af("valve", apixaban, r.condition("Mechanical heart valve"))
    aspirin = person("aspirin", r.condition(r.AF), WARFARIN, r.medicine("243670"))
    month(JUNE, *valve, *aspirin)
    enter(
        book, "valve", "safety", Status="Reviewed", where={"Finding": "doac-with-mechanical-valve"}
    )
    run = month(JULY, *valve, *aspirin[:-1])
    rows = shown(run, "Finding", "Status", name="safety")
    assert rows[0] == ("doac-with-mechanical-valve", "Reviewed")
    assert {status for _, status in rows[1:]} == {""}
    assert ("aspirin", "antiplatelet-or-nsaid") in shown(
        run, "Patient id", "Finding", name="resolved"
    )
