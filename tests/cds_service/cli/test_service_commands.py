import json
from urllib.parse import parse_qsl, urlsplit

import pytest
from typer.testing import CliRunner

from cds_service.app import create_app
from cds_service.cli import app
from cds_service.settings import load_settings
from tests.servers import Reply, serve
from tests.service import PUBLIC_URL, SECRET, Ehr, accepted, app_with, overridden, signer, trusting


def run(*arguments, **variables):
    return CliRunner().invoke(app, list(map(str, arguments)), env=variables)


@pytest.fixture
def file(tmp_path):
    def write(top="", issuer='jwks_url = "https://ehr.example.org/jwks"'):
        (tmp_path / "riskcards.toml").write_text(f"""
            public_url = "{PUBLIC_URL}"
            database_url = "sqlite:///store.db"
            {top}
            [[issuers]]
            iss = "https://ehr.example.org"
            fhir_bases = ["https://ehr.example.org/fhir"]
            {issuer}
        """)
        return tmp_path / "riskcards.toml"

    return write


def test_check_passes_good_settings_and_creates_nothing(file, tmp_path):
    result = run("config", "check", "--config", file())
    assert (result.exit_code, "Trusts https://ehr.example.org" in result.stdout) == (0, True)
    assert [path.name for path in tmp_path.iterdir()] == ["riskcards.toml"]


def test_check_names_the_mistakes_in_every_file_and_in_the_key(file, tmp_path):
    (tmp_path / "keys.json").write_text("[]")
    (tmp_path / "codes.csv").write_text("concept,system,code\nnonsense,loinc,1\n")
    app_with(database_url=f"sqlite:///{tmp_path}/store.db")
    path = file('code_files = ["codes.csv"]', 'jwks_file = "keys.json"')
    result = run("config", "check", path, RISKCARDS_SECRET_KEY=SECRET.upper())
    assert (result.exit_code, result.stdout) == (1, "")
    for expected in (
        "3 mistakes",
        "codes.csv",
        "keys.json: is not a JSON Web",
        "fingerprint differs",
    ):
        assert expected in result.stderr


def test_check_reaches_a_key_url_only_when_asked(file):
    with serve({"/jwks": Reply(status=503)}) as server:
        path = file(issuer=f'jwks_url = "{server.url}/jwks"')
        assert (run("config", "check", path).exit_code, server.connections) == (0, 0)
        assert "answered 503" in run("config", "check", path, "--connect").stderr


def test_the_sheet_has_all_that_discovery_has(file):
    sheet = run("config", "sheet", file('prefetch_aliases.Pt = "patient"')).stdout
    client = app_with().test_client()
    rows = [line.split() for line in sheet.splitlines()]
    for service in client.get("/cds-services").json["services"]:
        assert ["Audience", "(aud)", f"{PUBLIC_URL}/cds-services/{service['id']}"] in rows
        service["prefetch"]["Pt"] = service["prefetch"].pop("patient")
        assert all(list(pair) in rows for pair in service["prefetch"].items())
    assert ["limited-time", "Not", "now"] in rows
    assert "patient/Condition.read" in sheet


def test_the_sheet_registers_the_app_as_a_launch_will_ask(file):
    found = {"authorization_endpoint": "/authorise", "token_endpoint": "/token"}
    with serve({"/.well-known/smart-configuration": Reply(json.dumps(found).encode())}) as ehr:
        entry = f'fhir_base = "{ehr.url}", client_id = "c1", scope_context = "user"'
        path = file(f"smart.servers = [{{{entry}, save_assessments = false}}]")
        away = (
            create_app(load_settings(path))
            .test_client()
            .get(f"/smart/launch?iss={ehr.url}&launch=1")
        )
    asked = dict(parse_qsl(urlsplit(away.location).query))
    sheet = run("config", "sheet", path).stdout
    rows = {line[:24].strip(): line[24:] for line in sheet.splitlines()}
    assert rows["Launch URL"] == f"{PUBLIC_URL}/smart/launch"
    assert (rows["Redirect URL"], rows["Client id"]) == (asked["redirect_uri"], asked["client_id"])
    assert rows["App scopes, SMART v1"] == asked["scope"]


def test_check_finds_a_store_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    result = run("config", "check", RISKCARDS_DATABASE_URL=f"sqlite:///{tmp_path}/file/a/store.db")
    assert (result.exit_code, "file is not a folder" in result.stderr) == (1, True)


@pytest.mark.usefixtures("scripted")
def test_the_report_follows_what_the_ehr_did(file, tmp_path):
    assert "There is no store" in run("report", "--config", file()).stderr
    north = signer()
    url = f"sqlite:///{tmp_path}/store.db"
    ehr = Ehr(app_with(database_url=url, issuers=[trusting(north, tmp_path)]), north)
    ehr.tell(overridden(*ehr.view("p1")), accepted(*ehr.view("p2"), "review"))
    for patient in "p1", "p3", "p4":
        ehr.view(patient)
    tally = json.loads(run("report", "--config", file(), "--json").stdout)
    assert [tally[key] for key in ("shown", "accepted", "overridden", "silenced")] == [4, 1, 1, 1]
    table = run("report", "--config", file()).stdout
    assert (table.count("1 (25%)"), "Patient declines" in table) == (2, True)
    assert run("report", "--config", file(), "--issuer", "another").stdout == ""


def test_serve_will_not_leave_loopback_without_issuers():
    result = run("serve", "--host", "192.0.2.1", RISKCARDS_STORE="false")
    assert (result.exit_code, "needs [[issuers]]" in result.stderr) == (1, True)
