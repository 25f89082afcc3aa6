import gzip
import itertools
import json
import logging
import threading
import time
import tracemalloc

import pytest
import responses

from fhir_mapping.client.rest import Created
from tests.fhir_mapping.client.paging import Fetched, PagingClient
from tests.servers import Reply, serve

TOKEN = "marker-token"
PATIENT = {"resourceType": "Patient", "id": "p1", "link": [{"other": {}, "type": "seealso"}]}


def bundle(*resources, following=None):
    links = [{"relation": "self", "url": "urn:self"}]
    if following is not None:
        links.append({"relation": "next", "url": following})
    return {"resourceType": "Bundle", "link": links, "entry": [{"resource": r} for r in resources]}


@pytest.fixture
def server():
    with serve() as running:
        yield running


def client(server, deadline=10, token=TOKEN, **limits):
    return PagingClient(f"{server.url}/fhir/", token, deadline, **limits)


def fetch(server, url="Condition", **options):
    return client(server, **options).fetch({"key": url})["key"]


@responses.activate
def test_an_anticoagulant_on_page_two_arrives():
    base = "https://ehr.example/fhir"
    warfarin = {"resourceType": "MedicationRequest", "medicationCodeableConcept": {"text": "warf"}}
    responses.get(f"{base}/MedicationRequest?patient=p1", json=bundle(following=f"{base}?_page=2"))
    responses.get(f"{base}?_page=2", json=bundle(warfarin))
    responses.get(f"{base}/Patient/p1", json=PATIENT)

    got = PagingClient(base, TOKEN, 10).fetch(
        {"medicines": "MedicationRequest?patient=p1", "patient": f"{base}/Patient/p1"}
    )

    assert [fetched.failure for fetched in got.values()] == [None, None]
    assert json.loads(got["medicines"].pages[1]) == bundle(warfarin)
    assert [json.loads(page) for page in got["patient"].pages] == [PATIENT]
    for call in responses.calls:
        assert call.request.headers["Accept"] == "application/fhir+json"
        assert call.request.headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("link", ["?page=2", "Condition?page=2", "/fhir/Condition?page=2"])
