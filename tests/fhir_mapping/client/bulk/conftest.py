import itertools
import json
from urllib.parse import parse_qsl

import pytest
from joserfc.jwk import ECKey

from fhir_mapping.client.bulk import BackendCredentials, export
from tests.servers import Reply, serve


class Ehr:
    """A Bulk Data server whose export of two files works until a test changes a route."""

    patients = b'{"resourceType":"Patient","id":"a"}\n{"resourceType":"Patient","id":"b"}\n'
    conditions = b'{"resourceType":"Condition","id":"c"}\n'

    def __init__(self, server, folder):
        self.url, self.routes, self.received = server.url, server.routes, server.received
        self.base = f"{self.url}/fhir"
        self.folder = folder
        self.waits = []
        self.grant = {"expires_in": 300}
        self.credentials = BackendCredentials("client", ECKey.generate_key("P-384"))
        self.started = Reply(status=202, headers={"Content-Location": f"{self.url}/status"})
        self.manifest = {
            "transactionTime": "2026-06-01T00:00:00Z",
            "requiresAccessToken": True,
            "output": [
                {"type": "Patient", "url": f"{self.url}/patients", "count": 2},
                {"type": "Condition", "url": f"{self.url}/conditions"},
            ],
            "error": [],
        }
        numbers = itertools.count(1)
        self.routes |= {
            "/fhir/.well-known/smart-configuration": Reply({"token_endpoint": "../token"}),
            "/token": lambda _: Reply({"access_token": f"secret-{next(numbers)}", **self.grant}),
            "/fhir/Patient/$export": self.started,
            "/status": Reply(self.manifest),
            "DELETE /status": Reply(status=202),
            "/patients": Reply(self.patients),
            "/conditions": Reply(self.conditions),
        }

    def export(self, types=("Patient", "Condition"), **options):
        options = {"credentials": self.credentials, "sleep": self.waits.append} | options
        return export(self.base, self.folder, types, **options)

    def requests(self, path, method="GET"):
        return [each for each in self.received if (each.method, each.path) == (method, path)]

    def token_forms(self):
        return [dict(parse_qsl(each.body.decode())) for each in self.requests("/token", "POST")]

    @staticmethod
    def outcome(severity="error", code="invalid", text="No"):
        issue = {"severity": severity, "code": code, "diagnostics": text}
        return json.dumps({"resourceType": "OperationOutcome", "issue": [issue]}).encode() + b"\n"


@pytest.fixture
def ehr(tmp_path):
    with serve() as server:
        yield Ehr(server, tmp_path / "export")
