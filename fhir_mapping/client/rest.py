"""A FHIR REST client that works in bytes, stays on one base and keeps to one deadline."""

import codecs
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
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


@dataclass(frozen=True, slots=True)
class Fetched:
    """The pages that arrived, each a JSON resource. With a `failure` they are not the whole.

    `failure` is a plain cause with no URL, id or token. `status` is the HTTP status behind it,
    where there was one.
    """

    pages: list[bytes] = field(repr=False)
    failure: str | None = None
    status: int | None = None


@dataclass(frozen=True, slots=True)
class Created:
    """A write succeeded when `failure` is None, even if the server named no `location`.

    `uncertain` marks a failure after which the resource may exist all the same.
    """

    location: str | None = None
    failure: str | None = None
    uncertain: bool = False


class _Page(msgspec.Struct, rename="camel"):
    resource_type: str
    link: msgspec.Raw = msgspec.Raw(b"null")  # other resources have a `link` of another shape


class _Link(msgspec.Struct):
    relation: str = ""
    url: str = ""


class FhirClient:
    """One patient's reads from one server. The caller checks that `base` is allowed.

    `deadline` (seconds from now) and `max_bytes` (decompressed) are budgets for the client's whole
    life; `max_pages` is for each search. No method raises, and each returns by the deadline.
    """

    def __init__(
        self,
        base: str,
        token: str | None,
        deadline: float = 1.5,
        *,
        max_pages: int = 20,
        max_bytes: int = 32 * 2**20,
        max_threads: int = 8,
    ) -> None:
        self.base = base.rstrip("/")
        self._token = token
        self._expiry = time.monotonic() + deadline
        self._max_pages = max_pages
        self._max_bytes = max_bytes
        self._max_threads = max_threads
        self._bytes_held = 0
        self._lock = threading.Lock()

    def fetch(self, urls: Mapping[str, str]) -> dict[str, Fetched]:
        """Read each URL, absolute or relative to the base, and its later pages, in parallel."""
        # Each job replaces its entry as it goes, so whatever stands at the deadline is true.
        results = {key: Fetched([], TIMED_OUT) for key in urls}
        self._run([partial(self._fetch, url, key, results) for key, url in urls.items()])
        return dict(results)

    def create(self, resource_type: str, body: bytes) -> Created:
        """POST a new resource, once: a retry or a redirect could write it twice."""
        results = [Created(failure=TIMED_OUT, uncertain=time.monotonic() < self._expiry)]
        self._run([lambda: results.append(self._create(resource_type, body))])
        return results[-1]

    def _run(self, jobs: list[Callable[[], None]]) -> None:
        """Work on other threads, since a slow name lookup would hold this one past the deadline."""
        if time.monotonic() >= self._expiry:
            return
        pool = ThreadPoolExecutor(self._max_threads, thread_name_prefix="fhir-client")
        try:
            wait([pool.submit(job) for job in jobs], self._expiry - time.monotonic())
        except RuntimeError:
            return  # the process is exiting or out of threads: what was not done stays failed
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _fetch(self, url: str, key: str, results: dict[str, Fetched]) -> None:
        pages: list[bytes] = []
        seen: set[str] = set()
        link: str | None = url
        address = self.base
        try:
            while link is not None:
                address = self._resolve(link, address)
                if address in seen:
                    raise TransportError("the pages went round in a loop")
                if len(pages) == self._max_pages:
                    raise TransportError(f"more than {self._max_pages} pages")
                seen.add(address)
                body = self._get(address)
                page = _read_page(body, must_be_bundle=bool(pages))
                pages = [*pages, body]
                results[key] = Fetched(pages, TIMED_OUT)
                link = _next_link(page)
        except BadStatus as error:
            results[key] = Fetched(pages, str(error), error.status)
        except TransportError as error:
            results[key] = Fetched(pages, str(error))
        except Exception as error:  # its message may quote the URL, so give only its kind
            results[key] = Fetched(pages, f"the request failed ({type(error).__name__})")
        else:
            results[key] = replace(results[key], failure=None)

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
            with exchange("GET", url, self._headers(), self._expiry) as response:
                if response.status_code == 200:
                    return self._read(response)
                if not response.is_redirect:
                    raise BadStatus(response.status_code)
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
        return Created(failure=str(BadStatus(status)), uncertain=not 400 <= status < 500)


def _read_page(body: bytes, *, must_be_bundle: bool) -> _Page:
    try:
        page = msgspec.json.decode(body, type=_Page)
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


def _next_link(page: _Page) -> str | None:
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
