import gzip
import json
import time
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest
import requests
from joserfc import jwk, jwt
from typer.testing import CliRunner

from cds_service.app import create_app
from cds_service.cli import app as cli
from cds_service.fire import FireError, Harness, Signer, new_key, read_cases, read_key
from cds_service.fire.records import at
from cds_service.fire.server import serving
from cds_service.settings.schema import Settings
from tests.cds_service.fire.sample import bundle, card, service_app

REVIEW = card(extension={"org.riskcards.outcome": "review"})


def run(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments])


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda app: f"http://127.0.0.1:{stack.enter_context(serving(app))}"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "ada.json").write_text(json.dumps(bundle()))
    return tmp_path / "ada.json"


@pytest.mark.parametrize("wrap", [lambda app: app, lambda app: app.test_client()])
def test_a_wsgi_app_is_called_in_process(wrap):
    app = service_app(lambda body: {"cards": [card(summary=body["prefetch"]["patient"]["id"])]})
    call = Harness(wrap(app)).fire("view", bundle())
    assert (call.problems, call.cards[0]["summary"]) == ([], "p1")
    assert "fhirServer" not in call.request


@pytest.mark.parametrize(
    ("answer", "expected", "ok"),
    [
        ({"cards": [REVIEW]}, "review", True),
        ({"cards": [REVIEW]}, "view=other", False),
        ({"cards": [REVIEW]}, "card", True),
        ({"cards": [REVIEW]}, "no-card", False),
        ({"cards": []}, "no-card", True),
        ({"cards": []}, "card", False),
        ({"cards": []}, "412", False),
        (({}, 412), "412", True),
        (({}, 412), None, False),
        (({}, 500), "no-card", False),
        ("<html>", None, False),
        ('{"cards": []}', None, False),
    ],
)
def test_expectations(answer, expected, ok):
    assert Harness(service_app(lambda _: answer)).fire("view", bundle(), expect=expected).ok is ok


def test_a_service_can_fetch_only_with_the_token_and_only_during_the_call():
    def fetch(body, token=None):
        token = token or body["fhirAuthorization"]["access_token"]
        headers = {"Authorization": f"Bearer {token}"}
        return requests.get(f"{body['fhirServer']}/Condition?patient=p1", headers=headers)

    def answer(body):
        summary = f"{fetch(body).json()['total']} {fetch(body, 'wrong').status_code}"
        return {"cards": [card(summary=summary)]}

    with Harness(service_app(answer), ehr="minimal") as harness:
        call = harness.fire("view", bundle())
        assert call.cards[0]["summary"] == "2 401"
        assert fetch(call.request).status_code == 401


@pytest.mark.parametrize("algorithm", ["RS384", "ES384"])
def test_every_request_is_signed_for_its_own_url(algorithm, start, path, tmp_path):
    keys, app = tmp_path / "keys", service_app(lambda _: {"cards": []})
    assert run("keygen", keys, "--algorithm", algorithm).exit_code == 0
    assert run("keygen", keys).exit_code == 1
    assert (keys / "private.pem").stat().st_mode & 0o077 == 0
    signing = ["--key", keys / "private.pem", "--issuer", "urn:ehr", "--tenant", "t"]
    assert run("fire", start(app), path, *signing).exit_code == 0

    public = jwk.KeySet.import_key_set(json.loads((keys / "jwks.json").read_text()))
    assert not public.keys[0].is_private
    tokens = [jwt.decode(header[7:], public, [algorithm]) for _, header in app.seen]
    assert [token.claims["aud"] for token in tokens] == [url for url, _ in app.seen]
    assert len({token.claims["jti"] for token in tokens}) == 2
    assert tokens[0].header == {"alg": algorithm, "typ": "JWT", "kid": public.keys[0].kid}
    assert (tokens[0].claims["iss"], tokens[0].claims["tenant"]) == ("urn:ehr", "t")


def test_a_jwk_keeps_its_kid_and_a_public_key_is_refused(tmp_path):
    key, file = new_key(), tmp_path / "key"
    file.write_text(json.dumps(key.as_dict(private=True) | {"kid": "mine"}))
    assert Signer(read_key(file), "urn:ehr").header["kid"] == "mine"
    for public in (json.dumps(key.as_dict(private=False)).encode(), key.as_pem(private=False)):
        file.write_bytes(public)
        with pytest.raises(FireError, match="private key"):
            read_key(file)


def test_an_invalid_card_fails_the_run_and_its_text_stays_text(start, path, tmp_path):
    bad = card(summary="[bold]Hi[/oops]\x1b[2J", detail="a\x07\u202eb", indicator="\x00")
    url = start(service_app(lambda _: {"cards": [bad]}))
    result = run("fire", url, path, "--junit", tmp_path / "out.xml")
    assert result.exit_code == 1
    assert "[bold]Hi[/oops]" in result.stdout
    assert not set("\x1b\x07\u202e\x00") & set(result.stdout)
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "cards[0].indicator" in suite.find("testcase/failure").text


