"""Holds the cards that were shown while the store was down, and records them once it is back."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from cds_service.store.database import StoreDown

Row = TypeVar("Row")

MAX_ROWS = 20_000
_RETRY_SECONDS = 1.0


class Backlog(Generic[Row]):
    """Rows that wait for the store.

    Past `MAX_ROWS`, the oldest give way. `write` must skip a row that is already there.
    """

    def __init__(self, write: Callable[[Sequence[Row]], None], closed: threading.Event) -> None:
        self._write, self._closed = write, closed
        self._rows: deque[Row] = deque(maxlen=MAX_ROWS)
        self._retrying = False
        self._lock = threading.Lock()

    def add(self, rows: Iterable[Row]) -> None:
        with self._lock:
            self._rows.extend(rows)
            if not self._retrying:
                self._retrying = True
                threading.Thread(target=self._retry, daemon=True).start()

    def flush(self) -> None:
        """Every row added so far is in the store when this returns. Raises `StoreDown`."""
        with self._lock:
            rows = list(self._rows)
        if rows:
            self._write(rows)
            written = set(map(id, rows))
            with self._lock:
                while self._rows and id(self._rows[0]) in written:
                    self._rows.popleft()

    def _retry(self) -> None:
        while not self._closed.wait(_RETRY_SECONDS):
            with suppress(StoreDown):
                self.flush()
            with self._lock:
                if not self._rows:
                    self._retrying = False
                    return
