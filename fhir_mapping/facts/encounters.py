"""Encounters. Few of the many are ever looked at, so their dates are parsed on demand."""

import re
from functools import lru_cache

from msgspec import Raw, field

from fhir_mapping.facts.codes import id_in, status_of
from fhir_mapping.facts.model import RecordItem, Setting, Visit
from fhir_mapping.resources import (
    NO_PERIOD,
    NO_SUBJECT,
    Clinical,
    CodeableConcept,
    Coding,
    Dates,
    Element,
    Period,
    Subject,
)
from fhir_mapping.terminology import Terminology

_LONGEST_TYPE = 600
_DID_NOT_HAPPEN = ("planned", "cancelled", "entered-in-error")
# HL7 v3 ActEncounterCode, and the words that vendors put beside codes of their own.
_SETTINGS: dict[Setting, re.Pattern[str]] = {
    "inpatient": re.compile(r"(imp|acute|nonac|obsenc|ss) |.*\binpatient"),
    "emergency": re.compile(r"emer |.*\bemergency"),
    "clinic": re.compile(
        r"(amb|hh|vr) |.*\b(outpatient|ambulatory|office|appointment|virtual|clinic\b|follow.up"
        r"|tele(phone|medicine|health)|home visit|gp surgery|surgery consultation)"
    ),
}


class EncounterDiagnosis(Element, frozen=True):
    condition: Subject = NO_SUBJECT


class Hospitalization(Element, frozen=True):
    """Only whether it is present is read."""


class Encounter(Clinical, frozen=True):
    status: str | None = None
    class_: Coding | tuple[CodeableConcept, ...] | str | None = field(name="class", default=None)
    type: Raw = Raw()
    period: Period = NO_PERIOD
    hospitalization: Hospitalization | None = None
    diagnosis: tuple[EncounterDiagnosis, ...] = ()

    def class_coding(self) -> Coding:
        """The class, which is a bare code before STU3 and a list after R4."""
        given = self.class_
        if isinstance(given, tuple):
            return next((coding for each in given for coding in each.coding), Coding())
        return given if isinstance(given, Coding) else Coding(code=given)

    def took_place(self) -> bool:
        return self.status == "finished" or status_of(self.status) not in _DID_NOT_HAPPEN

    def dates(self) -> Dates:
        return (self.period.end, self.period.start) if self.took_place() else (None, None)


def read_encounter(found: Encounter, _: Terminology, out: list[RecordItem]) -> None:
    if not (found.id and found.took_place()):
        return
    start, end = found.period.start, found.period.end
    kind = found.class_coding()
    setting = _setting_named(f"{kind.code} {kind.display}"[:80]) or _setting_of_type(found.type)
    # Some hospitals class a whole stay by how it began: as an emergency, or as planned surgery.
    if found.hospitalization and start and end and end[:10] > start[:10]:
        setting = "inpatient"
    diagnoses = _diagnosis_ids(found) if found.diagnosis else ()
    out.append(Visit(found.id, setting, start or end, end, diagnoses))


def _diagnosis_ids(found: Encounter) -> tuple[str, ...]:
    return tuple(id_in(link) for each in found.diagnosis if (link := each.condition.reference))


def _setting_of_type(raw: Raw) -> Setting | None:
    """Reads the setting from the type, as Epic's class may not vary and GP Connect has none."""
    text = bytes(raw)[:_LONGEST_TYPE].decode(errors="ignore")
    return _setting_named(" ".join(text.split()))


@lru_cache(maxsize=256)
def _setting_named(code_and_display: str) -> Setting | None:
    words = code_and_display.lower()
    return next((setting for setting, names in _SETTINGS.items() if names.match(words)), None)
