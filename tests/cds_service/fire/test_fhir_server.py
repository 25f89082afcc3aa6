"""The harness's FHIR server, against FHIR R4's search page and the limits that it imitates."""

from dataclasses import replace

import pytest
import requests

from benchmarks.long_charts import long_chart
from cds_service.fire import SERVERS, Behaviour, FireError, Harness, fhir_server
from cds_service.fire.records import at
from cds_service.fire.validity import check_resource
from tests.cds_service.fire.sample import LOINC, bundle, card, service_app

CHART = long_chart("overdosed", stay=True, referenced=True)
ORDERS = "MedicationRequest?patient=p1"


def get(query, kind="ordinary", records=CHART):
    with fhir_server(records, kind, delay=False) as server:
        return requests.get(f"{server.url}/{query}")


def days(response):
    return at(response.json(), "entry", "resource", "authoredOn")


@pytest.mark.parametrize(
    ("kind", "asked", "size"),
    [
        ("ordinary", "", 50),
        ("ordinary", "&_count=120", 120),
        ("ordinary", "&_count=1000", 200),
        ("ignores-count", "&_count=120", 50),
        ("pages-by-10", "", 10),
        ("pages-by-10", "&_count=120", 120),
        ("only-pages-by-10", "&_count=120", 10),
    ],
)
def test_page_size(kind, asked, size):
    assert len(days(get(ORDERS + asked, kind))) == size


@pytest.mark.parametrize(
    ("kind", "asked", "newest_first"),
    [
        ("ordinary", "", False),
        ("ordinary", "&_sort=-authoredon", True),
        ("ignores-sort", "&_sort=-authoredon", False),
        ("newest-first", "&_sort=authoredon", True),
    ],
)
def test_order(kind, asked, newest_first):
    every = sorted(at(CHART, "authoredOn"), reverse=newest_first)
    assert days(get(ORDERS + asked, kind)) == every[:50]


@pytest.mark.parametrize("kind", SERVERS)
def test_next_links_lead_through_every_resource_once(kind):
    chart, seen = long_chart(), []
    with fhir_server(chart, kind, delay=False) as server, requests.Session() as session:
        urls = [f"{server.url}/{ORDERS}&intent=order"]
        while urls:
            page = session.get(urls[0]).json()
            seen += at(page, "entry", "resource", "id")
            urls = at(page, "link", "url")
    assert sorted(seen) == sorted(each["id"] for each in chart if "authoredOn" in each)
    assert sum(fetch.resources for fetch in server.fetches) == len(seen)


@pytest.mark.parametrize(
    ("kind", "query", "status", "cause"),
    [
        ("refuses-sort", f"{ORDERS}&_sort=-authoredon", 400, "_sort"),
        ("refuses-count", f"{ORDERS}&_count=5", 400, "_count"),
        ("demands-intent", ORDERS, 400, "intent"),
        ("short-queries", f"{ORDERS}&code={'1' * 2048}", 414, "2048"),
        ("lacks-types", "Device?patient=p1", 404, "Device"),
        ("ordinary", "Condition?patient=p1&date=ge2020", 400, "date"),
        ("ordinary", f"{ORDERS}&_sort=-date", 400, "_sort"),
    ],
)
def test_a_refusal_names_its_cause(kind, query, status, cause):
    response = get(query, kind)
    assert response.status_code == status
    assert cause in response.json()["issue"][0]["details"]["text"]


@pytest.mark.parametrize(
    ("query", "total"),
    [
        (f"Observation?patient=p1&code={LOINC}|8480-6", 0),
        (f"Observation?patient=p1&component-code={LOINC}|8480-6&date=ge2026-05-02", 1),
        ("Observation?patient=p1&combo-code=8480-6,29463-7&date=ge2026-05-02", 2),
        ("Observation?patient=p1&date:missing=true", 0),
        ("Observation?patient=p1&code=8302-2,72166-2&value-quantity:missing=true", 12),
        ("Encounter?patient=p1&class=IMP&date=ge2026-03-20&date=le2026-03-20", 1),
        ("Encounter?patient=p1&class:not=IMP", 48),
        ("Encounter?_id=p1-1,nothing", 1),
        ("MedicationAdministration?patient=p1&effective-time=2026-04-01", 12),
        (f"{ORDERS}&status=active&intent=order,plan", 7),
        (f"{ORDERS}&intent=plan", 0),
    ],
)
def test_criteria(query, total):
    assert get(query).json()["total"] == total


def test_includes_do_not_count_towards_the_page():
    found = get(f"{ORDERS}&status=active&_count=7&_include=MedicationRequest:medication").json()
    assert at(found, "entry", "search", "mode") == ["match"] * 7 + ["include"] * 7


def test_only_an_encoded_system_survives_a_server_that_collapses_slashes():
    query = "Observation?patient=p1&code=http:{}loinc.org|8302-2"
    totals = [get(query.format(s), "collapses-slashes").json()["total"] for s in ("//", "%2F%2F")]
    assert totals == [0, 12]


def test_a_created_request_is_found_by_the_next_search():
    order = {"resourceType": "ServiceRequest", "subject": {"reference": "Patient/p1"}}
    with fhir_server(bundle(), delay=False) as server:
        made = requests.post(f"{server.url}/ServiceRequest", json=order)
        assert (made.status_code, requests.get(made.headers["Location"]).ok) == (201, True)
        found = requests.post(f"{server.url}/ServiceRequest/_search", {"patient": "p1"})
        assert found.json()["total"] == 1
        assert requests.post(f"{server.url}/Device", json=order).status_code == 400


def test_the_delay_grows_with_the_page():
    assert Behaviour().seconds(50) == 0.25
    slow = replace(Behaviour(), request_seconds=0.02)
    with fhir_server(long_chart(), slow) as server:
        assert requests.get(f"{server.url}/{ORDERS}").elapsed.total_seconds() >= 0.07


def test_a_harness_prefetches_first_pages_and_lists_what_was_fetched():
    def answer(body):
        headers = {"Authorization": f"Bearer {body['fhirAuthorization']['access_token']}"}
        requests.get(body["prefetch"]["orders"]["link"][0]["url"], headers=headers)
        return {"cards": [card()]}

    prefetch = {"orders": "MedicationRequest?patient={{context.patientId}}"}
    with Harness(service_app(answer), server="pages-by-10", delay=False, prefetch=prefetch) as ehr:
        call = ehr.fire("view", long_chart())
    assert [(fetch.status, fetch.resources) for fetch in call.fetches] == [(200, 10)]
    with pytest.raises(FireError, match="ordinary"):
        Harness(service_app(answer), server="fast")


def test_the_long_charts_are_valid_and_of_the_stated_size():
    assert (len(long_chart()), len(long_chart("no-af", stay=True))) == (950, 3900)
    assert long_chart(seed=2) == long_chart(seed=2) != long_chart(seed=3)
    samples = {each["resourceType"]: each for each in CHART}
    assert [p for kind, each in samples.items() for p in check_resource(each, kind)] == []
