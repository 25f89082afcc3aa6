"""Access tokens by SMART Backend Services, renewed as they expire and kept only in memory."""

import re
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import combinations

import msgspec
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_token_request
from authlib.oauth2.rfc7523 import JWTBearerClientAssertion, private_key_jwt_sign
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from fhir_mapping.client.bulk.connection import Connection, Reply, absolute
from fhir_mapping.client.bulk.credentials import BackendCredentials
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply
from fhir_mapping.client.oauth_uris import CapabilityStatement
from fhir_mapping.client.transport import FHIR_JSON

_ASSERTION_SECONDS = 240  # servers refuse more than 300, and their clocks differ from ours
_USUAL_TOKEN_SECONDS = 300.0
_RENEW_AFTER = 0.8  # of a token's life


class SignInError(BulkError):
    """No token could be had, so no other request is worth trying."""


class _Configuration(msgspec.Struct):
    token_endpoint: str
    capabilities: list[str] = []


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float | str | None = None
    scope: str | None = None


class BackendTokens:
    """Tokens to read `types`. If the scope is refused, the fewest `spare` types are given up."""

    def __init__(
        self,
        connection: Connection,
        credentials: BackendCredentials,
        types: Sequence[str],
        spare: Sequence[str] = (),
    ) -> None:
        self._connection = connection
        self._credentials = credentials
        self._types = list(types)
        self.given_up: Collection[str] = ()
        spare = [] if credentials.scope else [name for name in spare if name in types]
        self._fallbacks = (c for n in range(len(spare)) for c in combinations(spare, n + 1))
        self._configuration: _Configuration | None = None
        self._token: str | None = None
        self._renew_at = 0.0
        self._granted: list[str] = []
        self._lock = threading.Lock()

    def current(self) -> str:
        with self._lock:
            if self._token is None or time.monotonic() >= self._renew_at:
                try:
                    self._token = self._renew()
                except BulkError as error:
                    cause = error.explained if isinstance(error, ErrorReply) else error
                    raise SignInError(f"could not get an access token: {cause}") from None
            return self._token

    def reject(self, token: str) -> None:
        with self._lock:
            if self._token == token:  # otherwise another thread has renewed it already
                self._token = None

    def withheld(self, types: Sequence[str]) -> list[str]:
        """The `types` that the grant leaves out, or narrows with a query."""
        self.current()
        scopes = [scope for scope in self._granted if scope.startswith("system/")]
        if not scopes:  # the server has scopes of its own, which say nothing of types
            return [name for name in types if name in self.given_up]
        readable = r"system/(\*|{})\.(\*|read|c?ru?d?s?)"
        return [t for t in types if not any(re.fullmatch(readable.format(t), s) for s in scopes)]

    def _renew(self) -> str:
        configuration = self._configuration = self._configuration or self._discover()
        try:
            reply = self._connection.retrying(lambda: self._request(configuration))
        except ErrorReply as error:
            # Not on renewal: by then the export's account of what was withheld is settled.
            may_narrow = "invalid_scope" in error.codes and not self._granted
            if not (may_narrow and (fewer := next(self._fallbacks, None))):
                raise
            self.given_up = fewer
            return self._renew()
        grant = reply.parse(_Grant, "the token response")
        if not re.fullmatch(r"[!-~]+", grant.access_token):
            raise BulkError("the server's token is not valid in a header")
        try:
            lifetime = float(grant.expires_in or _USUAL_TOKEN_SECONDS)
        except ValueError:
            lifetime = _USUAL_TOKEN_SECONDS
        self._renew_at = time.monotonic() + lifetime * _RENEW_AFTER
        self._granted = (grant.scope or self._scope(configuration)).split()
        return grant.access_token

    def _scope(self, configuration: _Configuration) -> str:
        offered = configuration.capabilities
        only_v2 = "permission-v2" in offered and "permission-v1" not in offered
        permission = "rs" if only_v2 else "read"
        scopes = (f"system/{t}.{permission}" for t in self._types if t not in self.given_up)
        return self._credentials.scope or " ".join(scopes)

    def _request(self, configuration: _Configuration) -> Reply:
        url, credentials = configuration.token_endpoint, self._credentials
        self._connection.check_address(url, confidential=True)
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        form = prepare_token_request("client_credentials", scope=self._scope(configuration))
        if isinstance(credentials.key, str):
            basic = ClientAuth(credentials.client_id, credentials.key, "client_secret_basic")
            _, signed, form = basic.prepare("POST", url, headers, form)
            headers = dict(signed)
        else:
            key = credentials.key
            header = {"typ": "JWT", "kid": credentials.key_id or key.kid or key.thumbprint()}
            if credentials.jwks_url:
                header["jku"] = credentials.jwks_url
            algorithm = "RS384" if isinstance(key, RSAKey) else "ES384"
            try:
                assertion = private_key_jwt_sign(
                    key,
                    credentials.client_id,
                    url,
                    algorithm,
                    header=header,
                    expires_in=_ASSERTION_SECONDS,
                )
            except (JoseError, ValueError) as error:
                raise BulkError(f"the key cannot sign with {algorithm}: {error}") from None
            form = prepare_token_request(
                "client_credentials",
                scope=self._scope(configuration),
                client_assertion_type=JWTBearerClientAssertion.CLIENT_ASSERTION_TYPE,
                client_assertion=assertion,
            )
        return self._connection.call("POST", url, headers, form.encode(), authorised=False)

    def _discover(self) -> _Configuration:
        if self._credentials.token_url:
            return _Configuration(self._credentials.token_url)
        base = self._connection.base
        self._connection.check_address(base, confidential=True)
        try:
            url = f"{base}/.well-known/smart-configuration"
            reply = self._connection.get(url, "application/json", authorised=False)
            found = reply.parse(_Configuration, "the SMART configuration")
        except ErrorReply:
            found = _Configuration(self._token_url_in_metadata())
        return _Configuration(absolute(found.token_endpoint, f"{base}/"), found.capabilities)

    def _token_url_in_metadata(self) -> str:
        with suppress(ErrorReply, KeyError):
            url = f"{self._connection.base}/metadata"
            reply = self._connection.get(url, FHIR_JSON, authorised=False)
            statement = reply.parse(CapabilityStatement, "the CapabilityStatement")
            return statement.oauth_endpoints()["token_endpoint"]
        raise BulkError(
            "the server does not publish its token URL; check the base, or give the URL"
        )
