from urllib.parse import parse_qsl, urlsplit

import pytest

from cds_service.demo.ehr import DemoEhr
from cds_service.demo.server import ehr_app
from cds_service.fire.validity import check_resource
from tests.cds_service.fire.sample import bundle

# The pair from RFC 7636, appendix B.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
CLIENT = {"client_id": "riskcards", "redirect_uri": "http://127.0.0.1:1/back"}
RISK = {"resourceType": "RiskAssessment", "status": "final", "subject": {"reference": "Patient/p1"}}


@pytest.fixture(scope="module")
def ehr():
    demo = DemoEhr(origin="http://localhost")
    demo.add(bundle("p1"))
    demo.add(bundle("p2"))
    return demo


@pytest.fixture
def client(ehr):
    return ehr_app(ehr).test_client()


def authorize(client, scope="", **changes):
    made = client.post("/fhir/_services/smart/Launch", json={"parameters": {"patient": "p1"}})
    asked = CLIENT | {"response_type": "code", "state": "s", "aud": "http://localhost/fhir"}
    asked |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"}
    asked |= {"launch": made.json["launch_id"], "scope": f"launch {scope}"}
    reply = client.get("/oauth/authorize", query_string=asked | changes)
    return dict(parse_qsl(urlsplit(reply.location or "").query))


def exchange(client, code, **changes):
    form = CLIENT | {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
    return client.post("/oauth/token", data=form | changes).json


def signed_in(client, scope):
    token = exchange(client, authorize(client, scope)["code"])["access_token"]
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize(
    "wrong", [{"aud": "urn:other"}, {"code_challenge_method": "plain"}, {"launch": "old"}]
)
def test_a_bad_authorisation_request_gets_no_code(client, wrong):
    assert authorize(client, **wrong)["error"] == "invalid_request"


def test_it_redirects_only_to_this_machine(client):
    assert authorize(client, redirect_uri="https://app.example/back") == {}


def test_a_code_needs_its_verifier_and_redirect_and_works_once(client):
    for wrong in ({"code_verifier": "x" * 43}, {"redirect_uri": "http://127.0.0.1:1/other"}):
        assert exchange(client, authorize(client)["code"], **wrong) == {"error": "invalid_grant"}
    code = authorize(client)["code"]
    assert exchange(client, code)["patient"] == "p1"
    assert exchange(client, code) == {"error": "invalid_grant"}


def test_a_token_opens_only_its_scopes_and_its_patient(client):
    headers = signed_in(client, "patient/Patient.r patient/Condition.s")
    paths = ["Patient/p1", "Patient/p2", "Condition/af", "Observation?patient=p1", "Condition?x=1"]
    statuses = [client.get(f"/fhir/{path}", headers=headers).status_code for path in paths]
    assert statuses == [200, 404, 403, 403, 400]
    totals = [
        client.get(f"/fhir/Condition?patient={p}", headers=headers).json for p in ("p1", "p2")
    ]
    assert [found["total"] for found in totals] == [2, 0]
    assert client.get("/fhir/Patient/p1").status_code == 401


def test_saving_a_risk_assessment(client, ehr):
    def save(resource, scope="patient/RiskAssessment.write"):
        return client.post("/fhir/RiskAssessment", json=resource, headers=signed_in(client, scope))

    assert save(RISK, "patient/*.read").status_code == 403
    assert save(RISK | {"subject": {"reference": "Patient/p2"}}).status_code == 403
    assert save(RISK | {"occurrenceDateTime": "today"}).status_code == 422
    location = save(RISK).location
    assert [client.get(location, headers=signed_in(client, "patient/*.rs")).json] == ehr.saved


def test_its_capability_statement_is_valid(client):
    assert check_resource(client.get("/fhir/metadata").json, "metadata") == []
