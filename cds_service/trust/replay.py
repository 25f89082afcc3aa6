"""Lets each token be used once."""

import threading
import time
from collections import deque
from collections.abc import Callable

from cds_service.store.database import StoreDown
from cds_service.store.opening import Store

MAX_REMEMBERED = 150_000


class ReplayGuard:
    """Remembers tokens in the store, and in this process too in case the store is down."""

    def __init__(self, store: Store | None, on_store_down: Callable[[], None]) -> None:
        self._store = store
        self._on_store_down = on_store_down
        self._seen: set[bytes] = set()
        self._in_order: deque[bytes] = deque()
        self._expiries: deque[int] = deque()
        self._lock = threading.Lock()

    def first_use(self, digest: bytes, expires: int) -> bool:
        if not self._new_here(digest, expires):
            return False
        try:
            return self._store is None or self._store.first_use(digest, expires)
        except StoreDown:
            self._on_store_down()
            return True

    def _new_here(self, digest: bytes, expires: int) -> bool:
        now = time.time()
        with self._lock:
            if digest in self._seen:
                return False
            while self._seen and (self._expiries[0] < now or len(self._seen) >= MAX_REMEMBERED):
                self._expiries.popleft()
                self._seen.remove(self._in_order.popleft())
            self._seen.add(digest)
            self._in_order.append(digest)
            self._expiries.append(expires)
            return True
