"""The practices and clinicians that a Patient refers to. Only worklists use their names."""

from fhir_mapping.facts.person import HumanName
from fhir_mapping.resources import Base, Identifier, Reference

DIRECTORY_TYPES = ("Organization", "Practitioner", "PractitionerRole")


class Organization(Base, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    name: str | None = None


class Practitioner(Base, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    name: tuple[HumanName, ...] | HumanName = ()


class PractitionerRole(Base, frozen=True):
    practitioner: Reference = Reference()
    organization: Reference = Reference()
