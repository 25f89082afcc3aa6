import base64
import json
import time

import pytest
import responses
from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey

from fhir_mapping.client.bulk import BackendCredentials, BulkError, export
from tests.servers import Reply, serve

KEYS = {"RS384": RSAKey.generate_key(2048), "ES384": ECKey.generate_key("P-384")}
DISCOVERY = "/fhir/.well-known/smart-configuration"
FORMS = {
    "pem": lambda key: key.as_pem(private=True),
    "jwk": lambda key: json.dumps(key.as_dict(private=True)).encode("utf-8-sig"),
    "jwks": lambda key: json.dumps(
        {"keys": [key.as_dict(private=False), key.as_dict(private=True)]}
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("algorithm", KEYS)
def test_the_assertion_is_as_smart_requires(ehr, tmp_path, algorithm, form):
    key, jku = KEYS[algorithm], "https://client.example/keys"
    (tmp_path / "key").write_bytes(FORMS[form](key))
    ehr.export(credentials=BackendCredentials.from_file("me", tmp_path / "key", jwks_url=jku))
    (sent,) = ehr.token_forms()
    token = jwt.decode(sent.pop("client_assertion"), key, [algorithm])
    assert sent == {
        "grant_type": "client_credentials",
        "scope": "system/Patient.read system/Condition.read",
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
    }
    assert token.header == {"alg": algorithm, "typ": "JWT", "kid": key.thumbprint(), "jku": jku}
    assert [token.claims[name] for name in ("iss", "sub", "aud")] == [
        "me",
        "me",
        f"{ehr.url}/token",
    ]
    assert 0 < token.claims["exp"] - time.time() <= 300


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a private key"),
        (b"[1]", "not a private key"),
        (KEYS["RS384"].as_pem(private=False), "not a private key"),
        (json.dumps(KEYS["ES384"].as_dict(private=False)).encode(), "not a private key"),
        (KEYS["ES384"].as_pem(private=True, password="word"), "passphrase"),
        (ECKey.generate_key("P-256").as_pem(private=True), "must be RSA .* or P-384"),
        (
            json.dumps({"keys": [k.as_dict(private=True) for k in KEYS.values()]}).encode(),
            "several",
        ),
    ],
    ids=range(7),
)
def test_an_unusable_key_is_explained(tmp_path, content, cause):
    (tmp_path / "key").write_bytes(content)
    with pytest.raises(BulkError, match=cause):
        BackendCredentials.from_file("me", tmp_path / "key")


def test_a_shared_secret_and_a_given_token_url(ehr):
    credentials = BackendCredentials("me", "hidden", token_url=f"{ehr.url}/token")
    ehr.export(credentials=credentials)
    assert (
        ehr.received[0].headers["Authorization"]
        == f"Basic {base64.b64encode(b'me:hidden').decode()}"
    )
    assert "hidden" not in repr(credentials)


def test_a_rejected_token_is_renewed_with_a_fresh_assertion(ehr):
    ehr.routes["/status"] = [Reply(status=401), Reply(ehr.manifest)]
    ehr.export()
    assert ehr.requests("/patients")[0].headers["Authorization"] == "Bearer secret-2"
    tokens = [
        jwt.decode(f["client_assertion"], ehr.credentials.key, ["ES384"]) for f in ehr.token_forms()
    ]
    assert len({token.claims["jti"] for token in tokens}) == 2


def test_a_token_is_renewed_before_it_expires(ehr):
    ehr.grant["expires_in"] = "0.05"
    ehr.routes["/status"] = [Reply(status=202), Reply(ehr.manifest)]
    ehr.export(sleep=lambda _: time.sleep(0.05))
    first, second = ehr.requests("/status")
    assert first.headers["Authorization"] != second.headers["Authorization"]


def test_a_token_that_is_always_rejected(ehr):
    ehr.routes["/fhir/Patient/$export"] = Reply(status=401)
    with pytest.raises(BulkError, match="refused: the server answered 401"):
        ehr.export()
    assert len(ehr.token_forms()) == 2


