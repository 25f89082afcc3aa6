"""The JWT with which a CDS client or a SMART client proves who it is."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from uuid import uuid4

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from joserfc import jwk, jwt
from joserfc.errors import JoseError

from cds_service.fire.records import FireError, Json

Algorithm = Literal["RS384", "ES384"]
PrivateKey = jwk.RSAKey | jwk.ECKey

_LIFE_SECONDS = 300


def new_key(algorithm: Algorithm = "ES384") -> PrivateKey:
    if algorithm == "RS384":
        return jwk.RSAKey.generate_key(2048, auto_kid=True)
    return jwk.ECKey.generate_key("P-384", auto_kid=True)


def read_key(path: Path) -> PrivateKey:
    """An RSA or P-384 private key from a PEM, JWK or JWK Set file."""
    try:
        data = path.read_bytes()
        if b"-----BEGIN" in data:
            key: jwk.Key = jwk.import_key(data, _pem_type(data))
        else:
            document = json.loads(data)
            key = jwk.import_key(next(k for k in document.get("keys", [document]) if "d" in k))
    except OSError as error:
        raise FireError(f"{path}: {error.strerror}.") from None
    except (JoseError, ValueError, TypeError, KeyError, AttributeError, StopIteration):
        raise FireError(f"{path} is not an unencrypted private key in PEM or JWK form.") from None
    if isinstance(key, jwk.RSAKey) or (isinstance(key, jwk.ECKey) and key.curve_name == "P-384"):
        return key
    raise FireError(f"{path} must hold an RSA key (for RS384) or a P-384 key (for ES384).")


def _pem_type(data: bytes) -> Literal["RSA", "EC"]:
    is_rsa = isinstance(load_pem_private_key(data, None), RSAPrivateKey)
    return "RSA" if is_rsa else "EC"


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
