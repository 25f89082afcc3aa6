import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from flask import request

from cds_service.demo import authorisation
from cds_service.fire import Signer, new_key
from cds_service.smart.launch import launched
from tests.servers import Reply, serve


def probed(app):
    """With a route that uses the launch as a page's own routes do."""

    @launched
    def probe(launch):
        if request.method == "POST":
            launch.keep("edits", request.form["edits"].encode())
        return {
            "csrf": launch.csrf_token,
            "edits": (launch.kept("edits") or b"").decode(),
            "token": launch.access_token,
            "facts": [launch.patient_id, launch.user, launch.can_save],
            "cut_point": launch.site.copd_cut_point,
        }

    app.add_url_rule("/smart/app/<launch_id>/probe", "smart.probe", probe, methods=["GET", "POST"])

    @launched
    def gaps(launch):
        record = launch.record(date.today())
        return {"gaps": [str(gap) for gap in record.gaps]}

    app.add_url_rule("/smart/app/<launch_id>/gaps", "smart.gaps", gaps)
    return app


@pytest.fixture
def url(new_app, start):
    return start(probed(new_app()))


@pytest.fixture
def session():
    with requests.Session() as opened:
        yield opened


def launch(session, ehr, url, patient="p1", **options):
    return session.get(ehr.launch_url(f"{url}/smart/launch", patient), **options)


def callback_url(session, ehr, url):
    away = launch(session, ehr, url, allow_redirects=False)
    return session.get(away.headers["Location"], allow_redirects=False).headers["Location"]


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def listed(ehr, **registration):
    return {"servers": [{"fhir_base": ehr.fhir_base, "client_id": "riskcards", **registration}]}


def test_a_launch_reaches_the_patient(session, ehr, url):
    page = launch(session, ehr, url, "p2")
    assert "Ada Brandt" in page.text and "withheld" not in page.text
    assert session.get(f"{page.url}probe").json()["facts"] == ["p2", "Practitioner/demo", True]
    assert page.headers["Cache-Control"] == "no-store"
    assert "unsafe" not in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("syntax", "expected"),
    [
        ("v2", {"patient/Patient.rs", "patient/Condition.rs", "patient/RiskAssessment.c"}),
        (
            "v1",
            {"patient/Medication.read", "patient/Condition.read", "patient/RiskAssessment.write"},
        ),
    ],
)
def test_scopes_follow_the_servers_syntax(syntax, expected, session, ehr, url):
    ehr.scope_syntax = syntax
    page = launch(session, ehr, url)
    asked = set(query(page.history[1].url)["scope"].split())
    assert asked > expected | {"launch", "openid", "fhirUser"}
    assert "Ada Okafor" in page.text


def test_a_narrower_grant_is_reported(session, ehr, url):
    ehr.refused_scopes = ("patient/Condition.*", "patient/RiskAssessment.*")
    page = launch(session, ehr, url)
    assert "withheld all or part of: Condition." in page.text
    assert session.get(f"{page.url}probe").json()["facts"][2] is False


def test_a_narrowed_scope_leaves_a_gap_even_when_the_search_succeeds(
    session, ehr, url, monkeypatch
):
    assert session.get(f"{launch(session, ehr, url).url}gaps").json()["gaps"] == []
    granted = authorisation._token_response

    def narrowed(*arguments):
        response = granted(*arguments)
        return response | {
            "scope": response["scope"].replace("Condition.rs", "Condition.rs?code=1")
        }

    monkeypatch.setattr(authorisation, "_token_response", narrowed)
    assert "diagnoses" in session.get(f"{launch(session, ehr, url).url}gaps").text


def test_a_state_works_once_and_only_in_its_own_browser(session, ehr, url):
    callback = callback_url(session, ehr, url)
    assert "did not open this page" in requests.get(callback).text
    cookies = session.cookies.copy()
    page = session.get(callback)
    assert "Ada Okafor" in page.text
    assert "cannot be used" in requests.get(callback, cookies=cookies).text
    assert requests.get(page.url).status_code == 403


def test_changes_need_this_launchs_csrf_token(session, ehr, url):
    first, second = (f"{launch(session, ehr, url, id).url}probe" for id in ("p1", "p2"))
    token = session.get(first).json()["csrf"]
    assert session.post(first, {"edits": "x"}).status_code == 403
    assert session.post(second, {"edits": "x"}, headers={"X-CSRF-Token": token}).status_code == 403
    assert session.post(first, {"edits": "x"}, headers={"X-CSRF-Token": token}).status_code == 200
    assert [session.get(each).json()["edits"] for each in (first, second)] == ["x", ""]


