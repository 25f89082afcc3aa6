"""One launch: one user, one patient, one EHR. `launched` hands it to a route."""

import hmac
import re
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import wraps

import msgspec
from flask import request
from flask.typing import ResponseReturnValue

from cds_service.smart.addresses import path_to, runtime
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.oauth import WAIT_SECONDS, GrantRefused, OAuth, renew_at
from cds_service.smart.scopes import Scopes, types_read
from cds_service.smart.servers import caller_for, server_for
from cds_service.smart.vault import Vault
from fhir_mapping.client.discovery import Endpoints
from fhir_mapping.client.oauth import Tokens
from fhir_mapping.client.rest import Created, FhirClient, Page
from fhir_mapping.record import Record
from fhir_mapping.sources.server import fetch_record


class Grant(msgspec.Struct, frozen=True, kw_only=True):
    """What the EHR gave. The refresh token is kept apart, so that one worker at a time takes it."""

    fhir_base: str
    endpoints: Endpoints
    patient_id: str
    user: str | None
    standalone: bool
    ends: float
    scope: str
    access_token: str
    renew_at: float | None
    renewable: bool

    def __repr__(self) -> str:
        return "Grant(…)"

    def save(self, vault: Vault, refresh_token: str | None) -> None:
        vault.put("grant", msgspec.json.encode(self), self.ends)
        if refresh_token:
            vault.put("refresh", refresh_token.encode(), self.ends)


class Launch:
    """A live launch. Any method may raise `LaunchError` or `StoreDown`, which become pages."""

    def __init__(self, launch_id: str) -> None:
        self._vault = Vault(runtime(), launch_id)
        self._grant = grant = self._stored()
        self._server = server_for(runtime().settings, grant.fhir_base)
        self.fhir_base = grant.fhir_base
        self.patient_id = grant.patient_id
        self.user = grant.user
        """`Type/id`, or None if the EHR did not say."""
        self.site = caller_for(runtime().clients, self._server).site
        self.csrf_token = self._vault.token("csrf")

    @property
    def scopes(self) -> Scopes:
        return Scopes(self._grant.scope, types_read(self.site))

    @property
    def can_save(self) -> bool:
        return self._server.save_assessments and self.scopes.allows("RiskAssessment", "c")

    @property
    def access_token(self) -> str:
        """The access token, renewed when it is due. Never put it in a page."""
        if self._grant.renew_at is not None and time.time() >= self._grant.renew_at:
            self.renew()
        return self._grant.access_token

    def client(self) -> FhirClient:
        """Returns a client for the EHR, which has one deadline for its whole life."""
        return _LaunchClient(self)

    def record(self, as_of: date) -> Record:
        return _LaunchClient(self).record(as_of)

    def keep(self, name: str, data: bytes) -> None:
        """Hold data, encrypted, for as long as the launch lasts."""
        self._vault.put(f"kept/{name}", data, self._grant.ends)

    def kept(self, name: str) -> bytes | None:
        return self._vault.get(f"kept/{name}")

    def take(self, name: str) -> bytes | None:
        """Read and remove in one step, for something that must happen only once."""
        return self._vault.take(f"kept/{name}")

    def renew(self) -> None:
        """Get a new access token, or wait for the request that is already getting one."""
        spent, patience = self._grant.access_token, time.monotonic() + WAIT_SECONDS
        while self._grant.renewable and time.monotonic() < patience:
            refresh_token = self._vault.take("refresh")
            self._grant = self._stored()
            if self._grant.access_token != spent:
                if refresh_token:
                    self._vault.put("refresh", refresh_token, self._grant.ends)
                return
            if not refresh_token:
                time.sleep(0.05)
            elif self._refresh(refresh_token.decode()):
                return
        restart = path_to("launch", iss=self.fhir_base) if self._grant.standalone else None
        raise LaunchError(Failure.EXPIRED, restart=restart)

    def _refresh(self, refresh_token: str) -> bool:
        try:
            tokens = OAuth(self._server, self._grant.endpoints).refresh(refresh_token)
        except GrantRefused:
            tokens = None
        except LaunchError as error:
            self._grant.save(self._vault, refresh_token)
            raise LaunchError(Failure.RECORD, error.detail) from None
        # A token for another patient means that the EHR has moved on; this page must not follow.
        if tokens is None or patient_of(tokens) not in (None, self.patient_id):
            self._grant = msgspec.structs.replace(self._grant, renewable=False, renew_at=0)
            self._grant.save(self._vault, None)
            return False
        self._grant = msgspec.structs.replace(
            self._grant,
            access_token=tokens.access_token,
            renew_at=renew_at(tokens),
            scope=self._grant.scope if tokens.scope is None else tokens.scope,
        )
        self._grant.save(self._vault, tokens.refresh_token or refresh_token)
        return True

    def _stored(self) -> Grant:
        stored = self._vault.get("grant")
        if stored is None:
            raise LaunchError(Failure.EXPIRED)
        return msgspec.json.decode(stored, type=Grant)


class _LaunchClient(FhirClient):
    """Renews a token that the EHR has dropped early, and trusts no answer beyond the scopes."""

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch.fhir_base, launch.access_token, WAIT_SECONDS)
        self._launch = launch
        self._withheld = launch.scopes.withheld
        self._statuses: set[int | None] = set()

    def read(self, link: str, trail: list[str]) -> Page:
        page = super().read(link, trail)
        self._statuses.add(page.status)
        kind = re.split("[/?]", (trail or [link])[0].removeprefix(f"{self.base}/"))[0]
        # Outside its scopes, a search may well answer 200 with part of the record or none.
        if kind in self._withheld and not page.failure:
            return replace(page, failure="the EHR withheld permission")
        return page

    def record(self, as_of: date) -> Record:
        asked = (self._launch.patient_id, self._launch.site.source, as_of)
        record = fetch_record(self, *asked)
        # Some servers answer 401 for a type that is out of scope, so one success rules expiry out.
        if record.person is None and self._statuses == {401}:
            self._renew()
            record = fetch_record(self, *asked)
        return record

    def create(self, resource_type: str, body: bytes) -> Created:
        """Creates a resource, and tries again after a 401, which means that nothing was written."""
        created = super().create(resource_type, body)
        if not created.token_refused:
            return created
        try:
            self._renew()
        except LaunchError as error:
            return Created(failure=f"{error.failure.title}. {error.failure.remedy}")
        return super().create(resource_type, body)

    def _renew(self) -> None:
        self._launch.renew()
        self._token = self._launch.access_token


def patient_of(tokens: Tokens) -> str | None:
    return tokens.patient.removeprefix("Patient/") if tokens.patient else None


def launched(
    view: Callable[[Launch], ResponseReturnValue],
) -> Callable[[str], ResponseReturnValue]:
    """For a route under `/app/<launch_id>/`: the view is given the live `Launch` instead.

    Any method but GET needs the launch's CSRF token, as `X-CSRF-Token`.
    """

    @wraps(view)
    def route(launch_id: str) -> ResponseReturnValue:
        launch = Launch(launch_id)
        if request.method not in ("GET", "HEAD"):
            sent = request.headers.get("X-CSRF-Token", "")
            if not hmac.compare_digest(sent.encode(), launch.csrf_token.encode()):
                raise LaunchError(Failure.CSRF)
        _ = launch.access_token  # Kept data is shown no longer than the EHR allows access.
        return view(launch)

    return route