def test_relative_next_links(server, link):
    server.routes["/fhir/Condition"] = Reply(bundle(following=link))
    server.routes["/fhir/Condition?page=2"] = Reply(bundle())
    got = fetch(server)
    assert (len(got.pages), got.failure) == (2, None)


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        *[(Reply(status=s), f"the server answered {s}") for s in (204, 401, 403, 429, 500)],
        (Reply(b'<Bundle xmlns="http://hl7.org/fhir"/>'), "the reply was not JSON"),
        (Reply(b"<!doctype html><title>Sign in</title>"), "the reply was not JSON"),
        (Reply(b'{"resourceType": "Bundle", "entry": ['), "the reply was not JSON"),
        (Reply({"error": "no"}), "the reply was not a FHIR resource"),
        (Reply(b'{"entry":' + b"[" * 100_000), "the reply was nested too deeply"),
        (Reply(b"plain", headers={"Content-Encoding": "gzip"}), "could not be decompressed"),
        (Reply({"resourceType": "OperationOutcome"}), "OperationOutcome in place of the data"),
        (Reply(PATIENT), "a later page was not a Bundle"),
        (Reply(status=302, headers={"Location": "two"}), "too many redirects"),
        (lambda _: iter([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"]), "was cut short"),
    ],
)
def test_a_bad_second_page_is_a_failure_that_keeps_the_first(server, reply, failure):
    server.routes = {"/fhir/Condition": Reply(bundle(following="two")), "/fhir/two": reply}
    got = fetch(server)
    assert len(got.pages) == 1
    assert got.failure.endswith(failure)


@pytest.mark.parametrize("link", [{"relation": "next"}, [{"relation": "next"}]])
def test_unreadable_links_are_not_the_last_page(server, link):
    server.routes["/fhir/Condition"] = Reply({"resourceType": "Bundle", "link": link})
    got = fetch(server)
    assert len(got.pages) == 1
    assert "link" in got.failure


def test_one_failure_leaves_the_other_keys_alone(server):
    server.routes["/fhir/Patient/p1"] = Reply(b"\xef\xbb\xbf" + json.dumps(PATIENT).encode())
    assert client(server).fetch({"a": "Patient/p1", "b": "Patient/p2"}) == {
        "a": Fetched([json.dumps(PATIENT).encode()]),
        "b": Fetched([], "the server answered 404", 404),
    }


def test_endless_paging_stops(server):
    numbers = itertools.count()
    server.routes["/fhir/Condition"] = lambda _: Reply(bundle(following=f"?p={next(numbers)}"))
    got = fetch(server, max_pages=20)
    assert (len(got.pages), len(server.received), got.failure) == (20, 20, "more than 20 pages")


def test_a_loop_is_noticed(server):
    server.routes["/fhir/Condition"] = Reply(bundle(following="Condition"))
    got = fetch(server)
    assert (len(got.pages), got.failure) == (1, "the pages went round in a loop")


def test_a_gzip_is_not_expanded_past_the_limit(server):
    packed = gzip.compress(b" " * 50 * 2**20)
    server.routes["/fhir/Condition"] = Reply(packed, headers={"Content-Encoding": "gzip"})
    server.routes["/fhir/Patient/p1"] = Reply(PATIENT)
    fhir = client(server, max_bytes=2**20)
    tracemalloc.start()
    got = fhir.fetch({"key": "Condition"})["key"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert got == Fetched([], "more than 1 MB of data")
    assert peak < 8 * 2**20
    assert fhir.fetch({"key": "Patient/p1"})["key"].failure is None


def test_the_byte_limit_spans_rounds(server):
    server.routes["/fhir/Condition"] = Reply(bundle({"text": "x" * 600_000}))
    fhir = client(server, max_bytes=2**20)
    failures = [fhir.fetch({"key": "Condition"})["key"].failure for _ in range(2)]
    assert failures == [None, "more than 1 MB of data"]


def test_searches_run_together_on_bounded_threads(server):
    three = threading.Barrier(3, timeout=5)

    def reply(_):
        three.wait()
        return Reply(bundle())

    server.routes["/fhir/Condition"] = reply
    got = client(server, max_threads=3).fetch({str(n): "Condition" for n in range(9)})
    assert [fetched.failure for fetched in got.values()] == [None] * 9
    assert server.connections == 3


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"HTTP/1.1 200 OK\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nX-Slow-Header: ",
    ],
)
def test_a_drip_ends_at_the_deadline_and_frees_its_socket(server, start):
    hung_up = threading.Event()

    def drip(_):
        try:
            yield start
            while True:
                time.sleep(0.02)
                yield b"1"
        finally:
            hung_up.set()

    server.routes = {"/fhir/Condition": Reply(bundle(following="two")), "/fhir/two": drip}
    got = fetch(server, deadline=0.5)
    assert (len(got.pages), got.failure) == (1, "timed out")
    assert hung_up.wait(3)


def test_the_deadline_spans_rounds(server):
    fhir = client(server, deadline=0.05)
    time.sleep(0.06)
    assert fhir.fetch({"key": "Condition"}) == {"key": Fetched([], "timed out")}
    assert fhir.create("RiskAssessment", b"{}") == Created(failure="timed out")
    assert server.connections == 0


def test_a_second_server_receives_nothing(server):
    with serve() as other:
        away = f"{other.url}/fhir/Condition"
        server.routes["/fhir/next"] = Reply(bundle(following=away))
        server.routes["/fhir/moved"] = Reply(status=307, headers={"Location": away})
        urls = {"next": "next", "moved": "moved", "reference": away, "up": "../admin"}
        got = client(server).fetch(urls)
        assert client(server).create("moved", b"{}").failure == "the server answered 307"
    assert other.connections == 0
    assert {request.path for request in server.received} == {"/fhir/next", "/fhir/moved"}
    assert {key: (len(each.pages), each.failure) for key, each in got.items()} == {
        "next": (1, "a link led outside the FHIR base"),
        "moved": (0, "a redirect led outside the FHIR base"),
        "reference": (0, "a link led outside the FHIR base"),
        "up": (0, "a link led outside the FHIR base"),
    }


