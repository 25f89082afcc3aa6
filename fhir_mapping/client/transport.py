"""One HTTP exchange over the process's connection pool.

There is no requests Session, so no cookie, .netrc entry or redirect can carry anything from one
call to another. The usual proxy variables and `REQUESTS_CA_BUNDLE` are honoured.
"""

import codecs
import http.client
import io
import logging
import os
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH, get_environ_proxies

from fhir_mapping.client.bases import is_loopback
from fhir_mapping.client.turns import Turn

FHIR_JSON = "application/fhir+json"
TIMED_OUT = "timed out"
UNREACHABLE = "the server could not be reached"
MAX_REDIRECTS = 5
CHUNK_BYTES = 256 * 1024
_SILENCE_SECONDS = 300.0  # the longest wait for one byte, however distant the deadline
_CONNECT_SECONDS = 20.0
_POOLED_HOSTS = 32
_POOLED_CONNECTIONS = 512  # to one host: dozens of calls at once, each with a dozen searches


class _Terms(NamedTuple):
    expiry: float
    """On the monotonic clock."""
    in_turn: bool


# Set for as long as this thread is inside an exchange.
_terms: ContextVar[_Terms | None] = ContextVar("terms", default=None)


class TransportError(Exception):
    """An exchange failed. The message is a plain cause, with no URL, id or token."""


class ConnectionLost(TransportError):
    """The server hung up, as it may on a pooled connection that has been idle."""


class BadStatus(TransportError):
    def __init__(self, status: int) -> None:
        super().__init__(f"the server answered {status}")
        self.status = status


class TooLarge(TransportError):
    """The reply was over its limit, as it would be on another attempt."""


@contextmanager
def exchange(
    method: str,
    url: str,
    headers: Mapping[str, str],
    expiry: float,
    body: bytes | None = None,
    *,
    in_turn: bool = False,
) -> Iterator[requests.Response]:
    """Send one request and yield its unread response, following no redirect.

    Sending or reading raises `TransportError`, at the latest when `time.monotonic()` passes
    `expiry`. Only the system's name lookup cannot be cut short. With `in_turn`, what first
    arrives is dealt with in a `Turn`, so the caller must wait for nothing else until it has left.
    """
    entered = _terms.set(_Terms(expiry, in_turn))
    try:
        request, proxies = _prepared(method, url, headers, body)
        left = _seconds_left(expiry)
        timeout = (min(left, _CONNECT_SECONDS), left)
        adapter = _adapter(os.getpid())
        with adapter.send(request, stream=True, timeout=timeout, proxies=proxies) as response:
            yield response
    except (requests.RequestException, urllib3.exceptions.HTTPError, UnicodeError) as error:
        # The library's own messages quote the URL, and so a patient's id.
        raise _plain(error, expiry) from None
    finally:
        _terms.reset(entered)


def _prepared(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None
) -> tuple[requests.PreparedRequest, dict[str, str]]:
    """Returns the request and its proxies. The URL is left for urllib3 to encode."""
    request = requests.PreparedRequest()
    request.method, request.url, request.body = method, url, body
    request.prepare_headers({"User-Agent": "riskcards", "Accept-Encoding": "gzip", **headers})
    request.prepare_content_length(body)
    try:
        address = urlsplit(url)
        return request, _proxies(f"{address.scheme}://{address.netloc}")
    except ValueError:
        raise requests.exceptions.InvalidURL from None


@lru_cache(_POOLED_HOSTS)
def _proxies(origin: str) -> dict[str, str]:
    """Returns the proxies for an origin. It is cached, as reading the environment is slow."""
    return {} if is_loopback(origin) else get_environ_proxies(origin)


def read_body(response: requests.Response, megabytes: int) -> bytes:
    """Returns the whole body, or raises `TooLarge` if it decompresses to more than the limit."""
    body = bytearray()
    for chunk in response.iter_content(CHUNK_BYTES):
        body += chunk
        if len(body) > megabytes * 2**20:
            raise TooLarge(f"the reply was larger than {megabytes} MB")
    return bytes(body)


