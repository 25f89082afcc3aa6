"""Bundles, and the union of every resource type that an entry can hold."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from msgspec import defstruct

from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.organisations import Organization, Practitioner, PractitionerRole
from fhir_mapping.facts.person import Patient
from fhir_mapping.resource_types import readers
from fhir_mapping.resources import Base, Element, OperationOutcome, Unreadable


class Unused(Base, frozen=True):
    """Stands for a resource of a type that no predictor reads."""


class BundleLink(Element, frozen=True):
    relation: str | None = None
    url: str | None = None


class Response(Element, frozen=True):
    status: str | int = "200"

    @property
    def failed(self) -> bool:
        return not str(self.status).startswith("2")


class Entry(Element, frozen=True):
    full_url: str | None = None
    resource: "Resource | None" = None
    response: Response | None = None


class Bundle(Base, frozen=True):
    total: int | None = None
    link: tuple[BundleLink, ...] = ()
    entry: tuple[Entry, ...] = ()

    @property
    def next_url(self) -> str | None:
        """None on the last page; empty if there is a further page but no address for it."""
        for link in self.link:
            if (link.relation or "").lower() == "next":
                return link.url or ""
        return None


_TYPES: tuple[type[Base], ...] = (
    *readers(),
    *(Patient, Medication, Organization, Practitioner, PractitionerRole),
    *(OperationOutcome, Bundle, Unreadable, Unused),
)
DECODED = {kind.__name__: kind for kind in _TYPES}

# Any other type is `Unused` too, but only these can be passed over without decoding it twice.
_COMMON_TYPES = (
    *("Appointment", "Binary", "CarePlan", "CareTeam", "Claim", "Coverage", "Device"),
    *("DiagnosticReport", "DocumentReference", "Encounter", "ExplanationOfBenefit", "Goal"),
    *("ImagingStudy", "Immunization", "Location", "MedicationAdministration", "MedicationDispense"),
    *("Organization", "Practitioner", "PractitionerRole", "Provenance", "QuestionnaireResponse"),
    *("RelatedPerson", "ServiceRequest", "Specimen", "SupplyDelivery"),
)
_PASSED_OVER = [
    defstruct("Unused", (), bases=(Unused,), tag=name, frozen=True)
    for name in _COMMON_TYPES
    if name not in DECODED
]

if TYPE_CHECKING:
    Resource = Base
else:
    Resource = reduce(or_, [*DECODED.values(), *_PASSED_OVER])
