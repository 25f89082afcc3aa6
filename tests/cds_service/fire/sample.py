"""A small record, and a service that answers as it is told."""

from flask import Flask, request

SNOMED, LOINC = "http://snomed.info/sct", "http://loinc.org"


def concept(system, code, display="Something"):
    return {"coding": [{"system": system, "code": code, "display": display}]}


def bundle(patient_id="p1", name="Okafor"):
    def about(kind, id, **fields):
        return {"resourceType": kind, "id": id, "subject": {"reference": "urn:uuid:aa"}, **fields}

    def weight(id, when):
        code = concept(LOINC, "29463-7")
        return about("Observation", id, status="final", code=code, effectiveDateTime=when)

    order = {"status": "active", "intent": "order"}
    patient = {"resourceType": "Patient", "id": patient_id, "gender": "female"}
    patient |= {"birthDate": "1944-02-01", "name": [{"given": ["Ada"], "family": name}]}
    resources = {
        "aa": patient,
        "c1": about("Condition", "af", code=concept(SNOMED, "49436004")),
        "c2": about(
            "Condition",
            "htn",
            code=concept(SNOMED, "38341003"),
            category=[concept("urn:category", "encounter-diagnosis")],
            clinicalStatus=concept("urn:status", "active"),
        ),
        "o1": weight("w2020", "2020-06-30T23:30:00-05:00"),
        "o2": weight("w2024", "2024-03-01"),
        "o3": weight("w2022", "2022"),
        "r1": about(
            "MedicationRequest", "linked", medicationReference={"reference": "urn:uuid:bb"}, **order
        ),
        "r2": about(
            "MedicationRequest",
            "coded",
            medicationCodeableConcept=concept("urn:drug", "2", "Aspirin"),
            status="stopped",
            intent="order",
        ),
        "bb": {
            "resourceType": "Medication",
            "id": "m1",
            "code": concept("urn:drug", "1", "Warfarin"),
        },
    }
    entries = [{"fullUrl": f"urn:uuid:{key}", "resource": r} for key, r in resources.items()]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def card(**fields):
    return {"summary": "Review", "indicator": "info", "source": {"label": "Test"}, **fields}


def service_app(answer):
    """`answer` takes the request's body and returns what a Flask view would."""
    app = Flask(__name__)
    app.seen = []
    prefetch = {"patient": "Patient/{{context.patientId}}"}

    @app.before_request
    def remember():
        app.seen.append((request.url, request.headers.get("Authorization")))

    @app.get("/cds-services")
    def discovery():
        hooks = [("view", "patient-view"), ("check", "order-select"), ("check", "order-sign")]
        listed = [
            {"id": i, "hook": h, "description": "Test", "prefetch": prefetch} for i, h in hooks
        ]
        return {"services": listed}

    @app.post("/cds-services/<path:id>")
    def call(id):
        return answer(request.json)

    return app
