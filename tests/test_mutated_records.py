"""The demo patients, with one field spoilt at a time, through every way in."""

import csv
import json
import random

import pytest
from typer.testing import CliRunner

from cds_service.advice import assess
from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.cli import app as cli
from cds_service.fire import check_reply
from cds_service.smart.page import state
from fhir_mapping.sources.population import read_population
from tests import clinical as c
from tests import records as r
from tests.launching import DEMO_PATIENTS, Visit, ehr, new_app, start  # noqa: F401
from tests.mutations import mutations
from tests.service import app_with

SITE = Site()
CHARTS = [[entry["resource"] for entry in each["entry"]] for each in DEMO_PATIENTS.values()]
BUNDLES = [*DEMO_PATIENTS.values()]
CAUTIOUS = {"treated", "verify-record"}


def spoilt(documents, count, *path):
    """About `count` mutations, shared among the documents, of what is under `path`."""
    dice = random.Random(count)
    for document in documents:
        node = document
        for key in path:
            node = node[key]
        for mutation in dice.sample([*mutations(node, path)], count // len(documents)):
            yield mutation, mutation.of(document)


def riskcards(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code in (0, 1), result.stderr
    return result


def request_for(service, chart):
    if not SERVICES[service].checks_orders:
        return r.hook_request(*chart, service=service)
    subject = {"reference": f"Patient/{chart[0]['id']}"}
    draft = c.draft(r.APIXABAN_5, "1 tablet twice daily", subject=subject)
    return c.order_request([draft], *chart, selections=[f"MedicationRequest/{draft['id']}"])


@pytest.mark.parametrize(
    ("service", "path"), [*((name, ()) for name in SERVICES), (c.ORDER_CHECK, ("context",))]
)
def test_a_hook_gives_valid_cards_or_says_why_not(service, path):
    client, cards = app_with(r.TODAY).test_client(), 0
    for mutation, body in spoilt([request_for(service, chart) for chart in CHARTS], 360, *path):
        reply = client.post(f"/cds-services/{service}", data=body, content_type="application/json")
        if reply.status_code == 200:
            assert check_reply(reply.json, "epic") == [], mutation
            cards += len(reply.json["cards"])
        else:
            assert reply.status_code in (400, 412), mutation
            assert reply.json["resourceType"] == "OperationOutcome"
    assert cards > 20


def test_assess_and_the_audit_give_a_result_or_a_message(tmp_path):
    file = tmp_path / "record.json"
    for mutation, data in spoilt(BUNDLES, 60):
        file.write_bytes(data)
        shown, written = (riskcards("assess", file, *more) for more in ((), ["--json"]))
        assert "\x1b" not in shown.output, mutation
        assert "Stroke prevention" in shown.stdout or "Error" in shown.stderr, mutation
        assert all(json.loads(line)["advice"] for line in written.stdout_bytes.splitlines())
    for number, (_, data) in enumerate(spoilt(BUNDLES, 360)):
        (tmp_path / f"{number}.json").write_bytes(data)
    assert riskcards("terminology", "audit", tmp_path).stdout


def test_a_cohort_lists_whomever_assess_would(tmp_path):
    (source := tmp_path / "source").mkdir()
    for number, (_, data) in enumerate(spoilt(BUNDLES, 360)):
        for kind in (b"af-", b"copd-", b"vte-"):
            data = data.replace(kind, b"%s%d-" % (kind, number))
        (source / f"{number}.json").write_bytes(data)
    options = ("--as-of", r.TODAY, "--workers", 1, "--risk-assessments")
    riskcards("cohort", source, "--out", tmp_path, *options)
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        listed = [row["anticoagulation"] for row in csv.DictReader(file)]
    records = read_population([source], SITE.terminology).records
    assert len(listed) > 250
    assert listed == [assess(each, r.TODAY, SITE).anticoagulation.outcome for each in records]


def test_the_page_is_shown(ehr, new_app, start, tmp_path, monkeypatch):  # noqa: F811
    visit, file, shown = Visit(ehr, start(new_app(r.TODAY)), "p1"), tmp_path / "record.json", 0
    for mutation, data in spoilt(BUNDLES, 75):
        file.write_bytes(data)
        for record in read_population([file], SITE.terminology).records:
            if record.person:
                monkeypatch.setattr(state.Launch, "record", lambda *_, record=record: record)
                page = visit.session.get(visit.page.url)
                assert page.status_code == 200 and "<b>=1" not in page.text, mutation
                shown += 1
    assert shown > 50


@pytest.mark.parametrize("kind", ["Condition", "MedicationRequest"])
def test_spoilt_af_or_treatment_never_changes_the_advice_without_a_gap(kind, tmp_path):
    bundle, file = DEMO_PATIENTS["af-well-treated"], tmp_path / "record.json"
    index, resource = next(
        (index, entry["resource"])
        for index, entry in enumerate(bundle["entry"])
        if entry["resource"]["resourceType"] == kind
    )
    outcomes = set()
    for mutation in mutations(resource, ("entry", index, "resource")):
        file.write_bytes(mutation.of(bundle))
        for record in read_population([file], SITE.terminology).records:
            found = assess(record, r.TODAY, SITE)
            outcomes.add(found.anticoagulation.outcome)
            assert found.anticoagulation.outcome in CAUTIOUS or found.gaps(), mutation
    assert outcomes >= CAUTIOUS


@pytest.mark.parametrize(
    ("order", "outcome"),
    [
        (r.issue(r.WARFARIN, r.ago(10), "n/a"), "verify-record"),
        (r.issue(r.WARFARIN, r.ago(10), -1), "verify-record"),
        (r.issue(r.WARFARIN, None), "verify-record"),
        (r.issue(r.WARFARIN, r.ago(400), "n/a"), "recommend-review"),
    ],
)
def test_a_spoilt_supply_that_could_be_current_leaves_treatment_unknown(order, outcome):
    found = r.assessed(r.patient(80), r.condition(r.AF), order)
    assert found.anticoagulation.outcome == outcome
