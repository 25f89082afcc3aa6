"""An export on the server: starting it, waiting for its manifest and deleting it."""

import itertools
import re
import time
from collections.abc import Callable, Collection

from msgspec.structs import replace

from fhir_mapping.client.bulk.connection import Connection, Reply, absolute, back_off, retry_after
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply, Transient, excerpt
from fhir_mapping.client.bulk.request import Request
from fhir_mapping.client.manifest import Item, Manifest
from fhir_mapping.client.transport import FHIR_JSON
from fhir_mapping.facts.organisations import DIRECTORY_TYPES

OFTEN_LACKING = ("FamilyMemberHistory", "MedicationStatement")
"""Types that some EHRs do not have, and may refuse without naming."""
ABOUT_A_NARROWING = re.compile("typeFilter|_since", re.IGNORECASE)
_LONGEST_URL = 2000  # IIS refuses a query over 2,048 bytes
_MAX_MANIFEST_PAGES = 10_000
_MAY_WANT_POST = {400, 404, 405, 414, 431, 501}
_NOT_ABOUT_THE_REQUEST = {401, 408, 429, 502, 503, 504}
_MAY_REFUSE_A_TYPE = {400, 403, 422, 501}
# Not "exception": FHIR files it under transient, but servers use it for a job that has died.
_PASSING_CODES = {"transient", "throttled", "timeout", "lock-error", "no-store"}
_OUTAGE_STATUSES = {408, 502, 503, 504}
_MAX_OUTAGES = 10  # polls in a row, each with its own retries: several minutes


class JobFailed(BulkError):
    """The server has refused this export, given up on it or forgotten it."""


def kick_off(
    connection: Connection, request: Request, optional: Collection[str]
) -> tuple[str, dict[str, bool]]:
    """Start an export, and return its status URL and the types that had to be left out.

    Each comes with whether the server said of it alone that it is not supported. If the request is
    narrowed and the refusal may be of that, `JobFailed` is raised, so that a plainer one is tried.
    """
    left_out: dict[str, bool] = {}
    while True:
        asked = list(request.types)
        try:
            reply = _start(connection, request)
            break
        except ErrorReply as error:
            # A type before a slash is part of an address, such as Patient/$export.
            named = [name for name in asked if re.search(rf"\b{name}\b(?!/)", error.said)]
            blamed = _blamed(error, asked, named, optional)
            is_hopeless = error.status not in _MAY_REFUSE_A_TYPE or len(blamed) in (0, len(asked))
            refusal = f"the export was refused: {error.explained}"
            if _may_refuse_narrowing(error, request, blamed, is_hopeless):
                raise JobFailed(refusal) from None
            if is_hopeless:
                raise BulkError(refusal) from None
            unsupported = error.status != 403 and error.codes - {""} == {"not-supported"}
            left_out |= {name: unsupported and named == [name] for name in blamed}
            request = replace(request, types=tuple(name for name in asked if name not in blamed))
    if reply.status != 202 or not reply.headers.get("Content-Location"):
        raise BulkError(
            f"no export was started: the server answered {reply.status} with no status URL"
        )
    return absolute(reply.headers["Content-Location"], request.url), left_out


def _may_refuse_narrowing(
    error: ErrorReply, request: Request, blamed: list[str], is_hopeless: bool
) -> bool:
    if not request.is_narrowed or error.status in _NOT_ABOUT_THE_REQUEST:
        return False
    return is_hopeless or "Observation" in blamed or bool(ABOUT_A_NARROWING.search(error.said))


def _blamed(
    error: ErrorReply, asked: list[str], named: list[str], optional: Collection[str]
) -> list[str]:
    """The types to try without. A refusal need not say which was at fault, or may list them all."""
    if spare := [name for name in named if name in optional]:
        return spare
    if named and "Patient" not in named:
        return named
    # Types that belong to no patient go first. Oracle Health refuses Medication.
    suspects = [{*DIRECTORY_TYPES} & {*optional}, {"Medication"} & {*optional}, {*optional}]
    suspects += [{name} for name in OFTEN_LACKING if error.status != 403]
    groups = ([name for name in asked if name in group] for group in suspects)
    return next(filter(None, groups), [])


