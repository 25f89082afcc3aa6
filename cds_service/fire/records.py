"""The resources that the harness's EHR holds, indexed as a FHIR server would."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any
from uuid import uuid4

import msgspec

Json = dict[str, Any]

_DEEPEST = 100
_TOO_DEEP = f"it is nested more than {_DEEPEST} deep"


class FireError(Exception):
    """The harness cannot do what was asked. The message names the cause."""


class Entry(msgspec.Struct, frozen=True, gc=False):
    resource: Json
    full_url: str | None = None

    @property
    def reference(self) -> str:
        return f"{self.resource['resourceType']}/{self.resource['id']}"


def parse(data: bytes) -> Any:
    """JSON that is shallow enough to walk by recursion. Raises `ValueError`."""
    try:
        document = msgspec.json.decode(data)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if data.count(b"{") + data.count(b"[") >= _DEEPEST and not _is_shallow(document):
        raise ValueError(_TOO_DEEP)
    return document


def _is_shallow(document: Any) -> bool:
    level = [document] if type(document) in (dict, list) else []
    for _ in range(_DEEPEST):
        if not level:
            return True
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
    return False


def at(node: Any, *path: str) -> list[Any]:
    """Every value at a path of keys, through lists. A wrong shape gives nothing."""
    found = _spread(node)
    for key in path:
        found = _spread([each.get(key) for each in found if isinstance(each, dict)])
    return found


def _spread(node: Any) -> list[Any]:
    """The values in a list and in the lists within it, without None."""
    found = []
    for each in node if isinstance(node, list) else (node,):
        if isinstance(each, list):
            found += _spread(each)
        elif each is not None:
            found.append(each)
    return found


def entries(source: Any, full_url: str | None = None) -> Iterator[Entry]:
    """The resources in a resource, Bundle or hook request, or in any collection of those."""
    if isinstance(source, Entry):
        yield source
    elif isinstance(source, dict):
        kind = source.get("resourceType")
        if kind == "Bundle":
            for entry in at(source, "entry"):
                url = next((url for url in at(entry, "fullUrl") if isinstance(url, str)), None)
                for resource in at(entry, "resource"):
                    yield from entries(resource, url)
        elif isinstance(kind, str) and kind != "OperationOutcome":
            if not isinstance(source.get("id"), str):
                tail = (full_url or "").replace(":", "/").rpartition("/")[2]
                source = {**source, "id": tail or str(uuid4())}
            yield Entry(source, full_url)
        elif isinstance(source.get("prefetch"), dict):
            yield from entries(source["prefetch"].values())
    elif isinstance(source, Iterable) and not isinstance(source, str | bytes):
        for item in source:
            if isinstance(item, Entry):
                yield item
            else:
                yield from entries(item)


def patient_in(reference: str) -> str | None:
    """The id in a reference to a Patient, however it is written. None for another type."""
    path, _, name = reference.partition("/_history/")[0].rpartition("/")
    return name.removeprefix("urn:uuid:") if path.rpartition("/")[2] in ("Patient", "") else None


class Records:
    """Resources by reference and by patient. What is passed in is never changed."""

    def __init__(self, source: Any = ()) -> None:
        self._by_reference: dict[str, Entry] = {}
        self._by_id: dict[str, str] = {}
        self._by_url: dict[str, str] = {}
        self._by_patient: dict[str | None, dict[str, Entry]] = defaultdict(dict)
        self.indexes: dict[Any, Any] = {}
        """What searches have worked out about the resources. Adding one empties it."""
        self.add(source)

    @classmethod
    def of_patient(cls, patient_id: str, *sources: "Records", more: Any = ()) -> "Records":
        """A patient's own resources and any `more`, with those of no patient that they refer to."""
        own = cls([more, *(source.about(patient_id) for source in sources)])
        links = own._links()
        own.add(
            Entry(entry.resource, link if link.startswith("urn:") else entry.full_url)
            for source in sources
            for link in links
            if (entry := source.resolve(link)) and entry.reference in source._by_patient[None]
        )
        return own

    def _links(self) -> list[str]:
        """Each reference in the top-level elements of the resources."""
        links = []
        for entry in self._by_reference.values():
            for value in entry.resource.values():
                if type(value) is dict:
                    links.append(value.get("reference"))
                elif type(value) is list:
                    links += [each.get("reference") for each in value if type(each) is dict]
        return list(dict.fromkeys(link for link in links if type(link) is str))

    def add(self, source: Any) -> None:
        found = [(entry.reference, entry) for entry in entries(source)]
        for reference, entry in found:
            self._by_id.setdefault(entry.resource["id"], reference)
            if entry.full_url:
                self._by_url[entry.full_url] = reference
        owner_of = cache(lambda link: patient_in(self._relative(link)))
        for reference, entry in found:
            patient_id, held = _filed(entry, owner_of)
            self._by_reference[reference] = self._by_patient[patient_id][reference] = held
        self.indexes = {}

    def _relative(self, reference: str) -> str:
        unversioned = reference.partition("/_history/")[0]
        known = self._by_url.get(unversioned)
        if not known and unversioned.startswith("urn:uuid:"):
            # Synthea's NDJSON refers by urn:uuid although NDJSON has no fullUrl.
            known = self._by_id.get(unversioned.removeprefix("urn:uuid:"))
        return known or "/".join(unversioned.split("/")[-2:])

    def resolve(self, reference: str) -> Entry | None:
        """The entry for a relative, absolute or `urn:uuid:` reference."""
        return self._by_reference.get(self._relative(reference))

    def about(self, patient_id: str | None) -> list[Entry]:
        """One patient's entries or, for None, those of no patient, such as Medications."""
        return list(self._by_patient.get(patient_id, {}).values())

    def patient_ids(self) -> list[str]:
        return [e.resource["id"] for e in self if e.resource["resourceType"] == "Patient"]

    def only_patient_id(self) -> str:
        ids = self.patient_ids()
        if len(ids) != 1:
            raise FireError(f"The records hold {len(ids)} Patients; name one with patient_id.")
        return ids[0]

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._by_reference.values()))


def _filed(entry: Entry, owner_of: Callable[[str], str | None]) -> tuple[str | None, Entry]:
    """Whose resource this is, and the resource with its subject written as `Patient/id`."""
    resource = entry.resource
    if resource["resourceType"] == "Patient":
        return resource["id"], entry
    for name in ("subject", "patient"):
        link = resource.get(name)
        if not isinstance(link, dict) or not isinstance(link.get("reference"), str):
            continue
        if (patient_id := owner_of(link["reference"])) is not None:
            # A Patient read by id comes with no fullUrl, so only this form can resolve.
            relative = f"Patient/{patient_id}"
            if link["reference"] != relative:
                entry = Entry({**resource, name: {**link, "reference": relative}}, entry.full_url)
            return patient_id, entry
    return None, entry
