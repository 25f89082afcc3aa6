"""Carries out one request: starts or resumes its export, downloads it, and saves a manifest."""

import secrets
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fhir_mapping.client.bulk import job
from fhir_mapping.client.bulk.account import Export, account_for, account_for_refusals
from fhir_mapping.client.bulk.connection import Connection
from fhir_mapping.client.bulk.downloads import Download, download_all, plan
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply
from fhir_mapping.client.bulk.folder import (
    MANIFEST_SUFFIX,
    State,
    forget_state,
    load_state,
    remove_other_exports,
    save_state,
    whole_file,
)
from fhir_mapping.client.bulk.kept import Kept, deletion_of
from fhir_mapping.client.bulk.request import Request
from fhir_mapping.client.manifest import FILE_PREFIX, Item, Manifest, Notes, Shortfall

MOST_DAYS_TO_RESUME = 7
"""Our limit. An export shows the records as they were when it began, so an old one is stale."""


@dataclass(slots=True)
class Fetcher:
    connection: Connection
    folder: Path
    wanted: Request
    """The full export that the caller asked for. Each request makes or updates it."""
    optional: Collection[str]
    withheld: list[Shortfall]
    members: list[str] | None
    progress: Callable[[str], None]
    resume: bool
    max_wait: float = 24 * 3600
    threads: int = 4

    def can_resume(self, request: Request) -> bool:
        state = load_state(self.folder)
        if not state or (state.base, state.request) != (self.connection.base, request.identity):
            return False
        is_recent = time.time() - state.started <= MOST_DAYS_TO_RESUME * 86_400
        return is_recent and state.filter.reaches_as_far_as(request.filter)

    def fetch(self, request: Request, kept: Kept | None = None) -> Export:
        """Download an export, which adds to `kept` or else replaces all that is in the folder."""
        if self.can_resume(request) and (state := load_state(self.folder)):
            self.progress("Resuming the earlier export")
            with suppress(job.JobFailed):
                result = self._collect(replace(request, filter=state.filter), state, kept)
                result.warnings.append(f"resumed an export of {result.transaction_time}")
                return result
        self.finish()
        self.progress("Asking for what is new" if kept else "Starting the export")
        status_url, left_out = job.kick_off(self.connection, request, self.optional)
        state = State(self.connection.base, request.identity, status_url, left_out)
        state.nonce = secrets.token_hex(8)
        state.started, state.filter, state.members = time.time(), request.filter, self.members
        save_state(self.folder, state)
        if kept and {*request.types} - {*left_out} != {*kept.notes.types}:
            raise job.JobFailed("the server now exports other types than the download holds")
        return self._collect(request, state, kept)

    def finish(self) -> str | None:
        """Delete the folder's export from the server, and return the cause if that fails."""
        state = load_state(self.folder)
        if state is None or state.base != self.connection.base:
            return None
        forget_state(self.folder)
        return job.delete(self.connection, state.status_url)

    def _collect(self, request: Request, state: State, kept: Kept | None) -> Export:
        notes = self._notes(request, state, kept)
        manifest, downloads = self._download(request, state, notes, kept)
        # Links expire, and a fresh manifest has new ones. Go on for as long as that helps.
        failed = len(downloads) + 1
        while _failures(downloads) < failed and any(
            isinstance(each.failure, ErrorReply) for each in downloads
        ):
            failed = _failures(downloads)
            manifest, downloads = self._download(request, state, notes, kept, manifest)
        if kept and request.since:
            downloads += self._leavers(kept, notes)
        result = account_for(manifest.transaction_time, downloads, self.optional)
        _check_narrowing(request, result, downloads)
        account_for_refusals(result, state.left_out, self.optional)
        result.problems += self.withheld
        if self.wanted.filter.name != request.filter.name:
            result.warnings.append("the server refused a _typeFilter, so more was exported")
        notes.finished, notes.shortfalls = True, result.problems
        notes.complete_until = notes.complete_until or manifest.transaction_time
        whole = [each for each in downloads if not each.failure]
        result.manifests.append(self._save_manifest(request, manifest, whole, notes))
        if kept:
            result.files[:0], result.manifests[:0] = kept.data_files, kept.manifests
        self._settle(state, result, _failures(downloads))
        return result

    def _settle(self, state: State, result: Export, failures: int) -> None:
        """Leave the export to be resumed only while each attempt fetches more of it."""
        before, state.failed_files = state.failed_files, failures
        result.resumable = self.resume and failures > 0 and (not before or failures < before)
        if result.resumable:
            save_state(self.folder, state)
        elif cause := self.finish():
            result.warnings.append(f"the export could not be deleted from the server: {cause}")

    def _notes(self, request: Request, state: State, kept: Kept | None) -> Notes:
        notes = Notes(
            number=kept.notes.number + 1 if kept else 0,
            wanted=self.wanted.identity,
            types=[name for name in request.types if name not in state.left_out],
            filter=request.filter,
            members=state.members,
        )
        if kept and request.patients:
            notes.members = sorted({*(kept.notes.members or ()), *request.patients})
            notes.complete_until = kept.notes.complete_until
        elif kept and kept.notes.members and state.members:
            notes.members = sorted(set(kept.notes.members) & set(state.members))
        return notes

    def _leavers(self, kept: Kept, notes: Notes) -> list[Download]:
        """Write a file that deletes those who have left the Group, as no server reports them."""
        if not (left := sorted(set(kept.notes.members or ()) - set(notes.members or ()))):
            return []
        path = self.folder / f"{FILE_PREFIX}Bundle.left-{notes.number}.ndjson"
        with whole_file(path) as file:
            file.writelines(map(deletion_of, left))
        return [Download("", "Bundle", path, None, False, "deleted", len(left))]

    def _download(
        self,
        request: Request,
        state: State,
        notes: Notes,
        kept: Kept | None,
        earlier: Manifest | None = None,
    ) -> tuple[Manifest, list[Download]]:
        url = state.status_url
        try:
            manifest = job.wait_for_manifest(self.connection, url, self.max_wait, self.progress)
        except BulkError:
            if earlier is None:
                raise
            manifest = earlier  # some servers give a manifest only once
        downloads = plan(manifest, self.connection.base, url + state.nonce, self.folder)
        # The manifest is saved first, so that a folder which is left half full says so.
        saved = self._save_manifest(request, manifest, downloads, notes)
        own = {saved, *(download.path for download in downloads)}
        remove_other_exports(self.folder, own | (kept.paths if kept else set()))
        download_all(self.connection, downloads, self.threads, self.progress)
        return manifest, downloads

    def _save_manifest(
        self, request: Request, manifest: Manifest, downloads: Sequence[Download], notes: Notes
    ) -> Path:
        """Save a manifest that lists the files by their names here, since links may be secret."""

        def listed(section: str) -> list[Item]:
            own = (each for each in downloads if each.section == section and each.is_data)
            return [Item(each.path.name, each.resource_type, each.lines) for each in own]

        saved = Manifest(
            manifest.transaction_time,
            request.address,
            output=listed("output"),
            deleted=listed("deleted"),
            riskcards=notes,
        )
        path = self.folder / f"{FILE_PREFIX}{notes.number:03}{MANIFEST_SUFFIX}"
        with whole_file(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(saved)))
        return path


def _check_narrowing(request: Request, result: Export, downloads: Sequence[Download]) -> None:
    """Raise `JobFailed` if the server took a filter or `_since`, and then could not apply it."""
    if request.is_narrowed and any(map(job.ABOUT_A_NARROWING.search, result.messages)):
        raise job.JobFailed("the server reported that it could not narrow the export")
    results = (each for each in downloads if each.resource_type == "Observation")
    if request.filter.queries and not request.is_partial and not any(map(_may_be_dated, results)):
        raise job.JobFailed("the server's filter left out every dated Observation")


def _may_be_dated(download: Download) -> bool:
    if download.failure:
        return True
    with download.path.open("rb") as file:
        return any(b'"effective' in line for line in file)


def _failures(downloads: Sequence[Download]) -> int:
    return sum(download.failure is not None for download in downloads)
