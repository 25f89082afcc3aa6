"""Real processes and the real engine."""

import http.client
import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import requests

from benchmarks.load import load_test
from benchmarks.load_calls import AS_OF, PLACEHOLDER, bodies
from cds_service.web.access import ARRIVED
from tests.servers import Reply, serve
from tests.service import AF, METRICS, PUBLIC_URL, SECRET, app_with, overridden, signer, trusting
from tests.serving import COMMAND, serving

NORTH = signer()


@pytest.fixture(scope="module")
def call():
    body = bodies(10)["untreated"]
    return lambda patient="p1": json.loads(body.replace(PLACEHOLDER, patient.encode()))


def signed(path):
    return {"Authorization": f"Bearer {NORTH.token(PUBLIC_URL + path)}"}


def post(server, path, body, headers=None):
    return requests.post(server.url + path, json=body, headers=headers or signed(path))


def trusted(folder, database_url, **entry):
    return {
        "public_url": PUBLIC_URL,
        "issuers": [trusting(NORTH, folder, **entry)],
        "database_url": database_url,
        "secret_key": SECRET,
        "metrics_token": SECRET[::-1],
    }


def test_two_servers_on_one_postgresql_share_silences_and_used_tokens(postgres, tmp_path, call):
    settings, token = trusted(tmp_path, postgres.new_database()), signed(AF)
    with serving(**settings) as first, serving(**settings) as second:
        (card,) = post(first, AF, call(), token).json()["cards"]
        assert post(second, AF, call(), token).status_code == 401
        assert post(second, f"{AF}/feedback", {"feedback": [overridden(card)]}).ok
        assert post(first, AF, call()).json() == {"cards": []}
        assert post(first, AF, call("p2")).json()["cards"]


def test_no_marker_reaches_logs_metrics_or_database_and_workers_count_together(tmp_path, call):
    request = call("MARKERid")
    request["context"]["userId"] = "Practitioner/MARKERuser"
    request["prefetch"]["patient"]["name"] = [{"family": "MARKERname"}]
    request["fhirAuthorization"] = {"access_token": "MARKERtoken"}
    del request["prefetch"]["procedures"]
    token = {"Authorization": f"Bearer {NORTH.token(PUBLIC_URL + AF, jti='MARKERjti')}"}
    with serve() as fhir:
        request["fhirServer"] = fhir.url
        settings = trusted(tmp_path, f"sqlite:///{tmp_path}/store.db", fhir_bases=[fhir.url])
        with serving(workers=2, log_level="debug", **settings) as server:
            (card,) = post(server, AF, request, token).json()["cards"]
            reason = {"reason": {"code": "MARKERreason"}, "userComment": "MARKERcomment"}
            item = overridden(card, None, overrideReason=reason)
            assert post(server, f"{AF}/feedback", {"feedback": [item]}).ok
            assert post(server, AF, request, token).status_code == 401
            assert post(server, AF, request | {"hook": "MARKERhook"}).status_code == 400
            for _ in range(19):
                post(server, AF, request, token)
            metrics = requests.get(f"{server.url}/metrics", headers=METRICS).text
            logs = server.output()
    assert fhir.received[0].headers["Authorization"] == "Bearer MARKERtoken"
    assert 'riskcards_refused_tokens_total{reason="replayed"} 20.0' in metrics
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*")).decode("latin-1")
    assert card["uuid"] in stored
    assert len([json.loads(line) for line in logs.splitlines()]) > 20
    for text in logs, metrics, stored:
        assert "MARKER" not in text
        assert token["Authorization"][-40:] not in text


def test_a_fhir_server_outside_the_issuers_bases_is_never_contacted(tmp_path, call):
    request = call()
    del request["prefetch"]
    with serve() as other:
        south = trusting(signer("https://south.example.org"), tmp_path, fhir_bases=[other.url])
        app = app_with(AS_OF, issuers=[trusting(NORTH, tmp_path), south])
        request |= {"fhirServer": other.url, "fhirAuthorization": {"access_token": "t"}}
        assert app.test_client().post(AF, json=request, headers=signed(AF)).status_code == 412
    assert other.connections == 0


def test_a_port_in_use_is_refused_and_a_call_in_progress_outlives_sigterm(call):
    body = json.dumps(call()).encode()
    with serving(store=False) as server:
        port = urlsplit(server.url).port
        second = subprocess.run([*COMMAND, "serve", f"--port={port}"], capture_output=True)
        assert (second.returncode, b"in use" in second.stderr) == (1, True)

        def slowly():
            yield body[:100]
            time.sleep(0.3)
            server.process.terminate()
            time.sleep(0.3)
            yield body[100:]

        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", AF, slowly(), {"Content-Type": "application/json"})
        assert len(json.load(connection.getresponse())["cards"]) == 1
        assert server.process.wait(20) == 0
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


def test_a_call_with_gaps_is_logged_and_counted_and_a_whole_one_is_not(call, caplog):
    whole, partial = call(), call()
    partial["prefetch"]["procedures"] = {"resourceType": "OperationOutcome"}
    client = app_with(AS_OF).test_client()
    with caplog.at_level("INFO", "cds_service"):
        assert [client.post(AF, json=each).status_code for each in (whole, partial)] == [200, 200]
    assert [record.fields.get("gaps") for record in caplog.records] == [None, True]
    counted = 'riskcards_calls_with_gaps_total{service="af-anticoagulation"} 1.0'
    assert counted in client.get("/metrics", headers=METRICS).text


def test_time_spent_queued_counts_against_the_deadline(call):
    request = call()
    del request["prefetch"]
    with serve() as fhir:
        request["fhirServer"] = fhir.url
        client = app_with(AS_OF).test_client()
        late = client.post(AF, json=request, environ_base={ARRIVED: time.monotonic() - 2})
    assert (late.status_code, "timed out" in late.text, fhir.connections) == (412, True, 0)


def test_sigterm_drops_no_call_that_has_arrived(call):
    request, count = call(), 20
    del request["prefetch"]["procedures"]
    arrived, finish = threading.Semaphore(0), threading.Event()

    def held(_):
        arrived.release()
        finish.wait(30)
        return Reply({"resourceType": "Bundle", "type": "searchset"})

    with (
        serve({"/Procedure": held}) as fhir,
        serving(store=False, fetch_deadline=30) as server,
        ThreadPoolExecutor(count) as pool,
    ):
        request["fhirServer"] = fhir.url
        calls = [pool.submit(post, server, AF, request) for _ in range(count)]
        assert all(arrived.acquire(timeout=20) for _ in range(count))
        server.process.terminate()
        time.sleep(0.3)
        finish.set()
        assert {each.result().status_code for each in calls} == {200}


@pytest.mark.skipif(sys.platform != "linux", reason="The load test reads /proc")
def test_a_small_load_with_a_worker_killed():
    report = load_test(calls=400, resources=20)
    assert report["faults"] == []
    assert report["feedback_acknowledged_and_checked"] > 10
