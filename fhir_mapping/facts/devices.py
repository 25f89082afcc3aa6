"""Devices that are in the patient: heart valves and left atrial appendage occluders."""

import re
from typing import ClassVar

from fhir_mapping.facts.codes import NONE, coded, label_of, names_of, reference_to, status_of
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.resources import NO_CODE, Clinical, CodeableConcept, Element, each_of
from fhir_mapping.terminology import Terminology

IMPLANTS = frozenset(
    {"mechanical_valve", "tissue_valve", "prosthetic_valve", "laa_percutaneous", "laa_surgical"}
)
_NOT_IN_PLACE = ("inactive", "entered-in-error")

# A Device is usually named in a maker's or a stores catalogue's words, with no code that we list.
_VALVE = re.compile(r"\b(valve|bioprosthesis)\b")
_OF_THE_HEART = re.compile(
    r"\b(heart|cardiac|aortic|mitral|tricuspid|pulmonary|pulmonic|(mechanical|tissue) valve)\b"
)
_NOT_AN_IMPLANT = re.compile(
    r"\b(sizer|holder|tester|catheter|sheath|guidewire|delivery|balloon(?!.expand)|pump|shunt)\b"
)
_NOT_A_NEW_VALVE = re.compile(r"\b(annuloplasty|ring|band|repair|endobronchial)\b|clip\b")
_MECHANICAL = re.compile(
    r"\b(mech(anical)?|metallic|bi-?leaflet|tilting.dis[ck]|caged.ball|on-x)\b"
)
_TISSUE = re.compile(
    r"\b(bioprosthe|biologic|tissue|porcine|bovine|pericardial|(xeno|homo|allo)graft|transcath)"
)
_OCCLUDER = re.compile(r"\bwatchman\b|\b(atrial appendage|laa) (occlu|closure)|amplatzer amulet")
_APPENDAGE_CLIP = re.compile(r"\batriclip\b|\b(atrial appendage|laa)\b.{0,30}\bclip\b")


class DeviceName(Element, frozen=True):
    name: str | None = None


class Device(Clinical, frozen=True):
    always_about_a_patient: ClassVar[bool] = False

    status: str | None = None
    type: CodeableConcept | tuple[CodeableConcept, ...] = NO_CODE
    device_name: tuple[DeviceName, ...] = ()


def read_device(found: Device, terminology: Terminology, out: list[RecordItem]) -> None:
    """Reads an implant as an undated diagnosis, since a Device does not say when it went in."""
    if status_of(found.status) in _NOT_IN_PLACE:
        return
    codes = [*each_of(found.type), *(CodeableConcept(text=each.name) for each in found.device_name)]
    by_code = IMPLANTS & NONE.union(*(coded(code, terminology) for code in codes))
    names = [name for code in codes for name in names_of(code)]
    # A code may say only "valve prosthesis" where the name says which kind.
    is_exact = by_code - {"prosthetic_valve"}
    concepts = by_code if is_exact else by_code | _implant_named(names, terminology)
    if concepts:
        label = label_of(next(code for code in codes if code.text or code.coding), terminology)
        out.append(Diagnosis(concepts, reference_to(found), label, None, by_name=not by_code))


def _implant_named(names: list[str], terminology: Terminology) -> frozenset[str]:
    listed = IMPLANTS & NONE.union(*map(terminology.diagnosis_named, names))
    words = " ".join(names).lower()
    if _APPENDAGE_CLIP.search(words):
        return frozenset({"laa_surgical"})
    if _OCCLUDER.search(words):
        return frozenset({"laa_percutaneous"})
    if not (_VALVE.search(words) and _OF_THE_HEART.search(words)):
        return listed
    mechanical, tissue = bool(_MECHANICAL.search(words)), bool(_TISSUE.search(words))
    if _NOT_AN_IMPLANT.search(words) or (
        _NOT_A_NEW_VALVE.search(words) and not (mechanical or tissue)
    ):
        return listed
    if mechanical == tissue:
        return listed | {"prosthetic_valve"}
    return listed | {"prosthetic_valve", "mechanical_valve" if mechanical else "tissue_valve"}
