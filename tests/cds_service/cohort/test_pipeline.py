import gzip
import json
import shutil
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.generate import write_export
from cds_service.advice import assess
from cds_service.advice.site import Site
from cds_service.as_json import as_json
from cds_service.cohort import shares, tasks
from cds_service.cohort.pipeline import open_cohort
from cds_service.cohort.sending import send
from cds_service.cohort.workers import Workers
from fhir_mapping.sources.files import Piece, batches
from fhir_mapping.sources.population import read_population
from tests import records as r
from tests.cds_service.cohort.people import REFERENCED, TWO, WARFARIN, WELL, with_af


def everything(record, site):
    return as_json(assess(record, r.TODAY, site))


def share_of(path):
    return shares.Share([shares.Part(0, Piece(path))], 0)


def spill_after(items, monkeypatch):
    monkeypatch.setattr(tasks, "SPILL_AFTER_ITEMS", items)
    monkeypatch.setattr(tasks, "CHECK_EVERY_BYTES", 1)


def same_as_assess(folder, workers=None):
    site = Site()
    population = read_population([folder], site.terminology)
    with open_cohort("test", site, workers or Workers(), as_of=r.TODAY) as cohort:
        cohort.read([folder])
        found = sorted(cohort.map(everything), key=lambda each: each["patient"])
    assert found == [everything(record, site) for record in population.records]
    assert cohort.strays == read_population([folder], site.terminology, as_of=r.TODAY).strays
    return found


@pytest.mark.parametrize("bound", ["SPILL_AFTER_ITEMS", "SPILL_AFTER_BYTES"])
def test_a_worker_spills_at_either_bound(generated, monkeypatch, tmp_path, bound):
    monkeypatch.setattr(tasks, "CHECK_EVERY_BYTES", 1)
    share = share_of(generated / "Observation.ndjson")
    site = send(tmp_path, Site())
    assert len(tasks.read_share(site, r.TODAY, None, share).items) == 1
    monkeypatch.setattr(tasks, bound, 300)
    assert len(tasks.read_share(site, r.TODAY, None, share).items) > 3


def test_short_lines_count_towards_a_spill(monkeypatch, tmp_path):
    monkeypatch.setattr(tasks, "SPILL_AFTER_ITEMS", 1000)
    (path := tmp_path / "short.ndjson").write_bytes(b'{"short": "line"}\n' * 20_000)
    spilled = tasks.read_share(send(tmp_path, Site()), r.TODAY, None, share_of(path))
    assert len(spilled.notes) > 1
    assert [len(tasks.notes_in(each).unowned) for each in spilled.notes] == [1] * len(spilled.notes)


@pytest.mark.parametrize("on", ["2015-03-02", "2026-03-02"])
def test_any_result_about_somebody_else_stops_a_nameless_order_being_claimed(cohort, tmp_path, on):
    (folder := tmp_path / "files").mkdir()
    others = r.creatinine(1, on=on) | {"subject": {"reference": "Patient/p2"}}
    nameless = {k: v for k, v in r.medicine(r.WARFARIN).items() if k != "subject"}
    own = r.bundle(r.patient(80), r.condition(r.AF), others)
    (folder / "own.json").write_text(json.dumps(own))
    (folder / "nameless.json").write_text(json.dumps(nameless))
    run = cohort(folder)
    assert (run.status, run.outcomes()) == (1, [("p1", "verify-record")])
    assert "about another patient" in run.rows("scores")[0]["gaps"]


def test_a_page_of_old_results_about_somebody_with_no_patient_is_a_problem(cohort, export_of):
    folder = export_of(*TWO)
    old = r.creatinine(1, on="2015-03-02") | {"subject": {"reference": "Patient/lost"}}
    (folder / "page.json").write_text(json.dumps(r.bundle(old)))
    run = cohort(folder)
    assert (run.status, run.record["first_ids_without_a_patient_resource"]) == (1, ["lost"])


def test_it_equals_assess_however_often_it_spills(generated, monkeypatch):
    spill_after(300, monkeypatch)
    assert len(same_as_assess(generated)) == 400


