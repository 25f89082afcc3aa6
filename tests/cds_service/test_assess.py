"""riskcards assess, its JSON, and the demo patients."""

import gzip
import json
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from cds_service.cli import app
from tests.clinical import AT_RISK
from tests.records import (
    AF,
    DEMO_PATIENTS,
    DIABETES,
    WARFARIN,
    bundle,
    cards_for,
    concept,
    condition,
    hook_request,
    medicine,
    patient,
    weight,
)
from tests.servers import Reply, serve

OUT = "not-applicable"
DEMOS = {
    "af-consider": ("consider-review", "low-risk", []),
    "af-dose-too-high": ("treated", OUT, ["dose-too-high"]),
    "af-high-inr": ("treated", "low-risk", ["inr-high", "unstable-inr"]),
    "af-interaction": ("treated", "low-risk", ["interaction-avoid"]),
    "af-low-risk": ("low-risk", "low-risk", []),
    "af-mechanical-valve": ("treated", "low-risk", ["doac-with-mechanical-valve"]),
    "af-palliative": ("exception", OUT, []),
    "af-recent-bleed": ("consider-review", OUT, []),
    "af-treated-elsewhere": ("verify-record", "low-risk", []),
    "af-untreated": ("recommend-review", "low-risk", []),
    "af-well-treated": ("treated", "low-risk", []),
    "copd-case-find": (OUT, "case-find", []),
    "copd-obstruction": (OUT, "obstruction-undiagnosed", []),
    "copd-recently-tested": (OUT, "recently-tested", []),
    "vte-loading-dose": (OUT, "low-risk", ["dose-too-high"]),
}
SCORE_IDS = {
    *("chads2", "cha2ds2_vasc", "cha2ds2_va", "atria", "qstroke", "framingham_af_stroke"),
    *("framingham_af_stroke_or_death", "framingham_1991", "multimorbid_index", "targetcopd"),
    *("haroon_2015", "has_bled", "orbit", "atria_bleeding"),
}


def run(*arguments):
    return CliRunner().invoke(app, ["assess", "--as-of", "2026-06-01", *map(str, arguments)])


