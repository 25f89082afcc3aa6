"""The demo EHR's SMART authorisation server. It has no passwords, and checks all the rest."""

import time
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from hmac import compare_digest
from typing import Any
from urllib.parse import unquote

from authlib.common.urls import add_params_to_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from cds_service.demo.ehr import Access, DemoEhr
from cds_service.demo.summary import name_in, patient_alone
from cds_service.fire.records import Json
from fhir_mapping.client.bases import is_loopback

_ASSERTION = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


@dataclass(frozen=True)
class _Code:
    access: Access
    challenge: str
    redirect_uri: str


def configuration(ehr: DemoEhr) -> Json:
    return {
        "issuer": ehr.origin,
        "jwks_uri": f"{ehr.origin}/oauth/jwks.json",
        "authorization_endpoint": f"{ehr.origin}/oauth/authorize",
        "token_endpoint": f"{ehr.origin}/oauth/token",
        "grant_types_supported": ["authorization_code"],
        "code_challenge_methods_supported": ["S256"],
        "capabilities": [
            *("launch-ehr", "launch-standalone", "context-ehr-patient"),
            *("context-standalone-patient", "sso-openid-connect", "client-public"),
            *("client-confidential-symmetric", "client-confidential-asymmetric"),
            *("permission-patient", "permission-user", f"permission-{ehr.scope_syntax}"),
            *(["permission-online"] if ehr.refresh_tokens else []),
        ],
    }


def authorisation_blueprint(ehr: DemoEhr) -> Blueprint:
    blueprint = Blueprint("oauth", __name__, url_prefix="/oauth")
    used_assertions: set[str] = set()

    @blueprint.get("/jwks.json")
    def jwks() -> Json:
        return {"keys": [ehr.key.as_dict(private=False)]}

    @blueprint.route("/authorize", methods=["GET", "POST"])
    def authorize() -> ResponseReturnValue:
        asked = request.values
        target, scopes = asked.get("redirect_uri", ""), asked.get("scope", "").split()
        if asked.get("client_id") != ehr.client_id or not is_loopback(target):
            return "Unknown client_id, or a redirect_uri that is not on this machine.", 400

        def back(**answer: str) -> ResponseReturnValue:
            return redirect(add_params_to_uri(target, {**answer, "state": asked.get("state", "")}))

        needed = {"response_type": "code", "code_challenge_method": "S256", "aud": ehr.fhir_base}
        wrong = [name for name, value in needed.items() if asked.get(name) != value]
        if wrong := wrong + [name for name in ("state", "code_challenge") if not asked.get(name)]:
            return back(error="invalid_request", error_description=f"Check {', '.join(wrong)}")
        if ehr.deny:
            return back(error="access_denied")
        if "launch" in scopes:
            access = ehr.launches.take(asked.get("launch", ""))
            if access is None:
                return back(error="invalid_request", error_description="The launch has expired")
        elif "launch/patient" not in scopes:
            return back(error="invalid_scope", error_description="Ask for a patient")
        elif request.form.get("patient") in ehr.charts:
            access = Access(request.form["patient"], ehr.user)
        else:
            names = {id: name_in(patient_alone(c.records, id)) for id, c in ehr.charts.items()}
            return render_template("demo/choose.html", names=names, asked=asked)
        granted = [s for s in scopes if not any(fnmatchcase(s, no) for no in ehr.refused_scopes)]
        code = _Code(replace(access, scope=" ".join(granted)), asked["code_challenge"], target)
        return back(code=ehr.codes.issue(code, 60))

    @blueprint.post("/token")
    def token() -> ResponseReturnValue:
        form, headers = request.form, {"Cache-Control": "no-store"}
        if not _is_the_client(ehr, used_assertions):
            return {"error": "invalid_client"}, 401, headers
        access = None
        if form.get("grant_type") == "refresh_token":
            access = ehr.refreshes.take(form.get("refresh_token", ""))
        elif form.get("grant_type") != "authorization_code":
            return {"error": "unsupported_grant_type"}, 400, headers
        elif code := ehr.codes.take(form.get("code", "")):
            verifier = form.get("code_verifier", "")
            proof = verifier.isascii() and create_s256_code_challenge(verifier)
            if (proof, form.get("redirect_uri")) == (code.challenge, code.redirect_uri):
                access = code.access
        if access is None:
            return {"error": "invalid_grant"}, 400, headers
        return _token_response(ehr, access), headers

    return blueprint


def _is_the_client(ehr: DemoEhr, used_assertions: set[str]) -> bool:
    if ehr.client_secret:
        basic = request.authorization
        sent = unquote(f"{basic.username}:{basic.password}") if basic else ""
        return compare_digest(sent.encode(), f"{ehr.client_id}:{ehr.client_secret}".encode())
    if not ehr.client_jwks:
        return request.form.get("client_id") == ehr.client_id
    expected = {"iss": ehr.client_id, "sub": ehr.client_id, "aud": f"{ehr.origin}/oauth/token"}
    rules: Any = {name: {"essential": True, "value": value} for name, value in expected.items()}
    try:
        keys = KeySet.import_key_set({"keys": ehr.client_jwks["keys"]})
        token = jwt.decode(request.form.get("client_assertion", ""), keys, ["RS384", "ES384"])
        present: Any = {"essential": True}
        jwt.JWTClaimsRegistry(**rules, exp=present, jti=present).validate(token.claims)
    except (JoseError, ValueError):
        return False
    fresh = token.claims["jti"] not in used_assertions and token.claims["exp"] <= time.time() + 300
    used_assertions.add(token.claims["jti"])
    return (
        fresh and "kid" in token.header and request.form.get("client_assertion_type") == _ASSERTION
    )


def _token_response(ehr: DemoEhr, access: Access) -> Json:
    scopes = access.scope.split()
    response = {
        "access_token": ehr.tokens.issue(access, ehr.token_seconds),
        "token_type": "Bearer",
        "expires_in": int(ehr.token_seconds),
        "scope": access.scope,
        "patient": access.patient_id,
    }
    if ehr.refresh_tokens and "online_access" in scopes:
        response["refresh_token"] = ehr.refreshes.issue(access, 8 * 3600)
    if "openid" in scopes:
        now = int(time.time())
        claims = {"iss": ehr.origin, "aud": ehr.client_id, "sub": access.user}
        if "fhirUser" in scopes:
            claims["fhirUser"] = f"{ehr.fhir_base}/{access.user}"
        header = {"alg": "RS256", "kid": ehr.key.kid}
        timed = {**claims, "iat": now, "exp": now + 300, **ehr.id_claims}
        response["id_token"] = jwt.encode(header, timed, ehr.key)
    return response
