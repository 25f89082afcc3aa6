"""The Patient resource."""

import re
from collections.abc import Iterator
from typing import Any

from fhir_mapping.dates import When, parse_when
from fhir_mapping.facts.codes import coded, id_in, label_of, shortened, status_of
from fhir_mapping.facts.contact import best_contact, links_in, text_in
from fhir_mapping.facts.model import Diagnosis, Gap, Person, RecordItem
from fhir_mapping.resources import (
    NO_PERIOD,
    Base,
    CodeableConcept,
    Element,
    Extension,
    Identifier,
    Modifiers,
    Period,
    Reference,
)
from fhir_mapping.searches import PATIENT
from fhir_mapping.terminology import Terminology

_BIRTH_SEX = "/us-core-birthsex"
_ETHNICITY = ("us-core-race", "ethniccategory", "ethniccategory-1")
# What databases write for "no date": a year to 1900, the Unix epoch, or the end of time.
_PLACEHOLDER_DEATH = re.compile(r"(0...|1[0-8]..|1900|2999|[3-9]...)(-|$)|1970-01-01|1969-12-31")
_FEMALE = {"f": True, "female": True, "m": False, "male": False}


class HumanName(Element, frozen=True):
    use: str | None = None
    text: str | None = None
    family: str | tuple[str, ...] = ""
    given: str | tuple[str | None, ...] = ()
    prefix: Any = None


class Address(Element, frozen=True):
    use: str | None = None
    postal_code: str | None = None
    district: str | None = None
    city: str | None = None
    text: Any = None
    line: Any = None
    state: Any = None
    period: Period = NO_PERIOD


class PatientLink(Element, frozen=True):
    other: Reference = Reference()
    type: str | None = None


class Patient(Base, frozen=True):
    active: object = None  # no score reads it, so no value of it may spoil the Patient
    identifier: tuple[Identifier, ...] = ()
    name: tuple[HumanName, ...] = ()
    gender: str | None = None
    birth_date: str | None = None
    deceased_boolean: bool | None = None
    deceased_date_time: str | None = None
    address: tuple[Address, ...] = ()
    extension: tuple[Extension, ...] = ()
    link: tuple[PatientLink, ...] = ()
    modifier_extension: Modifiers = ()
    # No advice reads these, so no shape of them may spoil the Patient.
    telecom: Any = None
    general_practitioner: Any = None
    managing_organization: Any = None

    def linked(self, kind: str) -> tuple[str, ...]:
        """The ids of the other Patients that its links of this type refer to."""
        others = [link.other.reference for link in self.link if link.type == kind]
        return tuple(id_in(other) for other in others if other and id_in(other) != self.id)


def read_patient(found: Patient, key: str, terminology: Terminology, out: list[RecordItem]) -> None:
    birth_sex = next((e.value_code for e in found.extension if e.url.endswith(_BIRTH_SEX)), None)
    homes = [a for a in found.address if a.use != "old" and not a.period.end]
    home = min(homes, key=lambda address: address.use != "home", default=None)
    born = parse_when(found.birth_date)
    death = _real_death(found.deceased_date_time, born)
    out.append(
        Person(
            id=key,
            name=name_in(found.name),
            identifier=_identifier(found),
            # A birth sex of "UNK" says nothing, so it does not hide the gender.
            female=_FEMALE.get(status_of(birth_sex), _FEMALE.get(status_of(found.gender))),
            born=born,
            deceased=bool(found.deceased_boolean or death),
            died=parse_when(death),
            postcode=home.postal_code if home else None,
            areas=tuple(filter(None, (home.district, home.city))) if home else (),
            replaces=found.linked("replaces"),
            inactive=found.active in (False, "false"),
            replaced_by=found.linked("replaced-by"),
            organisation=next(iter(links_in(found.managing_organization)), None),
            practitioners=links_in(found.general_practitioner),
            phone=best_contact(found.telecom, "phone", "sms"),
            email=best_contact(found.telecom, "email"),
            address=_on_one_line(home) if home else None,
        )
    )
    if found.birth_date and not born:
        out.append(Gap("caveat", PATIENT, "The birth date is not a real date written YYYY-MM-DD."))
    for extension in found.extension:
        if extension.url.lower().endswith(_ETHNICITY):
            for code in _codes(extension):
                if concepts := coded(code, terminology):
                    label = label_of(code, terminology)
                    out.append(Diagnosis(concepts, f"Patient/{key}", label, None))


def _real_death(written: str | None, born: When | None) -> str | None:
    """Returns the date of death, unless it is a placeholder for the living or precedes birth."""
    written = (written or "").strip()
    died = parse_when(written)
    if _PLACEHOLDER_DEATH.match(written) or (died and born and died.last < born.first):
        return None
    return written or None


def _on_one_line(address: Address) -> str | None:
    lines = address.line if type(address.line) is list else [address.line]
    street = [line for line in map(text_in, lines) if line]
    if not street and (whole := text_in(address.text)):
        return whole
    places = map(text_in, (address.city, address.district, address.state, address.postal_code))
    return ", ".join([*street, *filter(None, places)]) or None


def _codes(extension: Extension) -> Iterator[CodeableConcept]:
    """Yields an ethnicity's codes. US Core's detailed race, if given, replaces its category."""
    detailed = [part for part in extension.extension if part.url == "detailed"]
    for part in (extension, *(detailed or extension.extension)):
        if part.value_codeable_concept:
            yield part.value_codeable_concept
        elif part.value_coding:
            yield CodeableConcept((part.value_coding,))


def name_in(names: tuple[HumanName, ...]) -> str | None:
    """Returns the official name if there is one, as given names and then family name."""
    rank = {"official": 0, "usual": 1, "old": 3, "maiden": 3}
    name = min(names, key=lambda name: rank.get(name.use or "", 2), default=None)
    if name is None:
        return None
    parts = [
        word
        for field in (name.given, name.family)
        for word in ((field,) if isinstance(field, str) else field)
        if word
    ]
    return shortened(" ".join(parts) or name.text or "") or None


def _identifier(found: Patient) -> str | None:
    """Returns an NHS or medical record number. Any other might be a social security number."""
    for each in found.identifier:
        kinds = {coding.code for coding in each.type.coding} | {each.type.text}
        if each.value and ("nhs-number" in (each.system or "") or kinds & {"MR", "MRN"}):
            return shortened(each.value)
    return None
