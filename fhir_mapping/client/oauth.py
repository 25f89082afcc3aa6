"""Asks an OAuth token endpoint for tokens, on behalf of the app or of a Bulk export."""

import codecs
import re
import time
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urlencode

import msgspec
from authlib.oauth2.auth import ClientAuth

from fhir_mapping.client.signing import Signer
from fhir_mapping.client.transport import BadStatus, TransportError, exchange, read_body
from fhir_mapping.json_errors import NOT_JSON

T = TypeVar("T")

_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_HEADERS = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"}
_MEGABYTES = 1


class ErrorAnswer(BadStatus):
    """The server answered with an error. `body` may give its reason."""

    def __init__(self, status: int, headers: Mapping[str, str], body: bytes = b"") -> None:
        super().__init__(status)
        self.headers, self.body = headers, body


class BadAnswer(TransportError):
    """The server's answer cannot be used, and another attempt would get the same."""


class OAuthError(msgspec.Struct):
    error: str
    error_description: str | None = None


class Tokens(msgspec.Struct, frozen=True):
    """A token response."""

    access_token: str
    token_type: str = "bearer"
    expires_in: float | str | None = None
    scope: str | None = None
    refresh_token: str | None = None
    id_token: str | None = None
    patient: str | None = None

    def __repr__(self) -> str:
        return "Tokens(…)"

    @property
    def lifetime(self) -> float | None:
        """Seconds, or None if the server did not say. Some servers send the number as text."""
        try:
            return None if self.expires_in is None else float(self.expires_in)
        except ValueError:
            return None


def request_tokens(
    url: str, client_id: str, proof: Signer | str | None, grant: Mapping[str, str], seconds: float
) -> Tokens:
    """Makes one attempt, within `seconds`, and follows no redirect. Raises `TransportError`.

    `proof` signs an assertion, or is a shared secret, or is None for a public client.
    """
    headers, form = dict(_HEADERS), urlencode(grant)
    if isinstance(proof, Signer):
        signed = {**grant, "client_assertion_type": _ASSERTION_TYPE}
        form = urlencode({**signed, "client_assertion": proof.assertion(url)})
    else:
        method = "client_secret_basic" if proof else "none"
        client = ClientAuth(client_id, proof, method)
        _, _, form = client.prepare("POST", url, headers, form)
    with exchange("POST", url, headers, time.monotonic() + seconds, form.encode()) as response:
        body = read_body(response, _MEGABYTES).removeprefix(codecs.BOM_UTF8)
        # Some servers send their refusal with a status of 200.
        if not 200 <= response.status_code < 300 or oauth_error(body):
            raise ErrorAnswer(response.status_code, response.headers, body)
    tokens = parse(body, Tokens, "the token response")
    if not re.fullmatch(r"[!-~]+", tokens.access_token):
        raise BadAnswer("the server's token is not valid in a header")
    return tokens


def oauth_error(body: bytes) -> OAuthError | None:
    """Returns the error that the body states, or None if it is anything else."""
    try:
        found = msgspec.json.decode(body, type=OAuthError)
    except NOT_JSON:
        return None
    return found if found.error else None


def parse(body: bytes, shape: type[T], name: str) -> T:
    """Returns the JSON in `body`, or raises a `BadAnswer` that calls it `name`."""
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.ValidationError as error:
        raise BadAnswer(f"{name} is not valid: {error}") from None
    except NOT_JSON:
        raise BadAnswer(f"{name} is not JSON") from None
