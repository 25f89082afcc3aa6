"""Builders for tiny FHIR records, and ways to run them."""

import json
from datetime import date, timedelta
from itertools import count
from pathlib import Path

from cds_service.advice import assess
from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.hooks.call import answer
from fhir_mapping.decoding import decode
from fhir_mapping.reader import Reader, joined
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DEMO_PATIENTS = ROOT / "cds_service" / "demo" / "patients"
TODAY = date(2026, 6, 1)

SNOMED = "http://snomed.info/sct"
LOINC = "http://loinc.org"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
DMD = "https://dmd.nhs.uk"
ICD10CM = "http://hl7.org/fhir/sid/icd-10-cm"

AF, HYPERTENSION, DIABETES, HEART_FAILURE = "49436004", "38341003", "44054006", "84114007"
STROKE, TIA, INFARCTION, COPD, DYSPNOEA = (
    "230690007",
    "266257000",
    "22298006",
    "13645005",
    "267036007",
)
SMOKER, EX_SMOKER, NEVER_SMOKED = "449868002", "8517006", "266919005"
WARFARIN, APIXABAN_5, APIXABAN_2_5 = "855332", "1364445", "1364435"
SUBJECT = {"reference": "Patient/p1"}
_ids = count(1)


def ago(days):
    return (TODAY - timedelta(days=days)).isoformat()


def concept(code, system=SNOMED, display=None):
    """A code, or words if it is not one."""
    if isinstance(code, dict):
        return code
    if " " in code or code.isalpha():
        return {"text": code}
    return {
        "coding": [{"system": system, "code": code} | ({"display": display} if display else {})]
    }


def resource(kind, **fields):
    owner = "patient" if kind in ("AllergyIntolerance", "FamilyMemberHistory") else "subject"
    whole = {"resourceType": kind, "id": f"r{next(_ids)}", owner: SUBJECT} | fields
    return {name: value for name, value in whole.items() if value is not None}


def patient(age=70, gender="male", **fields):
    born = f"{TODAY.year - age}-01-15" if age is not None else None
    return resource(
        "Patient", **{"id": "p1", "subject": None, "gender": gender, "birthDate": born} | fields
    )


def condition(code, on="2020-03-02", system=SNOMED, category="problem-list-item", **fields):
    for name, path in (("clinicalStatus", "clinical"), ("verificationStatus", "ver-status")):
        if isinstance(fields.get(name), str):
            fields[name] = concept_of(f"condition-{path}", fields[name])
    categories = [concept_of("condition-category", category)] if category else None
    return resource(
        "Condition", code=concept(code, system), onsetDateTime=on, category=categories, **fields
    )


def concept_of(code_system, code):
    return {
        "coding": [{"system": f"http://terminology.hl7.org/CodeSystem/{code_system}", "code": code}]
    }


def procedure(code, on="2020-03-02", system=SNOMED, status="completed", **fields):
    return resource(
        "Procedure", code=concept(code, system), performedDateTime=on, status=status, **fields
    )


def observation(
    code, value=None, unit=None, on="2026-03-02", system=LOINC, comparator=None, **fields
):
    if value is not None:
        quantity = {"value": value, "code": unit, "comparator": comparator}
        fields["valueQuantity"] = {
            name: each for name, each in quantity.items() if each is not None
        }
    return resource(
        "Observation",
        **{"status": "final", "code": concept(code, system), "effectiveDateTime": on} | fields,
    )


def smoking(answer_code, on="2026-03-02"):
    return observation("72166-2", on=on, valueCodeableConcept=concept(answer_code))


def creatinine(mg_dl, on="2026-03-02"):
    return observation("2160-0", mg_dl, "mg/dL", on)


def weight(kg, on="2026-03-02"):
    return observation("29463-7", kg, "kg", on)


def medicine(code, status="active", on="2026-03-02", system=RXNORM, sig=None, **fields):
    given = {
        "status": status,
        "intent": "order",
        "authoredOn": on,
        "medicationCodeableConcept": concept(code, system) if code else None,
        "dosageInstruction": [{"text": sig}] if sig else None,
    }
    return resource("MedicationRequest", **given | fields)


def issue(code, on, days=28, system=RXNORM, **fields):
    """A completed community supply."""
    supply = {"expectedSupplyDuration": {"value": days, "code": "d"}}
    return medicine(code, "completed", on, system, dispenseRequest=supply, **fields)


def statement(code, status="active", system=RXNORM, **fields):
    named = concept(code, system)
    return resource("MedicationStatement", status=status, medicationCodeableConcept=named, **fields)


def referring(reference, display=None, **fields):
    """An order that names its drug by reference."""
    link = {"reference": reference} | ({"display": display} if display else {})
    return medicine(None, medicationReference=link, **fields)


def medication(name, code, system=RXNORM, **fields):
    return resource("Medication", id=name, subject=None, code=concept(code, system), **fields)


def operation_outcome(severity="error", code="exception", epic_code=None):
    details = {"details": concept(epic_code, "urn:oid:1.2.840.657369")} if epic_code else {}
    issues = [{"severity": severity, "code": code} | details]
    return {"resourceType": "OperationOutcome", "issue": issues}


def bundle(*resources, **fields):
    entries = {"entry": [{"resource": each} for each in resources]} if resources else {}
    return {"resourceType": "Bundle", "type": "searchset", **entries, **fields}


def record_of(*resources, as_of=None):
    """With a man of 70 unless a Patient is among them."""
    if not any(
        isinstance(each, dict) and each.get("resourceType") == "Patient" for each in resources
    ):
        resources = (patient(), *resources)
    reader = Reader(default_terminology(), as_of)
    reader.add(decode(json.dumps(bundle(*resources)).encode()))
    return Record("p1", joined(reader.items["p1"], reader.products))


def assessed(*resources, as_of=TODAY, edits=None, **site):
    return assess(record_of(*resources), as_of, Site(**site), edits)


def predictor(name, *resources):
    return assessed(*resources).chart[name]


def hook_request(*resources, service="af-anticoagulation", **context):
    """With every prefetch key filled. Each resource goes under the first key for its type."""
    offered = SERVICES[service]
    left = list(resources)
    prefetch = {}
    for key, template in offered.prefetch(Site()).items():
        kind = template.replace("/", "?").partition("?")[0]
        kinds = (kind, "Medication") if kind == "MedicationRequest" else (kind,)
        found = [each for each in left if each["resourceType"] in kinds]
        left = [each for each in left if each["resourceType"] not in kinds]
        prefetch[key] = bundle(*found) if kind != "Patient" else found[0] if found else patient()
    return {
        "hook": offered.hooks[-1],
        "hookInstance": "d1577c69-dfbe-44ad-ba6d-3e05e953b2ea",
        "context": {"userId": "Practitioner/u1", "patientId": prefetch["patient"].get("id", "p1")}
        | context,
        "prefetch": prefetch,
    }


def cards_for(request, service="af-anticoagulation", **site):
    reply = answer(SERVICES[service], json.dumps(request).encode(), Site(**site), TODAY, None)
    return [alert.card for alert in reply.alerts]


def outcomes(cards):
    return [card.extension["org.riskcards.outcome"] for card in cards]
