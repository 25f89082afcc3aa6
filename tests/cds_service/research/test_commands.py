import csv
import json
import re
import shutil
import subprocess
import sys

import pytest

from cds_service.settings import SettingsError, load_site
from fhir_mapping.predictors import PREDICTORS
from tests import records as r
from tests.cds_service.research.export import INDEX, write_export
from tests.cds_service.research.running import MODELS, PATIENTS, report_in, riskcards, study
from tests.launching import Visit, ehr, new_app, start  # noqa: F401


@pytest.fixture
def small(tmp_path):
    return write_export(tmp_path / "export", 20)


def test_every_patient_is_accounted_for(evaluated, fitted):
    for found in report_in(evaluated)["studies"] + report_in(fitted, "fit")["studies"]:
        left_out, ended = (
            sum(s["patients"] for s in found[key]) for key in ("excluded", "endings")
        )
        assert left_out + found["patients"] == PATIENTS
        assert ended == found["patients"]
        for score in found["scores"]:
            assert sum(row["events"] for row in score["rates"]) == score["overall"]["events"]
            assert (
                sum(g["patients"] for g in score["subgroups"]) == 2 * score["overall"]["patients"]
            )


def test_the_simulated_risks_are_found_and_published_rates_stand_beside_them(evaluated):
    af, adults, copd = report_in(evaluated)["studies"]
    assert adults["scores"][0]["overall"]["harrell_c"]["low"] > 0.6
    assert copd["scores"][0]["overall"]["harrell_c"]["low"] > 0.55
    assert af["scores"][0]["rates"][2]["published"] == {"ATRIA cohort": 0.83}
    assert adults["scores"][0]["rates"][2]["published"] == {}


def test_few_events_are_said_at_the_top(evaluated):
    page = (evaluated / "evaluation.html").read_text()
    assert page.index("Too few events") < page.index("<h2")


def test_outputs_name_no_patient_and_need_no_other_file(evaluated, fitted):
    for path in [*evaluated.iterdir(), *fitted.iterdir()]:
        text = path.read_text()
        assert "simulated-" not in text
        assert all(
            link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.{5})', text)
        )


def test_results_do_not_depend_on_line_order_or_workers(export, evaluated, tmp_path):
    source = shutil.copytree(export, tmp_path / "export")
    for path in source.iterdir():
        path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    period = ["--index-date", str(INDEX), "--horizon", "5", "--resamples", "50", "--workers", "2"]
    command = [sys.executable, "-c", "from cds_service.cli import main; main()", "evaluate"]
    subprocess.run([*command, source, "--out", tmp_path / "out", *period], check=True)
    assert report_in(tmp_path / "out") == report_in(evaluated)


def test_a_missing_medication_file_is_not_read_as_nobody_treated(small, tmp_path):
    (small / "MedicationRequest.ndjson").unlink()
    assert study("evaluate", small, tmp_path / "out").exit_code == 1
    report, page = report_in(tmp_path / "out"), (tmp_path / "out/evaluation.html").read_text()
    assert not report["complete"]
    assert report["studies"][1]["patients"] == 0
    assert page.index("Incomplete") < page.index("holds no medicines") < page.index("<h2")


def test_an_unreadable_file_is_named_in_the_terminal_but_not_in_the_report(small, tmp_path):
    (small / "Jane_Doe.json").write_text("{")
    result = study("evaluate", small, tmp_path / "out")
    assert (result.exit_code, "Jane_Doe" in result.stderr) == (1, True)
    for path in (tmp_path / "out").iterdir():
        assert "One file or line: could not be read" in path.read_text()
        assert "Jane_Doe" not in path.read_text()


def test_a_horizon_that_nobody_reaches_gives_no_risks(small, tmp_path):
    study("evaluate", small, tmp_path / "out", years=10)
    report = report_in(tmp_path / "out")
    assert any("reached the horizon" in warning for warning in report["warnings"])
    assert {s["at_horizon"] for each in report["studies"] for s in each["scores"]} == {None}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--index-date", "2999-01-01"], "in the past"),
        (["--followed-until", "2015-01-01"], "after the index date"),
        (["--horizon", "0"], "horizon"),
    ],
)
def test_wrong_usage(small, tmp_path, options, cause):
    result = study("evaluate", small, tmp_path / "out", *options)
    assert (result.exit_code, cause in result.output) == (2, True)


