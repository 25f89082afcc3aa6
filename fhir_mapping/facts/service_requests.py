"""ServiceRequests: comfort care, orders not to anticoagulate, and tests that are still to come."""

import re
from typing import NamedTuple

from fhir_mapping.dates import When, parse_when
from fhir_mapping.facts.codes import (
    coded,
    diagnosis_by_name,
    label_of,
    names_of,
    reference_to,
    status_of,
)
from fhir_mapping.facts.model import Diagnosis, RecordItem
from fhir_mapping.facts.reasons import read_reasons
from fhir_mapping.facts.refusals import read_refused_therapy
from fhir_mapping.resources import (
    NO_CODE,
    NO_PERIOD,
    Clinical,
    CodeableConcept,
    Dates,
    Element,
    Period,
)
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.panels import BLOOD_COUNT, KIDNEY


class Pending(NamedTuple):
    """A test or review that a card may suggest, and how to tell that it has been ordered."""

    label: str
    concepts: tuple[str, ...]
    names: str
    """A pattern for its names, and those of the panels that include it."""
    panels: tuple[str, ...] = ()
    """The LOINC codes of those panels."""


PENDING = {
    "spirometry_ordered": Pending(
        "Spirometry", ("spirometry",), r"(?<!incentive )spirometry|(lung|pulmonary) function test"
    ),
    "creatinine_ordered": Pending(
        "Creatinine",
        ("obs_creatinine", "obs_egfr"),
        r"^(serum |plasma )?creatinine$|(basic|comprehensive) metabolic|renal (function|profile)"
        r"|urea and electrolytes|\bu&es?\b",
        KIDNEY,
    ),
    "blood_count_ordered": Pending(
        "Blood count",
        ("obs_haemoglobin",),
        r"^ha?emoglobin$|(full|complete) blood count|\b(cbc|fbc)\b",
        BLOOD_COUNT,
    ),
    "urine_acr_ordered": Pending(
        "Urine albumin/creatinine ratio", ("obs_urine_acr",), r"albumin.creatinine ratio"
    ),
    "anticoagulation_review_ordered": Pending(
        "Anticoagulation review", (), r"anticoagula\w+ (review|clinic|service)"
    ),
    "respiratory_review_ordered": Pending("Respiratory review", (), r"(respiratory|copd) review"),
}
_PATTERNS = {name: re.compile(each.names, re.IGNORECASE) for name, each in PENDING.items()}
# As a code status it may follow "DNR" and be followed by its abbreviation.
_COMFORT_CARE = re.compile(
    r"(code status\W+)?((dnr|dni|dnar)\W+)*comfort (care|measures)( only)?( \(\w+\))?", re.I
)
_PALLIATIVE = frozenset({"palliative_care"})
_NOT_YET_DONE = ("draft", "active")  # a card's suggestion, once accepted, may stay a draft
_IN_FORCE = ("active", "completed")
_NOT_ORDERS = ("proposal", "option")


class Meta(Element, frozen=True):
    last_updated: str | None = None


class ServiceRequest(Clinical, frozen=True):
    meta: Meta = Meta()
    status: str | None = None
    intent: str | None = None
    do_not_perform: bool = False
    code: CodeableConcept = NO_CODE
    authored_on: str | None = None
    occurrence_date_time: str | None = None
    occurrence_period: Period = NO_PERIOD
    reason_code: tuple[CodeableConcept, ...] = ()

    def dates(self) -> Dates:
        return self.authored_on, None

    def ordered(self) -> When | None:
        """When it was written. Failing that, when it is for or was saved, whichever is earlier."""
        due = self.occurrence_date_time or self.occurrence_period.start
        others = filter(None, map(parse_when, (due, self.meta.last_updated)))
        return parse_when(self.authored_on) or min(others, default=None)


def read_service_request(
    found: ServiceRequest, terminology: Terminology, out: list[RecordItem]
) -> None:
    status = status_of(found.status)
    in_force = status in _IN_FORCE and status_of(found.intent) not in _NOT_ORDERS
    if found.do_not_perform:
        if in_force:
            read_refused_therapy(
                found, found.code, found.reason_code, found.ordered(), terminology, out
            )
        return
    code = found.code
    concepts = coded(code, terminology) or diagnosis_by_name(code, terminology)
    wanted = _pending(code, concepts) if status in _NOT_YET_DONE else frozenset()
    if in_force and (concepts >= _PALLIATIVE or any(map(_COMFORT_CARE.fullmatch, names_of(code)))):
        wanted |= _PALLIATIVE
    if wanted:
        label = f"Ordered: {label_of(code, terminology)}"
        out.append(Diagnosis(wanted, reference_to(found), label, found.ordered()))
    if in_force and found.reason_code and "spirometry" not in concepts:
        # A test is often ordered to rule its reason out.
        read_reasons(found, found.reason_code, found.ordered(), terminology, out, preventive=True)


def _pending(code: CodeableConcept, concepts: frozenset[str]) -> frozenset[str]:
    codes, names = {coding.code for coding in code.coding}, names_of(code)
    return frozenset(
        name
        for name, each in PENDING.items()
        if not concepts.isdisjoint(each.concepts)
        or not codes.isdisjoint(each.panels)
        or any(map(_PATTERNS[name].search, names))
    )
