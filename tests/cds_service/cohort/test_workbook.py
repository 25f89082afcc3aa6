"""The workbook as it is written, and the register and case-finding lists in it."""

import shutil
import subprocess
from datetime import date
from zipfile import ZipFile

import pytest

from cds_service.cohort.workbook import writing
from cds_service.cohort.workbook.files import workbook_names
from tests import records as r
from tests.cds_service.cohort.books import enter, lines_of, sheet
from tests.cds_service.cohort.people import TWO, WELL, person, with_af, write

OLD_COLUMNS = {
    "anticoagulation": "Outcome,Score,Reason,Read first,Key factors,"
    "Stroke risk,Bleeding risk,Notes",
    "copd": "Outcome,Score,Reason,Read first,Key factors,Notes",
    "safety": "Finding,Urgency,Reason,Key factors",
}


def test_new_columns_come_after_the_old_ones(cohort, export_of):
    out = cohort(export_of(*TWO)).out
    for name, own in OLD_COLUMNS.items():
        assert (
            (out / f"{name}.csv")
            .read_text("utf-8-sig")
            .startswith(
                f"Rank,Identifier,Name,Date of birth,Age,Sex,Record status,{own},"
                "Gaps in the record,Patient id,Practice,Clinician,Change,Status,"
            )
        )


def test_a_sheet_has_typed_cells_filters_a_frozen_header_and_a_drop_down(cohort, export_of):
    phone = [{"system": "phone", "value": "01632 960001"}]
    book = cohort(export_of(*WELL, *with_af("007", telecom=phone))).out / "worklists.xlsx"
    (row,) = sheet(book)
    assert (row["Score value"], row["Stroke % a year"], row["Age"]) == (2, 0.8, 70)
    assert (row["Date of birth"], row["First listed"]) == (date(1956, 1, 15), date(2026, 6, 1))
    assert (row["Patient id"], row["Phone"]) == ("007", "01632 960001")
    xml = ZipFile(book).read("xl/worksheets/sheet1.xml").decode()
    assert all(part in xml for part in ("<autoFilter", 'state="frozen"', "Patient declines,"))


@pytest.mark.parametrize(
    "text", ['=HYPERLINK("x")', "{=1}", "https://a.example", "<r>&</r>", "1E5"]
)
def test_text_from_a_record_stays_text(cohort, export_of, text):
    book = cohort(export_of(*WELL, *with_af("a", name=[{"text": text}]))).out / "worklists.xlsx"
    assert sheet(book)[0]["Name"].strip() == text
    xml = ZipFile(book).read("xl/worksheets/sheet1.xml").decode()
    assert ("<f>" in xml, "<hyperlink" in xml) == (False, False)


def test_a_high_score_with_a_fresh_stroke_is_above_a_low_one(cohort, export_of):
    stroke = r.condition(r.STROKE, r.ago(5))
    run = cohort(export_of(*TWO, *with_af("fresh", stroke, r.condition(r.DIABETES), age=80)))
    assert run.outcomes() == [("fresh", "consider-review"), ("untreated", "recommend-review")]


def test_a_long_list_goes_on_over_further_sheets(cohort, export_of, monkeypatch):
    monkeypatch.setattr(writing, "MOST_ROWS", 2)
    folder = export_of(*WELL, *(each for key in "abcde" for each in with_af(key)))
    book = cohort(folder).out / "worklists.xlsx"
    assert [row["Rank"] for row in sheet(book, "anticoagulation 2")] == [3, 4]
    assert "anticoagulation 4" not in lines_of(book)
    enter(book, "e", "anticoagulation 3", Note="Last")
    assert cohort(folder).rows("anticoagulation")[4]["Note"] == "Last"


def test_each_practice_has_a_folder_of_its_own_inside_the_results():
    names = workbook_names(["../up", "St Mary's", "st mary's", "a/b", "a\\b", "é" * 300, "."])
    assert len({name.casefold() for name in names.values()}) == 7
    assert {name.count("/") for name in names.values()} == {2}
    assert not [name for name in names.values() if ".." in name or len(name.encode()) > 200]


def test_namesakes_in_two_sources_are_two_practices(cohort, tmp_path):
    people = with_af("a", managingOrganization={"display": "High Street"})
    run = cohort(*(write(tmp_path / name, *WELL, *people) for name in ("north", "south")))
    practices = [row["Practice"] for row in run.rows("anticoagulation")]
    assert practices == ["High Street (north)", "High Street (south)"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_saved_by_libreoffice_in_its_own_format(cohort, export_of, tmp_path):
    folder = export_of(*TWO)
    book = cohort(folder).out / "worklists.xlsx"
    draft = shutil.copy(book, tmp_path)
    enter(tmp_path / book.name, "untreated", Status="Reviewed", First_invitation=date(2026, 6, 9))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "ods",
        "--outdir",
        book.parent,
        draft,
    ]
    subprocess.run(command, check=True, capture_output=True)
    (row,) = cohort(folder, as_of="2026-07-01").rows("anticoagulation")
    assert (row["Status"], row["First invitation"]) == ("Reviewed", "2026-06-09")


def test_the_register_holds_everybody_anticoagulated(cohort, export_of):
    apixaban = r.medicine(r.APIXABAN_5, sig="1 tablet twice daily")
    haemoglobin = r.observation("718-7", 131, "g/L")
    small = with_af("small", apixaban, r.weight(54), r.creatinine(1.0), haemoglobin, age=84)
    inr = r.observation("6301-6", 2.4, "{INR}", r.ago(10))
    clot = person("clot", r.condition("59282003", r.ago(200)), r.issue(r.WARFARIN, r.ago(9)), inr)
    run = cohort(export_of(*WELL, *with_af("untreated"), *small, *clot))
    rows = {row["Patient id"]: row for row in sheet(run.out / "worklists.xlsx", "register")}
    assert [*rows] == ["small", "clot"]
    # (140 - 84) x 54 / 72 is 42 mL/min. Age and weight meet the label's two criteria for 2.5 mg.
    expected = {
        "Indication": "atrial fibrillation",
        "Drug": "apixaban",
        "Dose (mg)": 5,
        "Label dose (mg)": 2.5,
        "Clearance (mL/min)": 42,
        "Weight (kg)": 54,
        "Haemoglobin (g/dL)": 13.1,
        "Due": "liver tests",
    }
    assert {name: rows["small"][name] for name in expected} == expected
    assert [rows["clot"][name] for name in ("Indication", "Last INR", "Last supply")] == [
        "venous thrombosis",
        2.4,
        date(2026, 5, 23),
    ]


def test_the_case_finding_list_puts_the_unprotected_first(cohort, export_of):
    flecainide = r.medicine("Flecainide 100mg tablets")
    people = [
        *person("treated", r.medicine(r.WARFARIN), age=80),
        *person("young", flecainide, age=40),
        *person("old", flecainide, age=80),
    ]
    rows = cohort(export_of(*WELL, *people)).rows("af-case-finding")
    assert [(row["Patient id"], row["CHA2DS2-VASc with AF"]) for row in rows] == [
        ("old", "2"),
        ("young", "0"),
        ("treated", "2"),
    ]