def test_each_step_can_reach_another_worker_and_nothing_is_stored_or_logged_in_clear(
    session, ehr, new_app, start, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG, "cds_service")
    workers = [probed(new_app()), probed(new_app())]
    url = start(lambda *call: (workers.reverse() or workers[0])(*call))
    page = launch(session, ehr, url)
    probe = f"{page.url}probe"
    seen = session.get(probe).json()
    session.post(probe, {"edits": "private-edit"}, headers={"X-CSRF-Token": seen["csrf"]})
    assert session.get(probe).json()["edits"] == "private-edit"

    written = b"".join(file.read_bytes() for file in tmp_path.glob("store.db*"))
    written += str([vars(record) for record in caplog.records]).encode()
    secrets = [seen["token"], "private-edit", "Okafor", "Practitioner/demo"]
    secrets += [*query(page.history[2].url).values(), *(c.value for c in session.cookies)]
    assert [secret for secret in secrets if secret.encode() in written] == []


def test_requests_that_race_share_one_refresh(session, ehr, url):
    ehr.token_seconds = 1
    probe = f"{launch(session, ehr, url).url}probe"
    old = session.get(probe).json()["token"]
    ehr.token_seconds = 3600
    time.sleep(1)
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: requests.get(probe, cookies=session.cookies), range(4))
    (new,) = {reply.json()["token"] for reply in replies}
    assert new != old


def test_a_revoked_token_is_renewed_until_the_ehr_refuses(session, ehr, url):
    page = launch(session, ehr, url).url
    for _ in range(2):
        ehr.tokens.revoke_all()
        assert "Ada Okafor" in session.get(page).text
    ehr.tokens.revoke_all()
    ehr.refreshes.revoke_all()
    assert "open the app again from the patient" in session.get(page).text
    ended = session.get(f"{page}probe", headers={"Accept": "application/json"})
    assert (ended.status_code, ended.json()["title"]) == (401, "Your session has ended")


def test_a_session_ends_even_if_the_token_does_not(session, ehr, url, monkeypatch):
    page, later = launch(session, ehr, url).url, time.time() + 61 * 60
    cookie = "; ".join(f"{each.name}={each.value}" for each in session.cookies)
    monkeypatch.setattr(time, "time", lambda: later)
    assert "session has ended" in requests.get(page, headers={"Cookie": cookie}).text


@pytest.mark.parametrize(
    ("knob", "value", "words"),
    [
        ("deny", True, "did not allow access"),
        ("user", "Patient/p1", "for clinicians"),
        ("user", "RelatedPerson/r1", "for clinicians"),
        ("client_secret", "unknown to the app", "invalid_client"),
        ("id_claims", {"aud": "another-app"}, "could not be confirmed"),
        ("id_claims", {"iss": "urn:another-ehr"}, "could not be confirmed"),
        ("id_claims", {"exp": 1}, "could not be confirmed"),
    ],
)
def test_a_failed_sign_in_says_why(knob, value, words, session, ehr, url):
    setattr(ehr, knob, value)
    page = launch(session, ehr, url)
    assert page.status_code >= 400 and words in page.text and "Okafor" not in page.text


def test_a_client_secret(session, ehr, new_app, start):
    ehr.client_secret = "s3cret/+:"
    url = start(new_app(smart=listed(ehr, client_secret=ehr.client_secret)))
    assert "Ada Okafor" in launch(session, ehr, url).text


@pytest.mark.parametrize("algorithm", ["RS384", "ES384"])
def test_a_signed_assertion_for_the_code_and_the_refresh(
    algorithm, session, ehr, new_app, start, tmp_path
):
    (tmp_path / "key.pem").write_bytes(new_key(algorithm).as_pem(private=True))
    url = start(new_app(smart=listed(ehr, private_key_file=tmp_path / "key.pem")))
    ehr.client_jwks = session.get(f"{url}/smart/jwks.json").json()
    assert "d" not in ehr.client_jwks["keys"][0]
    page = launch(session, ehr, url).url
    ehr.tokens.revoke_all()
    assert "Ada Okafor" in session.get(page).text


