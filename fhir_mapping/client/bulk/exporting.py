"""Run an export from start to finish, and say how complete it is."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fhir_mapping.client.bases import is_within
from fhir_mapping.client.bulk import job
from fhir_mapping.client.bulk.connection import Connection
from fhir_mapping.client.bulk.credentials import BackendCredentials
from fhir_mapping.client.bulk.downloads import Download, download_all, plan
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply, Issue, excerpt, read_outcome
from fhir_mapping.client.bulk.folder import (
    State,
    forget_state,
    load_state,
    remove_other_exports,
    save_state,
    writing_to,
)
from fhir_mapping.client.bulk.tokens import BackendTokens

_MAX_MESSAGES = 20


class Shortfall(NamedTuple):
    text: str
    resource_type: str | None = None
    """None if it could be in any."""
    refused: bool = False
    """The server would not give this type, or all of it, which may be because it keeps none."""


@dataclass(slots=True)
class Export:
    """The NDJSON files of an export. With any `problems`, they are not the whole population's data.

    `problems` and `warnings` name no patient. `messages` are the first of the server's own words
    from its error files, and may. If `resumable`, the same call again fetches what is missing.
    """

    files: list[Path]
    transaction_time: str
    problems: list[Shortfall] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list, repr=False)
    resumable: bool = False


def export(
    base: str,
    folder: Path,
    types: Sequence[str],
    *,
    group: str | None = None,
    system: bool = False,
    credentials: BackendCredentials | None = None,
    progress: Callable[[str], None] = lambda message: None,
    optional_types: Collection[str] = ("Medication",),
    resume: bool = True,
    max_wait: float = 24 * 3600,
    threads: int = 4,
    sleep: Callable[[float], None] = time.sleep,
) -> Export:
    """Export `types` for all patients, a `group` or the whole `system` into `folder`.

    A server may refuse `optional_types` at the cost of a warning, and any other but Patient at the
    cost of a problem. An unfinished export is left on the server for the next call with this folder
    to take up; without `resume` it is deleted, since some servers allow only one at a time.
    `progress` is called on this thread. Raises `BulkError`.
    """
    if not types or not all(re.fullmatch(r"[A-Za-z]+", name) for name in types):
        raise BulkError("give the resource types to export")
    with closing(Connection(base, sleep)) as connection, writing_to(folder):
        folder.chmod(0o700)
        url = _export_url(connection.base, group, system)
        withheld: list[str] = []
        if credentials:
            scoped = [*types, "Group"] if group else types
            spare = [*dict.fromkeys((*optional_types, "Group", *job.OFTEN_LACKING))]
            connection.tokens = tokens = BackendTokens(connection, credentials, scoped, spare)
            withheld = tokens.withheld([t for t in types if t not in optional_types])
            types = [t for t in types if t in optional_types or t not in tokens.given_up]
        run = _Run(connection, folder, max_wait, threads, progress)
        try:
            result = run.fetch(url, types, optional_types)
        except BaseException as error:
            if isinstance(error, job.JobFailed) or not resume:
                run.finish()
            raise
        result.problems += [
            Shortfall(f"access to {name} was not granted in full", name, True) for name in withheld
        ]
        result.resumable &= resume
        if not result.resumable and (cause := run.finish()):
            result.warnings.append(f"the export could not be deleted from the server: {cause}")
        return result


def _export_url(base: str, group: str | None, system: bool) -> str:
    if group is None:
        return f"{base}/$export" if system else f"{base}/Patient/$export"
    if system:
        raise BulkError("an export is of a group or of the whole system, not both")
    group = group.removeprefix("Group/")
    url = f"{base}/Group/{quote(group, safe='')}/$export"
    if not group or not is_within(url, base):
        raise BulkError("the group id is not valid")
    return url


@dataclass(slots=True)
class _Run:
    connection: Connection
    folder: Path
    max_wait: float
    threads: int
    progress: Callable[[str], None]
    state: State | None = None

    def fetch(self, url: str, types: Sequence[str], optional: Collection[str]) -> Export:
        request = f"{url}?_type={','.join(sorted(types))}"
        if (earlier := load_state(self.folder)) and earlier.base == self.connection.base:
            self.state = earlier
            if earlier.request == request:
                self.progress("Resuming the earlier export")
                with suppress(job.JobFailed):
                    return self._collect(earlier, optional, resumed=True)
            self.finish()
        self.progress("Starting the export")
        status_url, left_out = job.kick_off(self.connection, url, types, optional)
        self.state = State(self.connection.base, request, status_url, left_out)
        save_state(self.folder, self.state)
        return self._collect(self.state, optional, resumed=False)

    def finish(self) -> str | None:
        """Delete the export from the server, returning the cause if that fails."""
        state, self.state = self.state, None
        if state is None:
            return None
        forget_state(self.folder)
        return job.delete(self.connection, state.status_url)

    def _collect(self, state: State, optional: Collection[str], *, resumed: bool) -> Export:
        manifest, downloads = self._download(state)
        # Links expire, and a fresh manifest has new ones. Go on for as long as that helps.
        failed = len(downloads) + 1
        while _failures(downloads) < failed and any(
            isinstance(d.failure, ErrorReply) for d in downloads
        ):
            failed = _failures(downloads)
            manifest, downloads = self._download(state, manifest)
        result = _account(manifest, downloads)
        for name, unsupported in state.left_out.items():
            # An EHR that has no MedicationStatement keeps home medicines as MedicationRequests.
            if name in optional or (unsupported and name == "MedicationStatement"):
                result.warnings.append(f"the server does not export {name}")
            else:
                text = f"the server refused to export {name}"
                result.problems.append(Shortfall(text, name, refused=True))
        if resumed:
            result.warnings.append(f"resumed an export of {result.transaction_time}")
        # A file that never comes must not tie the folder to this export for ever.
        before, state.failed_files = state.failed_files, _failures(downloads)
        result.resumable = state.failed_files > 0 and (not before or state.failed_files < before)
        save_state(self.folder, state)
        return result

    def _download(
        self, state: State, earlier: job.Manifest | None = None
    ) -> tuple[job.Manifest, list[Download]]:
        url = state.status_url
        try:
            manifest = job.wait_for_manifest(self.connection, url, self.max_wait, self.progress)
        except BulkError:
            if earlier is None:
                raise
            manifest = earlier  # some servers give a manifest only once
        downloads = plan(manifest, self.connection.base, url, self.folder)
        remove_other_exports(self.folder, {download.path for download in downloads})
        download_all(self.connection, downloads, self.threads, self.progress)
        return manifest, downloads


def _failures(downloads: Sequence[Download]) -> int:
    return sum(download.failure is not None for download in downloads)


def _account(manifest: job.Manifest, downloads: Sequence[Download]) -> Export:
    result = Export([], excerpt(manifest.transaction_time))
    issues: Counter[tuple[bool, str]] = Counter()
    for number, download in enumerate(downloads, 1):
        name = f"file {number} of the export ({download.resource_type})"
        if download.failure:
            text = f"{name} could not be downloaded: {download.failure}"
            result.problems.append(Shortfall(text, download.resource_type))
            continue
        if download.expected not in (None, download.lines):
            text = f"{name} has {download.lines} resources, not the {download.expected} listed"
            result.problems.append(Shortfall(text, download.resource_type))
        if download.resource_type != "OperationOutcome":
            result.files.append(download.path)
            continue
        with download.path.open("rb") as file:
            for line in file:
                outcome = read_outcome(line)
                for issue in (outcome and outcome.issue) or [Issue(code="unreadable")]:
                    serious = issue.severity not in ("warning", "information", "success")
                    code = issue.code if re.fullmatch(r"[a-z-]{1,30}", issue.code) else "unknown"
                    issues[serious, code] += 1
                    if serious and issue.text and len(result.messages) < _MAX_MESSAGES:
                        result.messages.append(excerpt(issue.text))
    for (serious, code), count in sorted(issues.items()):
        kind = ("error" if serious else "notice") + ("" if count == 1 else "s")
        text = f"the server reported {count} {kind} ({code})"
        if serious:
            result.problems.append(Shortfall(text))
        else:
            result.warnings.append(text)
    return result
