"""A small FHIR R4 search: matching, sorting, paging and `_include`."""

from urllib.parse import urlencode

from cds_service.fire.behaviour import Behaviour
from cds_service.fire.criteria import (
    DATES,
    Parameters,
    UnsupportedSearch,
    criterion,
    dated,
    whole_number,
)
from cds_service.fire.records import Entry, Json, Records, at

NO_SERVER = "https://ehr.invalid/fhir"
"""The base of paging links when no server stands behind a search."""

_NOT_CRITERIA = ("patient", "subject", "_count", "_offset", "_sort", "_include", "_total")
_INCLUDES = {
    "medication": "medicationReference",
    "patient": "subject",
    "subject": "subject",
    "encounter": "encounter",
    "context": "context",
    "requester": "requester",
    "request": "request",
    "prescription": "authorizingPrescription",
    "has-member": "hasMember",
    "result": "result",
}


def search(
    records: Records,
    kind: str,
    parameters: Parameters,
    base: str = NO_SERVER,
    server: Behaviour | None = None,
) -> Json:
    """One page of a type-level search, as a searchset Bundle.

    Without a `server`, resources keep the order of the files, and only `_count` ends a page.
    """
    if server:
        parameters = server.obeyed(kind, parameters)
    given = dict(parameters)
    found = _matches(records, kind, parameters)
    if server:
        found = _sorted(found, "-date" if server.newest_first else "date")
    if "_sort" in given:
        found = _sorted(found, given["_sort"])

    if server:
        size = server.page_size(parameters)
    else:
        size = whole_number("_count", given["_count"]) if "_count" in given else len(found)
    start = whole_number("_offset", given["_offset"]) if "_offset" in given else 0
    end = start + size
    page = found[start:end]
    includes = [value for name, value in parameters if name == "_include"]
    listed = [_listed(entry, "match", base) for entry in page]
    if includes:
        listed += [_listed(entry, "include", base) for entry in _included(records, page, includes)]

    bundle: Json = {"resourceType": "Bundle", "type": "searchset", "total": len(found)}
    if start < end < len(found):
        rest = [*(pair for pair in parameters if pair[0] != "_offset"), ("_offset", str(end))]
        bundle["link"] = [{"relation": "next", "url": f"{base}/{kind}?{urlencode(rest)}"}]
    return {**bundle, "entry": listed} if listed else bundle


def _matches(records: Records, kind: str, parameters: Parameters) -> list[Entry]:
    owners = [
        [reference.rpartition("/")[2] for reference in value.split(",")]
        for name, value in parameters
        if name in ("patient", "subject")
    ]
    if owners:
        named_by_all = [p for p in dict.fromkeys(owners[0]) if all(p in ids for ids in owners)]
        found = [entry for owner in named_by_all for entry in records.about(owner, kind)]
    else:
        found = [entry for entry in records if entry.resource["resourceType"] == kind]
    for name, value in parameters:
        if name not in _NOT_CRITERIA:
            found = list(filter(criterion(name, value), found))
    return found


def _listed(entry: Entry, mode: str, base: str) -> Json:
    full_url = entry.full_url or f"{base}/{entry.reference}"
    return {"fullUrl": full_url, "resource": entry.resource, "search": {"mode": mode}}


def _sorted(found: list[Entry], keys: str) -> list[Entry]:
    """Resources with no date come last, whichever the direction."""
    for key in reversed(keys.split(",")):
        name, descending = key.removeprefix("-"), key.startswith("-")
        if name == "_id":
            found = sorted(found, key=lambda entry: entry.resource["id"], reverse=descending)
        elif name in DATES:
            spans = [(dated(entry, name), entry) for entry in found]
            known = [(span, entry) for span, entry in spans if span]
            known.sort(key=lambda pair: pair[0], reverse=descending)
            found = [entry for _, entry in known] + [entry for span, entry in spans if not span]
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
