"""What a client registered for SMART Backend Services proves itself with."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fhir_mapping.client.bulk.errors import BulkError
from fhir_mapping.client.signing import KeyFileError, PrivateKey, Signer, read_private_key


@dataclass(frozen=True, slots=True)
class BackendCredentials:
    """A client id with a private key or, for servers that take nothing else, a shared secret.

    Unless given, `key_id` is the key's own or its RFC 7638 thumbprint, `token_url` is discovered
    and `scope` asks to read just the exported types. `jwks_url` is sent as `jku`.
    """

    client_id: str
    key: PrivateKey | str = field(repr=False)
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
        try:
            key = read_private_key(path, key_id)
        except KeyFileError as error:
            raise BulkError(str(error)) from None
        return cls(client_id, key, key_id, token_url, scope, jwks_url)

    @property
    def proof(self) -> Signer | str:
        if isinstance(self.key, str):
            return self.key
        return Signer(self.key, self.client_id, self.key_id, self.jwks_url)
