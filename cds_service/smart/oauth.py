"""The OAuth exchanges with one EHR. Each failure becomes a `LaunchError`."""

import time
from functools import cache

import msgspec
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from cds_service.settings.smart import SmartServer
from cds_service.smart.failures import Failure, LaunchError
from fhir_mapping.client.discovery import Endpoints, discover, trusted_url
from fhir_mapping.client.oauth import BadAnswer, ErrorAnswer, Tokens, oauth_error, request_tokens
from fhir_mapping.client.signing import Signer, read_private_key
from fhir_mapping.client.transport import TransportError

WAIT_SECONDS = 10.0


class GrantRefused(LaunchError):
    """The EHR said no, so trying the same thing again will not help."""


def endpoints_of(base: str) -> Endpoints:
    """Returns the EHR's endpoints, each of them an absolute URL that is safe to use."""
    try:
        found = discover(base, WAIT_SECONDS)
        if found.authorization_endpoint is None:
            raise BadAnswer("the server names no authorization endpoint")
        return msgspec.structs.replace(
            found,
            authorization_endpoint=trusted_url(found.authorization_endpoint, base),
            jwks_uri=found.jwks_uri and trusted_url(found.jwks_uri, base),
        )
    except TransportError as error:
        raise LaunchError(Failure.DISCOVERY, f"SMART discovery at {base}: {error}") from None


def renew_at(tokens: Tokens) -> float | None:
    """Returns a time just before they expire, so that a page's reads do not straddle expiry."""
    if tokens.lifetime is None:
        return None
    return time.time() + tokens.lifetime - min(15, tokens.lifetime / 10)


@cache
def signer_for(server: SmartServer) -> Signer | None:
    if server.private_key_file is None:
        return None
    key = read_private_key(server.private_key_file, server.key_id)
    return Signer(key, server.client_id, server.key_id)


class OAuth:
    def __init__(self, server: SmartServer, endpoints: Endpoints) -> None:
        self._server, self._endpoints = server, endpoints

    def authorisation_url(self, state: str, verifier: str, **parameters: str | None) -> str:
        url = prepare_grant_uri(
            str(self._endpoints.authorization_endpoint),
            self._server.client_id,
            "code",
            state=state,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
            **parameters,
        )
        return str(url)

    def exchange(self, code: str, verifier: str, redirect_uri: str) -> Tokens:
        return self._tokens(
            grant_type="authorization_code",
            code=code,
            code_verifier=verifier,
            redirect_uri=redirect_uri,
        )

    def refresh(self, refresh_token: str) -> Tokens:
        return self._tokens(grant_type="refresh_token", refresh_token=refresh_token)

    def _tokens(self, **grant: str) -> Tokens:
        server, url = self._server, self._endpoints.token_endpoint
        secret = server.client_secret.get_secret_value() if server.client_secret else None
        proof = signer_for(server) or secret
        try:
            tokens = request_tokens(url, server.client_id, proof, grant, WAIT_SECONDS)
        except TransportError as error:
            raise _failure(error) from None
        if tokens.token_type.lower() != "bearer":
            raise LaunchError(Failure.TOKEN, "The token is not a bearer token")
        return tokens


def _failure(error: TransportError) -> LaunchError:
    """Words a failure. Only a real refusal is final, as a busy server may yet take the grant."""
    if isinstance(error, ErrorAnswer):
        said = oauth_error(error.body)
        if said and error.status < 500 and error.status != 429:
            reason = ": ".join(filter(None, [said.error, said.error_description]))
            return GrantRefused(Failure.TOKEN, f"The token endpoint said {reason}")
    return LaunchError(Failure.TOKEN, f"The token endpoint gave no token: {error}")
