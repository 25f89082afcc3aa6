"""Patients with long histories, to be read both as files and from a server."""

from datetime import timedelta

from benchmarks.generate import AS_OF, concept, quantity, term
from benchmarks.invented_codes import LOINC, RXNORM, SNOMED
from benchmarks.long_charts import long_chart
from tests.records import bundle, hook_request

LOINC_OID = "urn:oid:2.16.840.1.113883.6.1"
LOCAL_LOINC = "https://lab.example.org/loinc"
ALIASES = {LOCAL_LOINC: "loinc"}


def _about(patient_id, kind, name, **fields):
    link = "patient" if kind in ("AllergyIntolerance", "Device") else "subject"
    owner = {link: {"reference": f"Patient/{patient_id}"}}
    return {"resourceType": kind, "id": f"{patient_id}-{name}", **owner, **fields}


def _day(days_ago):
    return str(AS_OF - timedelta(days_ago))


def result(patient_id, name, code, **value):
    """A result that is later than any in a long chart."""
    fields = {"category": [term("observation-category", "laboratory")], "code": code, **value}
    return _about(
        patient_id, "Observation", name, status="final", effectiveDateTime=_day(3), **fields
    )


def _awkward_results(patient_id):
    """The latest results, written in ways that a search by LOINC's URL would miss."""
    platelets = {
        "code": concept(LOINC, "777-3", "Platelets"),
        "valueQuantity": quantity(40, "10*3/uL"),
    }
    creatinine, weight = concept(LOINC_OID, "2160-0", "Cr"), concept(LOCAL_LOINC, "29463-7", "Wt")
    return [
        result(patient_id, "oid", creatinine, valueQuantity=quantity(1.9, "mg/dL")),
        result(patient_id, "alias", weight, valueQuantity=quantity(49, "kg")),
        result(patient_id, "panel", concept(LOINC, "58410-2", "CBC panel"), component=[platelets]),
    ]


def _old_and_lasting(patient_id):
    """Entries from eleven years ago that still decide the advice."""
    stroke = concept(SNOMED, "422504002", "Ischaemic stroke")
    category = [term("condition-category", "encounter-diagnosis")]
    warfarin = concept(RXNORM, "855332", "Warfarin 5 mg tablet")
    order = {"status": "stopped", "intent": "order", "medicationCodeableConcept": warfarin}
    return [
        _about(
            patient_id,
            "Condition",
            "stroke",
            code=stroke,
            category=category,
            onsetDateTime=_day(4000),
        ),
        _about(patient_id, "MedicationRequest", "warfarin", authoredOn=_day(3900), **order),
    ]


def _only_dispensed(patient_id):
    fields = {"medicationCodeableConcept": concept(RXNORM, "1364435", "Apixaban 2.5 mg tablet")}
    fields |= {"whenHandedOver": _day(10), "daysSupply": {"value": 30, "unit": "d"}}
    return [_about(patient_id, "MedicationDispense", "supply", status="completed", **fields)]


def _younger_smoker(patient_id):
    """Of an age for COPD case-finding, with breathlessness among years of other diagnoses."""
    person, *rest = long_chart("no-af", patient_id=patient_id)
    smoker = concept(SNOMED, "77176002", "Smoker")
    status = concept(LOINC, "72166-2", "Smoking status")
    dyspnoea = {"code": concept(SNOMED, "267036007", "Dyspnoea"), "onsetDateTime": _day(200)}
    return [
        person | {"birthDate": "1956-03-02"},
        *rest,
        result(patient_id, "smoking", status, valueCodeableConcept=smoker),
        _about(patient_id, "Condition", "dyspnoea", **dyspnoea),
    ]


def _chart(patient_id, story, more=lambda _: [], **options):
    return [*long_chart(story, patient_id=patient_id, **options), *more(patient_id)]


CHARTS = {
    chart[0]["id"]: chart
    for chart in (
        _chart("untreated", "untreated", _old_and_lasting),
        _chart("overdosed", "overdosed", referenced=True, stay=True),
        _chart("awkward", "treated", _awkward_results),
        _chart("dispensed", "untreated", _only_dispensed),
        _younger_smoker("smoker"),
    )
}


def whole_chart_request(chart, service="af-anticoagulation", **context):
    """A hook call that holds the whole chart, even the types that no template asks for."""
    request = hook_request(*chart, service=service, **context)
    entries = (entry for each in request["prefetch"].values() for entry in each.get("entry", ()))
    sent = {entry["resource"]["id"] for entry in entries}
    request["prefetch"]["rest"] = bundle(*(each for each in chart[1:] if each["id"] not in sent))
    return request
