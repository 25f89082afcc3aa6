"""The two ends of a launch: away to the EHR's sign-in, and back."""

import re
import time
from secrets import token_urlsafe

import msgspec
from flask import Response, request

from cds_service.smart import scopes
from cds_service.smart.addresses import path_to, runtime, url_to
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.identity import signed_in_user
from cds_service.smart.launch import Grant, patient_of
from cds_service.smart.oauth import OAuth, endpoints_of, renew_at
from cds_service.smart.servers import base_for, caller_for, server_for
from cds_service.smart.vault import Vault
from fhir_mapping.client.discovery import Endpoints
from fhir_mapping.searches import OPTIONAL_TYPES

_SIGN_IN_SECONDS = 600
_PATIENT_ID = re.compile(r"(?!\.+$)[A-Za-z0-9._-]{1,1024}")  # Epic's exceed FHIR's limit of 64.


class _Pending(msgspec.Struct):
    fhir_base: str
    endpoints: Endpoints
    verifier: str
    scope: str
    standalone: bool
    second_try: tuple[str, str | None] | None = None
    """The issuer and launch handle, if there are scopes that could be left out."""


def _redirect(url: str) -> Response:
    return Response(status=303, headers={"Location": url})


def begin() -> Response:
    issuer, handle = request.args.get("iss"), request.args.get("launch") or None
    if not issuer:
        raise LaunchError(Failure.NO_ISSUER)
    return _sign_in(issuer, handle, core_only=False)


def _sign_in(issuer: str, handle: str | None, *, core_only: bool) -> Response:
    server = server_for(runtime().settings, issuer)
    base = base_for(server, issuer)
    state, verifier = token_urlsafe(32), token_urlsafe(48)
    vault = Vault(runtime(), state, token_urlsafe(32))
    endpoints = endpoints_of(base)
    read = scopes.types_read(caller_for(runtime().clients, server).site)
    core = [kind for kind in read if kind not in OPTIONAL_TYPES]
    types = core if core_only else read
    scope = scopes.wanted(server, types, endpoints.capabilities or (), from_ehr=bool(handle))
    second_try = None if types == core else (issuer, handle)
    pending = _Pending(base, endpoints, verifier, scope, not handle, second_try)
    vault.put("pending", msgspec.json.encode(pending), time.time() + _SIGN_IN_SECONDS)
    response = _redirect(
        OAuth(server, endpoints).authorisation_url(
            state, verifier, redirect_uri=url_to("callback"), scope=scope, aud=issuer, launch=handle
        )
    )
    vault.set_cookie(response, path_to("callback"), _SIGN_IN_SECONDS)
    return response


def finish() -> Response:
    before = Vault(runtime(), request.args.get("state", ""))
    stored = before.take("pending")
    if stored is None:
        raise LaunchError(Failure.STATE)
    pending = msgspec.json.decode(stored, type=_Pending)
    if pending.second_try and request.args.get("error") == "invalid_scope":
        # Some EHRs refuse the whole launch over one scope that they have not registered.
        response = _sign_in(*pending.second_try, core_only=True)
        before.set_cookie(response, path_to("callback"), 0)
        return response
    try:
        grant, refresh_token = _granted(pending)
    except LaunchError as error:
        if pending.standalone and error.failure in (Failure.DENIED, Failure.NO_PATIENT):
            error.restart = path_to("launch", iss=pending.fhir_base)
        raise

    # Both are new: the EHR has seen the state, and the first cookie was set before signing in.
    launch_id = token_urlsafe(16)
    vault = Vault(runtime(), launch_id, token_urlsafe(32))
    grant.save(vault, refresh_token)
    response = _redirect(url_to("app", launch_id=launch_id))
    vault.set_cookie(response, path_to("app", launch_id=launch_id), grant.ends - time.time() + 1)
    before.set_cookie(response, path_to("callback"), 0)
    return response


def _granted(pending: _Pending) -> tuple[Grant, str | None]:
    settings, answer, endpoints = runtime().settings, request.args, pending.endpoints
    if "error" in answer:
        said = f"{answer['error']} {answer.get('error_description', '')}"
        raise LaunchError(Failure.DENIED, f"The EHR said {said}")
    if endpoints.issuer and answer.get("iss", endpoints.issuer) != endpoints.issuer:
        raise LaunchError(Failure.STATE, "Another server answered than the one that was asked")
    if not answer.get("code"):
        raise LaunchError(Failure.TOKEN, "The EHR sent no authorisation code")

    server = server_for(settings, pending.fhir_base)
    tokens = OAuth(server, endpoints).exchange(answer["code"], pending.verifier, url_to("callback"))
    user = signed_in_user(tokens.id_token, endpoints, server.client_id) if tokens.id_token else None
    if user and user.partition("/")[0] in ("Patient", "RelatedPerson"):
        raise LaunchError(Failure.NOT_A_CLINICIAN)
    patient_id = patient_of(tokens)
    if not patient_id or not _PATIENT_ID.fullmatch(patient_id):
        raise LaunchError(Failure.NO_PATIENT, "The token response has no valid patient id")
    scope = pending.scope if tokens.scope is None else tokens.scope
    if "Patient" in scopes.Scopes(scope).withheld:
        raise LaunchError(Failure.SCOPE, "The app needs the scope to read Patient")
    grant = Grant(
        fhir_base=pending.fhir_base,
        endpoints=endpoints,
        patient_id=patient_id,
        user=user,
        standalone=pending.standalone,
        ends=time.time() + settings.smart.session_minutes * 60,
        scope=scope,
        access_token=tokens.access_token,
        renew_at=renew_at(tokens),
        renewable=bool(tokens.refresh_token),
    )
    return grant, tokens.refresh_token
