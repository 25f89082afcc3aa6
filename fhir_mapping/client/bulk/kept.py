"""A download that was kept, and what must be asked for to bring it up to date."""

from dataclasses import dataclass
from datetime import date
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fhir_mapping.client.bulk.connection import Connection
from fhir_mapping.client.bulk.errors import BulkError
from fhir_mapping.client.bulk.folder import MANIFEST_SUFFIX, count_lines
from fhir_mapping.client.bulk.request import Request
from fhir_mapping.client.manifest import FILE_PREFIX, Manifest, Notes, moment, read_manifest
from fhir_mapping.client.transport import FHIR_JSON
from fhir_mapping.dates import parse_when
from fhir_mapping.facts.codes import id_in
from fhir_mapping.resources import NO_PERIOD, Period

MOST_DAYS_OF_UPDATES = 185
"""Our limit. A server need not report deletions, so it is made afresh about twice a year."""


@dataclass(frozen=True)
class Kept:
    """A full export in a folder and the updates after it, all of them whole, oldest first."""

    manifests: dict[Path, Manifest]
    notes: Notes
    """Those of the latest."""

    @property
    def data_files(self) -> list[Path]:
        return [file for each in self.manifests.items() for file in _counts_by_file(*each)]

    @property
    def paths(self) -> set[Path]:
        """Every file that belongs to it."""
        return {*self.manifests, *self.data_files}

    def is_too_old_by(self, transaction_time: str) -> bool:
        """Whether an update made then is too far from the full export to be trusted."""
        first = next(iter(self.manifests.values()))
        return (moment(transaction_time) or 0) - (first.time or 0) > MOST_DAYS_OF_UPDATES * 86_400

    def has_lost_track_of(self, members: list[str] | None) -> bool:
        """Whether any of them left and came back. What was deleted meanwhile went unreported."""
        every = (each.riskcards for each in self.manifests.values())
        ever = {key for notes in every if notes for key in notes.members or ()}
        return not ever.difference(self.notes.members or ()).isdisjoint(members or ())

    def next_request(self, wanted: Request, members: list[str] | None) -> Request:
        """Ask for the history of those who have joined a Group, or else for what has changed.

        `_since` alone would bring a new member's recent entries without their older ones.
        """
        notes = self.notes
        request = replace(wanted, filter=notes.filter)
        if joined := sorted(set(members or ()) - set(notes.members or ())):
            return replace(request, patients=tuple(joined))
        return replace(request, since=notes.complete_until)


def kept_in(folder: Path, wanted: Request) -> Kept | None:
    """Return what the folder holds of the wanted export, or None if it must be made afresh."""
    found = [
        (notes, path, manifest)
        for path in folder.glob(f"{FILE_PREFIX}*{MANIFEST_SUFFIX}")
        if (manifest := read_manifest(path)) and manifest.time and (notes := manifest.riskcards)
    ]
    found.sort(key=lambda each: each[0].number)
    whole = list(takewhile(lambda each: _is_whole(*each), found))
    if not whole or [notes.number for notes, *_ in whole] != list(range(len(whole))):
        return None
    notes, _, last = whole[-1]
    kept = Kept({path: manifest for _, path, manifest in whole}, notes)
    is_the_same = notes.wanted == wanted.identity and notes.filter.reaches_as_far_as(wanted.filter)
    return kept if is_the_same and not kept.is_too_old_by(last.transaction_time) else None


def _counts_by_file(path: Path, manifest: Manifest) -> dict[Path, int | None]:
    items = (*(manifest.output or ()), *(manifest.deleted or ()))
    return {path.parent / item.url: item.expected for item in items}


def _is_whole(notes: Notes, path: Path, manifest: Manifest) -> bool:
    files = _counts_by_file(path, manifest)
    return (
        notes.finished
        and not notes.shortfalls
        and all(file.is_file() and count_lines(file) == count for file, count in files.items())
    )


class _Entity(msgspec.Struct):
    reference: str


class _Member(msgspec.Struct):
    entity: _Entity
    inactive: bool = False
    period: Period = NO_PERIOD

    def belongs_on(self, day: int) -> bool:
        start, end = parse_when(self.period.start), parse_when(self.period.end)
        return not (self.inactive or (start and start.first > day) or (end and end.last < day))


class _Group(msgspec.Struct):
    member: list[_Member]


def members_of(connection: Connection, export_url: str) -> list[str] | None:
    """Return the ids in the Group that is exported, or None unless the server lists Patients."""
    try:
        reply = connection.get(export_url.removesuffix("/$export"), FHIR_JSON)
        members = reply.parse(_Group, "the Group").member
    except BulkError:
        return None
    today = date.today().toordinal()
    references = [member.entity.reference for member in members if member.belongs_on(today)]
    if not references or not all("Patient/" in reference for reference in references):
        return None
    return sorted(map(id_in, references))


def deletion_of(patient_id: str) -> bytes:
    """Return a line of a `deleted` file, for somebody who has left the Group."""
    entry = {"request": {"method": "DELETE", "url": f"Patient/{patient_id}"}}
    bundle = {"resourceType": "Bundle", "type": "transaction", "entry": [entry]}
    return msgspec.json.encode(bundle) + b"\n"