def test_a_redirect_on_the_base_is_followed(server):
    server.routes["/fhir/Condition"] = Reply(status=301, headers={"Location": "/fhir/new"})
    server.routes["/fhir/new"] = Reply(bundle())
    assert fetch(server).failure is None
    assert server.received[1].headers["Authorization"] == f"Bearer {TOKEN}"


def test_a_read_survives_a_pooled_connection_that_was_closed(server):
    server.routes["/fhir/Condition"] = [iter([]), Reply(bundle())]
    assert fetch(server).failure is None


@pytest.mark.parametrize("token", ["a\r\nX-Other: b", "a\n", "tökeń", ""])
def test_a_malformed_token_is_a_failure(server, token):
    failure = "the access token is not valid in a header"
    assert fetch(server, token=token) == Fetched([], failure)
    assert client(server, token=token).create("Basic", b"{}") == Created(failure=failure)
    assert server.connections == 0


def test_logs_and_reprs_hold_no_id_or_token(server, caplog):
    caplog.set_level(logging.DEBUG)
    body = b'{"resourceType": "Patient", "id": "marker-id"}'
    # urllib3 warns of a malformed header, with the URL.
    server.routes["/fhir/Patient/marker-id"] = iter([b"HTTP/1.1 200 OK\r\nbad\r\n\r\n" + body])
    fhir = client(server)
    got = fhir.fetch({"key": "Patient/marker-id"})
    assert got["key"].pages == [body]
    assert "marker" not in f"{caplog.text} {fhir!r} {got!r}"


def test_create_returns_the_location(server):
    location = f"{server.url}/fhir/RiskAssessment/7/_history/1"
    server.routes["POST /fhir/RiskAssessment"] = Reply(status=201, headers={"Location": location})
    assert client(server).create("RiskAssessment", b"{}") == Created(location)
    (request,) = server.received
    assert (request.body, request.headers["Content-Type"]) == (b"{}", "application/fhir+json")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(status=403), Created(None, "the server answered 403")),
        (Reply(status=504), Created(None, "the server answered 504", uncertain=True)),
        (Reply(b"<title>Sign in"), Created(None, "the server answered 200", uncertain=True)),
        (iter([]), Created(None, "the connection was cut short", uncertain=True)),
    ],
)
def test_create_is_never_retried(server, reply, expected):
    server.routes["POST /fhir/RiskAssessment"] = reply
    assert client(server).create("RiskAssessment", b"{}") == expected
    assert len(server.received) == 1


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n{"]
)
def test_a_reply_that_stalls_holds_up_no_other_call(server, start):
    begun, released = threading.Event(), threading.Event()

    def stall(_):
        yield start
        time.sleep(0.1)
        begun.set()
        released.wait(30)

    server.routes |= {"/fhir/Condition": stall, "/fhir/Procedure": Reply(bundle())}
    client(server, deadline=30).start("Condition", [])
    try:
        assert begun.wait(10)
        assert client(server, deadline=30).start("Procedure", []).result(10).failure is None
    finally:
        released.set()


def test_requests_that_are_still_queued_are_dropped_on_stopping(server):
    begun, released = threading.Event(), threading.Event()

    def held(_):
        begun.set()
        released.wait(10)
        return Reply(bundle())

    server.routes["/fhir/Condition"] = held
    reader = client(server, max_threads=1)
    readings = [reader.start("Condition", []) for _ in range(4)]
    assert begun.wait(10)
    reader.stop()
    released.set()
    assert sum(bool(reading.result(10).body) for reading in readings) == len(server.received) == 1
    assert reader.start("Condition", []).result(10).body
