"""Who is signed in, from the OpenID Connect id_token."""

import json
from typing import Any

from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.oauth import WAIT_SECONDS
from fhir_mapping.client.discovery import Endpoints
from fhir_mapping.client.transport import TransportError, get_document

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "ES256", "ES384")
_CLOCK_SKEW_SECONDS = 60
_REGISTRY = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_REGISTRY.max_header_length = 64 * 1024  # x5c holds a whole chain of certificates.


def signed_in_user(id_token: str, endpoints: Endpoints, client_id: str) -> str | None:
    """The user as `Type/id`, if the token names one."""
    try:
        claims = _claims(id_token, endpoints.jwks_uri)
        issuer: Any = {"essential": True, "value": endpoints.issuer}
        jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW_SECONDS,
            iss=issuer if endpoints.issuer else {"essential": True},
            aud={"essential": True, "value": client_id},
            azp={"value": client_id},
            sub={"essential": True},
            exp={"essential": True},
        ).validate(claims)
    except (JoseError, TransportError) as error:
        raise LaunchError(Failure.IDENTITY, f"id_token: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise LaunchError(Failure.IDENTITY, "id_token: it or its key set is malformed") from None
    user = claims.get("fhirUser") or claims.get("profile")  # SMART 1.0 servers may use profile.
    if not isinstance(user, str):
        return None
    return "/".join(user.partition("/_history/")[0].split("/")[-2:])


def _claims(id_token: str, jwks_uri: str | None) -> dict[str, Any]:
    if jwks_uri:
        published = get_document(jwks_uri, "application/json", WAIT_SECONDS, megabytes=1)
        keys = KeySet.import_key_set(json.loads(published))
        return jwt.decode(id_token, keys, registry=_REGISTRY).claims
    # Older servers publish no keys. The token came straight from the token endpoint, so TLS
    # may stand in for its signature (OpenID Connect Core, 3.1.3.7).
    token = jws.extract_compact(id_token.encode(), registry=_REGISTRY)
    if token.headers()["alg"] not in _ALGORITHMS:
        raise ValueError
    return dict(json.loads(token.payload))
