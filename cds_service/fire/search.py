"""A small FHIR R4 search: matching, sorting, paging and `_include`."""

from collections import defaultdict
from itertools import chain
from typing import Any
from urllib.parse import urlencode

from cds_service.fire.behaviour import Behaviour
from cds_service.fire.criteria import DATES, Parameters, Shelf, UnsupportedSearch, whole_number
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
    """Returns one page of a type-level search, as a searchset Bundle.

    Without a `server`, resources keep the order of the files, and only `_count` ends a page.
    """
    if server:
        parameters = server.obeyed(kind, parameters)
    given = dict(parameters)
    shelf = _shelf(records, kind, parameters)
    matches = [shelf.matching(*pair) for pair in parameters if pair[0] not in _NOT_CRITERIA]
    found = sorted(set.intersection(*matches) if matches else range(len(shelf.entries)))
    if server:
        found = _sorted(shelf, found, "-date" if server.newest_first else "date")
    if "_sort" in given:
        found = _sorted(shelf, found, given["_sort"])

    if server:
        size = server.page_size(parameters)
    else:
        size = whole_number("_count", given["_count"]) if "_count" in given else len(found)
    start = whole_number("_offset", given["_offset"]) if "_offset" in given else 0
    end = start + size
    page = [shelf.entries[position] for position in found[start:end]]
    includes = [value for name, value in parameters if name == "_include"]
    listed = [_listed(entry, "match", base) for entry in page]
    if includes:
        listed += [_listed(entry, "include", base) for entry in _included(records, page, includes)]

    bundle: Json = {"resourceType": "Bundle", "type": "searchset", "total": len(found)}
    if start < end < len(found):
        rest = [*(pair for pair in parameters if pair[0] != "_offset"), ("_offset", str(end))]
        bundle["link"] = [{"relation": "next", "url": f"{base}/{kind}?{urlencode(rest)}"}]
    return {**bundle, "entry": listed} if listed else bundle


def _shelf(records: Records, kind: str, parameters: Parameters) -> Shelf:
    """The resources of that type, and of the patients that the search names, if it names any."""
    named = [
        [reference.rpartition("/")[2] for reference in value.split(",")]
        for name, value in parameters
        if name in ("patient", "subject")
    ]
    owners = tuple(p for p in named[0] if all(p in ids for ids in named)) if named else None
    indexes = records.indexes
    if owners not in indexes:
        pool = records if owners is None else chain(*map(records.about, dict.fromkeys(owners)))
        by_kind = defaultdict(list)
        for entry in pool:
            by_kind[entry.resource["resourceType"]].append(entry)
        indexes[owners] = {name: Shelf(entries) for name, entries in by_kind.items()}
    shelf: Shelf = indexes[owners].get(kind) or Shelf([])
    return shelf


def _listed(entry: Entry, mode: str, base: str) -> Json:
    full_url = entry.full_url or f"{base}/{entry.reference}"
    return {"fullUrl": full_url, "resource": entry.resource, "search": {"mode": mode}}


def _sorted(shelf: Shelf, found: list[int], keys: str) -> list[int]:
    """Resources with no date come last, whichever the direction."""
    for key in reversed(keys.split(",")):
        name = key.removeprefix("-")
        if name != "_id" and name not in DATES:
            raise UnsupportedSearch(f"_sort={key} is not supported")
        values: list[Any] = shelf.ids() if name == "_id" else shelf.spans(name)
        known = sorted((n for n in found if values[n]), key=values.__getitem__, reverse=key != name)
        found = known + [n for n in found if not values[n]]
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
