"""Run an export from start to finish, or bring a kept one up to date."""

import re
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from fhir_mapping.client.bases import is_within
from fhir_mapping.client.bulk import job
from fhir_mapping.client.bulk.account import Export
from fhir_mapping.client.bulk.connection import Connection
from fhir_mapping.client.bulk.credentials import BackendCredentials
from fhir_mapping.client.bulk.errors import BulkError
from fhir_mapping.client.bulk.fetching import Fetcher
from fhir_mapping.client.bulk.folder import writing_to
from fhir_mapping.client.bulk.kept import kept_in, members_of
from fhir_mapping.client.bulk.request import Request
from fhir_mapping.client.bulk.tokens import BackendTokens
from fhir_mapping.client.manifest import NO_FILTER, Filter, Shortfall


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
    filters: Sequence[Filter] = (),
    keep: bool = False,
    afresh: bool = False,
    resume: bool = True,
    max_wait: float = 24 * 3600,
    threads: int = 4,
    sleep: Callable[[float], None] = time.sleep,
) -> Export:
    """Export `types` for all patients, a `group` or the whole `system` into `folder`.

    A server may refuse `optional_types` at the cost of a warning, and any other but Patient at the
    cost of a problem. The first of `filters` that it accepts is used, or else none.

    If the caller will `keep` the folder, an export that is already there is brought up to date,
    unless it is wanted `afresh`.

    An unfinished export is left on the server for the next call with this folder to take up.
    Without `resume` it is deleted, since some servers allow only one at a time. `progress` is
    called on this thread. Raises `BulkError`.
    """
    if not types or not all(re.fullmatch(r"[A-Za-z]+", name) for name in types):
        raise BulkError("give the resource types to export")
    with closing(Connection(base, sleep)) as connection, writing_to(folder):
        folder.chmod(0o700)
        url = _export_url(connection.base, group, system)
        withheld: list[Shortfall] = []
        if credentials:
            types, withheld = _sign_in(connection, credentials, types, optional_types, group)
        wanted = Request(url, tuple(types), filters[0] if filters else NO_FILTER)
        # The members are read first, so that anybody who joins meanwhile is new next time.
        members = members_of(connection, url) if group and keep else None
        fetcher = Fetcher(
            connection, folder, wanted, optional_types, withheld, members, progress, resume
        )
        fetcher.max_wait, fetcher.threads = max_wait, threads
        try:
            may_update = keep and not afresh and (members or not group)
            return (may_update and _update(fetcher)) or _in_full(fetcher, filters)
        except BaseException as error:
            if isinstance(error, job.JobFailed) or not resume:
                fetcher.finish()
            raise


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


def _sign_in(
    connection: Connection,
    credentials: BackendCredentials,
    types: Sequence[str],
    optional: Collection[str],
    group: str | None,
) -> tuple[list[str], list[Shortfall]]:
    """Return the types that are worth asking for, and the needed ones that were not granted."""
    extras = [name for name in optional if name != "Medication"]
    others = [name for name in ("Medication", "Group", *job.OFTEN_LACKING) if name not in extras]
    scoped = [*types, "Group"] if group else types
    spare = [extras, *([name] for name in others)]
    connection.tokens = tokens = BackendTokens(connection, credentials, scoped, spare)
    withheld = tokens.withheld([name for name in types if name not in optional])
    asked = [name for name in types if name == "Medication" or name not in tokens.given_up]
    return asked, [Shortfall(f"access to {n} was not granted in full", n, True) for n in withheld]


def _update(fetcher: Fetcher) -> Export | None:
    """Return None if there is nothing that an update would make whole, or the server refuses."""
    with suppress(job.JobFailed):
        while kept := kept_in(fetcher.folder, fetcher.wanted):
            if kept.has_lost_track_of(fetcher.members):
                break
            request = kept.next_request(fetcher.wanted, fetcher.members)
            result = fetcher.fetch(request, kept)
            if kept.is_too_old_by(result.transaction_time):
                break
            if request.since or result.problems:
                return result
    return None


def _in_full(fetcher: Fetcher, filters: Sequence[Filter]) -> Export:
    requests = [replace(fetcher.wanted, filter=each) for each in (*filters, NO_FILTER)]
    # An unfinished export shows that the filters before its own were refused.
    begun = next((at for at, each in enumerate(requests) if fetcher.can_resume(each)), 0)
    for request in requests[begun:-1]:
        with suppress(job.JobFailed):
            return fetcher.fetch(request)
    return fetcher.fetch(requests[-1])