def test_the_output_may_not_be_inside_the_source(small):
    result = study("evaluate", small, small / "out")
    assert (result.exit_code, "outside" in result.output) == (2, True)


def test_fit_without_an_event_reports_why_and_keeps_earlier_models(small, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "local_tree.json").write_text("in use")
    result = study("fit", small, out, index="2023-01-01")
    assert (result.exit_code, "nothing to learn" in result.stderr) == (0, True)
    assert {path.name for path in out.iterdir()} == {"fit.html", "fit.json", "local_tree.json"}
    page = (out / "fit.html").read_text()
    assert page.index("No model was trained") < page.index("<h2") < page.index("Cohort flow")


@pytest.mark.parametrize(
    ("command", "name"),
    [("evaluate", "evaluation.html"), ("evaluate", "evaluation.json"), ("fit", "local_tree.json")],
)
def test_a_file_that_was_never_ours_is_not_replaced(command, name, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text('{"mine": true}')
    result = study(command, write_export(tmp_path / "export", 200), out)
    assert (result.exit_code, f"holds {name}" in result.stderr) == (1, True)
    assert {path.name: path.read_text() for path in out.iterdir()} == {name: '{"mine": true}'}


def test_our_models_are_still_ours_after_a_run_that_trained_none(tmp_path):
    export, out = write_export(tmp_path / "export", 200), tmp_path / "out"
    assert study("fit", export, out).exit_code == 0
    first = (out / "local_logistic.json").read_text()
    assert "nothing to learn" in study("fit", export, out, index="2023-01-01").stderr
    assert study("fit", export, out, "--seed", 1).exit_code == 0
    assert (out / "local_logistic.json").read_text() != first


def test_only_the_owner_can_read_the_outputs(evaluated):
    assert {path.stat().st_mode & 0o777 for path in evaluated.iterdir()} == {0o600}


def test_a_missing_extra_gives_the_install_command(small, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lifelines", None)
    result = study("evaluate", small, tmp_path / "out")
    assert (result.exit_code, "[research]" in result.output) == (1, True)


def test_fit_trains_on_two_thirds_and_reports_on_the_rest(evaluated, fitted):
    everyone, report = report_in(evaluated)["studies"][1], report_in(fitted, "fit")
    training, held_out = report["models"][0]["training"], report["studies"][0]
    for count in ("patients", "events"):
        assert training[count] == pytest.approx(everyone[count] * 2 / 3, abs=1)
        assert training[count] + held_out[count] == everyone[count]
    assert {*MODELS, "cha2ds2_vasc", "multimorbid_index"} <= {s["id"] for s in held_out["scores"]}
    assert "gives the outcome away" in (fitted / "fit.html").read_text()


def test_the_fit_report_lists_only_the_inputs_that_each_model_uses(fitted):
    report, tree = report_in(fitted, "fit"), report_in(fitted, "local_tree")
    nodes = tree["predictor"]
    split_on = {nodes["input"][n] for n, left in enumerate(nodes["left"]) if left != n}
    labels = [PREDICTORS[tree["inputs"][column]["predictor"]].label for column in sorted(split_on)]
    assert report["models"][1]["inputs"] == labels
    assert "Diabetes" in report["model_inputs"]
    assert "Sleep apnoea" not in report["model_inputs"]  # Nobody in the export has it.


def test_people_outside_a_scores_ages_are_not_called_unreadable(evaluated):
    report = report_in(evaluated)
    assert "Outside the score’s ages" in [s["label"] for s in report["studies"][2]["excluded"]]
    assert [each["unreadable"] for each in report["conclusions"]] == [0, 0, 0]


def test_local_models_appear_in_assess_and_change_no_advice(fitted):
    plain, local = (
        [json.loads(line) for line in riskcards(*arguments).stdout.splitlines()]
        for base in [("assess", r.DEMO_PATIENTS, "--json", "--as-of", r.TODAY)]
        for arguments in (base, (*base, "--config", fitted / "site.toml"))
    )
    assert len(plain) > 5
    assert [each["advice"] for each in local] == [each["advice"] for each in plain]
    for name in MODELS:
        assert 0 < local[0]["scores"][name]["value"] < 100
        notice = local[0]["scores"][name]["notice"]
        assert re.search(
            "no part in advice.*too few events.*nobody in training had.*apnoea", notice
        )
        assert "Diabetes" not in notice


def test_a_fitted_model_appears_in_the_app_as_in_assess(fitted, ehr, new_app, start):  # noqa: F811
    chart = (r.patient(70), r.condition(r.AF))
    models = load_site(fitted / "site.toml").local_models
    risk = r.assessed(*chart, local_models=models).scores["local_logistic"].value
    ehr.add(list(chart))
    served = start(new_app(r.TODAY, local_models=[fitted / "local_logistic.json"]))
    page = Visit(ehr, served, "p1").page.text
    shown = re.search(r'data-score="local_logistic".*?<strong>([\d.]+)%', page, re.DOTALL)[1]
    assert float(shown) == pytest.approx(risk, abs=0.5)
    assert "plays no part in advice" in page


def test_local_models_appear_in_the_cohort_and_change_no_worklist(small, fitted, tmp_path):
    for out, options in (("plain", []), ("local", ["--config", fitted / "site.toml"])):
        riskcards(
            "cohort", small, "--out", tmp_path / out, "--as-of", INDEX, "--workers", 1, *options
        )
    with (tmp_path / "local/scores.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 20
    assert all(0 <= float(row[name]) <= 100 for row in rows for name in MODELS)
    plain, local = (
        (tmp_path / out / "anticoagulation.csv").read_text() for out in ("plain", "local")
    )
    assert local == plain
    assert plain.count("\n") > 1


@pytest.mark.parametrize("baseline", [1e-9, 1e6])
@pytest.mark.parametrize("age", [45, 80])
def test_a_local_model_never_drives_a_card(fitted, tmp_path, baseline, age):
    model = report_in(fitted, "local_logistic") | {"baseline_hazard": baseline}
    (tmp_path / "model.json").write_text(json.dumps(model))
    (tmp_path / "site.toml").write_text('local_models = ["model.json"]')
    models = load_site(tmp_path / "site.toml").local_models
    chart = (r.patient(age), r.condition(r.AF))
    risk = r.assessed(*chart, local_models=models).scores["local_logistic"].value
    assert round(risk) == (100 if baseline > 1 else 0)
    request = r.hook_request(*chart)
    plain, local = (
        [(card.summary, card.detail) for card in r.cards_for(request, **site)]
        for site in ({}, {"local_models": models})
    )
    assert local == plain
    assert len(local) == (age == 80)


def test_a_local_model_is_unknown_when_diagnoses_could_not_be_read(fitted):
    models = load_site(fitted / "site.toml").local_models
    unreadable = r.condition(r.STROKE) | {"code": 5}
    assert r.assessed(unreadable, local_models=models).scores["local_logistic"].status == "unknown"


def test_a_model_gives_the_same_risks_through_the_engine_as_in_training(export, fitted, tmp_path):
    """Breslow's baseline makes the training patients' expected events equal the observed."""
    model = report_in(fitted, "local_logistic") | {"name": "<b>$x^$"}
    (tmp_path / "model.json").write_text(json.dumps(model))
    (tmp_path / "site.toml").write_text('local_models = ["model.json"]')
    assert (
        study("evaluate", export, tmp_path / "out", "--config", tmp_path / "site.toml").exit_code
        == 0
    )
    local = report_in(tmp_path / "out")["studies"][1]["scores"][1]
    assert local["id"] == "local_logistic"
    assert "<b>" not in (tmp_path / "out/evaluation.html").read_text()
    assert local["overall"]["observed_over_expected"]["value"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("listed", "cause"),
    [(["local_tree.json"] * 2, "same id"), (["fit.json"], "not written as a model")],
)
def test_settings_name_a_model_that_cannot_be_used(fitted, tmp_path, listed, cause):
    (tmp_path / "site.toml").write_text(f"local_models = {[str(fitted / name) for name in listed]}")
    with pytest.raises(SettingsError, match=cause):
        load_site(tmp_path / "site.toml")


@pytest.mark.skipif(not r.SHARED.exists(), reason="needs the shared records")
@pytest.mark.parametrize(("command", "name"), [("evaluate", "evaluation"), ("fit", "fit")])
def test_both_commands_run_on_synthea(tmp_path, command, name):
    assert study(command, r.SHARED / "records/synthea", tmp_path).exit_code == 0
    report = report_in(tmp_path, name)
    assert report["patients"] == 230
    assert "Too few events" in report["warnings"][0]
