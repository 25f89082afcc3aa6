"""A small FHIR R4 search: the subset that CDS Hooks asks prefetch templates to keep to."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from cds_service.fire.records import Entry, FireError, Json, Records, at

Parameters = list[tuple[str, str]]
Span = tuple[datetime, datetime]

NO_SERVER = "https://ehr.invalid/fhir"
"""The base of paging links when no server stands behind a search."""

_TOKENS = {
    "_id": ("id",),
    "code": ("code", "medicationCodeableConcept"),
    "category": ("category",),
    "status": ("status",),
    "intent": ("intent",),
    "clinical-status": ("clinicalStatus",),
    "verification-status": ("verificationStatus",),
}
_EFFECTIVE = ("effectiveDateTime", "effectiveInstant", "effectivePeriod")
_DATES = {
    "date": (
        *_EFFECTIVE,
        *("performedDateTime", "performedPeriod", "occurrenceDateTime"),
        *("period", "date", "recordedDate", "authoredOn"),
    ),
    "effective": _EFFECTIVE,
    "authored": ("authoredOn",),
    "authoredon": ("authoredOn",),
    "onset-date": ("onsetDateTime", "onsetPeriod"),
    "recorded-date": ("recordedDate",),
}
_PREFIXES: dict[str, Callable[[Span, Span], bool]] = {
    "eq": lambda have, want: want[0] <= have[0] and have[1] <= want[1],
    "lt": lambda have, want: have[0] < want[0],
    "le": lambda have, want: have[0] < want[1],
    "gt": lambda have, want: have[1] > want[1],
    "ge": lambda have, want: have[1] > want[0],
}
_INCLUDES = {
    "medication": "medicationReference",
    "patient": "subject",
    "subject": "subject",
    "encounter": "encounter",
    "requester": "requester",
    "has-member": "hasMember",
    "result": "result",
}
_PROBLEM = {
    "system": "http://terminology.hl7.org/CodeSystem/condition-category",
    "code": "problem-list-item",
}
_EVER = (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


class UnsupportedSearch(FireError):
    """A query that cannot be run as written. It is never run in part."""


def search(records: Records, kind: str, parameters: Parameters, base: str = NO_SERVER) -> Json:
    """One page of a type-level search, as a searchset Bundle."""
    given = dict(parameters)
    patient = given.get("patient", given.get("subject"))
    owners = dict.fromkeys(map(_bare_id, (patient or "").split(",")))
    pool = records if patient is None else [e for owner in owners for e in records.about(owner)]
    found = [entry for entry in pool if entry.resource["resourceType"] == kind]
    for name, value in parameters:
        if name not in ("_count", "_offset", "_sort", "_include"):
            matches = _criterion(name, value)
            found = [entry for entry in found if matches(entry.resource)]
    if "_sort" in given:
        found = _sorted(found, given["_sort"])

    start = _number("_offset", given.get("_offset", "0"))
    end = start + _number("_count", given.get("_count", str(len(found))))
    page = found[start:end]
    includes = [value for name, value in parameters if name == "_include"]
    listed = [_listed(entry, "match", base) for entry in page]
    listed += [_listed(entry, "include", base) for entry in _included(records, page, includes)]

    bundle: Json = {"resourceType": "Bundle", "type": "searchset", "total": len(found)}
    if start < end < len(found):
        rest = [*(pair for pair in parameters if pair[0] != "_offset"), ("_offset", str(end))]
        bundle["link"] = [{"relation": "next", "url": f"{base}/{kind}?{urlencode(rest)}"}]
    return {**bundle, "entry": listed} if listed else bundle


def _bare_id(reference: str) -> str:
    return reference.rpartition("/")[2]


def _number(name: str, value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", value):
        raise UnsupportedSearch(f"{name}={value} is not a whole number")
    return int(value)


def _listed(entry: Entry, mode: str, base: str) -> Json:
    full_url = entry.full_url or f"{base}/{entry.reference}"
    return {"fullUrl": full_url, "resource": entry.resource, "search": {"mode": mode}}


def _criterion(name: str, value: str) -> Callable[[Json], bool]:
    choices = value.split(",")
    if name in ("patient", "subject"):
        owners = {f"Patient/{_bare_id(choice)}" for choice in choices}
        return lambda resource: any(
            str(link) in owners
            for field in ("subject", "patient")
            for link in at(resource, field, "reference")
        )
    if name in _TOKENS:
        wanted = set(choices)
        return lambda resource: not wanted.isdisjoint(_tokens(resource, name))
    if name in _DATES:
        tests = [_date_test(name, choice) for choice in choices]
        return lambda resource: (
            (span := _dated(resource, name)) is not None
            and any(compare(span, want) for compare, want in tests)
        )
    raise UnsupportedSearch(f"the search parameter {name} is not supported")


def _tokens(resource: Json, name: str) -> set[str]:
    """Every way of writing a token that this resource matches."""
    values = [value for field in _TOKENS[name] for value in at(resource, field)]
    codings = at(values, "coding")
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


def _dated(resource: Json, name: str) -> Span | None:
    return next((_span(resource[field]) for field in _DATES[name] if field in resource), None)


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


def _sorted(found: list[Entry], keys: str) -> list[Entry]:
    for key in reversed(keys.split(",")):
        name, descending = key.removeprefix("-"), key.startswith("-")
        if name == "_id":
            found = sorted(found, key=lambda entry: entry.resource["id"], reverse=descending)
        elif name in _DATES:
            spans = [(_dated(entry.resource, name), entry) for entry in found]
            dated = [(span, entry) for span, entry in spans if span]
            dated.sort(key=lambda pair: pair[0], reverse=descending)
            found = [entry for _, entry in dated] + [entry for span, entry in spans if not span]
        else:
            raise UnsupportedSearch(f"_sort={key} is not supported")
    return found


def _included(records: Records, page: list[Entry], includes: list[str]) -> list[Entry]:
    included: dict[str, Entry] = {}
    for include in includes:
        kind, name, *_ = [*include.split(":"), ""]
        if name not in _INCLUDES:
            raise UnsupportedSearch(f"_include={include} is not supported")
        sources = [entry.resource for entry in page if entry.resource["resourceType"] == kind]
        for reference in at(sources, _INCLUDES[name], "reference"):
            if target := records.resolve(str(reference)):
                # The fullUrl is whatever makes this very reference resolve within the Bundle.
                url = reference if str(reference).startswith("urn:") else target.full_url
                included[target.reference] = Entry(target.resource, url)
    for entry in page:
        included.pop(entry.reference, None)
    return list(included.values())