def test_an_unlisted_issuer_is_never_contacted(ehr, new_app):
    with serve() as other:
        reply = new_app(smart=listed(ehr)).test_client().get(f"/smart/launch?iss={other.url}")
    assert (reply.status_code, other.received) == (403, [])
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_behind_a_proxy_the_hooks_issuers_site_applies(ehr, new_app, tmp_path):
    (tmp_path / "jwks.json").write_text(json.dumps(Signer(new_key(), "").jwks()))
    issuers = [
        {
            "iss": iss,
            "jwks_file": tmp_path / "jwks.json",
            "fhir_bases": [base],
            "copd_cut_point": cut,
        }
        for iss, base, cut in [("a", f"{ehr.origin}/other", 20), ("b", ehr.fhir_base, 12)]
    ]
    public = {"public_url": "https://localhost:8443/cds", "issuers": issuers}
    path = ehr.launch_url("/smart/launch", "p1")
    assert new_app(**public).test_client().get(path).status_code == 403

    client = probed(new_app(**public, smart=listed(ehr))).test_client(use_cookies=False)

    def follow(url, previous):
        (cookie, *_) = previous.headers.getlist("Set-Cookie")
        assert url.startswith("https://localhost:8443" + cookie.split("Path=")[1].split(";")[0])
        assert all(
            word in cookie for word in ("Secure", "HttpOnly", "SameSite=None", "Partitioned")
        )
        return client.get(url.partition("/cds")[2], headers={"Cookie": cookie.partition(";")[0]})

    away = client.get(path)
    back = follow(requests.get(away.location, allow_redirects=False).headers["Location"], away)
    assert follow(f"{back.location}probe", back).json["cut_point"] == 12


@pytest.mark.parametrize(
    ("settings", "path", "status"),
    [
        ({}, "/smart/nothing", 404),
        ({}, "/smart/app/x/", 401),
        ({"store": False}, "/smart/app/x/", 503),
    ],
)
def test_other_failures_are_pages_too(settings, path, status, new_app):
    reply = new_app(**settings).test_client().get(path)
    assert (reply.status_code, reply.mimetype) == (status, "text/html")


class TestOtherServers:
    """A scripted EHR, for what the demo's never does."""

    TOKENS = {"access_token": "t", "token_type": "bearer", "patient": "p1"}  # noqa: RUF012

    def run(self, session, url, routes):
        def authorize(asked):
            back = f"{asked.query['redirect_uri']}?code=c&state={asked.query['state']}"
            return Reply(status=302, headers={"Location": back})

        relative = {"authorization_endpoint": "authorize", "token_endpoint": "/token"}
        usual = {
            "/fhir/.well-known/smart-configuration": Reply(relative | {"jwks_uri": "/keys"}),
            "/fhir/authorize": authorize,
            "/token": Reply(self.TOKENS),
            "/fhir/Patient/p1": Reply(
                {"resourceType": "Patient", "id": "p1", "name": [{"text": "Bo"}]}
            ),
        }
        with serve(usual | routes) as server:
            return session.get(f"{url}/smart/launch?iss={server.url}/fhir&launch=x").text

    def test_relative_endpoints_and_the_least_token_response(self, session, url):
        assert "<h1>Bo</h1>" in self.run(session, url, {})

    def test_discovery_through_the_capability_statement(self, session, url):
        uris = [
            {"url": "authorize", "valueUri": "authorize"},
            {"url": "token", "valueUri": "/token"},
        ]
        name = "http://fhir-registry.smarthealthit.org/StructureDefinition/oauth-uris"
        statement = {"rest": [{"security": {"extension": [{"url": name, "extension": uris}]}}]}
        routes = {"/fhir/.well-known/smart-configuration": Reply(status=404)}
        assert "could not be reached" in self.run(session, url, routes)
        assert "<h1>Bo</h1>" in self.run(
            session, url, routes | {"/fhir/metadata": Reply(statement)}
        )

    def test_an_id_token_must_be_signed_by_the_published_key(self, session, url):
        signer, other = Signer(new_key(), "ehr", "k"), Signer(new_key(), "ehr", "k")
        token = Reply(self.TOKENS | {"id_token": signer.token("riskcards", sub="u")})
        for keys, words in ((signer, "<h1>Bo</h1>"), (other, "could not be confirmed")):
            assert words in self.run(session, url, {"/token": token, "/keys": Reply(keys.jwks())})

    @pytest.mark.parametrize(
        ("path", "reply", "words"),
        [
            ("/token", Reply(b"<html>", 500), "did not finish"),
            ("/token", Reply([]), "did not finish"),
            ("/token", Reply(TOKENS | {"patient": None}), "No patient was chosen"),
            ("/token", Reply(TOKENS | {"patient": "p1?x=1"}), "No patient was chosen"),
            ("/token", Reply(TOKENS | {"scope": ""}), "may not read"),
            (
                "/fhir/Patient/p1",
                Reply({"resourceType": "Patient", "id": "p2"}),
                "could not be read",
            ),
            ("/fhir/Patient/p1", Reply(status=500), "could not be read"),
        ],
    )
    def test_bad_answers(self, path, reply, words, session, url):
        assert words in self.run(session, url, {path: reply})

    def test_a_refresh_for_another_patient_ends_the_session(self, session, url):
        first = Reply(self.TOKENS | {"expires_in": 0, "refresh_token": "r"})
        moved = Reply(self.TOKENS | {"patient": "p2"})
        assert "session has ended" in self.run(session, url, {"/token": [first, moved]})
