"""Access tokens by SMART Backend Services, renewed as they expire and kept only in memory."""

import re
import threading
import time
from collections.abc import Callable, Collection, Sequence
from itertools import combinations
from typing import TypeVar

from joserfc.errors import JoseError

from fhir_mapping.client.bulk.connection import Connection, retry_after
from fhir_mapping.client.bulk.credentials import BackendCredentials
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply, Transient
from fhir_mapping.client.discovery import Endpoints, discover
from fhir_mapping.client.oauth import BadAnswer, ErrorAnswer, Tokens, request_tokens
from fhir_mapping.client.transport import TooLarge, TransportError

T = TypeVar("T")

_WAIT_SECONDS = 120.0
_USUAL_TOKEN_SECONDS = 300.0
_RENEW_AFTER = 0.8  # of a token's life


class SignInError(BulkError):
    """No token could be had, so no other request is worth trying."""


class BackendTokens:
    """Tokens to read `types`. If the scope is refused, the fewest `spare` groups are given up."""

    def __init__(
        self,
        connection: Connection,
        credentials: BackendCredentials,
        types: Sequence[str],
        spare: Sequence[Sequence[str]] = (),
    ) -> None:
        self._connection = connection
        self._credentials = credentials
        self._types = list(types)
        self.given_up: Collection[str] = ()
        groups = [] if credentials.scope else [group for group in spare if {*group} & {*types}]
        self._fallbacks = (
            [name for group in chosen for name in group]
            for count in range(len(groups))
            for chosen in combinations(groups, count + 1)
        )
        self._configuration: Endpoints | None = None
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
            grant = self._patiently(lambda: self._request(configuration))
        except ErrorReply as error:
            # Not on renewal: by then the export's account of what was withheld is settled.
            may_narrow = "invalid_scope" in error.codes and not self._granted
            if not (may_narrow and (fewer := next(self._fallbacks, None))):
                raise
            self.given_up = fewer
            return self._renew()
        lifetime = grant.lifetime or _USUAL_TOKEN_SECONDS
        self._renew_at = time.monotonic() + lifetime * _RENEW_AFTER
        self._granted = (grant.scope or self._scope(configuration)).split()
        return grant.access_token

    def _scope(self, configuration: Endpoints) -> str:
        offered = configuration.capabilities or ()
        only_v2 = "permission-v2" in offered and "permission-v1" not in offered
        permission = "rs" if only_v2 else "read"
        scopes = (f"system/{t}.{permission}" for t in self._types if t not in self.given_up)
        return self._credentials.scope or " ".join(scopes)

    def _request(self, configuration: Endpoints) -> Tokens:
        url, credentials = configuration.token_endpoint, self._credentials
        self._connection.check_address(url, confidential=True)
        grant = {"grant_type": "client_credentials", "scope": self._scope(configuration)}
        try:
            return request_tokens(
                url, credentials.client_id, credentials.proof, grant, _WAIT_SECONDS
            )
        except JoseError as error:
            raise BulkError(f"the key cannot sign: {error}") from None

    def _discover(self) -> Endpoints:
        if self._credentials.token_url:
            return Endpoints(self._credentials.token_url)
        base = self._connection.base
        self._connection.check_address(base, confidential=True)
        try:
            return self._patiently(lambda: discover(base, _WAIT_SECONDS))
        except ErrorReply:
            raise BulkError(
                "the server does not publish its token URL; check the base, or give the URL"
            ) from None

    def _patiently(self, request: Callable[[], T]) -> T:
        """Retries a request as the export's others are retried, and raises only `BulkError`."""

        def attempt() -> T:
            self._connection.check_open()
            try:
                return request()
            except ErrorAnswer as error:
                raise ErrorReply(error.status, error.body, retry_after(error.headers)) from None
            except (BadAnswer, TooLarge) as error:
                raise BulkError(str(error)) from None
            except TransportError as error:
                raise Transient(str(error)) from None

        return self._connection.retrying(attempt)
