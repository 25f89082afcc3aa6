"""The Patient resource."""

from collections.abc import Iterator

from fhir_mapping.dates import NEVER, parse_when
from fhir_mapping.facts.codes import coded, id_in, label_of, shortened, status_of
from fhir_mapping.facts.model import Diagnosis, Gap, Person, RecordItem
from fhir_mapping.resources import (
    NO_PERIOD,
    Base,
    CodeableConcept,
    Element,
    Extension,
    Identifier,
    Period,
    Reference,
)
from fhir_mapping.searches import EVERYTHING, PATIENT
from fhir_mapping.terminology import Terminology

_BIRTH_SEX = "/us-core-birthsex"
_ETHNICITY = ("us-core-race", "ethniccategory", "ethniccategory-1")
_FEMALE = {"f": True, "female": True, "m": False, "male": False}


class HumanName(Element, frozen=True):
    use: str | None = None
    text: str | None = None
    family: str | tuple[str, ...] = ""
    given: str | tuple[str | None, ...] = ()


class Address(Element, frozen=True):
    use: str | None = None
    postal_code: str | None = None
    district: str | None = None
    city: str | None = None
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


def read_patient(found: Patient, key: str, terminology: Terminology, out: list[RecordItem]) -> None:
    birth_sex = next((e.value_code for e in found.extension if e.url.endswith(_BIRTH_SEX)), None)
    homes = [a for a in found.address if a.use != "old" and not a.period.end]
    home = min(homes, key=lambda address: address.use != "home", default=None)
    links = [(link.type, link.other.reference) for link in found.link]
    death = found.deceased_date_time
    out.append(
        Person(
            id=key,
            name=_name(found.name),
            identifier=_identifier(found),
            # A birth sex of "UNK" says nothing, so it does not hide the gender.
            female=_FEMALE.get(status_of(birth_sex), _FEMALE.get(status_of(found.gender))),
            born=parse_when(found.birth_date),
            deceased=bool(found.deceased_boolean or (death and not death.startswith(NEVER))),
            died=parse_when(death),
            postcode=home.postal_code if home else None,
            areas=tuple(filter(None, (home.district, home.city))) if home else (),
            replaces=tuple(id_in(other) for kind, other in links if kind == "replaces" and other),
            inactive=found.active in (False, "false"),
        )
    )
    if found.birth_date and not parse_when(found.birth_date):
        out.append(Gap("caveat", PATIENT, "The birth date is not a real date written YYYY-MM-DD."))
    if any(kind == "replaced-by" for kind, _ in links):
        text = "This record was merged into another, which may hold more."
        out.append(Gap("unread", EVERYTHING - PATIENT, text))
    for extension in found.extension:
        if extension.url.lower().endswith(_ETHNICITY):
            for code in _codes(extension):
                if concepts := coded(code, terminology):
                    label = label_of(code, terminology)
                    out.append(Diagnosis(concepts, f"Patient/{key}", label, None))


def _codes(extension: Extension) -> Iterator[CodeableConcept]:
    """US Core's detailed race is more exact than its category, so it stands alone if given."""
    detailed = [part for part in extension.extension if part.url == "detailed"]
    for part in (extension, *(detailed or extension.extension)):
        if part.value_codeable_concept:
            yield part.value_codeable_concept
        elif part.value_coding:
            yield CodeableConcept((part.value_coding,))


def _name(names: tuple[HumanName, ...]) -> str | None:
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
    """An NHS or medical record number. Any other might be a social security number."""
    for each in found.identifier:
        kinds = {coding.code for coding in each.type.coding} | {each.type.text}
        if each.value and ("nhs-number" in (each.system or "") or kinds & {"MR", "MRN"}):
            return shortened(each.value)
    return None