@pytest.mark.parametrize(
    "part", ["synthea", "bulk/smart_10", "bulk/nih_10", "vendor", "hook_requests"]
)
def test_it_equals_assess_on_other_peoples_records(part):
    if not (folder := r.SHARED / "records" / part).exists():
        pytest.skip("the shared records are absent")
    assert same_as_assess(folder)


@pytest.mark.parametrize("as_of", [None, date.today()])
def test_today_means_the_same_whether_or_not_it_is_given(cohort, export_of, as_of):
    tomorrow = f"{date.today() + timedelta(days=1)}T00:00:00+14:00"
    migrated = r.smoking(r.SMOKER, on="2010-01-01") | {"issued": "2025-01-01T00:00:00Z"}
    folder = export_of(
        r.patient(birthDate=f"{date.today().year - 70}-01-01"),
        r.condition(r.AF),
        r.medicine(r.APIXABAN_5, on=tomorrow),
        migrated,
        r.smoking(r.EX_SMOKER, on="2020-01-01"),
    )
    [row] = cohort(folder, as_of=as_of).rows("scores")
    [record] = read_population([folder], Site().terminology).records
    alone = assess(record, date.today())
    assert alone.chart["smoking"].value == "ex"
    assert float(row["targetcopd"]) == alone.scores["targetcopd"].value
    # Which of the two depends on whether that zone has reached tomorrow yet.
    assert row["anticoagulation"] in ("treated", "verify-record")


def test_every_task_can_be_run_twice(generated):
    class Twice(Workers):
        def map(self, function, tasks, ahead):
            return ([function(task), function(task)][0] for task in tasks)

    same_as_assess(generated, Twice())


def test_results_are_the_same_for_any_workers_order_and_compression(cohort, generated, tmp_path):
    write_export(tmp_path / "other", patients=400, size=20, order=1, gzipped=True)
    first = cohort(generated)
    assert (first.status, len(first.rows("scores"))) == (0, 400)
    assert all(first.rows(name) for name in ("anticoagulation", "copd", "safety"))
    assert cohort(generated, "--workers", 3, out=tmp_path / "b").results == first.results
    assert cohort(tmp_path / "other", "--workers", 2, out=tmp_path / "c").results == first.results


def test_a_rerun_keeps_each_patients_findings_in_the_same_order(cohort, generated):
    first = cohort(generated).rows("safety")
    assert len({row["Patient id"] for row in first}) < len(first)
    assert cohort(generated).rows("safety") == first


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab\n", max_size=30), st.sets(st.integers(1, 34), max_size=6))
def test_byte_ranges_give_each_line_once(tmp_path_factory, text, cuts):
    path = tmp_path_factory.getbasetemp() / "ranges.ndjson"
    path.write_bytes(text.encode())
    pieces = [
        Piece(path, a, b) for a, b in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True)
    ]
    lines = [line for piece in pieces for batch in batches(piece) for line in batch.data]
    assert lines == text.encode().splitlines(keepends=True)


