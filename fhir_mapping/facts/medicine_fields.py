"""The fields of the medicine resources that are read."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Raw, json

from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.resources import (
    NO_CODE,
    NO_PERIOD,
    Base,
    Clinical,
    CodeableConcept,
    Dates,
    Element,
    Identifier,
    Modifiers,
    Period,
    Quantity,
    Ratio,
    Reference,
)


class Ingredient(Element, frozen=True):
    item_codeable_concept: CodeableConcept = NO_CODE
    item_reference: Reference = Reference()
    is_active: bool | None = None
    strength: Ratio | None = None


class Medication(Base, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    code: CodeableConcept = NO_CODE
    ingredient: tuple[Ingredient, ...] = ()
    modifier_extension: Modifiers = ()


class DispenseRequest(Element, frozen=True):
    validity_period: Period = NO_PERIOD
    quantity: Quantity | None = None
    expected_supply_duration: Quantity | None = None
    number_of_repeats_allowed: int | None = None
    modifier_extension: Modifiers = ()


class MedicationUse(Clinical, frozen=True):
    status: str | None = None
    category: tuple[CodeableConcept, ...] | CodeableConcept = ()
    medication_codeable_concept: CodeableConcept = NO_CODE
    medication_reference: Reference | None = None
    contained: tuple[Raw, ...] = ()
    based_on: tuple[Reference, ...] | Reference = ()
    context: Reference | None = None  # the Encounter; an R4 request calls it `encounter`
    reason_code: tuple[CodeableConcept, ...] | CodeableConcept = ()


class MedicationRequest(MedicationUse, frozen=True):
    intent: str | None = None
    encounter: Reference | None = None
    status_reason: CodeableConcept = NO_CODE
    do_not_perform: bool = False
    reported_boolean: bool = False
    reported_reference: Reference | None = None
    authored_on: str | None = None
    dosage_instruction: Raw = Raw()
    dispense_request: DispenseRequest = DispenseRequest()
    prior_prescription: Reference | None = None

    def dates(self) -> Dates:
        return self.authored_on, None


class MedicationStatement(MedicationUse, frozen=True):
    taken: str | None = None
    status_reason: tuple[CodeableConcept, ...] | CodeableConcept = ()
    effective_date_time: str | None = None
    effective_period: Period = NO_PERIOD
    date_asserted: str | None = None
    dosage: Raw = Raw()

    def dates(self) -> Dates:
        return self.date_asserted, self.effective_date_time or self.effective_period.start


class MedicationDispense(MedicationUse, frozen=True):
    not_done: bool = False
    authorizing_prescription: tuple[Reference, ...] | Reference = ()
    quantity: Quantity | None = None
    days_supply: Quantity | None = None
    when_prepared: str | None = None
    when_handed_over: str | None = None
    dosage_instruction: Raw = Raw()

    def dates(self) -> Dates:
        return None, self.when_handed_over or self.when_prepared


class MedicationAdministration(MedicationUse, frozen=True):
    not_given: bool = False
    request: Reference | None = None
    effective_date_time: str | None = None
    effective_period: Period = NO_PERIOD
    dosage: Raw = Raw()

    def dates(self) -> Dates:
        return None, self.effective_date_time or self.effective_period.start


_decode_medication = json.Decoder(Medication, strict=False).decode


def contained_medications(found: MedicationUse) -> Iterator[Medication]:
    """The Medications inside a resource, leaving out any that cannot be decoded."""
    for contained in found.contained:
        with suppress(*NOT_JSON):
            yield _decode_medication(contained)
