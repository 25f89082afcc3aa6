"""The resources that the harness's EHR holds, indexed as a FHIR server would."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import msgspec

Json = dict[str, Any]

_DEEPEST = 100


class FireError(Exception):
    """The harness cannot do what was asked. The message names the cause."""


@dataclass(frozen=True)
class Entry:
    resource: Json
    full_url: str | None = None
    indexed: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What each search parameter has found in the resource."""

    @property
    def reference(self) -> str:
        return f"{self.resource['resourceType']}/{self.resource['id']}"


def parse(data: bytes) -> Any:
    """JSON that is shallow enough to walk by recursion. Raises `ValueError`."""
    with suppress(RecursionError):
        level = [document := msgspec.json.decode(data)]
        for _ in range(_DEEPEST):
            level = [
                child
                for node in level
                if isinstance(node, dict | list)
                for child in (node.values() if isinstance(node, dict) else node)
            ]
            if not level:
                return document
    raise ValueError(f"it is nested more than {_DEEPEST} deep")


def at(node: Any, *path: str) -> list[Any]:
    """Every value at a path of keys, through lists. A wrong shape gives nothing."""
    if isinstance(node, list):
        return [value for item in node for value in at(item, *path)]
    if not path:
        return [] if node is None else [node]
    return at(node.get(path[0]), *path[1:]) if isinstance(node, dict) else []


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
            yield from entries(item)


class Records:
    """Resources by reference and by patient. What is passed in is never changed."""

    def __init__(self, source: Any = ()) -> None:
        self._by_reference: dict[str, Entry] = {}
        self._aliases: dict[str, str] = {}
        self._by_patient: dict[str | None, dict[str, Entry]] = defaultdict(dict)
        self.add(source)

    @classmethod
    def of_patient(cls, patient_id: str, *sources: "Records") -> "Records":
        """A patient's own resources, and those of no patient that they refer to."""
        own = [entry for source in sources for entry in source.about(patient_id)]
        links = dict.fromkeys(map(str, at([list(e.resource.values()) for e in own], "reference")))
        linked = [
            Entry(entry.resource, link if link.startswith("urn:") else entry.full_url)
            for source in sources
            for link in links
            if (entry := source.resolve(link)) and entry.reference in source._by_patient[None]
        ]
        return cls([*own, *linked])

    def add(self, source: Any) -> None:
        found = list(entries(source))
        for entry in found:
            # Synthea's NDJSON refers by urn:uuid although NDJSON has no fullUrl.
            self._aliases.setdefault(f"urn:uuid:{entry.resource['id']}", entry.reference)
            if entry.full_url:
                self._aliases[entry.full_url] = entry.reference
        for entry in found:
            patient_id, held = self._file(entry)
            self._by_reference[held.reference] = held
            self._by_patient[patient_id][held.reference] = held

    def _file(self, entry: Entry) -> tuple[str | None, Entry]:
        resource = entry.resource
        if resource["resourceType"] == "Patient":
            return resource["id"], entry
        for name in ("subject", "patient"):
            link = resource.get(name)
            if not isinstance(link, dict) or not isinstance(link.get("reference"), str):
                continue
            kind, _, patient_id = self._relative(link["reference"]).rpartition("/")
            if kind in ("Patient", ""):
                # A Patient read by id comes with no fullUrl, so only this form can resolve.
                patient_id = patient_id.removeprefix("urn:uuid:")
                link = {**link, "reference": f"Patient/{patient_id}"}
                return patient_id, Entry({**resource, name: link}, entry.full_url)
        return None, entry

    def _relative(self, reference: str) -> str:
        unversioned = reference.partition("/_history/")[0]
        return self._aliases.get(unversioned) or "/".join(unversioned.split("/")[-2:])

    def resolve(self, reference: str) -> Entry | None:
        """The entry for a relative, absolute or `urn:uuid:` reference."""
        return self._by_reference.get(self._relative(reference))

    def about(self, patient_id: str | None, kind: str | None = None) -> list[Entry]:
        """One patient's entries or, for None, those of no patient, such as Medications."""
        found = list(self._by_patient.get(patient_id, {}).values())
        return [e for e in found if e.resource["resourceType"] == kind] if kind else found

    def patient_ids(self) -> list[str]:
        return [e.resource["id"] for e in self if e.resource["resourceType"] == "Patient"]

    def only_patient_id(self) -> str:
        ids = self.patient_ids()
        if len(ids) != 1:
            raise FireError(f"The records hold {len(ids)} Patients; name one with patient_id.")
        return ids[0]

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._by_reference.values()))
