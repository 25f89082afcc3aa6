import json
from pathlib import Path

import pytest

from cds_service.cohort import spill
from cds_service.cohort.out_folder import claimed
from tests.cds_service.cohort.people import TWO, with_af


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["copd.csv", "report.html", "run.json"])
def test_somebody_elses_file_is_never_replaced(cohort, export_of, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text('{"mine": true}')
    run = cohort(export_of(*TWO))
    assert (run.status, contents(out)) == (1, {name: b'{"mine": true}'})
    assert name in run.stderr


def test_an_exports_own_risk_assessments_survive_runs_into_its_folder(cohort, export_of):
    folder = export_of(*TWO, {"resourceType": "RiskAssessment", "id": "theirs"})
    before = contents(folder)
    assert [cohort(folder, out=folder).status for _ in range(2)] == [0, 0]
    assert cohort(folder, "--risk-assessments", out=folder).status == 1
    assert before.items() <= contents(folder).items()


def test_a_folder_from_the_first_release_is_ours(cohort, export_of):
    run = cohort(export_of(*TWO), "--risk-assessments")
    released = {"anticoagulation.csv", "copd.csv", "safety.csv", "scores.csv", "report.html"}
    for name in set(run.record["files"]) - released - {"RiskAssessment.ndjson", "run.json"}:
        (run.out / name).unlink()
    old = {key: run.record[key] for key in ("versions", "counts")}
    (run.out / "run.json").write_text(json.dumps(old))
    assert cohort(export_of(*TWO, *with_af("more"))).status == 0
    assert (len(run.outcomes()), (run.out / "RiskAssessment.ndjson").exists()) == (2, False)


def test_a_run_json_cannot_claim_a_file_outside_its_folder(cohort, export_of, tmp_path):
    run = cohort(export_of(*TWO))
    (outside := tmp_path / "notes.txt").touch()
    files = [*run.record["files"], "../notes.txt", str(outside)]
    (run.out / "run.json").write_text(json.dumps(run.record | {"files": files}))
    assert (cohort(export_of(*TWO)).status, outside.exists()) == (0, True)


def test_files_are_still_ours_after_a_run_that_died_while_moving_them(
    cohort, export_of, monkeypatch
):
    replace = Path.replace

    def dying(path, target):
        if target.name == "run.json":
            raise OSError(5, "Input/output error")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        assert cohort(export_of(*TWO)).status == 1
    assert cohort(export_of(*TWO)).status == 0


def test_a_run_that_read_nobody_keeps_the_lists(cohort, export_of):
    folder = export_of(*TWO)
    before = contents(cohort(folder).out)
    (folder / "Patient.ndjson").write_text("")
    run = cohort(folder)
    assert (run.status, contents(run.out)) == (1, before)
    assert "nobody was read" in run.stderr


def test_a_second_run_is_refused_and_harms_nothing(cohort, export_of, tmp_path):
    with claimed(out := tmp_path / "out"), spill.private_folder(out) as work:
        for _ in range(2):
            run = cohort(export_of(*TWO))
            assert (run.status, "another run" in run.stderr, work.exists()) == (1, True, True)
    assert cohort(export_of(*TWO)).status == 0


def test_earlier_results_under_the_source_are_not_input(cohort, export_of):
    folder = export_of(*TWO)
    first = cohort(folder, "--risk-assessments", out=folder / "results" / "may")
    (folder / "fit.json").write_text('{"command": "fit", "models": [{"file": "local.json"}]}')
    (folder / "local.json").write_text("{}")
    second = cohort(folder, out=folder / "results" / "june")
    assert (second.status, second.record["inputs"]) == (0, first.record["inputs"])
