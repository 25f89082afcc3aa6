"""The JWT with which a CDS client or a SMART client proves who it is."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from uuid import uuid4

from joserfc import jwk, jwt

from cds_service.fire.records import FireError, Json
from fhir_mapping.client.bulk.credentials import read_private_key
from fhir_mapping.client.bulk.errors import BulkError

Algorithm = Literal["RS384", "ES384"]
PrivateKey = jwk.RSAKey | jwk.ECKey

_LIFE_SECONDS = 300


def new_key(algorithm: Algorithm = "ES384") -> PrivateKey:
    if algorithm == "RS384":
        return jwk.RSAKey.generate_key(2048, auto_kid=True)
    return jwk.ECKey.generate_key("P-384", auto_kid=True)


def read_key(path: Path, kid: str | None = None) -> PrivateKey:
    """An RSA or P-384 private key from a PEM, JWK or JWK Set file. `kid` picks from a set."""
    try:
        return read_private_key(path, kid)
    except BulkError as error:
        raise FireError(str(error)) from None


@dataclass(frozen=True)
class Signer:
    key: PrivateKey
    issuer: str
    kid: str | None = None
    """By default the key's own, or else its RFC 7638 thumbprint."""
    jku: str | None = None
    tenant: str | None = None

    @property
    def header(self) -> Json:
        algorithm = "RS384" if isinstance(self.key, jwk.RSAKey) else "ES384"
        return {"alg": algorithm, "kid": self.kid or self.key.kid or self.key.thumbprint()}

    def jwks(self) -> Json:
        """The public JWK Set that a service needs in order to trust this signer."""
        return {"keys": [{**self.key.as_dict(private=False), **self.header, "use": "sig"}]}

    def token(self, audience: str, **claims: object) -> str:
        """A token for one call to the URL `audience`. `claims` add to or replace the usual ones."""
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": audience, "iat": now, "exp": now + _LIFE_SECONDS}
        usual |= {"jti": str(uuid4()), **({"tenant": self.tenant} if self.tenant else {})}
        header = {**self.header, "typ": "JWT", **({"jku": self.jku} if self.jku else {})}
        return jwt.encode(header, usual | claims, self.key, algorithms=[header["alg"]])
