"""The clients against sekmet-fhir, a FHIR server written by others."""

import json

import pytest
import requests
from joserfc.jwk import ECKey, RSAKey

from fhir_mapping.client.bulk import BackendCredentials, BulkError, export, fetch_medications
from tests.fhir_mapping.client.paging import PagingClient
from tests.sekmet_server import running_sekmet

KEYS = {"rsa": RSAKey.generate_key(2048), "ec": ECKey.generate_key("P-384")}
TYPES = ["Patient", "MedicationRequest", "Medication"]
SCOPE = "system/*.rds"  # it guards status and file URLs with a wildcard, and DELETE with "d"
TOKEN = "seeding"
RESOURCES = [
    {"resourceType": "Medication", "id": "warfarin", "code": {"text": "Warfarin"}},
    *({"resourceType": "Patient", "id": f"p{n}"} for n in range(3)),
    {
        "resourceType": "MedicationRequest",
        "id": "order",
        "status": "active",
        "intent": "order",
        "subject": {"reference": "Patient/p0"},
        "medicationReference": {"reference": "Medication/warfarin"},
    },
    {
        "resourceType": "Group",
        "id": "register",
        "type": "person",
        "actual": True,
        "member": [{"entity": {"reference": "Patient/p0"}}],
    },
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    clients = [
        {"client_id": name, "jwks": {"keys": [key.as_dict(private=False)]}}
        for name, key in KEYS.items()
    ]
    settings = {
        "simulator": {"enabled": False, "delay_seconds": 0.1},
        "server_auth": {"types": ["smart", "bearer"], "tokens": [TOKEN], "smart_clients": clients},
    }
    with running_sekmet(tmp_path_factory.mktemp("sekmet"), settings) as base:
        for resource in RESOURCES:
            requests.put(
                f"{base}/{resource['resourceType']}/{resource['id']}",
                json=resource,
                headers={"Authorization": f"Bearer {TOKEN}"},
                timeout=120,
            ).raise_for_status()
        yield base


def ids(files):
    return {json.loads(line)["id"] for file in files for line in file.read_bytes().splitlines()}


@pytest.mark.parametrize(
    ("client", "level", "expected"),
    [
        ("rsa", {}, {"p0", "p1", "p2", "order"}),
        ("ec", {"group": "register"}, {"p0", "order"}),
        ("ec", {"system": True}, {"p0", "p1", "p2", "order", "warfarin"}),
    ],
)
def test_export(base, tmp_path, client, level, expected):
    credentials = BackendCredentials(client, KEYS[client], scope=SCOPE)
    result = export(base, tmp_path, TYPES, credentials=credentials, **level)
    assert (ids(result.files), result.problems, result.warnings) == (expected, [], [])


def test_the_medication_that_it_omits_is_fetched(base, tmp_path):
    file, credentials = tmp_path / "Medication.ndjson", BackendCredentials("rsa", KEYS["rsa"])
    assert fetch_medications(base, file, ["warfarin", "no"], credentials=credentials) == ["no"]
    assert ids([file]) == {"warfarin"}


def test_the_wrong_key_is_refused(base, tmp_path):
    credentials = BackendCredentials("ec", ECKey.generate_key("P-384"))
    with pytest.raises(BulkError, match="invalid_client"):
        export(base, tmp_path, TYPES, credentials=credentials)


def test_after_too_narrow_a_scope_a_wider_one_resumes(base, tmp_path):
    with pytest.raises(BulkError, match=r"403 .*do not permit"):
        export(base, tmp_path, TYPES, credentials=BackendCredentials("ec", KEYS["ec"]))
    credentials = BackendCredentials("ec", KEYS["ec"], scope=SCOPE)
    result = export(base, tmp_path, TYPES, credentials=credentials)
    assert len(ids(result.files)) == 4
    assert result.warnings[0].startswith("resumed")


def test_the_rest_client_pages_and_writes(base):
    client = PagingClient(base, TOKEN, 60)
    fetched = client.fetch({"patients": "Patient?_count=1"})["patients"]
    assert (len(fetched.pages), fetched.failure) == (3, None)
    risk = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "subject": {"reference": "Patient/p0"},
    }
    created = client.create("RiskAssessment", json.dumps(risk).encode())
    assert client.fetch({"risk": created.location})["risk"].failure is None
