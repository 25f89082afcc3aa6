"""Opens the store that the settings name."""

import logging
import os
from uuid import uuid4

from sqlalchemy import delete, insert
from sqlalchemy.exc import SQLAlchemyError

from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.store.database import Database, StoreDown
from cds_service.store.engines import cause, insert_new, sqlite_file
from cds_service.store.history import History
from cds_service.store.launches import Launches
from cds_service.store.tables import launches, tokens

_PROBE_BYTES = 32 * 1024  # More than a card needs, and random so that it is not compressed.

log = logging.getLogger(__name__)


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.history = History(database)
        self.launches = Launches(database)
        self._add_token = insert_new(database.engine, tokens).execution_options(
            preserve_rowcount=True
        )

    def first_use(self, digest: bytes, expires: int) -> bool:
        """Whether no worker or node has seen this token before. Raises `StoreDown`."""
        with self.database.quick() as connection:
            added = connection.execute(self._add_token, {"digest": digest, "expires": expires})
            return added.rowcount == 1

    def is_up(self) -> bool:
        """Whether cards can be recorded. It writes, since a full disk can still be read."""
        probe = {"key": f"readiness/{uuid4()}", "data": os.urandom(_PROBE_BYTES), "expires": 0}
        try:
            with self.database.quick() as connection:
                connection.execute(insert(launches), probe)
                connection.execute(delete(launches).where(launches.c.key == probe["key"]))
            self.history.backlog.flush()
        except StoreDown:
            return False
        return True


def open_store(settings: Settings, fingerprint: str) -> Store:
    """Create or upgrade the schema. `fingerprint` identifies the secret key.

    A PostgreSQL that cannot be reached is no reason to withhold cards: it is prepared when it
    comes back. A SQLite file that cannot be used is a mistake in the settings.
    """
    url = settings.database_url.get_secret_value()
    database = Database(url, fingerprint, settings.retention_days)
    file = sqlite_file(url)
    try:
        if file and not file.exists():
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(mode=0o600)
        database.prepare()
    except (SQLAlchemyError, OSError) as error:
        if file:
            raise SettingsError(f"database_url: cannot use {file}: {cause(error)}") from None
        log.error("starting while the store is down: %s", cause(error))
    except SettingsError:
        database.close()
        raise
    return Store(database)
