"""An issuer's public keys: pinned in a file, or fetched from its listed URL."""

import json
import logging
import math
import threading
import time
from contextlib import suppress
from pathlib import Path

from joserfc.errors import JoseError
from joserfc.jwk import ECKey, RSAKey

from cds_service.settings import SettingsError
from fhir_mapping.client.transport import TransportError, get_document

PublicKey = RSAKey | ECKey

FRESH_SECONDS = 300.0
STALE_SECONDS = 3600.0
RETRY_SECONDS = 5.0
_FETCH_SECONDS = 2.0
_MIN_RSA_BITS = 2048

log = logging.getLogger(__name__)


class NoKeys(ValueError):
    """The document is a key set, but it holds no key that can be used."""


def read_keys(document: bytes) -> dict[str, PublicKey]:
    """Returns the signing keys by id, passing over other kinds as RFC 7517 section 5 asks."""
    try:
        entries = list(json.loads(document)["keys"])
    except json.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON: {error}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError('is not a JSON Web Key Set, like {"keys": [...]}') from None
    keys: dict[str, PublicKey] = {}
    for entry in entries:
        with suppress(JoseError, ValueError, LookupError, TypeError):
            key: PublicKey = (RSAKey if entry["kty"] == "RSA" else ECKey).import_key(dict(entry))
            strong = isinstance(key, ECKey) or key.public_key.key_size >= _MIN_RSA_BITS
            if strong and entry.get("use", "sig") == "sig":
                keys[entry["kid"]] = key
    if not keys:
        raise NoKeys(f"has no whole signing key: EC, or RSA of {_MIN_RSA_BITS} bits, with a kid")
    return keys


class PinnedKeys:
    def __init__(self, path: Path) -> None:
        try:
            self._keys = read_keys(path.read_bytes())
        except OSError as error:
            raise SettingsError(f"{path}: {error.strerror}") from None
        except ValueError as error:
            raise SettingsError(f"{path}: {error}") from None

    def get(self, kid: str) -> PublicKey | None:
        return self._keys.get(kid)


class PublishedKeys:
    """An issuer's keys, fetched again when old or for an unknown id, so that rotation works."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: dict[str, PublicKey] = {}
        self._fetched = -math.inf
        self._next_try = -math.inf
        self._fetching = threading.Lock()

    def get(self, kid: str) -> PublicKey | None:
        key = self._within(FRESH_SECONDS, kid)
        # A caller whose key is merely old does not wait for another caller's fetch.
        if key is None and self._fetching.acquire(self._within(STALE_SECONDS, kid) is None):
            try:
                if self._within(FRESH_SECONDS, kid) is None and time.monotonic() >= self._next_try:
                    self._refresh(kid)
            finally:
                self._fetching.release()
        return key or self._within(STALE_SECONDS, kid)

    def _within(self, seconds: float, kid: str) -> PublicKey | None:
        return self._keys.get(kid) if time.monotonic() - self._fetched < seconds else None

    def _refresh(self, kid: str) -> None:
        try:
            self._keys = fetch_keys(self._url)
            self._fetched = time.monotonic()
        except ValueError as error:
            log.warning("the key set at %s %s", self._url, str(error))
            if isinstance(error, NoKeys):  # The issuer has answered, and withdrawn them all.
                self._keys = {}
        if self._within(FRESH_SECONDS, kid) is None:
            # Made-up key ids must not turn into a flood of requests to the issuer.
            self._next_try = time.monotonic() + RETRY_SECONDS


def fetch_keys(url: str) -> dict[str, PublicKey]:
    """Fetches a key set, with no redirect. A `ValueError`'s message completes "the key set…"."""
    try:
        document = get_document(url, "application/json", _FETCH_SECONDS, megabytes=1)
    except TransportError as error:
        raise ValueError(f"could not be fetched: {error}") from None
    return read_keys(document)
