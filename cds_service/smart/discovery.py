"""Finds an EHR's OAuth endpoints."""

import time
from typing import Any
from urllib.parse import urljoin

import msgspec

from cds_service.fire.records import at
from cds_service.smart.failures import Failure, LaunchError
from fhir_mapping.sources.bases import is_loopback, is_same_origin
from fhir_mapping.sources.transport import CHUNK_BYTES, FHIR_JSON, TransportError, exchange

WAIT_SECONDS = 10.0
_LARGEST_DOCUMENT = 8 * 2**20  # A CapabilityStatement can run to megabytes.
_OAUTH_URIS = "http://fhir-registry.smarthealthit.org/StructureDefinition/oauth-uris"


class Endpoints(msgspec.Struct, frozen=True):
    authorization_endpoint: str
    token_endpoint: str
    issuer: str | None = None
    jwks_uri: str | None = None
    capabilities: tuple[str, ...] | None = None


class _Missing(TransportError):
    """The server answered, but not with the document."""


def discover(base: str) -> Endpoints:
    try:
        try:
            found = get_json(f"{base}/.well-known/smart-configuration")
        except _Missing:
            found = _from_capability_statement(get_json(f"{base}/metadata", FHIR_JSON))
        endpoints = msgspec.convert(found, Endpoints)
    except (TransportError, msgspec.ValidationError) as error:
        raise LaunchError(Failure.DISCOVERY, f"SMART discovery at {base}: {error}") from None
    return msgspec.structs.replace(
        endpoints,
        authorization_endpoint=_trusted(endpoints.authorization_endpoint, base),
        token_endpoint=_trusted(endpoints.token_endpoint, base),
        jwks_uri=endpoints.jwks_uri and _trusted(endpoints.jwks_uri, base),
    )


def get_json(url: str, accept: str = "application/json") -> Any:
    """Raises `TransportError`."""
    body = bytearray()
    with exchange("GET", url, {"Accept": accept}, time.monotonic() + WAIT_SECONDS) as response:
        if response.status_code != 200:
            raise _Missing(f"the server answered {response.status_code}")
        for chunk in response.iter_content(CHUNK_BYTES):
            body += chunk
            if len(body) > _LARGEST_DOCUMENT:
                raise TransportError("the reply was too large")
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise _Missing("the reply was not JSON") from None


def _from_capability_statement(statement: Any) -> dict[str, Any]:
    names = {"authorize": "authorization_endpoint", "token": "token_endpoint"}
    return {
        names[name]: uri
        for extension in at(statement, "rest", "security", "extension")
        if _OAUTH_URIS in at(extension, "url")
        for part in at(extension, "extension")
        for name in names.keys() & map(str, at(part, "url"))
        for uri in at(part, "valueUri")
    }


def _trusted(endpoint: str, base: str) -> str:
    """Codes and secrets go only over TLS, and an EHR elsewhere cannot point at this machine."""
    try:
        url = urljoin(f"{base}/", endpoint)
    except ValueError:
        url = ""
    if is_loopback(base) if is_loopback(url) else _is_https(url):
        return url
    raise LaunchError(Failure.DISCOVERY, f"The EHR's endpoint {endpoint} is not a remote https URL")


def _is_https(url: str) -> bool:
    return url.lower().startswith("https://") and is_same_origin(url, url)
