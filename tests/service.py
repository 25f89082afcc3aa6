"""The app under test, an EHR that calls it, and a stand-in for the engine."""

import json
from uuid import uuid4

from cds_service.app import create_app
from cds_service.fire.signing import new_key
from cds_service.hooks.model import Alert, Card, Coding, Reply, Source, Suggestion
from cds_service.settings.schema import Settings
from fhir_mapping.client.signing import Signer

PUBLIC_URL = "https://cds.example.org/riskcards"
AF = "/cds-services/af-anticoagulation"
SECRET = "a secret key for tests, of 32 or more characters"
METRICS = {"Authorization": f"Bearer {SECRET[::-1]}"}


def signer(issuer="https://north.example.org", algorithm="ES384", **options):
    return Signer(new_key(algorithm), issuer, **options)


def trusting(signer, folder, **more):
    """An [[issuers]] entry with the signer's key pinned."""
    path = folder / f"{uuid4()}.json"
    path.write_text(json.dumps(signer.jwks()))
    bases = [f"{signer.issuer}/fhir"]
    return {"iss": signer.issuer, "jwks_file": str(path), "fhir_bases": bases} | more


def app_with(as_of=None, **settings):
    """The store is off unless a database is named."""
    usual = {"store": "database_url" in settings, "secret_key": SECRET}
    usual |= {"metrics_token": SECRET[::-1]}
    if settings.get("issuers"):
        usual["public_url"] = PUBLIC_URL
    return create_app(Settings(**usual | settings), as_of)


def alert(topic="af", rank=2, factors=("age",), indicator="warning", silenceable=True):
    kinds = {str(uuid4()): kind for kind in ("review", "spirometry", "test")}
    card = Card(
        str(uuid4()),
        topic,
        "Detail",
        indicator,
        Source("riskcards", Coding("urn:test", topic, topic)),
        {},
        [Suggestion(kind, uuid, []) for uuid, kind in kinds.items()],
    )
    return Alert(card, topic, "recommend-review", rank, frozenset(factors), silenceable, kinds)


def scripted_answer(service, body, site, as_of, base_url, has_app, arrived):
    """Makes the alerts that the body asks for."""
    call = json.loads(body)
    alerts = [alert(**wanted) for wanted in call["alerts"]]
    return Reply(call["patient"], call["user"], call["server"], alerts)


class Ehr:
    """Calls an app whose engine is `scripted_answer`."""

    def __init__(self, app, signer=None):
        self.client = app.test_client()
        self.signer = signer

    def post(self, path, body):
        headers = {}
        if self.signer:
            headers["Authorization"] = f"Bearer {self.signer.token(PUBLIC_URL + path)}"
        return self.client.post(path, json=body, headers=headers)

    def view(self, patient="p1", user="Practitioner/u1", server=None, alerts=None, **one):
        alerts = [one] if alerts is None else alerts
        call = {"patient": patient, "user": user, "server": server, "alerts": alerts}
        response = self.post(AF, call)
        assert response.status_code == 200, response.text
        return response.json["cards"]

    def tell(self, *items):
        return self.post(f"{AF}/feedback", {"feedback": items})

    def metrics(self):
        return self.client.get("/metrics", headers=METRICS).text


def overridden(card, reason="patient-refuses", **more):
    item = {"card": card["uuid"], "outcome": "overridden"}
    if reason:
        item["overrideReason"] = {"reason": {"code": reason, "system": "urn:test"}}
    return item | more


def accepted(card, label):
    chosen = [{"id": each["uuid"]} for each in card["suggestions"] if each["label"] == label]
    return {"card": card["uuid"], "outcome": "accepted", "acceptedSuggestions": chosen}