def test_a_refused_client(ehr):
    ehr.routes["/token"] = Reply({"error": "invalid_client", "error_description": "Who?"}, 400)
    with pytest.raises(BulkError, match=r"access token: .* 400 \(invalid_client; Who\?\)"):
        ehr.export()


def test_v2_scopes_without_the_optional_one(ehr):
    ehr.routes[DISCOVERY] = Reply({"token_endpoint": "/token", "capabilities": ["permission-v2"]})
    ehr.routes["/token"] = [Reply({"error": "invalid_scope"}, 400), ehr.routes["/token"]]
    assert ehr.export(["Patient", "Medication"]).problems == []
    assert [form["scope"] for form in ehr.token_forms()] == [
        "system/Patient.rs system/Medication.rs",
        "system/Patient.rs",
    ]


@pytest.mark.parametrize("granted", [None, "https://ehr.example/.default"])
def test_a_scope_that_is_refused_costs_only_its_type_and_is_never_read_as_empty(ehr, granted):
    ehr.grant["scope"], grant = granted, ehr.routes["/token"]
    refusal = Reply({"error": "invalid_scope"}, 400)
    ehr.routes["/token"] = [refusal, refusal, refusal, grant]
    result = ehr.export(["Patient", "Medication", "MedicationStatement", "FamilyMemberHistory"])
    assert [each.resource_type for each in result.problems] == ["MedicationStatement"]
    assert ehr.token_forms()[-1]["scope"] == (
        "system/Patient.read system/Medication.read system/FamilyMemberHistory.read"
    )


@pytest.mark.parametrize(
    ("granted", "complete"),
    [
        ("system/*.read", True),
        ("system/Patient.r system/Condition.cruds", True),
        ("https://ehr.example/.default", True),
        ("system/Patient.read", False),
        ("system/Patient.rs system/Condition.rs?category=problem-list-item", False),
    ],
)
def test_a_narrowed_grant_is_a_problem(ehr, granted, complete):
    ehr.grant["scope"] = granted
    expected = (
        [] if complete else [("access to Condition was not granted in full", "Condition", True)]
    )
    assert ehr.export().problems == expected


def test_discovery_falls_back_on_the_capability_statement(ehr):
    del ehr.routes[DISCOVERY]
    with pytest.raises(BulkError, match="does not publish its token URL"):
        ehr.export()
    uris = {
        "url": "http://fhir-registry.smarthealthit.org/StructureDefinition/oauth-uris",
        "extension": [{"url": "token", "valueUri": f"{ehr.url}/token"}],
    }
    ehr.routes["/fhir/metadata"] = Reply({"rest": [{"security": {"extension": [uris]}}]})
    assert ehr.export().problems == []


def test_an_assertion_follows_no_redirect(ehr):
    with serve() as other:
        ehr.routes["/token"] = Reply(status=307, headers={"Location": other.url})
        with pytest.raises(BulkError, match="answered 307"):
            ehr.export()
    assert other.connections == 0


@responses.activate
@pytest.mark.parametrize("token_url", [None, "http://ehr.example/token"])
def test_credentials_need_https(tmp_path, token_url):
    credentials = BackendCredentials("me", KEYS["ES384"], token_url=token_url)
    with pytest.raises(BulkError, match="only over https"):
        export("http://ehr.example/fhir", tmp_path, ["Patient"], credentials=credentials)
    assert len(responses.calls) == 0


def test_a_client_registered_without_the_optional_types_gives_them_up_together(ehr):
    extras = ["Encounter", "Device", "Practitioner"]
    grant = ehr.routes["/token"]
    ehr.routes["/token"] = lambda request: (
        Reply({"error": "invalid_scope"}, 400)
        if any(name.encode() in request.body for name in extras)
        else grant(request)
    )
    result = ehr.export(["Patient", "Medication", *extras], optional_types=["Medication", *extras])
    assert (result.problems, len(ehr.token_forms()) <= 4) == ([], True)
    assert ehr.requests("/fhir/Patient/$export")[0].query["_type"] == "Patient,Medication"
