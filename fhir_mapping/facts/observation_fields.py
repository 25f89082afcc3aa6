"""The fields of an Observation that are read."""

from fhir_mapping.resources import (
    NO_CODE,
    NO_PERIOD,
    Clinical,
    CodeableConcept,
    Dates,
    Element,
    Modifiers,
    Period,
    Quantity,
    Range,
)


class Component(Element, frozen=True):
    code: CodeableConcept = NO_CODE
    value_quantity: Quantity | None = None
    value_codeable_concept: CodeableConcept | None = None
    value_string: str | None = None
    value_integer: int | None = None
    value_range: Range | None = None
    modifier_extension: Modifiers = ()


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

    def dates(self) -> Dates:
        taken = self.effective_date_time or self.effective_instant
        return self.issued, taken or self.effective_period.end or self.effective_period.start
