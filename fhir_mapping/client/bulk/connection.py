"""Patient HTTP for an export: retries, `Retry-After`, redirects and where a token may go."""

import codecs
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Protocol, TypeVar
from urllib.parse import urljoin

import msgspec
import requests

from fhir_mapping.client.bases import is_loopback, is_within
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply, Transient
from fhir_mapping.client.transport import (
    MAX_REDIRECTS,
    TooLarge,
    TransportError,
    bearer,
    exchange,
    read_body,
)
from fhir_mapping.json_errors import NOT_JSON

T = TypeVar("T")

ATTEMPTS = 5
MAX_RETRY_AFTER = 300.0  # Oracle Health has been seen to ask for five hours
_MAX_BACK_OFF = 60.0
_REPLY_SECONDS = 600.0
_REPLY_MEGABYTES = 64
_RETRIED_STATUSES = {408, 429, 500, 502, 503, 504}


class Tokens(Protocol):
    def current(self) -> str: ...
    def reject(self, token: str) -> None: ...


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)

    def parse(self, shape: type[T], name: str) -> T:
        try:
            return msgspec.json.decode(self.body, type=shape)
        except msgspec.ValidationError as error:
            raise BulkError(f"{name} is not valid: {error}") from None
        except NOT_JSON:
            raise BulkError(f"{name} is not JSON") from None


class Connection:
    """Requests on behalf of one FHIR base. Threads may share it."""

    def __init__(self, base: str, sleep: Callable[[float], None]) -> None:
        if not is_within(base, base):
            raise BulkError("the FHIR base must be an http(s) URL with no query or password")
        self.base = base.rstrip("/")
        self.sleep = sleep
        self.tokens: Tokens | None = None
        self._closed = False

    def close(self) -> None:
        """Make threads that are still at work stop, as after Ctrl-C."""
        self._closed = True

    def check_open(self) -> None:
        if self._closed:
            raise BulkError("the export was stopped")

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` until it works, fails for good or has been tried `ATTEMPTS` times."""
        for count in range(ATTEMPTS - 1):
            try:
                return attempt()
            except Transient:
                self.sleep(back_off(count))
            except ErrorReply as error:
                if error.status not in _RETRIED_STATUSES:
                    raise
                self.sleep(error.retry_after or back_off(count))
        return attempt()

    def call(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        *,
        authorised: bool = True,
    ) -> Reply:
        """One attempt at a request whose reply fits in memory."""
        with self.open(method, url, headers, body, authorised=authorised) as response:
            return Reply(response.status_code, response.headers, _read(response))

    def get(self, url: str, accept: str, *, authorised: bool = True) -> Reply:
        headers = {"Accept": accept}
        return self.retrying(lambda: self.call("GET", url, headers, authorised=authorised))

    @contextmanager
    def open(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        *,
        authorised: bool = True,
        seconds: float = _REPLY_SECONDS,
    ) -> Iterator[requests.Response]:
        """Yield a 2xx response, renewing a rejected token once. A redirect loses the token."""
        tokens = self.tokens if authorised else None
        renewed = False
        for _ in range(MAX_REDIRECTS + 2):
            self.check_open()
            self.check_address(url, confidential=tokens is not None)
            token = tokens.current() if tokens else None
            try:
                sent = {**headers, **bearer(token)}
                with exchange(method, url, sent, time.monotonic() + seconds, body) as response:
                    status = response.status_code
                    if 200 <= status < 300:
                        yield response
                        return
                    if response.is_redirect and method == "GET":
                        url, tokens = absolute(response.headers["Location"], url), None
                    elif status == 401 and tokens and token and not renewed:
                        tokens.reject(token)
                        renewed = True
                    else:
                        said = _read(response)
                        said = said.replace(token.encode(), b"[token]") if token else said
                        raise ErrorReply(status, said, retry_after(response.headers))
            except TooLarge as error:
                raise BulkError(str(error)) from None
            except TransportError as error:
                raise Transient(str(error)) from None
        raise BulkError("too many redirects")

    def check_address(self, url: str, *, confidential: bool) -> None:
        """A server may keep its files on another host, but not weaken the way to them."""
        if is_loopback(url):
            if not is_loopback(self.base):
                raise BulkError("the server gave a link to this machine; check its public address")
        elif not url.lower().startswith("https://"):
            if confidential:
                raise BulkError("credentials are sent only over https, and an address was not")
            if self.base.lower().startswith("https://") or not url.lower().startswith("http://"):
                raise BulkError("the server gave a link that is not https")


def absolute(link: str, page: str) -> str:
    try:
        return urljoin(page, link)
    except ValueError:
        raise BulkError("the server gave a link that is not a URL") from None


def back_off(count: int) -> float:
    return min(2.0 ** min(count, 10), _MAX_BACK_OFF)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait asked for, as seconds or a date, kept between a second and `MAX_RETRY_AFTER`."""
    value = headers.get("Retry-After", "").strip()
    try:
        if value.isdecimal():
            seconds = float(value)
        else:
            moment = parsedate_to_datetime(value)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 1.0), MAX_RETRY_AFTER)


def _read(response: requests.Response) -> bytes:
    return read_body(response, _REPLY_MEGABYTES).removeprefix(codecs.BOM_UTF8)
