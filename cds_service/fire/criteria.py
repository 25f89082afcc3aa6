"""FHIR R4 search parameters: which elements each one reads, and which resources it matches."""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from cds_service.fire.records import Entry, FireError, Json, at

Parameters = list[tuple[str, str]]
Span = tuple[datetime, datetime]

_TOKENS: dict[str, list[tuple[str, ...]]] = {
    "_id": [("id",)],
    "code": [
        ("code",),
        ("medicationCodeableConcept",),
        ("reaction", "substance"),
        ("condition", "code"),
    ],
    "component-code": [("component", "code")],
    "combo-code": [("code",), ("component", "code")],
    "value-concept": [("valueCodeableConcept",)],
    "category": [("category",)],
    "class": [("class",)],
    "type": [("type",)],
    "status": [("status",)],
    "intent": [("intent",)],
    "clinical-status": [("clinicalStatus",)],
    "verification-status": [("verificationStatus",)],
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


class Shelf:
    """The resources of one type that a search chooses from, known by their positions.

    Each parameter is indexed when it is first used.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._tokens: dict[str, dict[str, list[int]]] = {}
        self._spans: dict[str, list[Span | None]] = {}

    def matching(self, parameter: str, value: str) -> set[int]:
        name, _, modifier = parameter.partition(":")
        everything = range(len(self.entries))
        if name in _TOKENS and modifier in ("", "not"):
            index = self._token_index(name)
            found = set().union(*(index[token] for token in index.keys() & value.split(",")))
            return set(everything) - found if modifier else found
        if name in DATES and not modifier:
            tests = [_date_test(name, choice) for choice in value.split(",")]
            spans = list(enumerate(self.spans(name)))
            return {n for meets, want in tests for n, span in spans if span and meets(span, want)}
        if modifier == "missing" and value in ("true", "false"):
            present = self._having(name)
            return present if value == "false" else set(everything) - present
        raise UnsupportedSearch(f"the search parameter {parameter} is not supported")

    def ids(self) -> list[str]:
        return [entry.resource["id"] for entry in self.entries]

    def spans(self, name: str) -> list[Span | None]:
        """The time that a date parameter finds in each resource, or None where it finds none."""
        if name not in self._spans:
            self._spans[name] = [_dated(entry.resource, DATES[name]) for entry in self.entries]
        return self._spans[name]

    def _having(self, name: str) -> set[int]:
        if name in _TOKENS:
            return set().union(*self._token_index(name).values())
        if name in DATES:
            return {n for n, span in enumerate(self.spans(name)) if span}
        if name == "value-quantity":
            return {n for n, entry in enumerate(self.entries) if "valueQuantity" in entry.resource}
        raise UnsupportedSearch(f"the search parameter {name}:missing is not supported")

    def _token_index(self, name: str) -> dict[str, list[int]]:
        """The positions that match each way of writing a token."""
        if name not in self._tokens:
            by_coding = defaultdict(list)
            for position, entry in enumerate(self.entries):
                for coding in _codings(entry.resource, name):
                    by_coding[f"{coding.get('system', '')}|{coding.get('code')}"].append(position)
            index: dict[str, list[int]] = defaultdict(list)
            for token, positions in by_coding.items():
                system, _, code = token.partition("|")
                for form in (token, code, f"{system}|"):
                    index[form] += positions
            self._tokens[name] = index
        return self._tokens[name]


def _codings(resource: Json, name: str) -> list[Json]:
    """Returns what a token parameter finds. A plain code is a Coding with no system."""
    values: list[Any] = []
    for first, *rest in _TOKENS[name]:
        if first in resource:
            values += at(resource[first], *rest)
    if not values and name == "category" and resource["resourceType"] == "Condition":
        return [_PROBLEM]  # Older Synthea writes none, and an EHR files each under some heading.
    codings = []
    for value in values:
        if isinstance(value, str):
            codings.append({"code": value})
        elif isinstance(value, dict):
            codings += at(value.get("coding", value))
    return [coding for coding in codings if isinstance(coding, dict) and "code" in coding]


def _date_test(name: str, text: str) -> tuple[Callable[[Span, Span], bool], Span]:
    prefix, moment = (text[:2], text[2:]) if text[:1].isalpha() else ("eq", text)
    span = _span(moment.replace(" ", "+"))
    if prefix not in _PREFIXES or span is None:
        raise UnsupportedSearch(f"{name}={text} is not a date after eq, lt, le, gt or ge")
    return _PREFIXES[prefix], span


def _dated(resource: Json, fields: tuple[str, ...]) -> Span | None:
    for field in fields:
        if field in resource:
            return _span(resource[field])
    return None


def _span(value: Any) -> Span | None:
    """Returns the first moment that a date or Period covers, and the one just after its last."""
    if isinstance(value, dict):
        start, end = _span(value.get("start")), _span(value.get("end"))
        return ((start or _EVER)[0], (end or _EVER)[1]) if start or end else None
    return _text_span(value) if isinstance(value, str) else None


@lru_cache(maxsize=4096)
def _text_span(value: str) -> Span | None:
    try:
        low = datetime.fromisoformat(value + {4: "-01-01", 7: "-01"}.get(len(value), ""))
        low = low.replace(tzinfo=low.tzinfo or UTC)
        if len(value) == 4:
            return low, low.replace(year=low.year + 1)
        if len(value) == 7:
            return low, (low + timedelta(days=31)).replace(day=1)
        return low, low + (timedelta(days=1) if len(value) == 10 else timedelta(seconds=1))
    except (ValueError, OverflowError):
        return None
