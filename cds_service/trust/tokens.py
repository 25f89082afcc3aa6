"""Checks a CDS client's JWT: https://cds-hooks.hl7.org/2.0/#trusting-cds-clients"""

import time

import msgspec
from joserfc import jws
from joserfc.errors import JoseError

from cds_service.trust.clients import Caller, Client, Clients
from cds_service.trust.keyring import Keyring
from cds_service.trust.replay import ReplayGuard

ALGORITHMS = tuple(family + bits for family in ("RS", "PS", "ES") for bits in ("256", "384", "512"))
_SKEW_SECONDS = 60
_MAX_LIFE_SECONDS = 3600
_MAX_LENGTH = 16_384
_MALFORMED = (JoseError, ValueError, TypeError, LookupError, RecursionError, msgspec.MsgspecError)

_REGISTRY = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
_REGISTRY.max_header_length = _MAX_LENGTH  # The default has no room for a long jku or an x5c.


class TokenRejected(Exception):
    """A token was refused. The reason is for the log and metrics, and never for the caller."""

    def __init__(self, reason: str, **details: object) -> None:
        super().__init__(reason)
        self.reason = reason
        # JSON can spell half a character, which a log line cannot hold.
        self.details = {
            name: str(value)[:200].encode(errors="replace").decode()
            for name, value in details.items()
            if value
        }


class _Header(msgspec.Struct):
    alg: str
    kid: str = ""
    typ: str = ""
    jku: str | None = None


class _Claims(msgspec.Struct):
    iss: str
    aud: str | list[str]
    exp: float
    iat: float
    jti: str
    nbf: float = 0
    tenant: str | None = None


class Verifier:
    def __init__(self, clients: Clients, keyring: Keyring, replays: ReplayGuard) -> None:
        self._clients = clients
        self._keyring = keyring
        self._replays = replays

    def verify(self, authorization: str, audience: str) -> Caller:
        """Returns who is calling, given the Authorization header and the URL that was called."""
        token, header, claims = _parse(authorization)
        client = self._clients.find(claims.iss, claims.tenant)
        if client is None:
            raise TokenRejected("unlisted-issuer", iss=claims.iss, tenant=claims.tenant)
        _check_claims(claims, audience, client)
        _check_signature(token, header, client)
        tenant = claims.tenant or ""
        digest = self._keyring.pseudonym("token", claims.iss, tenant, claims.jti)
        if not self._replays.first_use(digest, int(claims.exp) + _SKEW_SECONDS):
            raise TokenRejected("replayed", iss=claims.iss)
        return Caller(claims.iss, tenant, client.settings, client.site)


def _parse(authorization: str) -> tuple[jws.CompactSignature, _Header, _Claims]:
    scheme, _, text = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise TokenRejected("no-token")
    if len(text) > _MAX_LENGTH:
        raise TokenRejected("malformed")
    try:
        token = jws.extract_compact(text.strip().encode(), registry=_REGISTRY)
        header = msgspec.convert(token.headers(), _Header)
        claims = msgspec.json.decode(token.payload, type=_Claims)
    except msgspec.ValidationError as error:
        raise TokenRejected("malformed", cause=error) from None
    except _MALFORMED:
        raise TokenRejected("malformed") from None
    if header.alg not in ALGORITHMS:
        raise TokenRejected("forbidden-algorithm", alg=header.alg)
    if not (header.kid and claims.jti and header.typ.upper() == "JWT"):
        raise TokenRejected("malformed", cause="kid, jti and typ JWT are required")
    if not (claims.tenant or "").isprintable():
        raise TokenRejected("malformed", cause="tenant holds a control character")
    return token, header, claims


def _check_claims(claims: _Claims, audience: str, client: Client) -> None:
    now = time.time()
    named = [claims.aud] if isinstance(claims.aud, str) else claims.aud
    if audience not in named and set(named).isdisjoint(client.entry.audiences):
        raise TokenRejected("wrong-audience", iss=claims.iss, aud=claims.aud)
    if claims.exp <= now:
        raise TokenRejected("expired", iss=claims.iss)
    if max(claims.iat, claims.nbf) > now + _SKEW_SECONDS:
        raise TokenRejected("not-yet-valid", iss=claims.iss)
    if claims.exp > now + _MAX_LIFE_SECONDS + _SKEW_SECONDS:
        raise TokenRejected("lives-too-long", iss=claims.iss)


def _check_signature(token: jws.CompactSignature, header: _Header, client: Client) -> None:
    iss = client.entry.iss
    if header.jku not in (None, client.entry.jwks_url):
        raise TokenRejected("unlisted-jku", iss=iss, jku=header.jku)
    key = client.keys.get(header.kid)
    if key is None:
        raise TokenRejected("unknown-key", iss=iss, kid=header.kid)
    try:
        signed = jws.validate_compact(token, key, registry=_REGISTRY)
    except _MALFORMED:
        signed = False
    if not signed:
        raise TokenRejected("bad-signature", iss=iss, kid=header.kid)
