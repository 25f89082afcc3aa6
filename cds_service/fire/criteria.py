"""FHIR R4 search parameters: which elements each one reads, and which resources it matches."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from cds_service.fire.records import Entry, FireError, Json, at

Parameters = list[tuple[str, str]]
Span = tuple[datetime, datetime]

_CODE = ("code", "medicationCodeableConcept", "reaction.substance", "condition.code")
_TOKENS = {
    "_id": ("id",),
    "code": _CODE,
    "component-code": ("component.code",),
    "combo-code": ("code", "component.code"),
    "value-concept": ("valueCodeableConcept",),
    "category": ("category",),
    "class": ("class",),
    "type": ("type",),
    "status": ("status",),
    "intent": ("intent",),
    "clinical-status": ("clinicalStatus",),
    "verification-status": ("verificationStatus",),
}
_EFFECTIVE = ("effectiveDateTime", "effectiveInstant", "effectivePeriod")
DATES = {
    "date": (
        *_EFFECTIVE,
        *("performedDateTime", "performedPeriod", "occurrenceDateTime"),
        *("period", "date", "recordedDate", "authoredOn", "whenHandedOver"),
    ),
    "effective": _EFFECTIVE,
    "effective-time": _EFFECTIVE,
    "authored": ("authoredOn",),
    "authoredon": ("authoredOn",),
    "occurrence": ("occurrenceDateTime", "occurrencePeriod"),
    "whenhandedover": ("whenHandedOver",),
    "whenprepared": ("whenPrepared",),
    "onset-date": ("onsetDateTime", "onsetPeriod"),
    "abatement-date": ("abatementDateTime", "abatementPeriod"),
    "recorded-date": ("recordedDate",),
}
# Those of the parameters above that R4 gives each type. MedicationRequest's `date` is left out:
# in R4 it is the time of a dose, and not of the order.
_IN_R4 = {
    "AllergyIntolerance": "code category type clinical-status verification-status date",
    "Condition": "code category clinical-status verification-status subject "
    "onset-date abatement-date recorded-date",
    "Device": "type status",
    "Encounter": "class type status date subject",
    "FamilyMemberHistory": "code status date",
    "MedicationAdministration": "code status effective-time subject",
    "MedicationDispense": "code type status whenhandedover whenprepared subject",
    "MedicationRequest": "code category status intent authoredon subject",
    "MedicationStatement": "code category status effective subject",
    "Observation": "code component-code combo-code value-concept value-quantity "
    "category status date subject",
    "Procedure": "code category status date subject",
    "ServiceRequest": "code category status intent authored occurrence subject",
}
_PREFIXES: dict[str, Callable[[Span, Span], bool]] = {
    "eq": lambda have, want: want[0] <= have[0] and have[1] <= want[1],
    "lt": lambda have, want: have[0] < want[0],
    "le": lambda have, want: have[0] < want[1],
    "gt": lambda have, want: have[1] > want[1],
    "ge": lambda have, want: have[1] > want[0],
}
_PROBLEM = {
    "system": "http://terminology.hl7.org/CodeSystem/condition-category",
    "code": "problem-list-item",
}
_EVER = (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


class UnsupportedSearch(FireError):
    """A query that the harness cannot run as written. It is never run in part."""

    status, code = 400, "not-supported"


class SearchRefused(UnsupportedSearch):
    """A query that the imitated EHR or server answers with an error."""

    def __init__(self, message: str, status: int = 400, code: str = "not-supported") -> None:
        super().__init__(message)
        self.status, self.code = status, code


def is_in_r4(kind: str, parameter: str) -> bool:
    """Whether R4 gives the type this parameter. A type that is not listed here takes any."""
    name = parameter.partition(":")[0]
    return kind not in _IN_R4 or name in ("_id", "patient", *_IN_R4[kind].split())


def whole_number(name: str, value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", value):
        raise UnsupportedSearch(f"{name}={value} is not a whole number")
    return int(value)


def criterion(parameter: str, value: str) -> Callable[[Entry], bool]:
    """The test that one token or date parameter puts to each resource."""
    name, _, modifier = parameter.partition(":")
    if name in _TOKENS and modifier in ("", "not"):
        wanted, negated = set(value.split(",")), modifier == "not"
        return lambda entry: wanted.isdisjoint(_tokens(entry, name)) is negated
    if name in DATES and not modifier:
        tests = [_date_test(name, choice) for choice in value.split(",")]
        return lambda entry: (
            (span := dated(entry, name)) is not None
            and any(compare(span, want) for compare, want in tests)
        )
    if modifier == "missing" and value in ("true", "false"):
        present = value == "false"
        if name == "value-quantity":
            return lambda entry: ("valueQuantity" in entry.resource) is present
        if name in _TOKENS or name in DATES:
            read = dated if name in DATES else _tokens
            return lambda entry: bool(read(entry, name)) is present
    raise UnsupportedSearch(f"the search parameter {parameter} is not supported")


def _tokens(entry: Entry, name: str) -> set[str]:
    """Every way of writing a token that this resource matches."""
    tokens: set[str] | None = entry.indexed.get(name)
    if tokens is None:
        tokens = entry.indexed[name] = _read_tokens(entry.resource, name)
    return tokens


def _read_tokens(resource: Json, name: str) -> set[str]:
    values = [value for path in _TOKENS[name] for value in at(resource, *path.split("."))]
    codings = values if name == "class" else at(values, "coding")
    if name == "category" and resource["resourceType"] == "Condition" and not values:
        codings = [_PROBLEM]  # Older Synthea writes none, and an EHR files each under some heading.
    tokens = {value for value in values if isinstance(value, str)}
    for coding in codings:
        if isinstance(coding, dict):
            system, code = coding.get("system", ""), coding.get("code")
            tokens |= {f"{code}", f"{system}|{code}", f"{system}|"}
    return tokens


def _date_test(name: str, text: str) -> tuple[Callable[[Span, Span], bool], Span]:
    prefix, moment = (text[:2], text[2:]) if text[:1].isalpha() else ("eq", text)
    span = _span(moment.replace(" ", "+"))
    if prefix not in _PREFIXES or span is None:
        raise UnsupportedSearch(f"{name}={text} is not a date after eq, lt, le, gt or ge")
    return _PREFIXES[prefix], span


def dated(entry: Entry, name: str) -> Span | None:
    """The time that a date parameter finds in the resource, or None if it finds none."""
    if name not in entry.indexed:
        spans = (_span(entry.resource[field]) for field in DATES[name] if field in entry.resource)
        entry.indexed[name] = next(spans, None)
    span: Span | None = entry.indexed[name]
    return span


def _span(value: Any) -> Span | None:
    """From the first moment that a date or Period covers to just after its last."""
    if isinstance(value, dict):
        start, end = _span(value.get("start")), _span(value.get("end"))
        return ((start or _EVER)[0], (end or _EVER)[1]) if start or end else None
    try:
        low = datetime.fromisoformat(value + {4: "-01-01", 7: "-01"}.get(len(value), ""))
        low = low.replace(tzinfo=low.tzinfo or UTC)
        if len(value) == 4:
            return low, low.replace(year=low.year + 1)
        if len(value) == 7:
            return low, (low + timedelta(days=31)).replace(day=1)
        return low, low + (timedelta(days=1) if len(value) == 10 else timedelta(seconds=1))
    except (TypeError, ValueError, OverflowError):
        return None
