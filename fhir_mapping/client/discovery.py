"""Finds a FHIR server's OAuth endpoints, by SMART discovery."""

import codecs
import time
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urljoin

import msgspec

from fhir_mapping.client.bases import is_loopback, is_same_origin
from fhir_mapping.client.oauth import BadAnswer, ErrorAnswer, parse
from fhir_mapping.client.transport import (
    FHIR_JSON,
    MAX_REDIRECTS,
    TransportError,
    exchange,
    read_body,
)

T = TypeVar("T")

_MEGABYTES = 16  # A CapabilityStatement can run to several.


class Endpoints(msgspec.Struct, frozen=True):
    """What `.well-known/smart-configuration` says. A server for backends alone has no sign-in."""

    token_endpoint: str
    authorization_endpoint: str | None = None
    issuer: str | None = None
    jwks_uri: str | None = None
    capabilities: tuple[str, ...] | None = None


class _Extension(msgspec.Struct, rename="camel"):
    url: str = ""
    value_uri: str = ""
    extension: "list[_Extension]" = []


class _Rest(msgspec.Struct):
    security: _Extension | None = None


class _CapabilityStatement(msgspec.Struct):
    rest: list[_Rest] = []


def discover(base: str, seconds: float) -> Endpoints:
    """Returns the endpoints within `seconds`, or raises `TransportError`.

    The token endpoint has passed `trusted_url`. Pass any other through it before using it.
    """
    expiry = time.monotonic() + seconds
    try:
        url = f"{base}/.well-known/smart-configuration"
        found = _get(url, "application/json", Endpoints, base, expiry)
    except (ErrorAnswer, BadAnswer):
        older = _from_capability_statement(base, expiry)
        if older is None:
            raise
        found = older
    return msgspec.structs.replace(found, token_endpoint=trusted_url(found.token_endpoint, base))


def trusted_url(link: str, base: str) -> str:
    """Returns a link that the server at `base` gave as an absolute URL, or raises `BadAnswer`.

    Codes and secrets go only over TLS, and a server elsewhere cannot point at this machine.
    """
    with suppress(ValueError):
        url = urljoin(f"{base}/", link)
        is_https = url.lower().startswith("https://") and is_same_origin(url, url)
        if is_loopback(base) if is_loopback(url) else is_https:
            return url
    raise BadAnswer("the server named an endpoint that is not a remote https URL")


def _from_capability_statement(base: str, expiry: float) -> Endpoints | None:
    """Servers from before SMART 2 list their endpoints only there."""
    try:
        statement = _get(f"{base}/metadata", FHIR_JSON, _CapabilityStatement, base, expiry)
    except (ErrorAnswer, BadAnswer):
        return None
    uris = {
        uri.url: uri.value_uri
        for rest in statement.rest
        if rest.security
        for extension in rest.security.extension
        if extension.url.endswith("/oauth-uris")
        for uri in extension.extension
    }
    return Endpoints(uris["token"], uris.get("authorize")) if uris.get("token") else None


def _get(url: str, accept: str, shape: type[T], base: str, expiry: float) -> T:
    for _ in range(MAX_REDIRECTS + 1):
        with exchange("GET", url, {"Accept": accept}, expiry) as response:
            if response.status_code == 200:
                body = read_body(response, _MEGABYTES).removeprefix(codecs.BOM_UTF8)
                return parse(body, shape, "the SMART configuration")
            if not response.is_redirect:
                raise ErrorAnswer(response.status_code, response.headers)
            location = response.headers["Location"]
        try:
            url = trusted_url(urljoin(url, location), base)
        except ValueError:
            raise BadAnswer("the server redirected to an address that is not a URL") from None
    raise TransportError("too many redirects")
