"""Connections to the store, and what happens while it is down."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from cds_service.settings import SettingsError
from cds_service.store.engines import DURABLE_SECONDS, cause, durable_engine, quick_engine
from cds_service.store.expiry import expire
from cds_service.store.schema import upgrade

REST_SECONDS = 5.0
_SWEEP_SECONDS = 60.0

log = logging.getLogger(__name__)


class StoreDown(Exception):
    """The store cannot be used just now. The cause has been logged."""


class Database:
    def __init__(self, url: str, fingerprint: str, retention_days: int) -> None:
        self.engine = quick_engine(url)
        self._durable = durable_engine(url, DURABLE_SECONDS)
        self._upgrading = durable_engine(url)
        self._fingerprint = fingerprint
        self._retention_days = retention_days
        self.closed = threading.Event()
        self._prepared = False
        self._preparing = threading.Lock()
        self._rest_until = 0.0
        self._trying = threading.Lock()
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS

    def prepare(self) -> None:
        with self._preparing:
            if not self._prepared:
                upgrade(self._upgrading, self._fingerprint)
                self._upgrading.dispose()
                self._prepared = True

    @contextmanager
    def quick(self) -> Iterator[Connection]:
        """Yields a connection. For a while after a failure it fails at once, to spare the wait."""
        now = time.monotonic()
        if now < self._rest_until:
            raise StoreDown
        if now > self._next_sweep and not self._rest_until:
            self._next_sweep = now + _SWEEP_SECONDS
            threading.Thread(target=self._sweep, daemon=True).start()
        with self._watched(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def durable(self) -> Iterator[Connection]:
        with self._watched(), self._durable.begin() as connection:
            yield connection

    def close(self) -> None:
        self.closed.set()
        self.engine.dispose()
        self._durable.dispose()
        self._upgrading.dispose()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        # While the store is down, one thread finds out whether it is back. The rest stay free.
        was_down = bool(self._rest_until)
        if was_down and not self._trying.acquire(timeout=0.05):
            raise StoreDown
        try:
            if not self._prepared:
                self.prepare()
            yield
        except (SQLAlchemyError, SettingsError) as error:
            self._rest_until = time.monotonic() + REST_SECONDS
            log.error("the store is down: %s", cause(error))
            raise StoreDown from None
        finally:
            if was_down:
                self._trying.release()
        if was_down:
            self._rest_until = 0.0
            log.info("the store is back")

    def _sweep(self) -> None:
        try:
            with self.engine.connect() as connection:
                expire(connection, time.time(), self._retention_days)
        except SQLAlchemyError as error:
            log.warning("old rows were not removed: %s", cause(error))