def lines(*arguments):
    result = run("--json", *arguments)
    assert (result.exit_code, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def saved(tmp_path):
    def save(document, name="record.json"):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return save


@pytest.mark.parametrize("path", sorted(DEMO_PATIENTS.glob("*.json")), ids=lambda path: path.stem)
def test_each_demo_patient_shows_its_outcome_and_the_cards_agree(path):
    (line,) = lines(path)
    stroke, lungs = line["advice"]["anticoagulation"], line["advice"]["copd"]
    findings = [f for f in line["advice"]["anticoagulant_safety"]["findings"] if "indicator" in f]
    assert (stroke["outcome"], lungs["outcome"], [f["id"] for f in findings]) == DEMOS[path.stem]
    assert line["gaps"] == []
    resources = [entry["resource"] for entry in json.loads(path.read_text())["entry"]]
    cards = [
        card.summary
        for service in ("af-anticoagulation", "copd-case-finding")
        for card in cards_for(hook_request(*resources, service=service), service)
    ]
    leading = (stroke, *findings[:1], lungs)
    summaries = [each["summary"] for each in leading if "summary" in each]
    assert [card.removesuffix(" (+1 more)") for card in cards] == summaries


def test_the_json_keeps_its_contract(saved):
    diabetes = condition(concept(DIABETES, display="Type 2 diabetes"), "2019-03-02", id="c7")
    (line,) = lines(saved(bundle(*AT_RISK, diabetes)))
    assert (line["patient"], line["as_of"], line["guideline"]) == (
        "p1",
        "2026-06-01",
        "acc-aha-2023",
    )
    assert line["predictors"]["diabetes"] == {
        "value": True,
        "basis": "recorded",
        "evidence": [
            {"reference": "Condition/c7", "label": "Type 2 diabetes", "date": "2019-03-02"}
        ],
    }
    scores = line["scores"]
    assert scores.keys() == SCORE_IDS
    wanted = {"status": "computed", "value": 4, "unit": "points"}
    assert scores["cha2ds2_vasc"].items() >= wanted.items()
    qstroke = scores["qstroke"]
    assert (qstroke["status"], qstroke["unit"]) == ("estimated", "%")
    assert 1 < qstroke["range"][0] < qstroke["value"] < qstroke["range"][1]
    assert qstroke["value"] != round(qstroke["value"], 3)
    assert scores["targetcopd"] == {"status": OUT, "reason": "Aged 84; derived in ages 40-79"}
    assert line["advice"]["anticoagulation"]["outcome"] == "recommend-review"
    assert line["advice"]["anticoagulation"]["reasons"] and line["advice"]["copd"]["reasons"]
    assert line["advice"]["anticoagulant_safety"]["findings"] == line["gaps"] == []


def test_an_unknown_score_has_a_range_and_no_value(saved):
    (line,) = lines(saved(bundle(patient(None), *AT_RISK[1:])))
    score = line["scores"]["cha2ds2_vasc"]
    assert (score["status"], score["range"], "value" in score) == ("unknown", [1, 3], False)


def test_a_bundle_ndjson_and_a_hook_request_agree(saved, tmp_path):
    rows = tmp_path / "rows.ndjson.gz"
    chart = (*AT_RISK, medicine("197361"), weight(70))  # An export must hold every type.
    rows.write_bytes(gzip.compress("\n".join(map(json.dumps, chart)).encode()))
    first, second, third = (
        lines(path)[0]["advice"]["anticoagulation"]
        for path in (saved(bundle(*chart)), rows, saved(hook_request(*chart), "call.json"))
    )
    assert first == second == third


def test_the_guideline_comes_from_the_option_or_else_the_settings(saved, tmp_path):
    path, config = saved(bundle(*AT_RISK)), tmp_path / "site.toml"
    config.write_text('guideline = "atria-2013"')
    assert lines(path, "--config", config)[0]["guideline"] == "atria-2013"
    assert lines(path, "--config", config, "--guideline", "esc-2024")[0]["guideline"] == "esc-2024"


def test_a_folder_is_shown_in_full_and_then_in_a_table():
    result = run(DEMO_PATIENTS)
    assert result.exit_code == 0
    shown = " ".join(result.stdout.split())
    assert f"{len(DEMOS)} patients" in shown
    assert "no anticoagulant found in this record" in shown and "ClinRisk" in shown
    assert len(lines(DEMO_PATIENTS)) == len(DEMOS)


def test_text_from_the_chart_cannot_steer_the_terminal(saved):
    diabetes = condition(concept(DIABETES, display="[red]sugar[/x] \x1b[2J"))
    shown = run(saved(bundle(*AT_RISK, diabetes))).stdout
    assert "[red]sugar[/x]" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give files or folders"),
        (["no-such.json"], 2, "no such file or folder: no-such.json"),
        ([DEMO_PATIENTS, "--guideline", "nice"], 2, "nice-ng196"),
        ([DEMO_PATIENTS, "--as-of", "01/06/2026"], 2, "YYYY-MM-DD"),
        (["--server", "https://ehr.example.org"], 2, "--patient"),
        ([DEMO_PATIENTS, "--patient", "nobody"], 1, "no Patient with the id nobody"),
    ],
)
def test_a_mistake_is_named_on_stderr(arguments, status, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_what_could_be_read_is_assessed_and_the_rest_is_named(saved, tmp_path):
    saved(bundle(*AT_RISK, condition(DIABETES, id="broken") | {"code": 5}))
    (tmp_path / "cut.json").write_text('{"resourceType": "Bundle", "ent')
    result = run("--json", tmp_path)
    assert result.exit_code == 1
    assert all(word in result.stderr for word in ("cut.json", "one Condition", "incomplete"))
    assert "Condition/broken" in " ".join(json.loads(result.stdout)["gaps"])


def test_a_server_whose_searches_fail_gives_an_incomplete_assessment(monkeypatch):
    monkeypatch.setenv("FHIR_ACCESS_TOKEN", "t")
    routes = {"/Patient/p1": Reply(AT_RISK[0]), "/Condition": Reply(bundle(*AT_RISK[1:]))}
    with serve(routes) as server:
        result = run("--json", "--server", server.url, "--patient", "p1")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["advice"]["anticoagulation"]["outcome"] == "verify-record"
    assert server.received[0].headers["Authorization"] == "Bearer t"


def test_as_of_today_does_not_overlook_an_order_that_is_dated_ahead(tmp_path):
    order = medicine(WARFARIN, on=str(date.today() + timedelta(days=3)))
    (path := tmp_path / "p.json").write_text(json.dumps(bundle(patient(80), condition(AF), order)))
    [found] = lines(path, "--as-of", date.today())
    assert found["advice"]["anticoagulation"]["outcome"] == "verify-record"


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("af-mechanical-valve", "Anticoagulant safety: doac-with-mechanical-valve"),
        ("copd-obstruction", "COPD: obstruction-undiagnosed"),
        ("af-well-treated", "Stroke prevention: treated"),
    ],
)
def test_the_terminal_opens_with_what_is_most_pressing(name, first):
    assert run(DEMO_PATIENTS / f"{name}.json").stdout.splitlines()[1].strip() == first
