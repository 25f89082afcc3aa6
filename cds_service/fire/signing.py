"""The keys with which the harness signs its calls."""

from pathlib import Path
from typing import Literal

from joserfc import jwk

from cds_service.fire.records import FireError
from fhir_mapping.client.signing import KeyFileError, PrivateKey, read_private_key

Algorithm = Literal["RS384", "ES384"]


def new_key(algorithm: Algorithm = "ES384") -> PrivateKey:
    if algorithm == "RS384":
        return jwk.RSAKey.generate_key(2048, auto_kid=True)
    return jwk.ECKey.generate_key("P-384", auto_kid=True)


def read_key(path: Path, kid: str | None = None) -> PrivateKey:
    """An RSA or P-384 private key from a PEM, JWK or JWK Set file. `kid` picks from a set."""
    try:
        return read_private_key(path, kid)
    except KeyFileError as error:
        raise FireError(str(error)) from None
