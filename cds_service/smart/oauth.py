"""The OAuth exchanges with one EHR."""

import time
from functools import cache
from typing import Any

import msgspec
import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oauth2.rfc7523 import PrivateKeyJWT

from cds_service.fire.signing import Signer, read_key
from cds_service.settings.smart import SmartServer
from cds_service.smart.discovery import WAIT_SECONDS, Endpoints
from cds_service.smart.failures import Failure, LaunchError

_ASSERTION_SECONDS = 240  # SMART allows five minutes, by the server's clock.


class Tokens(msgspec.Struct, frozen=True):
    """A token response."""

    access_token: str
    token_type: str
    expires_in: float | None = None
    scope: str | None = None
    refresh_token: str | None = None
    id_token: str | None = None
    patient: str | None = None

    def __repr__(self) -> str:
        return "Tokens(…)"

    def renew_at(self) -> float | None:
        """A little before they expire, so that a page's reads do not straddle the moment."""
        if self.expires_in is None:
            return None
        return time.time() + self.expires_in - min(15, self.expires_in / 10)


class GrantRefused(LaunchError):
    """The EHR said no, so trying the same thing again will not help."""


@cache
def signer_for(server: SmartServer) -> Signer | None:
    if server.private_key_file is None:
        return None
    return Signer(read_key(server.private_key_file, server.key_id), server.client_id, server.key_id)


class OAuth:
    def __init__(self, server: SmartServer, endpoints: Endpoints) -> None:
        self._server, self._endpoints = server, endpoints

    def authorisation_url(self, state: str, verifier: str, **parameters: str | None) -> str:
        with self._session() as session:
            url, _ = session.create_authorization_url(
                self._endpoints.authorization_endpoint, state, verifier, **parameters
            )
        return str(url)

    def exchange(self, code: str, verifier: str, redirect_uri: str) -> Tokens:
        return self._tokens(
            "authorization_code", code=code, code_verifier=verifier, redirect_uri=redirect_uri
        )

    def refresh(self, refresh_token: str) -> Tokens:
        return self._tokens("refresh_token", refresh_token=refresh_token)

    def _session(self) -> Any:
        server, method = self._server, None
        secret: Any = server.client_secret and server.client_secret.get_secret_value()
        if signer := signer_for(server):
            secret = signer.key
            method = PrivateKeyJWT(
                self._endpoints.token_endpoint,
                claims={"exp": int(time.time()) + _ASSERTION_SECONDS},
                headers={**signer.header, "typ": "JWT"},
                alg=signer.header["alg"],
            )
        return OAuth2Session(server.client_id, secret, method, code_challenge_method="S256")

    def _tokens(self, grant_type: str, **form: str) -> Tokens:
        try:
            with self._session() as session:
                answer = session.fetch_token(
                    self._endpoints.token_endpoint,
                    grant_type=grant_type,
                    timeout=WAIT_SECONDS,
                    allow_redirects=False,
                    **form,
                )
            tokens = msgspec.convert(dict(answer), Tokens, strict=False)
        except AuthlibBaseError as error:
            raise GrantRefused(Failure.TOKEN, f"The token endpoint said {error}") from None
        except (requests.ConnectionError, requests.Timeout):
            raise LaunchError(Failure.TOKEN, "The token endpoint could not be reached") from None
        except (requests.RequestException, ValueError, TypeError, AttributeError):
            raise LaunchError(Failure.TOKEN, "The token endpoint sent no usable token") from None
        if tokens.token_type.lower() != "bearer":
            raise LaunchError(Failure.TOKEN, "The token is not a bearer token")
        return tokens
