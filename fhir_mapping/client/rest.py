"""A FHIR REST client that works in bytes, stays on one base and keeps to one deadline."""

import codecs
import os
import re
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import urljoin

import msgspec
import requests

from fhir_mapping.client.bases import is_within
from fhir_mapping.client.transport import (
    CHUNK_BYTES,
    FHIR_JSON,
    MAX_REDIRECTS,
    TIMED_OUT,
    BadStatus,
    ConnectionLost,
    TransportError,
    bearer,
    exchange,
)

_LONGEST_COMPLAINT = 8192
_MOST_THREADS = 4096
"""Our limit for a process, past which requests queue. Each starts when needed, and is then kept."""


@dataclass(frozen=True, slots=True)
class Page:
    """One reply. It may have both a `body` and a `failure`, as when its links are unreadable.

    `failure` is a plain cause with no URL, id or token, and `status` is the HTTP status behind it.
    `complaint` is what the server said in refusing. It may name the patient, so is never shown.
    """

    body: bytes | None = field(default=None, repr=False)
    next_url: str | None = field(default=None, repr=False)
    failure: str | None = None
    status: int | None = None
    complaint: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Created:
    """A write succeeded when `failure` is None, even if the server named no `location`.

    `uncertain` marks a failure after which the resource may exist all the same.
    """

    location: str | None = None
    failure: str | None = None
    uncertain: bool = False
    token_refused: bool = False


class _Head(msgspec.Struct, rename="camel"):
    resource_type: str
    link: msgspec.Raw = msgspec.Raw(b"null")  # other resources have a `link` of another shape


class _Link(msgspec.Struct):
    relation: str = ""
    url: str = ""


class _Refusal(BadStatus):
    def __init__(self, response: requests.Response) -> None:
        super().__init__(response.status_code)
        said = b""
        if self.status < 500:
            with suppress(requests.RequestException):
                said = next(response.iter_content(_LONGEST_COMPLAINT), b"")
        self.complaint = said[:_LONGEST_COMPLAINT].decode(errors="replace")


