"""Habits of EHRs that others wrote, played by a scripted server."""

import base64
import time

import pytest
import requests
from joserfc import jws, jwt
from joserfc.jwk import RSAKey

from cds_service.smart import oauth, scopes
from tests.launching import DEMO_PATIENTS, Visit
from tests.servers import Reply, serve

KEY = RSAKey.generate_key(2048)
TOKENS = {"access_token": "t", "token_type": "Bearer", "patient": "p1"}
OPENED = "<h1>Bo</h1>"


def routes(base="/fhir", refuses=None, **found):
    def authorize(asked):
        refused = refuses and refuses in asked.query["scope"]
        answer = "error=invalid_scope" if refused else "code=c"
        back = f"{asked.query['redirect_uri']}?{answer}&state={asked.query['state']}"
        return Reply(status=302, headers={"Location": back})

    found |= {"authorization_endpoint": "/authorize", "token_endpoint": "/token"}
    patient = {"resourceType": "Patient", "id": "p1", "name": [{"text": "Bo"}]}
    return {
        f"{base}/.well-known/smart-configuration": Reply(found),
        "/authorize": authorize,
        "/token": Reply(TOKENS),
        "/keys": Reply({"keys": [KEY.as_dict(private=False)]}),
        f"{base}/Patient/p1": Reply(patient),
    }


def launch(url, issuer, **more):
    return requests.Session().get(f"{url}/smart/launch", params={"iss": issuer, **more}).text


def asked_for(server):
    return [each.query for each in server.received if "code_challenge" in each.query]


@pytest.mark.parametrize("published", [{"jwks_uri": "/keys"}, {}])
def test_an_id_token_may_carry_a_certificate_chain(published, start, new_app):
    header = {"alg": "RS256", "x5c": [base64.b64encode(bytes(1500)).decode()] * 3}
    claims = {"iss": "ehr", "aud": "riskcards", "sub": "u", "exp": time.time() + 60}
    roomy = jws.JWSRegistry()
    roomy.max_header_length = 20_000
    token = Reply(TOKENS | {"id_token": jwt.encode(header, claims, KEY, registry=roomy)})
    with serve(routes(**published) | {"/token": token}) as server:
        assert OPENED in launch(start(new_app()), f"{server.url}/fhir", launch="x")


def test_the_launchers_standalone_issuer_is_covered_by_its_plain_base(start, new_app):
    simulated = "/v/r4/sim/WzIsIiIsIiIsIkFVVE8iXQ/fhir"
    with serve(routes(simulated)) as server:
        listed = {"fhir_base": f"{server.url}/v/r4/fhir", "client_id": "app"}
        url = start(new_app(smart={"servers": [listed]}))
        assert OPENED in launch(url, server.url + simulated)
    (asked,) = asked_for(server)
    assert (asked["aud"], asked["client_id"]) == (server.url + simulated, "app")


def test_an_unsupported_type_is_neither_asked_for_nor_called_withheld(start, new_app):
    url = start(new_app(unsupported_resources=["MedicationStatement"]))
    with serve(routes(refuses="MedicationStatement")) as server:
        page = launch(url, f"{server.url}/fhir", launch="x")
    assert OPENED in page and "withheld" not in page


@pytest.mark.parametrize(("refused", "words"), [("Encounter", OPENED), ("Patient", "not allow")])
def test_a_refused_scope_is_left_out_once_unless_it_is_a_core_one(
    refused, words, start, new_app, monkeypatch
):
    monkeypatch.setattr(scopes, "RESOURCE_TYPES", ("Patient", "Encounter"))
    with serve(routes(refuses=refused)) as server:
        assert words in launch(start(new_app()), f"{server.url}/fhir", launch="x")
    assert [each["launch"] for each in asked_for(server)] == ["x", "x"]


def test_the_token_endpoint_has_a_size_limit_and_a_deadline(start, new_app, monkeypatch):
    url = start(new_app())
    with serve(routes() | {"/token": Reply(TOKENS | {"more": "x" * 2**21})}) as server:
        assert "larger than 1 MB" in launch(url, f"{server.url}/fhir", launch="x")

    def late(_):
        time.sleep(1.5)
        return Reply(TOKENS)

    monkeypatch.setattr(oauth, "WAIT_SECONDS", 1.0)
    with serve(routes() | {"/token": late}) as server:
        assert "gave no token: timed out" in launch(url, f"{server.url}/fhir", launch="x")


@pytest.mark.parametrize(("renewable", "step", "saved"), [(True, "saved", 1), (False, "failed", 0)])
def test_a_save_renews_a_token_that_the_ehr_has_dropped(
    renewable, step, saved, ehr, start, new_app
):
    ehr.refresh_tokens = renewable
    visit = Visit(ehr, start(new_app()), ehr.add(DEMO_PATIENTS["af-untreated"])[0])
    ticket = visit.ticket()
    ehr.tokens.revoke_all()
    assert visit.save(ticket) == step
    assert len(ehr.saved) == saved
