import json
import logging
import subprocess
import sys

import pytest

from cds_service.web.logs import JsonFormatter
from tests.service import AF, METRICS, app_with


@pytest.fixture
def client():
    return app_with().test_client()


@pytest.fixture
def lines(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    caplog.set_level(logging.INFO)
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_liveness_and_readiness(client):
    assert client.get("/healthz").json == {"status": "live"}
    assert client.get("/readyz").json == {"status": "ready", "store": "off"}


def test_metrics_need_their_own_token(client):
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer é"}).status_code == 401
    assert client.get("/metrics", headers=METRICS).status_code == 200
    assert app_with(metrics_token=None).test_client().get("/metrics").status_code == 404


def test_a_callers_text_reaches_neither_logs_nor_metrics(client, lines):
    client.get("/Patient/marker?name=marker", headers={"X-Request-Id": "marker"})
    client.post("/cds-services/marker", json={})
    client.open(AF, method="MARKER")
    assert [line["status"] for line in lines()] == [404, 404, 405]
    metrics = client.get("/metrics", headers=METRICS).text
    assert 'route="/cds-services/<service_id>",service="",status="404"} 1.0' in metrics
    assert "marker" not in (str(lines()) + metrics).lower()


def test_a_crash_is_a_500_whose_log_has_the_place_but_not_the_message(client, lines, monkeypatch):
    def crash(*_):
        raise ValueError("Jane Marker")

    monkeypatch.setattr("cds_service.hooks.routes.answer", crash)
    response = client.post(AF, json={})
    (line,) = lines()
    assert (response.status_code, line["error"]) == (500, "ValueError")
    assert line["stack"][-1].endswith("in crash")
    assert line["request_id"] == response.headers["X-Request-Id"]
    assert line["request_id"] in response.json["issue"][0]["diagnostics"]
    assert "Marker" not in str(line) + response.text


def test_a_librarys_log_arguments_and_exceptions_are_left_out(lines):
    logging.getLogger("urllib3").warning(
        "Retrying %s", "/Patient/marker", exc_info=OSError("marker")
    )
    (line,) = lines()
    assert (line["message"], line["error"]) == ("Retrying %s", "OSError")
    assert "marker" not in str(line)


def test_a_proxys_request_id_is_kept(client):
    given = "0f8fad5b-d9cb-469f-a165-70867728950e"
    assert client.get("/healthz", headers={"X-Request-Id": given}).headers["X-Request-Id"] == given


def test_a_service_that_is_switched_off_is_neither_listed_nor_answered():
    client = app_with(disabled_services=["af-anticoagulation"]).test_client()
    assert "af-anticoagulation" not in [
        s["id"] for s in client.get("/cds-services").json["services"]
    ]
    response = client.post(AF, json={})
    assert (response.status_code, "switched off" in response.text) == (404, True)


FIRST_CARD = """
import sys
from tests.clinical import AT_RISK
from tests.records import hook_request
from tests.service import AF, app_with

app = app_with()
terminology = app.extensions["riskcards"].clients.anonymous.site.terminology
before = {*sys.modules, *vars(terminology)}
assert {"_whole_names", "_medicine_names", "version"} < before
assert app.test_client().post(AF, json=hook_request(*AT_RISK)).json["cards"]
print([name for name in sys.modules.keys() - before if name.startswith(("fhir", "cds_service"))])
"""


def test_the_first_card_waits_for_no_import_or_index():
    assert subprocess.check_output([sys.executable, "-c", FIRST_CARD], text=True) == "[]\n"
