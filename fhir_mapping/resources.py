"""The FHIR R4 (and STU3) data types, and what all resources share.

A struct names only the fields that are read, and the decoder skips the rest. Each resource type's
own struct is in `facts`, with its reader.
"""

from typing import Annotated, ClassVar, TypeVar

from msgspec import Meta, Struct

LONGEST_SYSTEM, LONGEST_CODE = 300, 1000
"""Our limits, in characters, which bound what the terminology remembers."""


_T = TypeVar("_T")


def each_of(given: tuple[_T, ...] | _T) -> tuple[_T, ...]:
    """The values of a field that is a list in one version of FHIR, and single in another."""
    return given if isinstance(given, tuple) else (given,)


class Element(Struct, frozen=True, gc=False, rename="camel"):
    pass


class Coding(Element, frozen=True):
    system: Annotated[str, Meta(max_length=LONGEST_SYSTEM)] | None = None
    code: Annotated[str, Meta(max_length=LONGEST_CODE)] | None = None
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
Modifiers = tuple[Extension, ...] | Extension | None
"""Extensions that change what a resource means. We know none, so any makes it unreadable."""
Dates = tuple[str | None, str | None]


class Identifier(Element, frozen=True):
    type: CodeableConcept = NO_CODE
    system: str | None = None
    value: str | None = None


class Base(Element, frozen=True, tag_field="resourceType", tag=True):
    id: str | None = None


class Clinical(Base, frozen=True):
    """A resource about one patient."""

    always_about_a_patient: ClassVar[bool] = True
    """If so, one that names no patient is a fault in the input."""

    subject: Subject = NO_SUBJECT
    patient: Subject = NO_SUBJECT
    modifier_extension: Modifiers = ()

    @property
    def about(self) -> str | None:
        return self.subject.reference or self.patient.reference

    @property
    def lacks_its_patient(self) -> bool:
        return self.always_about_a_patient and not self.about

    def dates(self) -> Dates:
        """When it was written, and when what it describes happened."""
        return None, None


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