class FhirClient:
    """One patient's reads from one server. The caller checks that `base` is allowed.

    `deadline` (seconds from now) and `max_bytes` (decompressed) are budgets for the client's whole
    life; `max_pages` is for each search. No method raises.

    Requests run on other threads, `max_threads` at a time, since a slow name lookup would hold the
    caller past the deadline.
    """

    def __init__(
        self,
        base: str,
        token: str | None,
        deadline: float = 1.5,
        *,
        max_pages: int = 200,
        max_bytes: int = 32 * 2**20,
        max_threads: int = 64,
    ) -> None:
        self.base = base.rstrip("/")
        self._token = token
        self._expiry = time.monotonic() + deadline
        self._max_pages = max_pages
        self._max_bytes = max_bytes
        self._sending = threading.Semaphore(max_threads)
        self._stops = 0
        """How often `stop` was called. A request is dropped if this changes while it waits."""
        self._bytes_held = 0
        self._lock = threading.Lock()

    @property
    def seconds_left(self) -> float:
        return max(self._expiry - time.monotonic(), 0)

    def start(self, link: str, trail: list[str]) -> Future[Page]:
        """Begins to `read` a page. Wait for it no longer than `seconds_left`."""
        try:
            return _threads(os.getpid()).submit(self._read_when_free, link, trail, self._stops)
        except RuntimeError:
            failed: Future[Page] = Future()
            failed.set_result(Page(failure="no thread could be started"))
            return failed

    def stop(self) -> None:
        """Drops the requests that have been started and not yet sent."""
        self._stops += 1

    def _read_when_free(self, link: str, trail: list[str], stops: int) -> Page:
        with self._sending:
            return self.read(link, trail) if stops == self._stops else Page(failure=TIMED_OUT)

    def read(self, link: str, trail: list[str]) -> Page:
        """Reads one page, by a link that is absolute or relative to the base.

        `trail` holds the addresses of the search's earlier pages, and this one's is added to it.
        """
        body = None
        try:
            address = self._resolve(link, trail[-1] if trail else self.base)
            if address in trail:
                raise TransportError("the pages went round in a loop")
            if len(trail) >= self._max_pages:
                raise TransportError(f"more than {self._max_pages} pages")
            trail.append(address)
            received = self._get(address)
            head = _read_head(received, must_be_bundle=len(trail) > 1)
            body = received
            return Page(body, _next_link(head))
        except _Refusal as error:
            return Page(failure=str(error), status=error.status, complaint=error.complaint)
        except TransportError as error:
            return Page(body, failure=str(error))
        except Exception as error:  # its message may quote the URL, so give only its kind
            return Page(body, failure=f"the request failed ({type(error).__name__})")

    def create(self, resource_type: str, body: bytes) -> Created:
        """POST a new resource, once: a retry or a redirect could write it twice."""
        if not self.seconds_left:
            return Created(failure=TIMED_OUT)
        try:
            writing = _threads(os.getpid()).submit(self._create, resource_type, body)
            return writing.result(self.seconds_left)
        except (TimeoutError, RuntimeError):
            return Created(failure=TIMED_OUT, uncertain=True)

    def _resolve(self, link: str, page: str) -> str:
        if link.startswith("?"):
            link = page.partition("?")[0] + link
        elif link.startswith("/"):
            link = urljoin(self.base, link)
        elif not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", link):
            link = f"{self.base}/{link}"
        if not is_within(link, self.base):
            raise TransportError("a link led outside the FHIR base")
        return link

    def _headers(self) -> dict[str, str]:
        return {"Accept": FHIR_JSON, **bearer(self._token)}

    def _get(self, url: str) -> bytes:
        try:
            return self._get_once(url)
        except ConnectionLost:
            return self._get_once(url)

    def _get_once(self, url: str) -> bytes:
        for _ in range(MAX_REDIRECTS + 1):
            with exchange("GET", url, self._headers(), self._expiry, in_turn=True) as response:
                if response.status_code == 200:
                    return self._read(response)
                if not response.is_redirect:
                    raise _Refusal(response)
                url = urljoin(url, response.headers["Location"])
            if not is_within(url, self.base):
                raise TransportError("a redirect led outside the FHIR base")
        raise TransportError("too many redirects")

    def _read(self, response: requests.Response) -> bytes:
        chunks = []
        try:
            for chunk in response.iter_content(CHUNK_BYTES):
                chunks.append(chunk)
                if self._hold(len(chunk)) > self._max_bytes:
                    raise TransportError(f"more than {self._max_bytes / 2**20:g} MB of data")
        except Exception:
            self._hold(-sum(map(len, chunks)))  # one bad reply must not starve later searches
            raise
        return b"".join(chunks).removeprefix(codecs.BOM_UTF8)

    def _hold(self, size: int) -> int:
        with self._lock:
            self._bytes_held += size
            return self._bytes_held

    def _create(self, resource_type: str, body: bytes) -> Created:
        try:
            url = self._resolve(resource_type, self.base)
            headers = {**self._headers(), "Content-Type": FHIR_JSON, "Prefer": "return=minimal"}
        except (TransportError, ValueError) as error:
            return Created(failure=str(error))
        try:
            with exchange("POST", url, headers, self._expiry, body) as response:
                status = response.status_code
                location = response.headers.get("Location") or response.headers.get(
                    "Content-Location"
                )
        except TransportError as error:
            return Created(failure=str(error), uncertain=True)
        # A gateway's sign-in page is a 200 too, but names no new resource.
        if status == 201 or (status in (200, 204) and location):
            return Created(location)
        return Created(
            failure=str(BadStatus(status)),
            uncertain=not 400 <= status < 500,
            token_refused=status == 401,
        )


@cache
def _threads(process_id: int) -> ThreadPoolExecutor:
    """Returns this process's threads. A forked child has none of its parent's."""
    return ThreadPoolExecutor(_MOST_THREADS, "fhir-client")


def _read_head(body: bytes, *, must_be_bundle: bool) -> _Head:
    try:
        page = msgspec.json.decode(body, type=_Head)
    except msgspec.ValidationError:
        raise TransportError("the reply was not a FHIR resource") from None
    except (msgspec.DecodeError, UnicodeError):
        raise TransportError("the reply was not JSON") from None
    except RecursionError:
        raise TransportError("the reply was nested too deeply") from None
    if page.resource_type == "OperationOutcome":
        raise TransportError("the server sent an OperationOutcome in place of the data")
    if must_be_bundle and page.resource_type != "Bundle":
        raise TransportError("a later page was not a Bundle")
    return page


def _next_link(page: _Head) -> str | None:
    """`Bundle.link` has had the same shape since DSTU2."""
    if page.resource_type != "Bundle":
        return None
    try:
        links: list[_Link] | None = msgspec.json.decode(page.link, type=list[_Link] | None)
    except (msgspec.DecodeError, UnicodeError):
        raise TransportError("the links between pages could not be read") from None
    for link in links or ():
        if link.relation.lower() == "next":
            if not link.url:
                raise TransportError("the link to the next page had no address")
            return link.url
    return None
