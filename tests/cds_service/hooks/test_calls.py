"""Calls over HTTP: bad requests, and prefetch that is null, missing, failed or paged."""

import pytest

from cds_service.fire import check_reply
from tests.clinical import AT_RISK, HAS_AF, MECHANICAL_VALVE, ON_APIXABAN, ORDER_CHECK, draft
from tests.clinical import order_request as order
from tests.records import (
    DYSPNOEA,
    SMOKER,
    TODAY,
    WARFARIN,
    ago,
    bundle,
    condition,
    hook_request,
    medicine,
    patient,
    smoking,
)
from tests.servers import Reply, serve
from tests.service import app_with

AF, COPD = "af-anticoagulation", "copd-case-finding"
LIKELY_COPD = (patient(60), smoking(SMOKER), condition(DYSPNOEA, ago(9)))
FAILED = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "timeout"}]}
MISSING = object()


def first_page(*resources, url="https://ehr.example.org/page2"):
    return bundle(*resources, link=[{"relation": "next", "url": url}])


UNREAD = pytest.mark.parametrize("value", [MISSING, FAILED, first_page(), "not a resource"])


@pytest.fixture(scope="module")
def client():
    return app_with(TODAY).test_client()


@pytest.fixture
def call(client):
    """The outcomes of the cards, or the status of an error."""

    def post(request, service=AF, **prefetch):
        merged = request["prefetch"] | prefetch
        body = request | {"prefetch": {k: v for k, v in merged.items() if v is not MISSING}}
        post.reply = reply = client.post(f"/cds-services/{service}", json=body)
        if reply.status_code != 200:
            assert reply.json["resourceType"] == "OperationOutcome"
            return reply.status_code
        assert check_reply(reply.json, "epic") == []
        return [card["extension"]["org.riskcards.outcome"] for card in reply.json["cards"]]

    return post


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hook": "order-sign"}, "Wrong hook"),
        ({"hook": None}, "hook is missing"),
        ({"context": None}, "patientId"),
        ({"context": {"userId": "Practitioner/u1"}}, "patientId"),
        ({"context": {"patientId": " "}}, "patientId"),
        ({"context": {"patientId": 7}}, "patientId"),
        ({"context": {"patientId": "a/b"}}, "patientId"),
        ({"context": {"patientId": ".."}}, "patientId"),
        ({"prefetch": []}, "prefetch"),
    ],
)
def test_a_bad_request_is_a_400_that_names_the_cause(client, change, cause):
    reply = client.post(f"/cds-services/{AF}", json=hook_request(*AT_RISK) | change)
    assert (reply.status_code, reply.json["resourceType"]) == (400, "OperationOutcome")
    assert cause in reply.text


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b'{"a":' * 5000])
def test_bad_json_is_a_400(client, body):
    reply = client.post(f"/cds-services/{AF}", data=body, content_type="application/json")
    assert reply.status_code == 400
    assert "JSON" in reply.text


def test_an_internal_error_is_a_500_and_not_an_empty_list(call, monkeypatch):
    monkeypatch.setattr("cds_service.advice.stroke_prevention.decision.decide", lambda *_: 1 / 0)
    assert call(hook_request(*AT_RISK)) == 500


@pytest.mark.parametrize(
    ("user", "cards"),
    [
        ("Patient/p1", 0),
        ("RelatedPerson/r1", 0),
        ("https://ehr.example.org/fhir/Patient/p1", 0),
        ("PractitionerRole/Patient", 1),
        (None, 1),
    ],
)
def test_no_service_gives_cards_to_a_patient_or_a_relative(call, user, cards):
    assert len(call(hook_request(*AT_RISK, userId=user))) == cards
    assert len(call(hook_request(*LIKELY_COPD, service=COPD, userId=user), COPD)) == cards
    assert len(call(order([draft(WARFARIN)], ON_APIXABAN, userId=user), ORDER_CHECK)) == cards


def test_null_is_known_to_be_empty(call):
    request = hook_request(*AT_RISK)
    empty = {key: None for key in request["prefetch"] if key not in ("patient", "problems")}
    assert call(request, **empty) == ["recommend-review"]
    assert "Gaps" not in call.reply.text
    assert call(request, problems=None) == []


