"""One resource as a line of a chart, in the resource's own words."""

import re
from dataclasses import dataclass

from cds_service.fire.records import Json, Records, at
from fhir_mapping.dates import When, parse_when
from fhir_mapping.facts.model import rounded
from fhir_mapping.terminology import default_terminology

_DATES = (
    *(("onsetDateTime",), ("effectiveDateTime",), ("performedDateTime",), ("authoredOn",)),
    *((period, "start") for period in ("onsetPeriod", "effectivePeriod", "performedPeriod")),
    *(("occurrenceDateTime",), ("whenHandedOver",), ("recordedDate",), ("dateAsserted",)),
    *(("effectiveInstant",), ("issued",), ("date",)),
)
# The parts of LOINC's and SNOMED's names that a chart leaves out.
_CLUTTER = re.compile(
    r" \[[\w#]+/volume\]| in (Serum or Plasma|Blood|Platelet poor plasma)( by [\w ]+)?$"
    r"| \((disorder|finding|procedure|situation|qualifier value)\)$"
)
_UNREMARKABLE = ("active", "confirmed", "final", "amended", "corrected")
_COMPLETED = {
    "Procedure": "",
    "FamilyMemberHistory": "",
    "MedicationDispense": "dispensed",
    "MedicationAdministration": "given",
}
_DIASTOLIC = ("8462-4", "271650006")
"""In LOINC and SNOMED CT. A reading in other codes is shown with the name of each part."""


@dataclass(frozen=True)
class Line:
    reference: str
    label: str
    value: str
    notes: tuple[str, ...]
    """Its status where that needs saying, as "stopped" does, and what the engine made of it."""
    when: When | None


def line_of(resource: Json, records: Records) -> Line:
    status = _status(resource)
    return Line(
        f"{resource['resourceType']}/{resource['id']}",
        _CLUTTER.sub("", _label(resource, records)),
        _CLUTTER.sub("", _value(resource)),
        (status,) if status else (),
        parse_when(_first([at(resource, *path) for path in _DATES])),
    )


def _first(*candidates: object) -> str:
    return next((text for text in at(list(candidates)) if text and isinstance(text, str)), "")


def _words(concepts: object) -> str:
    """Returns the record's own words, or else the name that a card gives the code, or the code."""
    codings = at(concepts, "coding")
    ours = [
        default_terminology().display(_first(at(each, "system")), _first(at(each, "code")))
        for each in codings
    ]
    return _first(at(concepts, "text"), at(codings, "display"), ours, at(codings, "code"))


def _label(resource: Json, records: Records) -> str:
    link = _first(at(resource, "medicationReference", "reference"))
    drugs = [each for each in at(resource, "contained") if at(each, "id") == [link[1:]]]
    drugs += [entry.resource] if link and (entry := records.resolve(link)) else []
    return _first(
        _words(at([resource, *drugs], "code") + at(resource, "medicationCodeableConcept")),
        at(resource, "medicationReference", "display"),
        _words(at(resource, "condition", "code")),
        _words(at(resource, "type")),
        at(resource, "deviceName", "name"),
        _words(at(resource, "method")),
        resource["resourceType"],
    )


def _status(resource: Json) -> str:
    kind = resource["resourceType"]
    statuses = [
        *at(resource, "verificationStatus", "coding", "code"),
        *at(resource, "clinicalStatus", "coding", "code"),
        *at(resource, "status"),
    ]
    status = _first([each for each in statuses if each not in _UNREMARKABLE]).replace("-", " ")
    if resource.get("doNotPerform") is True:
        order = "do not give" if kind == "MedicationRequest" else "do not perform"
        return f"{order}, {status}" if status else order
    if status == "completed":
        # A UK prescription is completed as soon as it is issued.
        return "issued" if "dispenseRequest" in resource else _COMPLETED.get(kind, status)
    return status or ("pending" if kind == "ServiceRequest" else "")


def _value(resource: Json) -> str:
    parts = [part for part in at(resource, "component") if _result(part)]
    parts.sort(key=_is_systolic, reverse=True)
    return _first(
        _result(resource),
        _blood_pressure(parts),
        "; ".join(f"{_words(at(part, 'code'))} {_result(part)}" for part in parts[:4]),
        at(resource, "dosageInstruction", "text"),
        at(resource, "dosage", "text"),
        [f"{days} days’ supply" for days in map(_number, at(resource, "daysSupply")) if days],
        _words(at(resource, "relationship")),
    )


def _result(observed: object) -> str:
    quantity = at(observed, "valueQuantity")
    unit = _first(at(quantity, "unit"), at(quantity, "code"))
    unit = {"mm[Hg]": "mmHg", "{INR}": "", "{ratio}": "", "1": ""}.get(unit, unit)
    return _first(
        _number(quantity) and f"{_number(quantity)} {unit}".rstrip(),
        _words(at(observed, "valueCodeableConcept")),
        at(observed, "valueString"),
    )


def _number(quantity: object) -> str:
    numbers = [n for n in at(quantity, "value") if isinstance(n, int | float) and abs(n) < 1e15]
    return _first(at(quantity, "comparator")) + rounded(numbers[0]) if numbers else ""


def _is_systolic(part: Json) -> bool:
    return any(
        "obs_systolic_bp"
        in default_terminology().concepts(_first(at(each, "system")), _first(at(each, "code")))
        for each in at(part, "code", "coding")
    )


def _blood_pressure(parts: list[Json]) -> str:
    """Systolic over diastolic, in whichever order the record has them."""
    systolic = _number(at([part for part in parts if _is_systolic(part)], "valueQuantity"))
    diastolic = [p for p in parts if any(c in _DIASTOLIC for c in at(p, "code", "coding", "code"))]
    return f"{systolic}/{_result(diastolic[0])}" if systolic and diastolic else ""
