"""The compact chart that stands beside the cards. It lists the record, and judges nothing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from cds_service.fire.records import Json, Records, at
from fhir_mapping.dates import parse_when
from fhir_mapping.decoding import decode
from fhir_mapping.facts.model import rounded
from fhir_mapping.reader import Reader, joined
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology

_SECTIONS = {
    "Problems": ("Condition",),
    "Medicines": ("MedicationRequest", "MedicationStatement"),
    "Allergies": ("AllergyIntolerance",),
    "Latest results": ("Observation",),
    "Procedures": ("Procedure",),
    "Risk assessments": ("RiskAssessment",),
}
_ALWAYS_SHOWN = ("Problems", "Medicines")
_DATES = (
    *(("onsetDateTime",), ("effectiveDateTime",), ("performedDateTime",), ("authoredOn",)),
    *((period, "start") for period in ("onsetPeriod", "effectivePeriod", "performedPeriod")),
    *(("occurrenceDateTime",), ("recordedDate",), ("dateAsserted",), ("issued",)),
)
# The parts of LOINC's and SNOMED's names that a chart leaves out.
_CLUTTER = re.compile(
    r" \[\w+/volume\]| in (Serum or Plasma|Blood)$| \((disorder|finding|procedure|situation)\)$"
)
_UNREMARKABLE = ("active", "confirmed", "final", "amended", "corrected")


@dataclass(frozen=True)
class Line:
    label: str
    value: str
    status: str
    """Empty unless it needs saying, as "stopped" does."""
    day: str


def as_record(resources: Iterable[Json], patient_id: str) -> Record:
    """As the engine reads them."""
    reader = Reader(default_terminology())
    bundle = {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}
    reader.add(decode(msgspec.json.encode(bundle)))
    return Record(patient_id, joined(reader.items[patient_id], reader.products))


def patient_alone(records: Records, patient_id: str) -> Record:
    found = records.resolve(f"Patient/{patient_id}")
    return as_record([found.resource] if found else [], patient_id)


def name_in(record: Record) -> str:
    return (record.person and record.person.name) or "Unnamed patient"


def sections(records: Records) -> dict[str, list[Line]]:
    """The newest entry under each name: those in force first, and then by date."""
    found = {}
    for title, kinds in _SECTIONS.items():
        lines = [_line(e.resource, records) for e in records if e.resource["resourceType"] in kinds]
        lines.sort(key=lambda line: line.day, reverse=True)
        lines.sort(key=lambda line: bool(line.status))
        newest: dict[str, Line] = {}
        for line in lines:
            newest.setdefault(line.label, line)
        if lines or title in _ALWAYS_SHOWN:
            found[title] = lines if "RiskAssessment" in kinds else list(newest.values())
    return found


def _first(*candidates: object) -> str:
    return next((text for text in at(list(candidates)) if text and isinstance(text, str)), "")


def _words(concepts: object) -> str:
    return _first(
        at(concepts, "text"), at(concepts, "coding", "display"), at(concepts, "coding", "code")
    )


def _line(resource: Json, records: Records) -> Line:
    link = _first(at(resource, "medicationReference", "reference"))
    drugs = [each for each in at(resource, "contained") if at(each, "id") == [link[1:]]]
    drugs += [entry.resource] if link and (entry := records.resolve(link)) else []
    label = _first(
        _words(at([resource, *drugs], "code") + at(resource, "medicationCodeableConcept")),
        at(resource, "medicationReference", "display"),
        _words(at(resource, "method")),
        resource["resourceType"],
    )
    statuses = [
        *at(resource, "verificationStatus", "coding", "code"),
        *at(resource, "clinicalStatus", "coding", "code"),
        *at(resource, "status"),
    ]
    usual = (*_UNREMARKABLE, *(["completed"] if resource["resourceType"] == "Procedure" else []))
    status = _first([each for each in statuses if each not in usual]).replace("-", " ")
    if status == "completed" and "dispenseRequest" in resource:
        status = "issued"  # A UK prescription is completed as soon as it is issued.
    when = parse_when(_first([at(resource, *path) for path in _DATES]))
    return Line(_CLUTTER.sub("", label), _value(resource), status, when.text if when else "")


def _value(resource: Json) -> str:
    quantities = at([resource, *at(resource, "component")], "valueQuantity")
    measured = [
        _first(at(each, "comparator"))
        + f"{rounded(number)} {_first(at(each, 'unit'), at(each, 'code'))}".rstrip()
        for each in quantities[:2]
        for number in at(each, "value")
        if isinstance(number, int | float) and abs(number) < 1e15
    ]
    return _first(
        ", ".join(measured),
        _words(at(resource, "valueCodeableConcept")),
        at(resource, "valueString"),
        at(resource, "dosageInstruction", "text"),
        at(resource, "dosage", "text"),
    )
