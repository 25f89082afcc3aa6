"""A patient on a FHIR server gets the advice that the same patient gets as a file.

The servers are sekmet-fhir, which was written by others and pages by 20, and the harness's own.
"""

import json
import tomllib

import pytest
import requests
from typer.testing import CliRunner

from benchmarks.generate import AS_OF
from cds_service.cli import app as cli
from cds_service.fire import SERVERS, Harness
from tests.long_histories import ALIASES, CHARTS, whole_chart_request
from tests.records import bundle, hook_request, medicine
from tests.sekmet_server import running_sekmet
from tests.service import app_with

TOKEN = "a-token-for-sekmet"
SETTINGS = {"system_aliases": ALIASES, "unsupported_resources": ["FamilyMemberHistory"]}
"""sekmet cannot search family history by patient, and says so."""
VARIABLES = {f"RISKCARDS_{key.upper()}": json.dumps(value) for key, value in SETTINGS.items()}
VARIABLES["FHIR_ACCESS_TOKEN"] = TOKEN
ORDER = medicine("1232086", "draft", sig="1 tablet daily")  # Rivaroxaban 20 mg.


@pytest.fixture(scope="module")
def sekmet(tmp_path_factory):
    settings = {
        "simulator": {"enabled": False},
        "server_auth": {"types": ["bearer"], "tokens": [TOKEN]},
        "validation": {"inbound": "off"},
        "log_inbound": False,
    }
    with running_sekmet(tmp_path_factory.mktemp("sekmet"), settings) as base:
        for chart in CHARTS.values():
            entries = [
                {
                    "resource": r,
                    "request": {"method": "PUT", "url": f"{r['resourceType']}/{r['id']}"},
                }
                for r in chart
            ]
            body = {"resourceType": "Bundle", "type": "transaction", "entry": entries}
            headers = {"Authorization": f"Bearer {TOKEN}"}
            requests.post(base, json=body, headers=headers).raise_for_status()
        yield base


@pytest.fixture(scope="module")
def app():
    return app_with(AS_OF, fetch_deadline=60, **SETTINGS)


def assessed(*arguments):
    arguments = ["assess", f"--as-of={AS_OF}", "--json", *map(str, arguments)]
    result = CliRunner().invoke(cli, arguments, env=VARIABLES)
    assert result.exit_code == 0, result.stderr
    found = json.loads(result.stdout)
    predictors = {name: (p["value"], p["basis"]) for name, p in found["predictors"].items()}
    return predictors, found["scores"], found["advice"], found["gaps"]


def shown(cards):
    texts = (f"{card['indicator']}: {card['summary']}\n{card['detail']}" for card in cards)
    return "\n".join(texts)


def cards_from_the_whole_chart(app, service, patient, **context):
    request = whole_chart_request(CHARTS[patient], service, **context)
    return app.test_client().post(f"/cds-services/{service}", json=request).json["cards"]


@pytest.mark.parametrize("patient", CHARTS)
def test_assess_reads_from_sekmet_what_it_reads_from_a_file(sekmet, patient, tmp_path):
    file = tmp_path / "chart.json"
    file.write_text(json.dumps(bundle(*CHARTS[patient])))
    assert assessed("--server", sekmet, "--patient", patient) == assessed(file)


def test_the_probe_finds_what_sekmet_lacks_and_nothing_else(sekmet):
    arguments = ["config", "probe", "--server", sekmet, "--patient", "awkward", f"--as-of={AS_OF}"]
    variables = {"FHIR_ACCESS_TOKEN": TOKEN, "RISKCARDS_FETCH_DEADLINE": "60"}
    report = CliRunner().invoke(cli, arguments, env=variables).stdout
    assert "Observation: by default 20 to a page, oldest first." in report
    assert "Problems\nNone." in report
    advised = tomllib.loads(report.partition("Settings to use")[2])
    assert advised == {"unsupported_resources": SETTINGS["unsupported_resources"]}


def prefetched_by(base, templates, patient):
    """First pages, as the server itself answers each template."""
    headers = {"Authorization": f"Bearer {TOKEN}"}
    queries = {
        key: text.replace("{{context.patientId}}", patient) for key, text in templates.items()
    }
    return {key: requests.get(f"{base}/{q}", headers=headers).json() for key, q in queries.items()}


@pytest.mark.parametrize("prefetch", [False, True])
@pytest.mark.parametrize(
    ("service", "patient", "said"),
    [
        ("af-anticoagulation", "untreated", "Warfarin"),
        ("af-anticoagulation", "overdosed", "2.5 mg"),
        ("af-anticoagulation", "awkward", "Platelets 40"),
        ("af-anticoagulation", "dispensed", None),
        ("af-anticoagulation", "smoker", None),
        ("copd-case-finding", "smoker", "spirometry"),
        ("anticoagulant-order-check", "awkward", "Creatinine 1.9"),
        ("anticoagulant-order-check", "dispensed", "More than one anticoagulant"),
    ],
)
def test_a_hook_that_fetches_from_sekmet_shows_the_same_cards(
    app, sekmet, service, patient, said, prefetch
):
    order = ORDER | {"subject": {"reference": f"Patient/{patient}"}}
    context = {"draftOrders": bundle(order)} if "order" in service else {}
    request = hook_request(CHARTS[patient][0], service=service, **context)
    entry = next(entry for entry in Harness(app).services if entry["id"] == service)
    request["prefetch"] = prefetched_by(sekmet, entry["prefetch"], patient) if prefetch else {}
    access = {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 300}
    request["fhirAuthorization"] = access | {"scope": "user/*.read", "subject": "riskcards"}
    reply = app.test_client().post(
        f"/cds-services/{service}", json=request | {"fhirServer": sekmet}
    )
    expected = cards_from_the_whole_chart(app, service, patient, **context)
    assert shown(reply.json["cards"]) == shown(expected)
    assert said in shown(expected) if said else expected == []


@pytest.mark.parametrize("ehr", ["standard", "minimal"])
@pytest.mark.parametrize("server", SERVERS)
def test_every_kind_of_server_gives_the_same_cards(app, server, ehr):
    service = "af-anticoagulation"
    for patient in ("untreated", "awkward"):
        with Harness(app, ehr=ehr, server=server, delay=False) as harness:
            call = harness.fire(service, CHARTS[patient])
        assert shown(call.cards) == shown(cards_from_the_whole_chart(app, service, patient))
