"""The fields of FHIR R4 (and STU3) that riskcards reads. The decoder skips everything else."""

from typing import TYPE_CHECKING

from msgspec import Raw, Struct, defstruct


class Element(Struct, frozen=True, gc=False, rename="camel"):
    pass


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None
    display: str | None = None


class CodeableConcept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str | None = None


class Reference(Element, frozen=True):
    reference: str | None = None
    display: str | None = None


class Subject(Element, frozen=True):
    reference: str | None = None


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Quantity(Element, frozen=True):
    value: float | str | None = None  # converted C-CDA documents quote their numbers
    comparator: str | None = None
    unit: str | None = None
    code: str | tuple[str, ...] | None = None  # GP Connect's own example sends ["d"]


class Range(Element, frozen=True):
    low: Quantity | None = None
    high: Quantity | None = None


class Ratio(Element, frozen=True):
    numerator: Quantity | None = None
    denominator: Quantity | None = None


class Extension(Element, frozen=True):
    url: str = ""
    value_code: str | None = None
    value_string: str | None = None
    value_coding: Coding | None = None
    value_codeable_concept: CodeableConcept | None = None
    extension: tuple["Extension", ...] = ()


NO_CODE = CodeableConcept()
NO_PERIOD = Period()
NO_SUBJECT = Subject()
Status = CodeableConcept | str | None  # a bare string in STU3


class Base(Element, frozen=True, tag_field="resourceType", tag=True):
    id: str | None = None


class Clinical(Base, frozen=True):
    """A resource about one patient."""

    subject: Subject = NO_SUBJECT
    patient: Subject = NO_SUBJECT

    @property
    def about(self) -> str | None:
        return self.subject.reference or self.patient.reference


class HumanName(Element, frozen=True):
    use: str | None = None
    text: str | None = None
    family: str | tuple[str, ...] = ""
    given: str | tuple[str | None, ...] = ()


class Identifier(Element, frozen=True):
    type: CodeableConcept = NO_CODE
    system: str | None = None
    value: str | None = None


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


class Condition(Clinical, frozen=True):
    clinical_status: Status = None
    verification_status: Status = None
    category: tuple[CodeableConcept, ...] | CodeableConcept = ()
    severity: CodeableConcept = NO_CODE
    code: CodeableConcept = NO_CODE
    onset_date_time: str | None = None
    onset_period: Period = NO_PERIOD
    onset_age: Quantity | None = None
    onset_string: str | None = None
    abatement_date_time: str | None = None
    recorded_date: str | None = None
    asserted_date: str | None = None


class Procedure(Clinical, frozen=True):
    status: str | None = None
    not_done: bool = False
    code: CodeableConcept = NO_CODE
    performed_date_time: str | None = None
    performed_period: Period = NO_PERIOD


class Component(Element, frozen=True):
    code: CodeableConcept = NO_CODE
    value_quantity: Quantity | None = None
    value_codeable_concept: CodeableConcept | None = None
    value_string: str | None = None
    value_integer: int | None = None
    value_range: Range | None = None


class Observation(Clinical, frozen=True):
    status: str | None = None
    code: CodeableConcept = NO_CODE
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = NO_PERIOD
    issued: str | None = None
    value_quantity: Quantity | None = None
    value_codeable_concept: CodeableConcept | None = None
    value_string: str | None = None
    value_integer: int | None = None
    value_range: Range | None = None
    value_boolean: bool | None = None
    data_absent_reason: CodeableConcept | None = None
    component: tuple[Component, ...] = ()


class Ingredient(Element, frozen=True):
    item_codeable_concept: CodeableConcept = NO_CODE
    item_reference: Reference = Reference()
    is_active: bool | None = None
    strength: Ratio | None = None


class Medication(Base, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    code: CodeableConcept = NO_CODE
    ingredient: tuple[Ingredient, ...] = ()


class DispenseRequest(Element, frozen=True):
    validity_period: Period = NO_PERIOD
    quantity: Quantity | None = None
    expected_supply_duration: Quantity | None = None


class MedicationUse(Clinical, frozen=True):
    status: str | None = None
    category: tuple[CodeableConcept, ...] | CodeableConcept = ()
    medication_codeable_concept: CodeableConcept = NO_CODE
    medication_reference: Reference | None = None
    contained: tuple[Raw, ...] = ()
    based_on: tuple[Reference, ...] | Reference = ()


class MedicationRequest(MedicationUse, frozen=True):
    intent: str | None = None
    do_not_perform: bool = False
    reported_boolean: bool = False
    reported_reference: Reference | None = None
    authored_on: str | None = None
    dosage_instruction: Raw = Raw()
    dispense_request: DispenseRequest = DispenseRequest()
    prior_prescription: Reference | None = None


class MedicationStatement(MedicationUse, frozen=True):
    taken: str | None = None
    effective_date_time: str | None = None
    effective_period: Period = NO_PERIOD
    date_asserted: str | None = None
    dosage: Raw = Raw()


class Reaction(Element, frozen=True):
    substance: CodeableConcept = NO_CODE


class AllergyIntolerance(Clinical, frozen=True):
    clinical_status: Status = None
    verification_status: Status = None
    code: CodeableConcept = NO_CODE
    reaction: tuple[Reaction, ...] = ()
    onset_date_time: str | None = None
    recorded_date: str | None = None
    asserted_date: str | None = None


class FamilyCondition(Element, frozen=True):
    code: CodeableConcept = NO_CODE
    onset_age: Quantity | None = None
    onset_range: Range | None = None


class FamilyMemberHistory(Clinical, frozen=True):
    status: str | None = None
    date: str | None = None
    relationship: CodeableConcept = NO_CODE
    deceased_age: Quantity | None = None
    condition: tuple[FamilyCondition, ...] = ()


class List(Clinical, frozen=True):
    extension: tuple[Extension, ...] = ()


class Section(Element, frozen=True):
    code: CodeableConcept = NO_CODE
    empty_reason: CodeableConcept | None = None


class Composition(Clinical, frozen=True):
    section: tuple[Section, ...] = ()


class Issue(Element, frozen=True):
    severity: str | None = None
    code: str | None = None
    details: CodeableConcept = NO_CODE


class OperationOutcome(Base, frozen=True):
    issue: tuple[Issue, ...] = ()


class Unreadable(Clinical, frozen=True):
    """Stands where a resource could not be decoded, with what could be made out."""

    type: str | None = None
    cause: str = ""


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


Resource = (
    Observation
    | Condition
    | Procedure
    | MedicationRequest
    | MedicationStatement
    | Medication
    | Patient
    | AllergyIntolerance
    | FamilyMemberHistory
    | List
    | Composition
    | OperationOutcome
    | Bundle
    | Unreadable
    | Unused
)

# Any other type is `Unused` too, but only these can be passed over without decoding it twice.
_OFTEN_UNUSED = (
    *("Appointment", "Binary", "CarePlan", "CareTeam", "Claim", "Coverage", "Device"),
    *("DiagnosticReport", "DocumentReference", "Encounter", "ExplanationOfBenefit", "Goal"),
    *("ImagingStudy", "Immunization", "Location", "MedicationAdministration", "MedicationDispense"),
    *("Organization", "Practitioner", "PractitionerRole", "Provenance", "QuestionnaireResponse"),
    *("RelatedPerson", "ServiceRequest", "Specimen", "SupplyDelivery"),
)
if not TYPE_CHECKING:
    for _name in _OFTEN_UNUSED:
        Resource |= defstruct("Unused", (), bases=(Unused,), tag=_name, frozen=True)
