"""A hook call, as a CDS client builds it from a service's discovery entry."""

import re
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from cds_service.fire.behaviour import Behaviour
from cds_service.fire.criteria import SearchRefused, UnsupportedSearch
from cds_service.fire.ehr import Chart, Ehr, outcome, with_contained_medication
from cds_service.fire.records import Entry, FireError, Json, Records
from cds_service.fire.search import NO_SERVER

ORDER_HOOKS = ("order-select", "order-sign")
CLIENT_ID = "riskcards-fire"

_EPIC_TRIGGERS = {"patient-view": "60", "order-select": "18", "order-sign": "23"}


def build_request(
    service: Json,
    records: Any,
    *,
    patient_id: str | None = None,
    user_id: str | None = None,
    encounter_id: str | None = None,
    draft_orders: Any = None,
    ehr: Ehr = "standard",
    fhir_server: str | None = None,
    access_token: str | None = None,
    notes: list[str] | None = None,
) -> Json:
    """The body of a call to `service`, which is one entry of a discovery document.

    `records` and `draft_orders` are each a resource, a Bundle or a list of them. A prefetch key
    that cannot be filled is left out, as the spec asks, and the reason is appended to `notes`.
    """
    chart = as_chart(records, ehr)
    hook, epic = service["hook"], chart.ehr == "epic"
    context: Json = {
        "userId": user_id or ("PractitionerRole/example" if epic else "Practitioner/example"),
        "patientId": patient_id or chart.records.only_patient_id(),
    }
    if encounter_id:
        context["encounterId"] = encounter_id
    if hook in ORDER_HOOKS:
        context |= _orders(hook, Records(draft_orders), context["patientId"], epic)

    request: Json = {"hook": hook, "hookInstance": str(uuid4()), "context": context}
    if fhir_server:
        request["fhirServer"] = fhir_server
        if access_token:
            request["fhirAuthorization"] = {
                "access_token": access_token,
                "token_type": "Bearer",
                "expires_in": 300,
                "scope": "user/*.read",
                "subject": CLIENT_ID,
            }
    if epic and hook in _EPIC_TRIGGERS:
        request["extension"] = {
            "com.epic.cdshooks.request.bpa-trigger-action": _EPIC_TRIGGERS[hook],
            "com.epic.cdshooks.request.fhir-version": "R4",
        }

    templates = {} if chart.ehr == "minimal" else service.get("prefetch") or {}
    for key, template in templates.items():
        try:
            value = chart.get(_filled(template, context), fhir_server or NO_SERVER)
        except SearchRefused as error:
            value = outcome("error", error.code, str(error))
        except UnsupportedSearch as error:
            if notes is not None:
                notes.append(f"Prefetch key {key} was left out: {error}.")
            continue
        request.setdefault("prefetch", {})[key] = value
    return request


def as_chart(records: Any, ehr: Ehr, server: Behaviour | None = None) -> Chart:
    if isinstance(records, Chart):
        return records
    return Chart(records if isinstance(records, Records) else Records(records), ehr, server)


def _filled(template: str, context: Json) -> str:
    user_type, _, user = context["userId"].partition("/")
    tokens = {f"context.{key}": value for key, value in context.items() if isinstance(value, str)}
    tokens[f"user{user_type}Id"] = user

    def value(match: re.Match[str]) -> str:
        if match[1].strip() not in tokens:
            raise UnsupportedSearch(f"the token {match[0]} has no value in this call")
        return quote(tokens[match[1].strip()])

    return re.sub(r"\{\{([^{}]*)\}\}", value, template)


def _orders(hook: str, drafts: Records, patient_id: str, epic: bool) -> Json:
    """The orders' part of the context. Each is made out to the patient, so one file suits all."""
    listed, selections = [], []
    for entry in drafts:
        resource = entry.resource
        if resource["resourceType"].endswith(("Request", "Order")):
            field = "patient" if "patient" in resource else "subject"
            subject = {"reference": f"Patient/{patient_id}"}
            resource = {"status": "draft", "intent": "order", **resource, field: subject}
            if epic:
                resource = with_contained_medication(resource, drafts)
            selections.append(entry.reference)
        listed.append(Entry(resource, entry.full_url))
    if not selections:
        raise FireError(f"{hook} needs at least one draft order, such as a MedicationRequest.")
    bundle = {
        "resourceType": "Bundle",
        "type": "collection",
        "entry": [
            {**({"fullUrl": entry.full_url} if entry.full_url else {}), "resource": entry.resource}
            for entry in listed
        ],
    }
    return {"draftOrders": bundle, **({"selections": selections} if hook == "order-select" else {})}
