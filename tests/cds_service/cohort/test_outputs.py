import json
import re
import stat
from dataclasses import replace

import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment
from typer.testing import CliRunner

from cds_service.advice.site import Site
from cds_service.cli import app
from cds_service.cohort import outputs
from cds_service.cohort.cells import id_cell
from scores.catalogue import BY_ID
from tests import records as r
from tests.browser import browser, page  # noqa: F401
from tests.cds_service.cohort.people import TWO, WELL, person, with_af


def test_the_most_pressing_come_first_and_the_dead_not_at_all(cohort, export_of):
    stroke = r.condition(r.STROKE)
    folder = export_of(
        *WELL,
        *person("consider", r.condition(r.AF)),
        *with_af("held", r.medicine(r.WARFARIN, "on-hold", r.ago(5))),
        *with_af("two"),
        *with_af("valve", r.condition("Mechanical heart valve"), age=40),
        *with_af("four", stroke),
        *with_af("dead", stroke, deceasedBoolean=True),
        *with_af("dead-since", stroke, r.smoking(r.SMOKER), deceasedDateTime="2026-07-01"),
    )
    run = cohort(folder)
    rows = run.rows("anticoagulation")
    assert [row["Patient id"] for row in rows] == ["valve", "four", "two", "held", "consider"]
    assert [row["Rank"] for row in rows] == list("12345")
    assert rows[1]["Score"] == "CHA2DS2-VASc 4"
    assert rows[1]["Key factors"].count("2020-03-02") == 3
    assert (run.rows("copd"), len(run.rows("scores"))) == ([], 8)


def test_the_demo_patients_reach_their_lists(cohort):
    run = cohort(r.DEMO_PATIENTS)
    assert [outcome for _, outcome in run.outcomes("copd")][:2] == [
        "obstruction-undiagnosed",
        "case-find",
    ]
    assert "dose-too-high" in {row["Finding"] for row in run.rows("safety")}


def test_chart_text_never_becomes_a_formula(cohort, export_of):
    evil = '=HYPERLINK("x");@SUM(A1)\n+1'
    fibrillation = r.condition(r.concept(r.AF) | {"text": evil})
    number = [{"type": {"text": "MRN"}, "value": "-2+3"}]
    people = person("@p", fibrillation, name=[{"text": evil}], identifier=number)
    run = cohort(export_of(*WELL, *people))
    rows = run.rows("anticoagulation") + run.rows("scores")
    assert "HYPERLINK" in rows[0]["Name"]
    assert "HYPERLINK" in rows[0]["Key factors"]
    assert not [cell for row in rows for cell in row.values() if re.search(r"(^|;)[=+@-]|\n", cell)]


@pytest.mark.parametrize("text", ["007", "123456789012", "1-2", "12E45", "MAR1", "3.10"])
def test_an_id_that_a_spreadsheet_would_change_is_marked(text):
    assert id_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["9990000001", "999 000 0001", "8008b382-91cc-468f", "p1"])
def test_any_other_id_is_left_alone(text):
    assert id_cell(text) == text


def test_scores_are_those_of_assess_with_qstrokes_notice(cohort):
    rows = cohort(r.DEMO_PATIENTS).rows("scores")
    arguments = ["assess", str(r.DEMO_PATIENTS), "--json", "--as-of", "2026-06-01"]
    printed = CliRunner().invoke(app, arguments).stdout.splitlines()
    for row, expected in zip(rows, map(json.loads, printed), strict=True):
        assert row["patient"] == expected["patient"]
        assert row["anticoagulation"] == expected["advice"]["anticoagulation"]["outcome"]
        for name, score in expected["scores"].items():
            values = (score.get("value", ""), score["status"], *score.get("range", ("", "")))
            columns = (name, f"{name}_status", f"{name}_low", f"{name}_high")
            assert [row[column] for column in columns] == list(map(str, values))
    assert {row["qstroke_notice"] for row in rows if row["qstroke"]} == {BY_ID["qstroke"].notice}


def test_a_worklist_by_qstroke_carries_its_notice(cohort, export_of):
    run = cohort(export_of(*TWO), "--guideline", "qstroke-2013")
    assert BY_ID["qstroke"].notice in run.rows("anticoagulation")[0]["Notes"]


def test_a_local_model_gets_columns(cohort, export_of, monkeypatch):
    local = replace(BY_ID["chads2"], id="ours", notice="Trained here.")
    monkeypatch.setattr("cds_service.cli.options.load_site", lambda _: Site(local_models=(local,)))
    row = cohort(export_of(*TWO), "--workers", 2).rows("scores")[0]
    assert (row["ours"], row["ours_notice"]) == ("1", "Trained here.")