def test_skipped_lines_keep_their_numbers_across_byte_ranges(cohort, generated, tmp_path):
    folder = shutil.copytree(generated, tmp_path / "damaged")
    path = folder / "Observation.ndjson"
    lines = path.read_bytes().splitlines(keepends=True)
    assert path.stat().st_size > 3 * shares.SMALLEST_SHARE
    numbers = [1, len(lines) // 2, len(lines)]
    for number in numbers:
        lines[number - 1] = lines[number - 1][:-9] + b"\n"
    path.write_bytes(b"".join(lines))
    run = cohort(folder, "--workers", 2)
    assert [(each["file"], each["line"]) for each in run.record["skipped"]] == [
        (str(path), number) for number in numbers
    ]
    same_as_assess(folder)


def is_incomplete(run):
    assert (run.status, run.record["complete"]) == (1, False)
    assert "This run is incomplete" in run.report
    assert "incomplete" in run.stderr
    return True


def test_a_whole_export_is_complete(cohort, export_of):
    run = cohort(export_of(*TWO))
    assert (run.status, run.record["complete"]) == (0, True)
    assert run.outcomes() == [("untreated", "recommend-review")]
    assert "This run is incomplete" not in run.report


@pytest.mark.parametrize("kind", ["Patient", "Condition", "Observation", "MedicationRequest"])
def test_a_missing_file_calls_nobody_untreated_who_is_not(cohort, export_of, kind):
    run = cohort(export_of(*(each for each in TWO if each["resourceType"] != kind)))
    assert is_incomplete(run)
    assert run.outcomes() == {
        "MedicationRequest": [("treated", "verify-record"), ("untreated", "verify-record")],
        "Observation": [("untreated", "verify-record")],
    }.get(kind, [])


@pytest.mark.parametrize("gzipped", [False, True])
def test_the_lost_end_of_a_file_could_be_anybodys(cohort, export_of, gzipped):
    folder = export_of(*TWO)
    path = folder / "MedicationRequest.ndjson"
    data = path.read_bytes()
    path.unlink()
    cut = gzip.compress(data)[:-40] if gzipped else data[: data.index(b"\n") - 5]
    path.with_name(path.name + ".gz" * gzipped).write_bytes(cut)
    run = cohort(folder)
    assert is_incomplete(run)
    assert "cut short" in run.record["skipped"][0]["cause"]
    assert dict(run.outcomes()) == {"treated": "verify-record", "untreated": "verify-record"}


def test_a_broken_line_spoils_only_its_own_patient(cohort, export_of):
    folder = export_of(*TWO, *with_af("broken"))
    with (folder / "MedicationRequest.ndjson").open("a") as file:
        file.write(
            '{"resourceType":"MedicationRequest","subject":{"reference":"Patient/broken"},\n'
        )
    run = cohort(folder)
    assert is_incomplete(run)
    assert run.outcomes() == [("untreated", "recommend-review"), ("broken", "verify-record")]


@pytest.mark.parametrize(
    "line",
    [
        r.medicine(r.WARFARIN, subject=None),
        {"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]},
    ],
)
def test_a_line_that_could_be_anybodys(cohort, export_of, line):
    run = cohort(export_of(*TWO, line))
    assert is_incomplete(run)
    assert run.outcomes() == [("untreated", "verify-record")]


def test_resources_with_no_patient(cohort, export_of):
    device = r.weight(3) | {"subject": {"reference": "Device/d1"}}
    run = cohort(export_of(*TWO, *with_af("lost")[1:], device))
    assert is_incomplete(run)
    assert run.record["counts"]["patients_without_a_patient_resource"] == 1
    assert run.record["first_ids_without_a_patient_resource"] == ["lost"]


def test_a_linked_folder_is_read_once(cohort, export_of, tmp_path):
    folder = export_of(*TWO)
    (folder / "loop").symlink_to(folder)
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "link").symlink_to(folder)
    assert cohort(tmp_path / "source").record["counts"]["resources"]["Patient"] == 3


def test_a_link_to_nothing_and_an_empty_folder(cohort, export_of, tmp_path):
    folder = export_of(*TWO)
    (folder / "MedicationStatement.ndjson").symlink_to(tmp_path / "nowhere")
    assert cohort(folder).outcomes() == [("untreated", "verify-record")]
    (tmp_path / "empty").mkdir()
    assert is_incomplete(cohort(tmp_path / "empty", out=tmp_path / "new"))


def test_a_byte_order_mark_and_blank_lines_change_nothing(cohort, export_of):
    folder = export_of(*TWO)
    clean = cohort(folder).results
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert cohort(folder).results == clean


def test_medications_are_joined_by_id(cohort, export_of):
    people = (*WELL, *with_af("p", REFERENCED))
    missing = cohort(export_of(*people))
    assert is_incomplete(missing)
    assert missing.outcomes() == [("p", "verify-record")]
    joined = cohort(export_of(*people, WARFARIN))
    assert (joined.status, joined.outcomes()) == (0, [])


def test_two_medications_with_one_id_identify_nothing(cohort, export_of, monkeypatch):
    spill_after(1, monkeypatch)
    folder = export_of(*WELL, *with_af("p", REFERENCED), WARFARIN)
    (folder / "more.ndjson").write_text(json.dumps(WARFARIN))
    assert cohort(folder).outcomes() == []
    (folder / "more.ndjson").write_text(json.dumps(WARFARIN | {"code": {"text": "Simvastatin"}}))
    assert cohort(folder).outcomes() == [("p", "verify-record")]