def test_orders_fire_both_order_hooks(start, path, tmp_path):
    (tmp_path / "order.json").write_text('{"resourceType": "MedicationRequest"}')
    url = start(service_app(lambda _: {"cards": []}))
    result = run("fire", url, path, "--order", tmp_path / "order.json", "--json")
    hooks = [json.loads(line)["hook"] for line in result.stdout.splitlines()]
    assert hooks[1:] == ["order-select", "order-sign"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--service", "nope"], 1, "view (patient-view)"),
        (["--expect", "nope=card"], 1, "no service nope"),
        (["--patient", "p9"], 1, "p9"),
        (["missing.json"], 1, "missing.json"),
        (["--hook", "order-sign", "--ehr", "oracle"], 1, "does not fire"),
        (["--issuer", "urn:ehr"], 2, "Signing"),
    ],
)
def test_a_run_that_tests_nothing_does_not_pass(options, status, message, start, path):
    result = run("fire", start(service_app(lambda _: {"cards": []})), path, *options)
    assert result.exit_code == status
    assert message in result.stderr


def test_a_reply_nested_too_deeply_is_a_problem():
    app = service_app(lambda _: '{"cards": ' + "[" * 800 + "]" * 800 + "}")
    assert "nested more than 100" in Harness(app).fire("view", bundle()).problems[0]


def test_feedback_needs_no_body_in_reply():
    items = [{"card": "a", "outcome": "overridden"}]
    app = service_app(lambda body: ("", 204 if body == {"feedback": items} else 400))
    assert Harness(app).feedback("view", items).ok
    assert Harness(app).feedback("view", []).problems == ["HTTP 400"]
    assert app.seen[0][0].endswith("/cds-services/view/feedback")


@pytest.mark.parametrize("ehr", ["standard", "epic", "oracle", "minimal"])
def test_our_own_service_answers_every_ehr_alike(ehr):
    untreated = bundle()
    del untreated["entry"][6:]
    with Harness(create_app(Settings(store=False)), ehr=ehr) as harness:
        call = harness.fire("af-anticoagulation", untreated, expect="recommend-review")
    assert harness.discovery.problems + call.problems == []


def test_a_slow_service_times_out(start):
    with Harness(start(service_app(lambda _: time.sleep(0.8) or {})), timeout=0.4) as harness:
        assert harness.fire("view", bundle()).problems == ["No answer: timed out"]


def test_bundles_that_reuse_ids_stay_apart_and_ndjson_is_joined(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(bundle()))
    alone = {"resourceType": "Bundle", "entry": bundle()["entry"][:1]}
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(json.dumps(alone).encode()))
    lines = [{"resourceType": "Condition", "subject": {"reference": "urn:uuid:p2"}}]
    lines.append({"resourceType": "Patient", "id": "p2"})
    (tmp_path / "c.ndjson").write_text("\n".join(map(json.dumps, lines)))
    sizes = [(case.patient_id, len(list(case.records))) for case in read_cases([tmp_path])]
    assert sizes == [("p1", 9), ("p1", 1), ("p2", 2)]

    (tmp_path / "d.json").write_text('{"resourceType": ')
    with pytest.raises(FireError, match=r"d\.json"):
        list(read_cases([tmp_path]))


def test_an_export_is_prefetched_with_every_type_that_refers_to_the_patient(tmp_path):
    kinds = ["Encounter", "MedicationDispense", "MedicationAdministration", "ServiceRequest"]
    drug = {"medicationReference": {"reference": "Medication/m"}}
    lines = [{"resourceType": "Patient", "id": "p1"}, {"resourceType": "Medication", "id": "m"}]
    for owner in ("p1", "p2"):
        link = {"reference": f"https://ehr.example.org/fhir/Patient/{owner}/_history/2"}
        lines += [{"resourceType": kind, "id": owner, "subject": link, **drug} for kind in kinds]
        lines.append({"resourceType": "Device", "id": owner, "patient": link})
    (tmp_path / "all.ndjson").write_text("\n".join(map(json.dumps, lines)))
    (case,) = read_cases([tmp_path])
    prefetch = {kind: kind + "?patient={{context.patientId}}" for kind in [*kinds, "Device"]}
    prefetch["MedicationDispense"] += "&_include=MedicationDispense:medication"
    call = Harness(service_app(lambda _: {"cards": []}), prefetch=prefetch).fire(
        "view", case.records
    )
    found = {key: at(call.request["prefetch"][key], "entry", "resource", "id") for key in prefetch}
    assert found == {key: ["p1"] for key in prefetch} | {"MedicationDispense": ["p1", "m"]}


def test_a_line_nested_too_deeply_is_named(tmp_path):
    line = '{"resourceType": "Condition", "id": "c", "subject": {"reference": "Patient/p1"}, "a": '
    lines = ['{"resourceType": "Patient", "id": "p1"}', line + "[" * 101 + "]" * 101 + "}"]
    (tmp_path / "all.ndjson").write_text("\n".join(lines))
    with pytest.raises(FireError, match=r"line 2 .* nested more than 100"):
        list(read_cases([tmp_path]))