def get_document(url: str, accept: str, seconds: float, megabytes: int) -> bytes:
    """Fetches something public, such as a key set. Any status but 200 raises `BadStatus`."""
    with exchange("GET", url, {"Accept": accept}, time.monotonic() + seconds) as response:
        if response.status_code != 200:
            raise BadStatus(response.status_code)
        return read_body(response, megabytes).removeprefix(codecs.BOM_UTF8)


def bearer(token: str | None) -> dict[str, str]:
    """The header that carries `token`, if there is one."""
    if token is None:
        return {}
    if not re.fullmatch(r"[!-~]+", token):
        raise TransportError("the access token is not valid in a header")
    return {"Authorization": f"Bearer {token}"}


def _plain(error: Exception, expiry: float) -> TransportError:
    # requests wraps urllib3's errors, except those from reading `response.raw`.
    wrapped = isinstance(error, requests.RequestException) and error.args
    reason = error.args[0] if wrapped else error
    if (
        time.monotonic() >= expiry
        or isinstance(error, requests.Timeout)
        or isinstance(reason, urllib3.exceptions.ReadTimeoutError)
    ):
        return TransportError(TIMED_OUT)
    if isinstance(error, requests.exceptions.SSLError):
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return TransportError(
            "the server's certificate is not trusted" if untrusted else "the TLS connection failed"
        )
    if isinstance(error, requests.exceptions.ProxyError):
        return TransportError("the proxy could not be used")
    if isinstance(error, requests.exceptions.ContentDecodingError):
        return TransportError("the reply could not be decompressed")
    if isinstance(reason, urllib3.exceptions.ProtocolError):
        return ConnectionLost("the connection was cut short")
    if isinstance(error, ValueError):
        return TransportError("an address or header was not valid")
    return TransportError(UNREACHABLE)


def _seconds_left(expiry: float) -> float:
    left = expiry - time.monotonic()
    if left <= 0:
        raise requests.Timeout
    return min(left, _SILENCE_SECONDS)


class _ExpiringReader(io.RawIOBase):
    """A socket's timeout is for each read, so a drip never trips it: shorten it before each."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket, terms: _Terms) -> None:
        self._raw, self._sock, self._expiry = raw, sock, terms.expiry
        self._turn, self._needs_a_turn = Turn(), terms.in_turn

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._turn.give_up()
        self._sock.settimeout(_seconds_left(self._expiry))
        count = self._raw.readinto(buffer)
        if self._needs_a_turn:
            self._needs_a_turn = False
            self._turn.take(self._expiry - time.monotonic())
        return count

    def close(self) -> None:
        self._turn.give_up()
        self._raw.close()
        super().close()


class _ExpiringResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        if terms := _terms.get():
            raw: Any = self.fp.detach()
            self.fp = io.BufferedReader(_ExpiringReader(raw, sock, terms))


class _Connection(urllib3.connection.HTTPConnection):
    response_class = _ExpiringResponse


class _TlsConnection(urllib3.connection.HTTPSConnection):
    response_class = _ExpiringResponse


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _TlsConnection


class _Adapter(HTTPAdapter):
    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **kwargs)
        if isinstance(manager, urllib3.ProxyManager):
            manager.pool_classes_by_scheme = self.poolmanager.pool_classes_by_scheme
        return manager

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        if host["scheme"] == "https":
            authorities = os.environ.get("REQUESTS_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH
            return host, {**pool, "ssl_context": _tls_context(authorities)}
        return host, pool

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The shared context verifies. requests would reload every authority per connection."""


@cache
def _tls_context(authorities: str) -> ssl.SSLContext:
    context = urllib3.util.create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED)
    try:
        context.load_verify_locations(
            **{"capath" if Path(authorities).is_dir() else "cafile": authorities}
        )
    except OSError:
        raise TransportError("REQUESTS_CA_BUNDLE names no readable certificates") from None
    return context


@cache
def _adapter(process_id: int) -> _Adapter:
    """Returns this process's pool. A child on its parent's sockets could read another's reply."""
    return _Adapter(pool_connections=_POOLED_HOSTS, pool_maxsize=_POOLED_CONNECTIONS)


def _outside_an_exchange(record: logging.LogRecord) -> bool:
    return _terms.get() is None


# urllib3 logs whole URLs, which hold patients' ids and the signatures of signed links.
for _name in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_outside_an_exchange)