def test_files_are_private_and_two_runs_never_mix(cohort, export_of):
    folder = export_of(*TWO)
    out = folder / "results"
    cohort(folder, "--risk-assessments", out=out)
    lines = (out / "RiskAssessment.ndjson").read_text().splitlines()
    assert [RiskAssessment.model_validate_json(line).subject.reference for line in lines] == [
        f"Patient/{key}" for key in ("treated", "untreated", "well")
    ]
    assert {stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()} == {0o600}
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert cohort(folder, out=out).status == 0  # its own run.json is not taken for input
    kept = {*outputs.FILES, "earlier", "riskcards-memory.db"} - {"RiskAssessment.ndjson"}
    assert {path.name for path in out.iterdir()} == kept


def test_a_failed_run_leaves_the_earlier_results(cohort, export_of, monkeypatch):
    first = cohort(export_of(*TWO))
    before = {path: path.read_bytes() for path in first.out.iterdir()}

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    run = cohort(export_of(*TWO, *with_af("more")))
    assert (run.status, "No space left" in run.stderr) == (1, True)
    assert {path: path.read_bytes() for path in first.out.iterdir()} == before


def crowd(name, count, *resources):
    return [each for n in range(count) for each in with_af(f"{name}{n}", *resources)]


def cells(page, heading):  # noqa: F811
    row = page.locator("tr", has=page.get_by_role("rowheader", name=heading, exact=True))
    return [text for text in row.first.locator("td").all_inner_texts() if text]


def test_the_reports_figures(cohort, export_of, page):  # noqa: F811
    untreated = crowd("u", 79) + crowd("a", 21, r.medicine("243670"))
    run = cohort(export_of(*WELL, *untreated, *crowd("t", 7, r.medicine(r.WARFARIN))))
    page.set_content(run.report)
    assert cells(page, "Recommended") == ["≤7", "≤7", "≤7", "100"]
    # 100 people at ATRIA's 0.83% a year, of whose strokes 64% are preventable.
    assert cells(page, "Review recommended") == ["100", "0.8", "0.5"]
    assert cells(page, "20 of the 100 untreated") == ["20%"]
    assert cells(page, "2024 ESC guideline") == ["105", "≤7", "≤7", "≤7"]
    assert cells(page, "ATRIA paper (2013)") == ["≤7", "105", "≤7", "≤7"]
    for width in (320, 700, 1300):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_one_person_more_or_less_cannot_be_seen_in_the_report(cohort, export_of):
    others = [*WELL, *crowd("u", 19)]
    before = cohort(export_of(*others)).report
    assert cohort(export_of(*others, *with_af("x", r.medicine(r.WARFARIN)))).report == before


def test_the_report_names_no_patient_or_file(cohort, export_of):
    folder = export_of(*WELL, *with_af("id-4711", name=[{"text": "Ada Specimen"}]))
    (folder / "Ada_Specimen.json").write_text("{")
    report = cohort(folder).report
    assert "One file or line could not be used" in report
    assert not re.search("Specimen|id-4711|1956-01-15|<script|src=", report)
    assert set(re.findall('href="(.*?)"', report)) <= {*outputs.FILES}


@pytest.mark.parametrize(
    "options", [("--group", "g"), ("--workers", 0), ("--workers", 2, "--scheduler", "x")]
)
def test_wrong_usage(cohort, options):
    run = cohort(r.DEMO_PATIENTS, *options)
    assert (run.status, run.out.exists()) == (2, False)


def test_dates_that_cannot_be_read_are_pointed_out(cohort, export_of):
    run = cohort(export_of(*TWO, *with_af("odd", birthDate="03/02/1950")))
    assert "1 record(s) carry a warning" in run.stderr
    assert "birth date" in run.rows("scores")[0]["gaps"]


def test_an_inactive_record_is_listed_and_marked(cohort, export_of):
    flags = {"a": False, "b": True, "c": "unknown"}
    people = [
        each | ({"active": flag} if each["resourceType"] == "Patient" else {})
        for key, flag in flags.items()
        for each in with_af(key)
    ]
    rows = cohort(export_of(*TWO, *people)).rows("anticoagulation")
    assert {row["Patient id"]: row["Record status"] for row in rows} == {
        "a": "inactive",
        "b": "",
        "c": "",
        "untreated": "",
    }
