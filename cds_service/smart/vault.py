"""What the server keeps for one launch, encrypted, and the cookie that unlocks it.

The key is made from both the service's secret and the launch's cookie. So the database and the
secret together open nothing, and neither does the address of a page in another browser.
"""

import hmac
import os
from hashlib import sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from flask import Response, request

from cds_service.smart.failures import Failure, LaunchError
from cds_service.web.runtime import Runtime

_NONCE_BYTES = 12


class Vault:
    """`name` is public, as a state or a page's address is. `secret` is known only to a browser."""

    def __init__(self, runtime: Runtime, name: str, secret: str | None = None) -> None:
        if runtime.store is None:
            raise LaunchError(Failure.STORE, "The app needs the store, and store is false")
        self._launches = runtime.store.launches
        self._id = sha256(name.encode()).hexdigest()[:32]
        self._cookie = f"riskcards-{self._id[:12]}"
        self._plain = runtime.base_url().startswith("http:")
        sent = request.cookies.get(self._cookie) or request.cookies.get(f"{self._cookie}-http", "")
        self._secret = secret or sent
        self._key = hmac.digest(runtime.keyring.derive("launches"), self._secret.encode(), "sha256")

    def token(self, purpose: str) -> str:
        """A value that only this launch's own browser can have been given."""
        return hmac.digest(self._key, purpose.encode(), "sha256").hex()

    def put(self, slot: str, data: bytes, expires: float) -> None:
        nonce, key = os.urandom(_NONCE_BYTES), self._slot(slot)
        self._launches.put(
            key, nonce + AESGCM(self._key).encrypt(nonce, data, key.encode()), expires
        )

    def get(self, slot: str) -> bytes | None:
        return self._open(slot, self._launches.get(self._slot(slot)))

    def take(self, slot: str) -> bytes | None:
        """Reads and removes a slot. Of several callers with the cookie, only one gets the data."""
        return self.get(slot) and self._open(slot, self._launches.take(self._slot(slot)))

    def set_cookie(self, response: Response, path: str, seconds: float) -> None:
        """Sets the launch's cookie, or removes it if `seconds` is zero."""
        value, age = self._secret if seconds else "", int(seconds)
        response.set_cookie(
            self._cookie,
            value,
            age,
            path=path,
            secure=True,
            httponly=True,
            samesite="None",
            partitioned=True,
        )
        if self._plain:
            # Plain http means loopback, where only some browsers accept a Secure cookie.
            name = f"{self._cookie}-http"
            response.set_cookie(name, value, age, path=path, httponly=True, samesite="Lax")

    def _slot(self, slot: str) -> str:
        return f"{self._id}/{slot}"

    def _open(self, slot: str, sealed: bytes | None) -> bytes | None:
        if sealed is None:
            return None
        nonce, data = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        try:
            return AESGCM(self._key).decrypt(nonce, data, self._slot(slot).encode())
        except InvalidTag:
            raise LaunchError(Failure.COOKIE, "This launch's cookie did not arrive") from None
