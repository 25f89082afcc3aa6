"""What a client registered for SMART Backend Services proves itself with."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, RSAKey, import_key

from fhir_mapping.client.bulk.errors import BulkError


@dataclass(frozen=True, slots=True)
class BackendCredentials:
    """A client id with a private key or, for servers that take nothing else, a shared secret.

    Unless given, `key_id` is the key's own or its RFC 7638 thumbprint, `token_url` is discovered
    and `scope` asks to read just the exported types. `jwks_url` is sent as `jku`.
    """

    client_id: str
    key: RSAKey | ECKey | str = field(repr=False)
    key_id: str | None = None
    token_url: str | None = None
    scope: str | None = None
    jwks_url: str | None = None

    @classmethod
    def from_file(
        cls,
        client_id: str,
        path: Path,
        *,
        key_id: str | None = None,
        token_url: str | None = None,
        scope: str | None = None,
        jwks_url: str | None = None,
    ) -> Self:
        return cls(client_id, read_private_key(path, key_id), key_id, token_url, scope, jwks_url)


def read_private_key(path: Path, key_id: str | None) -> RSAKey | ECKey:
    """Read an RSA or P-384 private key saved as PEM, a JWK or a JWK Set."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BulkError(f"{path}: {error.strerror}") from None
    try:
        key = _from_pem(content) if b"-----BEGIN" in content else _from_jwk(content, key_id)
    except BulkError as error:
        raise BulkError(f"{path}: {error}") from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        JoseError,
        UnsupportedAlgorithm,
    ):
        raise BulkError(f"{path}: not a private key in PEM or JWK form") from None
    if not isinstance(key, RSAKey) and not (isinstance(key, ECKey) and key.curve_name == "P-384"):
        raise BulkError(f"{path}: the key must be RSA (for RS384) or P-384 (for ES384)")
    return key


def _from_pem(content: bytes) -> object:
    try:
        key = load_pem_private_key(content, password=None)
    except TypeError:
        raise BulkError("the key is protected by a passphrase") from None
    if isinstance(key, rsa.RSAPrivateKey):
        return RSAKey(key, content)
    return ECKey(key, content) if isinstance(key, ec.EllipticCurvePrivateKey) else key


def _from_jwk(content: bytes, key_id: str | None) -> object:
    document = json.loads(content)
    keys = [key for key in document.get("keys", [document]) if "d" in key]
    if len(keys) > 1:
        keys = [key for key in keys if key_id and key.get("kid") == key_id]
        if len(keys) != 1:
            raise BulkError("it holds several private keys, so give the key id of one")
    return import_key(keys[0])
