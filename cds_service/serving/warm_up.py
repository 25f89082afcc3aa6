"""Does at start-up what a worker's first card would otherwise wait for."""

from contextlib import suppress
from datetime import date

import msgspec

from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.hooks.call import answer
from cds_service.trust.clients import Clients
from cds_service.web.errors import CallError

_SERVICE = SERVICES["af-anticoagulation"]
_TODAY = date(2026, 1, 1)
_SUBJECT = {"reference": "Patient/warm-up"}


def warm_up(clients: Clients) -> None:
    """Assesses an invented patient, to load the FHIR models, templates and name indexes."""
    for site in [client.site for client in clients.listed.values()] or [clients.anonymous.site]:
        _ = site.terminology.version, site.terminology.diagnosis_mentioned("Sore throat")
        for medicine in ("paracetamol", "apixaban"):  # For a review card, then a safety card.
            with suppress(CallError):
                answer(_SERVICE, _call(site, medicine), site, _TODAY, None)


def _call(site: Site, medicine: str) -> bytes:
    diagnosis = {"subject": _SUBJECT, "code": {"text": "Atrial fibrillation"}}
    order = {
        "subject": _SUBJECT,
        "status": "active",
        "intent": "order",
        "authoredOn": _TODAY,
        "medicationCodeableConcept": {"text": medicine},
    }
    patient = {"id": "warm-up", "birthDate": "1940-01-01", "gender": "female"}
    prefetch = dict.fromkeys(_SERVICE.prefetch(site)) | {
        "patient": {"resourceType": "Patient", **patient},
        "problems": {"resourceType": "Condition", **diagnosis},
        "medicationRequests": {"resourceType": "MedicationRequest", **order},
    }
    context = {"patientId": "warm-up"}
    return msgspec.json.encode(
        {"hook": _SERVICE.hooks[0], "context": context, "prefetch": prefetch}
    )