def _start(connection: Connection, request: Request) -> Reply:
    """Kick the export off. Up to version 3 a server must take GET; from version 4, only POST."""
    headers = {"Accept": FHIR_JSON, "Prefer": "respond-async"}

    def get() -> Reply:
        return connection.call("GET", request.address, headers)

    def post() -> Reply:
        with_type = headers | {"Content-Type": FHIR_JSON}
        return connection.call("POST", request.url, with_type, request.body)

    if request.patients or len(request.address) > _LONGEST_URL:  # no GET can name patients
        return connection.retrying(post)
    try:
        return connection.retrying(get)
    except ErrorReply as error:
        if error.status not in _MAY_WANT_POST:
            raise
        refusal = error
    try:
        return connection.retrying(post)
    except ErrorReply as error:
        is_found_only_by_post = refusal.status == 404 and error.status == 400
        takes_post = refusal.status in (405, 414, 431) or is_found_only_by_post
        raise (error if takes_post else refusal) from None


def wait_for_manifest(
    connection: Connection, status_url: str, max_wait: float, progress: Callable[[str], None]
) -> Manifest:
    """Poll until the export is done, then join the pages of its manifest."""
    pages: dict[str, Manifest] = {}
    url: str | None = status_url
    while url is not None:
        if url in pages or len(pages) == _MAX_MANIFEST_PAGES:
            raise JobFailed("the pages of the manifest never end")
        reply = _poll(connection, url, max_wait, progress)
        try:
            page = pages[url] = reply.parse(Manifest, "the manifest")
        except BulkError as error:
            raise JobFailed(str(error)) from None
        following = [link.url for link in page.link or () if link.relation == "next"]
        url = absolute(following[0], url) if following else None

    def joined(items_of: Callable[[Manifest], list[Item] | None]) -> list[Item]:
        found = {
            absolute(item.url, url): item
            for url, page in pages.items()
            for item in items_of(page) or ()
        }
        return [replace(item, url=url) for url, item in found.items()]

    first = pages[status_url]
    return Manifest(
        first.transaction_time,
        requires_access_token=first.requires_access_token,
        output=joined(lambda page: page.output),
        deleted=joined(lambda page: page.deleted),
        error=joined(lambda page: page.outcomes),
    )


def _poll(
    connection: Connection, url: str, max_wait: float, progress: Callable[[str], None]
) -> Reply:
    started, slept, outages = time.monotonic(), 0.0, 0
    for count in itertools.count():
        try:
            reply = connection.get(url, "application/json")
        except Transient as error:
            wait, state, outages = None, str(error), outages + 1
        except ErrorReply as error:
            if error.status in _OUTAGE_STATUSES:
                outages += 1
            elif error.status != 429 and not error.codes & _PASSING_CODES:
                # With better credentials, the export may still be there to resume.
                kind = BulkError if error.status in (401, 403) else JobFailed
                raise kind(f"the export failed: {error.explained}") from None
            wait, state = error.retry_after, str(error)
        else:
            outages = 0
            if reply.status != 202:
                return reply
            wait, state = retry_after(reply.headers), excerpt(reply.headers.get("X-Progress", ""))
        if outages == _MAX_OUTAGES:
            raise BulkError(f"lost touch with the export: {state}")
        if max(slept, time.monotonic() - started) >= max_wait:
            break
        progress(f"Waiting for the server: {state}" if state else "Waiting for the server")
        wait = wait or back_off(count)
        connection.sleep(wait)
        slept += wait
    raise BulkError(f"the server had not finished the export after {max_wait / 3600:g} hours")


def delete(connection: Connection, status_url: str) -> str | None:
    """Cancel the export or free its files. Returns the cause if the server may still hold it."""
    try:
        connection.call("DELETE", status_url, {"Accept": FHIR_JSON})
    except ErrorReply as error:
        return None if error.status in (404, 410) else str(error)
    except BulkError as error:
        return str(error)
    return None
