"""Private keys, and the JWT with which a CDS client or a SMART client proves who it is."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, RSAKey, import_key

PrivateKey = RSAKey | ECKey

_LIFE_SECONDS = 240  # Servers refuse more than 300, and their clocks differ from ours.


class KeyFileError(Exception):
    """A file holds no private key that can be used. The message names the file and the cause."""


@dataclass(frozen=True)
class Signer:
    key: PrivateKey
    issuer: str
    kid: str | None = None
    """By default the key's own, or else its RFC 7638 thumbprint."""
    jku: str | None = None
    tenant: str | None = None

    @property
    def header(self) -> dict[str, Any]:
        algorithm = "RS384" if isinstance(self.key, RSAKey) else "ES384"
        return {"alg": algorithm, "kid": self.kid or self.key.kid or self.key.thumbprint()}

    def jwks(self) -> dict[str, Any]:
        """The public JWK Set that a service needs in order to trust this signer."""
        return {"keys": [{**self.key.as_dict(private=False), **self.header, "use": "sig"}]}

    def token(self, audience: str, **claims: object) -> str:
        """A token for one call to the URL `audience`. `claims` add to or replace the usual ones."""
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": audience, "iat": now, "exp": now + _LIFE_SECONDS}
        usual |= {"jti": str(uuid4()), **({"tenant": self.tenant} if self.tenant else {})}
        header = {**self.header, "typ": "JWT", **({"jku": self.jku} if self.jku else {})}
        return jwt.encode(header, usual | claims, self.key, algorithms=[header["alg"]])

    def assertion(self, token_url: str) -> str:
        """The client assertion for one request to a token endpoint (RFC 7523)."""
        return self.token(token_url, sub=self.issuer)


def read_private_key(path: Path, key_id: str | None) -> PrivateKey:
    """Read an RSA or P-384 private key saved as PEM, a JWK or a JWK Set."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise KeyFileError(f"{path}: {error.strerror}") from None
    try:
        key = _from_pem(content) if b"-----BEGIN" in content else _from_jwk(content, key_id)
    except KeyFileError as error:
        raise KeyFileError(f"{path}: {error}") from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        JoseError,
        UnsupportedAlgorithm,
    ):
        raise KeyFileError(f"{path}: not a private key in PEM or JWK form") from None
    if not isinstance(key, RSAKey) and not (isinstance(key, ECKey) and key.curve_name == "P-384"):
        raise KeyFileError(f"{path}: the key must be RSA (for RS384) or P-384 (for ES384)")
    return key


def _from_pem(content: bytes) -> object:
    try:
        key = load_pem_private_key(content, password=None)
    except TypeError:
        raise KeyFileError("the key is protected by a passphrase") from None
    if isinstance(key, rsa.RSAPrivateKey):
        return RSAKey(key, content)
    return ECKey(key, content) if isinstance(key, ec.EllipticCurvePrivateKey) else key


def _from_jwk(content: bytes, key_id: str | None) -> object:
    document = json.loads(content)
    keys = [key for key in document.get("keys", [document]) if "d" in key]
    if len(keys) > 1:
        keys = [key for key in keys if key_id and key.get("kid") == key_id]
        if len(keys) != 1:
            raise KeyFileError("it holds several private keys, so give the key id of one")
    return import_key(keys[0])