@UNREAD
def test_unread_medicines_never_read_as_not_anticoagulated(call, value):
    assert call(hook_request(*AT_RISK), medicationRequests=value) == ["verify-record"]
    assert "Could not read the medicines" in call.reply.text
    assert "no anticoagulant" not in call.reply.text


@UNREAD
def test_unread_diagnoses_are_a_412_only_if_they_could_hide_who_is_in_scope(call, value):
    assert call(hook_request(patient(80)), diagnoses=value) == 412
    assert "diagnoses" in call.reply.text
    assert call(hook_request(medicine(WARFARIN)), diagnoses=value) == 412
    assert call(hook_request(patient(9)), diagnoses=value) == []
    assert call(hook_request(*AT_RISK), diagnoses=value) == ["verify-record"]
    assert "Could not read the diagnoses" in call.reply.text
    assert call(hook_request(*LIKELY_COPD, service=COPD), COPD, diagnoses=value) == 412
    assert call(hook_request(patient(34), service=COPD), COPD, diagnoses=value) == []


@pytest.mark.parametrize("value", [MISSING, None, FAILED, patient(id="p2")])
def test_no_patient_is_a_412_unless_the_diagnoses_settle_it(call, value):
    assert call(hook_request(*AT_RISK), patient=value) == 412
    assert call(hook_request(), patient=value) == []
    assert call(hook_request(*LIKELY_COPD, service=COPD), COPD, patient=value) == 412


@UNREAD
def test_an_unread_lesser_source_is_listed_as_a_gap(call, value):
    assert call(hook_request(*AT_RISK), kidney=value) == ["recommend-review"]
    (card,) = call.reply.json["cards"]
    assert "Could not read the kidney results" in card["detail"]
    assert "Creatinine" not in [each["label"] for each in card["suggestions"]]


def test_an_anticoagulant_on_the_first_page_is_treatment_but_not_an_all_clear(call):
    page = first_page(medicine(WARFARIN))
    assert call(hook_request(*AT_RISK), medicationRequests=page) == ["treated"]
    assert "checks-incomplete" in call.reply.text


def test_a_malformed_resource_is_skipped_and_reported_and_the_rest_is_scored(call):
    broken = condition(MECHANICAL_VALVE, id="broken") | {"code": 5}
    assert call(hook_request(*AT_RISK, broken)) == ["recommend-review"]
    assert "Condition/broken" in call.reply.text
    assert call(hook_request(broken)) == ["verify-record"]


def test_missing_keys_and_later_pages_are_fetched_with_the_token(call):
    treated = Reply(bundle(medicine(WARFARIN)))
    with serve({"/MedicationRequest": treated, "/page2": treated}) as server:
        access = {"fhirServer": server.url, "fhirAuthorization": {"access_token": "t"}}
        request = hook_request(*AT_RISK) | access
        assert call(request, medicationRequests=MISSING) == []
        assert call(request, medicationRequests=first_page(url=f"{server.url}/page2")) == []
        assert call(request, medicationRequests=FAILED) == ["verify-record"]
    assert {each.path for each in server.received} >= {"/MedicationRequest"}
    assert {each.headers["Authorization"] for each in server.received} == {"Bearer t"}


@pytest.mark.parametrize(("conditions", "stops"), [([], True), ([HAS_AF], False)])
def test_fetching_stops_once_the_patient_is_out_of_scope(call, conditions, stops):
    routes = {"/Patient/p1": Reply(patient()), "/Condition": Reply(bundle(*conditions))}
    for kind in ("MedicationRequest", "MedicationStatement", "MedicationDispense", "Observation"):
        routes[f"/{kind}"] = Reply(bundle())
    with serve(routes) as server:
        found = call(hook_request() | {"fhirServer": server.url, "prefetch": {}})
    assert found == ([] if stops else ["verify-record"])
    assert ({each.path for each in server.received} <= set(routes)) == stops


def test_a_server_that_the_settings_do_not_allow_is_not_called():
    client = app_with(TODAY, fhir_bases=["https://ehr.example.org/fhir"]).test_client()
    with serve() as server:
        request = hook_request() | {"fhirServer": server.url, "prefetch": {}}
        reply = client.post(f"/cds-services/{AF}", json=request)
    assert (reply.status_code, server.received) == (412, [])
    assert "do not allow this fhirServer" in reply.text
