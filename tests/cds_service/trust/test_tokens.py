import base64
import json
import time
from dataclasses import replace

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey

from cds_service.trust import keys, replay
from cds_service.trust.replay import ReplayGuard
from cds_service.web.logs import JsonFormatter
from tests.servers import Reply, serve
from tests.service import AF, PUBLIC_URL, app_with, signer, trusting

DISCOVERY = f"{PUBLIC_URL}/cds-services"
NORTH = signer(algorithm="RS384")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    entry = trusting(NORTH, tmp_path_factory.mktemp("keys"), audiences=["typed-by-the-site"])
    return app_with(issuers=[entry])


def discover(app, token):
    return app.test_client().get("/cds-services", headers={"Authorization": f"Bearer {token}"})


def soon(seconds):
    return int(time.time()) + seconds


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def claims():
    return {"iss": NORTH.issuer, "aud": DISCOVERY, "iat": soon(0), "exp": soon(60), "jti": "j"}


def with_header(**changes):
    header = encoded(NORTH.header | {"typ": "JWT"} | changes)
    return f"{header}.{NORTH.token(DISCOVERY).partition('.')[2]}"


def hmac_signed():
    public_key = OctKey.import_key(NORTH.jwks()["keys"][0]["n"])
    return jwt.encode(NORTH.header | {"alg": "HS256"}, claims(), public_key)


BAD = [
    ("expired", lambda: NORTH.token(DISCOVERY, exp=soon(-1))),
    ("not-yet-valid", lambda: NORTH.token(DISCOVERY, iat=soon(120))),
    ("not-yet-valid", lambda: NORTH.token(DISCOVERY, nbf=soon(120))),
    ("lives-too-long", lambda: NORTH.token(DISCOVERY, exp=soon(7200))),
    ("wrong-audience", lambda: NORTH.token(PUBLIC_URL + AF)),
    ("wrong-audience", lambda: NORTH.token(DISCOVERY + "x")),
    ("wrong-audience", lambda: NORTH.token("http://localhost/cds-services")),
    ("unlisted-issuer", lambda: NORTH.token(DISCOVERY, iss="https://elsewhere.example.org")),
    ("forbidden-algorithm", lambda: with_header(alg="none").rpartition(".")[0] + "."),
    ("forbidden-algorithm", hmac_signed),
    ("unknown-key", lambda: signer().token(DISCOVERY)),
    ("bad-signature", lambda: signer(kid=NORTH.header["kid"]).token(DISCOVERY)),
    ("bad-signature", lambda: with_header(extra="changes what was signed")),
    ("malformed", lambda: NORTH.token(DISCOVERY, jti=None)),
    ("malformed", lambda: NORTH.token(DISCOVERY, exp="never")),
    ("malformed", lambda: NORTH.token(DISCOVERY, tenant="a\x00")),
    ("malformed", lambda: with_header(kid=["a"])),
    ("malformed", lambda: with_header(typ="at+jwt")),
    ("malformed", lambda: f"{encoded(['alg'])}.{encoded(claims())}.AA"),
    ("malformed", lambda: "not.a.token"),
    ("malformed", lambda: "é"),
]


@pytest.mark.parametrize(("reason", "token"), BAD, ids=[reason for reason, _ in BAD])
def test_a_bad_token_gets_a_bare_401_and_the_log_gets_the_reason(app, caplog, reason, token):
    response = discover(app, token())
    assert (response.status_code, response.data) == (401, b"")
    assert caplog.records[-1].fields["reason"] == reason


@pytest.mark.parametrize("audience", [DISCOVERY, ["another", DISCOVERY], "typed-by-the-site"])
def test_a_good_token_works_once(app, caplog, audience):
    token = NORTH.token(audience, sub="a client", nbf=soon(30))
    assert [discover(app, token).status_code for _ in range(2)] == [200, 401]
    assert caplog.records[-1].fields["reason"] == "replayed"


def test_a_forged_token_does_not_use_up_the_real_one(app):
    assert discover(app, signer().token(DISCOVERY, jti="one")).status_code == 401
    assert discover(app, NORTH.token(DISCOVERY, jti="one")).status_code == 200


@pytest.mark.parametrize("path", [AF, f"{AF}/feedback", "/cds-services/unknown"])
def test_every_hook_route_needs_a_token(app, path):
    assert app.test_client().post(path, json={}).status_code == 401
    assert app.test_client().get("/cds-services/").status_code == 401


