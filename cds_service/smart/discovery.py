"""Finds an EHR's OAuth endpoints."""

from typing import Any
from urllib.parse import urljoin

import msgspec

from cds_service.smart.failures import Failure, LaunchError
from fhir_mapping.client.bases import is_loopback, is_same_origin
from fhir_mapping.client.oauth_uris import CapabilityStatement
from fhir_mapping.client.transport import FHIR_JSON, BadStatus, TransportError, get_document
from fhir_mapping.json_errors import NOT_JSON

WAIT_SECONDS = 10.0
_MEGABYTES = 8  # A CapabilityStatement can run to several.


class Endpoints(msgspec.Struct, frozen=True):
    authorization_endpoint: str
    token_endpoint: str
    issuer: str | None = None
    jwks_uri: str | None = None
    capabilities: tuple[str, ...] | None = None


class _NotJson(TransportError):
    """The server answered with something else, such as a web page."""


def discover(base: str) -> Endpoints:
    try:
        try:
            found = get_json(f"{base}/.well-known/smart-configuration")
        except (BadStatus, _NotJson):
            statement = get_json(f"{base}/metadata", FHIR_JSON)
            found = msgspec.convert(statement, CapabilityStatement).oauth_endpoints()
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
    try:
        return msgspec.json.decode(get_document(url, accept, WAIT_SECONDS, _MEGABYTES))
    except NOT_JSON:
        raise _NotJson("the reply was not JSON") from None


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
