"""The secret key, and the keys derived from it."""

import hmac
import os
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import msgspec

from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.store.engines import sqlite_file


class Keyring:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._pseudonyms = self.derive("pseudonyms")
        self.fingerprint = self.derive("fingerprint")[:8].hex()

    def derive(self, purpose: str) -> bytes:
        """32 bytes for one purpose, the same on every worker and node."""
        return hmac.digest(self._secret, f"riskcards {purpose}".encode(), "sha256")

    def pseudonym(self, *parts: str | bytes) -> bytes:
        """A keyed hash: without the secret, a guess at the parts cannot be tested."""
        return blake2b(msgspec.json.encode(parts), key=self._pseudonyms, digest_size=16).digest()

    def patient(self, issuer: str, tenant: str, fhir_server: str, patient_id: str) -> bytes:
        return self.pseudonym("patient", issuer, tenant, fhir_server.rstrip("/"), patient_id)

    def factors(self, patient: bytes, factors: Iterable[str]) -> list[str]:
        return [self.pseudonym("factor", patient, factor)[:8].hex() for factor in factors]


def key_file(settings: Settings) -> Path | None:
    """Where the key is kept, if it is kept in a file."""
    if settings.secret_key or not settings.store:
        return None
    database = sqlite_file(settings.database_url.get_secret_value())
    if database is None:
        raise SettingsError(
            "secret_key: PostgreSQL needs RISKCARDS_SECRET_KEY, the same on every node; "
            "`openssl rand -hex 32` makes one"
        )
    return database.with_name(f"{database.name}.key")


def load_keyring(settings: Settings) -> Keyring:
    """Loads the secret key, or makes one. With no store, it lasts only as long as the process."""
    if settings.secret_key:
        return Keyring(settings.secret_key.get_secret_value())
    path = key_file(settings)
    if path is None:
        return Keyring(secrets.token_hex(32))
    try:
        # The key is made before its database, so one that is found without it has lost it.
        database = path.with_suffix("")
        in_use = database.is_file() and database.stat().st_size
        if not path.exists():
            if in_use:
                raise SettingsError(
                    f"secret_key: {database} was made with a key, but there is no {path.name} "
                    "beside it. Restore that file, or set RISKCARDS_SECRET_KEY"
                )
            _create(path)
        secret = path.read_text(encoding="ascii", errors="ignore").strip()
    except OSError as error:
        raise SettingsError(f"secret_key: cannot use {path}: {error.strerror}") from None
    if len(secret) < 32:
        raise SettingsError(f"secret_key: {path} does not hold a key; restore it from a backup")
    return Keyring(secret)


def _create(path: Path) -> None:
    """Writes a new key and links it into place, so that if processes race only one key wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as owner_only:
        print(secrets.token_hex(32), file=owner_only, flush=True)
        os.fsync(owner_only.fileno())
        with suppress(FileExistsError):
            os.link(owner_only.name, path)
