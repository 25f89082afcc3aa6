"""The decisions that need no server."""

import pytest
from pydantic import ValidationError

from cds_service.settings.schema import Settings
from cds_service.smart.failures import LaunchError
from cds_service.smart.oauth import endpoints_of
from cds_service.smart.scopes import Scopes
from cds_service.smart.servers import server_for
from fhir_mapping.client import discovery

SERVER = {"fhir_base": "https://ehr.example/r4", "client_id": "app"}
LAUNCHER = {"fhir_base": "https://launcher.example/v/r4/fhir", "client_id": "app"}


@pytest.mark.parametrize(
    ("granted", "letters"),
    [
        ("patient/Condition.read", "rs"),
        ("user/Condition.Read", "rs"),
        ("patient/*.write", "cud"),
        ("patient/Condition.*", "cruds"),
        ("patient/Condition.r launch patient/Condition.s", "rs"),
        ("patient/Condition.rs?category=problem-list-item", ""),
        ("patient/Condition.sr patient/Observation.rs", ""),
    ],
)
def test_what_a_grant_allows(granted, letters):
    assert "".join(p for p in "cruds" if Scopes(granted).allows("Condition", p)) == letters


@pytest.mark.parametrize(
    ("servers", "issuer", "allowed"),
    [
        ([], "http://localhost:8000/fhir", True),
        ([], "https://ehr.example/r4", False),
        ([], "http://localhost.ehr.example/fhir", False),
        ([], "http://localhost:8000/fhir?x", False),
        ([SERVER], "https://EHR.example:443/r4/", True),
        ([SERVER], "https://ehr.example/r4/tenant", False),
        ([SERVER], "https://ehr.example/r4x", False),
        ([SERVER], "https://ehr.example/sim/e30/r4", False),
        ([LAUNCHER], "https://launcher.example/v/r4/sim/WzIsIiJd/fhir", True),
        ([LAUNCHER], "https://launcher.example/v/r4/sim/../fhir", False),
        ([LAUNCHER], "https://launcher.example/v/r4/sim/a/b/fhir", False),
        ([LAUNCHER], "https://other.example/v/r4/sim/WzIsIiJd/fhir", False),
        ([SERVER], "http://localhost:8000/fhir", False),
    ],
)
def test_who_may_launch(servers, issuer, allowed):
    settings = Settings.model_validate({"smart": {"servers": servers}})
    if allowed:
        assert server_for(settings, issuer).client_id == ("app" if servers else "riskcards")
    else:
        with pytest.raises(LaunchError, match="UNLISTED"):
            server_for(settings, issuer)


@pytest.mark.parametrize("endpoint", ["http://ehr.example/token", "https://localhost/t", "data:,"])
@pytest.mark.parametrize("name", ["token_endpoint", "authorization_endpoint", "jwks_uri"])
def test_a_remote_ehrs_endpoints_must_be_remote_and_https(name, endpoint, monkeypatch):
    found = {"authorization_endpoint": "https://login.example/a", "token_endpoint": "token"}
    monkeypatch.setattr(discovery, "_get", lambda *_: discovery.Endpoints(**found))
    assert endpoints_of(SERVER["fhir_base"]).token_endpoint == "https://ehr.example/r4/token"
    found[name] = endpoint
    with pytest.raises(LaunchError, match="DISCOVERY"):
        endpoints_of(SERVER["fhir_base"])


@pytest.mark.parametrize(
    ("servers", "words"),
    [
        ([SERVER, SERVER], "2 times"),
        ([SERVER | {"private_key_file": __file__}], "not a private key"),
        ([SERVER | {"private_key_file": __file__, "client_secret": "s"}], "not both"),
    ],
)
def test_mistakes_in_the_settings(servers, words):
    with pytest.raises(ValidationError, match=words):
        Settings.model_validate({"smart": {"servers": servers}})