def test_a_tenant_has_its_own_settings_and_others_are_refused(tmp_path):
    off = {"disabled_services": ["copd-case-finding"]}
    entries = [trusting(NORTH, tmp_path, tenant="a", **off), trusting(NORTH, tmp_path, tenant="b")]
    app = app_with(issuers=entries)
    a, b, c, none = (
        discover(app, replace(NORTH, tenant=tenant).token(DISCOVERY)) for tenant in [*"abc", None]
    )
    assert "copd-case-finding" not in a.text
    assert "copd-case-finding" in b.text
    assert (a.status_code, c.status_code, none.status_code) == (200, 401, 401)


def publishing(server):
    entry = {"iss": NORTH.issuer, "jwks_url": f"{server.url}/jwks", "fhir_bases": [server.url]}
    return app_with(issuers=[entry])


def test_an_unlisted_jku_is_refused_and_never_fetched(caplog):
    routes = {"/jwks": Reply(NORTH.jwks())}
    with serve(routes) as listed, serve(routes) as unlisted:
        app = publishing(listed)
        good, bad = (replace(NORTH, jku=f"{s.url}/jwks") for s in (listed, unlisted))
        assert discover(app, good.token(DISCOVERY)).status_code == 200
        assert discover(app, bad.token(DISCOVERY)).status_code == 401
    assert caplog.records[-1].fields["reason"] == "unlisted-jku"
    assert unlisted.connections == 0


def test_keys_are_cached_and_a_rotation_works_at_once():
    new = signer()
    with serve({"/jwks": [Reply(NORTH.jwks()), Reply(new.jwks())]}) as server:
        app = publishing(server)
        order = [NORTH, NORTH, new, new]
        assert {discover(app, each.token(DISCOVERY)).status_code for each in order} == {200}
        assert len(server.received) == 2
        retired = [NORTH, *(replace(new, kid=f"made-up-{n}") for n in range(5))]
        assert {discover(app, each.token(DISCOVERY)).status_code for each in retired} == {401}
        assert len(server.received) == 3


@pytest.mark.parametrize("left", [[], [{"kty": "oct", "kid": "a", "k": "AAAA"}]])
def test_a_withdrawn_key_stops_working_even_if_it_was_the_last(left, monkeypatch):
    with serve({"/jwks": [Reply(NORTH.jwks()), Reply({"keys": left})]}) as server:
        app = publishing(server)
        assert discover(app, NORTH.token(DISCOVERY)).status_code == 200
        monkeypatch.setattr(keys, "FRESH_SECONDS", 0)
        assert discover(app, NORTH.token(DISCOVERY)).status_code == 401


def test_old_keys_serve_for_a_while_when_the_issuer_is_down(monkeypatch):
    with serve({"/jwks": [Reply(NORTH.jwks()), Reply(status=500)]}) as server:
        app = publishing(server)
        assert discover(app, NORTH.token(DISCOVERY)).status_code == 200
        monkeypatch.setattr(keys, "FRESH_SECONDS", 0)
        monkeypatch.setattr(keys, "RETRY_SECONDS", 0)
        assert discover(app, NORTH.token(DISCOVERY)).status_code == 200
        monkeypatch.setattr(keys, "STALE_SECONDS", 0)
        assert discover(app, NORTH.token(DISCOVERY)).status_code == 401


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(status=302, headers={"Location": "/other"}), "answered 302"),
        (Reply(b"<html>"), "not valid JSON.* line 1"),
        (Reply(b" " * 1_100_000), "larger than 1 MB"),
    ],
)
def test_a_bad_key_set_is_named(reply, message):
    with serve({"/jwks": reply}) as server, pytest.raises(ValueError, match=message):
        keys.fetch_keys(f"{server.url}/jwks")


@pytest.mark.filterwarnings("ignore:Key size")
def test_symmetric_weak_and_broken_keys_are_passed_over():
    weak = RSAKey.generate_key(1024, auto_kid=True).as_dict(private=False)
    others = [weak, {"kty": "oct", "kid": "a", "k": "AAAA"}, {"kty": "EC", "kid": "b"}, 7]
    found = keys.read_keys(json.dumps({"keys": [*others, *NORTH.jwks()["keys"]]}).encode())
    assert list(found) == [NORTH.header["kid"]]


def test_the_memory_of_tokens_is_bounded(monkeypatch):
    monkeypatch.setattr(replay, "MAX_REMEMBERED", 3)
    guard = ReplayGuard(None, pytest.fail)
    assert all(guard.first_use(bytes([n]), soon(60)) for n in range(5))
    assert [guard.first_use(bytes([n]), soon(60)) for n in (4, 2, 1)] == [False, False, True]


def test_half_a_character_in_a_header_is_still_logged(app, caplog):
    assert discover(app, with_header(kid="a\ud800")).status_code == 401
    line = json.loads(JsonFormatter().format(caplog.records[-1]))
    assert (line["reason"], line["kid"]) == ("unknown-key", "a?")
