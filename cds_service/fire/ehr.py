"""How real EHRs depart from a textbook CDS client and FHIR server."""

import re
from typing import Literal, get_args
from urllib.parse import parse_qsl
from uuid import uuid4

from cds_service.fire.behaviour import Behaviour
from cds_service.fire.criteria import Parameters, SearchRefused, UnsupportedSearch
from cds_service.fire.records import Entry, FireError, Json, Records, at
from cds_service.fire.search import NO_SERVER, search

Ehr = Literal["standard", "epic", "oracle", "minimal"]

_EPIC_CODES = "urn:oid:1.2.840.114350.1.13.0.1.7.2.657369"
_ORACLE_LACKS = {
    "Condition": {"code", "_sort", "_count"},
    "MedicationRequest": {"code", "_include"},
    "Observation": {"_sort", "_count"},
}
_ORACLE_PAGE, _ORACLE_LARGEST_PAGE = 50, 200


def outcome(severity: str, code: str, text: str, **details: object) -> Json:
    issue = {"severity": severity, "code": code, "details": {**details, "text": text}}
    return {"resourceType": "OperationOutcome", "issue": [issue]}


def fires(ehr: Ehr, hook: str) -> bool:
    if ehr == "oracle":
        return hook == "patient-view"
    return not (ehr == "epic" and hook == "encounter-start")


class Chart:
    """Records as one kind of EHR would hold them and answer for them."""

    def __init__(
        self, records: Records, ehr: Ehr = "standard", server: Behaviour | None = None
    ) -> None:
        if ehr not in get_args(Ehr):
            raise FireError(f"{ehr!r} is not one of {', '.join(get_args(Ehr))}.")
        self.ehr, self.server = ehr, server
        self.records = records
        if ehr in ("epic", "oracle"):
            reshape = _as_epic if ehr == "epic" else _as_oracle
            self.records = Records(
                Entry(resource, entry.full_url if resource["id"] == entry.resource["id"] else None)
                for entry in records
                for resource in reshape(entry.resource, records)
            )

    def get(self, query: str, base: str = NO_SERVER) -> Json | None:
        """The answer to a relative FHIR URL. None is a read that found nothing."""
        path, _, text = query.lstrip("/").partition("?")
        if self.server:
            text = self.server.received(path.partition("/")[0], text)
        parameters = [pair for pair in parse_qsl(text, True) if pair[0] != "_format"]
        if re.fullmatch(r"[A-Z][A-Za-z]+/[^/$]+", path) and not parameters:
            entry = self.records.resolve(path)
            return entry.resource if entry else None
        if not re.fullmatch(r"[A-Z][A-Za-z]+", path):
            raise UnsupportedSearch(f"{path} is neither a plain read nor a search of one type")
        if self.ehr == "epic":
            return _epic_search(self, path, parameters, base)
        if self.ehr == "oracle":
            parameters = _oracle_parameters(path, parameters)
        return search(self.records, path, parameters, base, self.server)

    def answer(self, query: str, base: str) -> tuple[int, Json]:
        """The HTTP status and body with which a server answers a relative FHIR URL."""
        try:
            found = self.get(query, base)
        except UnsupportedSearch as error:
            return error.status, outcome("error", error.code, str(error))
        return (200, found) if found else (404, outcome("error", "not-found", "No such resource."))

    def create(self, kind: str, resource: object) -> Json:
        """File a resource under a new id, so that later searches find it, and return it."""
        if not isinstance(resource, dict) or resource.get("resourceType") != kind:
            raise FireError(f"it is not a {kind}")
        if self.server and kind in self.server.lacks:
            raise FireError(f"this server does not hold {kind} resources")
        created = {**resource, "id": str(uuid4())}
        self.records.add(created)
        return created


def with_contained_medication(order: Json, records: Records) -> Json:
    """The order with its drug as a contained Medication, where the drug can be found."""
    medication = _medication(order, records)
    if medication is None:
        return order
    contained = [*at(order, "contained"), {**medication, "id": "drug"}]
    return {**_pointing_at(order, "#drug", medication), "contained": contained}


def _medication(order: Json, records: Records) -> Json | None:
    if code := order.get("medicationCodeableConcept"):
        return {"resourceType": "Medication", "id": f"drug-{order['id']}", "code": code}
    targets = (records.resolve(str(link)) for link in at(order, "medicationReference", "reference"))
    return next((target.resource for target in targets if target), None)


def _pointing_at(order: Json, reference: str, medication: Json) -> Json:
    names = [
        *at(order, "medicationReference", "display"),
        *at(medication, "code", "text"),
        *at(medication, "code", "coding", "display"),
    ]
    link = {"reference": reference, **({"display": names[0]} if names else {})}
    return {**_without(order, "medicationCodeableConcept"), "medicationReference": link}


def _without(resource: Json, *fields: str) -> Json:
    return {key: value for key, value in resource.items() if key not in fields}


def _as_epic(resource: Json, records: Records) -> list[Json]:
    kind = resource["resourceType"]
    if kind == "MedicationRequest" and (medication := _medication(resource, records)):
        return [_pointing_at(resource, f"Medication/{medication['id']}", medication), medication]
    if kind == "Condition" and "encounter-diagnosis" in at(resource, "category", "coding", "code"):
        statuses = ("clinicalStatus", "verificationStatus")
        codes = [code for field in statuses for code in at(resource, field, "coding", "code")]
        # Dropping any other status would change what the record says.
        if all(code in ("active", "confirmed") for code in codes):
            return [_without(resource, *statuses)]
    return [resource]


def _as_oracle(resource: Json, records: Records) -> list[Json]:
    if resource["resourceType"] != "MedicationRequest":
        return [resource]
    if "medicationReference" in resource:
        resource = with_contained_medication(resource, records)
    if (resource.get("status"), resource.get("intent")) == ("active", "order"):
        resource = {**resource, "intent": "plan", "reportedBoolean": True}
    return [resource]


def _epic_search(chart: Chart, kind: str, parameters: Parameters, base: str) -> Json:
    if kind == "Observation" and not {"category", "code"} & dict(parameters).keys():
        raise SearchRefused(
            "Epic refuses an Observation search without category or code", code="required"
        )
    parameters = [pair for pair in parameters if pair[0] != "_include"]
    bundle = search(chart.records, kind, parameters, base, chart.server)
    listed = bundle.setdefault("entry", [])
    bundle["total"] = len(listed)
    code, issue, text = (
        ("59204", "suppressed", "This client may not see some sub-types of this resource.")
        if listed
        else ("4101", "processing", "The search found nothing.")
    )
    warning = outcome("warning", issue, text, coding=[{"system": _EPIC_CODES, "code": code}])
    listed.append({"resource": warning, "search": {"mode": "outcome"}})
    return bundle


def _oracle_parameters(kind: str, parameters: Parameters) -> Parameters:
    kept = [pair for pair in parameters if pair[0] not in _ORACLE_LACKS.get(kind, ())]
    if kind != "Observation":
        return kept
    asked = dict(parameters).get("_count", "")
    count = min(int(asked), _ORACLE_LARGEST_PAGE) if asked.isdecimal() else _ORACLE_PAGE
    return [*kept, ("_sort", "-date"), ("_count", str(count))]
