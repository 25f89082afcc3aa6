"""String checks only: nothing here is contacted."""

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from urllib3.util import parse_url

from fhir_mapping.client.bases import is_allowed, is_same_origin, is_within

BASE = "https://ehr.example/api/R4"


@pytest.mark.parametrize(
    "url",
    [
        BASE,
        f"{BASE}/",
        f"{BASE}?_getpages=1f3&_getpagesoffset=20",
        f"{BASE}/Patient/a.b..c",
        f"{BASE}/Observation?code=http://loinc.org|2160-0&note=../a\\b @c",
        "HTTPS://EHR.Example:443/api/R4/Patient",
        "https://ehr.example/api/%52%34/Patient",
    ],
)
def test_within(url):
    assert is_within(url, BASE)
    assert is_within(url, BASE + "/")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "Patient/1",
        "//ehr.example/api/R4",
        "http://ehr.example/api/R4",
        "ftp://ehr.example/api/R4",
        "https://ehr.example:8443/api/R4",
        "https://ehr.example:0/api/R4",
        "https://ehr.example.other.example/api/R4",
        "https://ehr.example@other.example/api/R4",
        "https://user:secret@ehr.example/api/R4",
        "https://other.example\\@ehr.example/api/R4",
        "https://other.example#@ehr.example/api/R4",
        "https://%65hr.example/api/R4",
        "https://ehr.example/api",
        "https://ehr.example/api/r4",
        "https://ehr.example/api%2FR4",
        "https://ehr.example?/api/R4",
        f" {BASE}",
        f"{BASE}B/Patient",
        f"{BASE}/..",
        f"{BASE}/../STU3",
        f"{BASE}/%2e%2E/STU3",
        f"{BASE}/.%2e?x",
        f"{BASE}/%252e%252e/STU3",
        f"{BASE}/..%2fSTU3",
        f"{BASE}/..%5cSTU3",
        f"{BASE}/..;/STU3",
        f"{BASE}/..\\STU3",
        f"{BASE}/.\t./STU3",
        f"{BASE}/Patient\n",
    ],
)
def test_not_within(url):
    assert not is_within(url, BASE)


def test_a_base_with_a_query_holds_nothing():
    assert not is_within(f"{BASE}/Patient", f"{BASE}?tenant=a")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8080", "127.0.0.1", "127.1.2.3", "[::1]"])
def test_loopback_is_allowed_only_without_a_list(host):
    assert is_allowed(f"http://{host}/fhir", [])
    assert not is_allowed(f"http://{host}/fhir", [BASE])


@pytest.mark.parametrize(
    "host", ["ehr.example", "localhost.example", "127.0.0.1.example", "127.0.0.1@a.example", "[::]"]
)
def test_nothing_else_is_allowed_without_a_list(host):
    assert not is_allowed(f"http://{host}/fhir", [])


def test_any_listed_base_will_do():
    assert is_allowed(f"{BASE}/Patient", ["https://other.example", BASE])


def test_origin_ignores_the_path_but_not_the_port():
    assert is_same_origin("https://ehr.example:443/files/1", BASE)
    assert not is_same_origin("https://ehr.example:444/api/R4", BASE)


PIECES = ["/api/R4", "/", "..", ".", "%2e", "%2f", "\\", "@", ":", "443", "?", "#", "\t", " ", "x"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from(["https://ehr.example", BASE, f"{BASE}/"]), st.lists(st.sampled_from(PIECES))
)
def test_requests_would_send_an_accepted_url_to_the_base(start, pieces):
    url = start + "".join(pieces)
    if is_within(url, BASE):
        sent = parse_url(requests.Request("GET", url).prepare().url)
        assert (sent.auth, sent.host, sent.port or 443) == (None, "ehr.example", 443)
        assert f"{sent.path}/".startswith("/api/R4/")
