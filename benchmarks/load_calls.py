"""The kinds of call in the load test, each with the reply that it must get."""

import json
from dataclasses import dataclass
from datetime import date, timedelta

from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.fire import build_request
from cds_service.hooks.discovery import discovery

AS_OF = date(2026, 6, 1)
PLACEHOLDER = b"PATIENTID"

_AF, _COPD, _ORDERS = "af-anticoagulation", "copd-case-finding", "anticoagulant-order-check"
_SNOMED, _LOINC = "http://snomed.info/sct", "http://loinc.org"
_RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
_SUBJECT = {"reference": f"Patient/{PLACEHOLDER.decode()}"}


@dataclass(frozen=True)
class Kind:
    name: str
    share: int
    service: str
    record: str
    outcomes: tuple[str, ...] = ()
    status: int = 200
    overridden: bool = False

    @property
    def path(self):
        return f"/cds-services/{self.service}"

    @property
    def names_patient(self):
        """Whether its card has a suggestion, which is made out to the patient."""
        return self.service != _ORDERS


KINDS = {
    kind.name: kind
    for kind in (
        Kind("untreated", 30, _AF, "untreated", ("recommend-review",)),
        Kind("overridden", 10, _AF, "untreated", ("recommend-review",), overridden=True),
        Kind("treated", 30, _AF, "treated"),
        Kind("smoker", 20, _COPD, "smoker", ("case-find",)),
        Kind("second anticoagulant", 6, _ORDERS, "ordering", ("duplicate-anticoagulant",)),
        Kind("cut short", 2, _AF, "untreated", status=400),
        Kind("expired token", 2, _AF, "untreated", status=401),
        Kind("silenced", 0, _AF, "untreated"),
    )
}


def _coded(system, code):
    return {"coding": [{"system": system, "code": code}]}


def _day(days_ago):
    return str(AS_OF - timedelta(days_ago))


def _condition(code):
    category = _coded(
        "http://terminology.hl7.org/CodeSystem/condition-category", "problem-list-item"
    )
    return {
        "resourceType": "Condition",
        "category": [category],
        "code": _coded(_SNOMED, code),
        "onsetDateTime": _day(400),
    }


def _medicine(code, status="active"):
    return {
        "resourceType": "MedicationRequest",
        "status": status,
        "intent": "order",
        "medicationCodeableConcept": _coded(_RXNORM, code),
        "authoredOn": _day(20),
    }


def _observation(code, days_ago, **value):
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": _coded(_LOINC, code),
        "effectiveDateTime": _day(days_ago),
        **value,
    }


def _measurements(count):
    """Weights and creatinines in turn."""
    for n in range(count):
        code, value, unit = ("29463-7", 80, "kg") if n % 2 else ("2160-0", 0.9, "mg/dL")
        quantity = {
            "value": value,
            "unit": unit,
            "system": "http://unitsofmeasure.org",
            "code": unit,
        }
        yield _observation(code, 10 + 3 * n % 3000, valueQuantity=quantity)


def bodies(resources):
    """A request for each record, of that many resources, about the patient `PLACEHOLDER`."""
    af, hypertension, diabetes = map(_condition, ("49436004", "38341003", "44054006"))
    warfarin, apixaban = _medicine("855332"), _medicine("1364445", "draft")
    smoker = _observation("72166-2", 30, valueCodeableConcept=_coded(_SNOMED, "77176002"))
    dyspnoea = _condition("267036007")
    records = {
        "untreated": (_AF, [af, hypertension, diabetes]),
        "treated": (_AF, [af, hypertension, diabetes, warfarin]),
        "smoker": (_COPD, [smoker, dyspnoea]),
        "ordering": (_ORDERS, [af, hypertension, warfarin]),
    }
    person = {"id": PLACEHOLDER.decode(), "gender": "male", "birthDate": "1956-03-02"}
    found = {}
    for name, (service, facts) in records.items():
        rest = [*facts, *_measurements(resources - len(facts) - 1)]
        chart = [{**each, "id": f"r{n}", "subject": _SUBJECT} for n, each in enumerate(rest)]
        entry = discovery([SERVICES[service]], Site())["services"][0]
        request = build_request(
            entry,
            [{"resourceType": "Patient", **person}, *chart],
            draft_orders=apixaban | {"id": "d"},
        )
        found[name] = json.dumps(request, separators=(",", ":")).encode()
    return found
