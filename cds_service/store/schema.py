"""Brings a database up to date, and ties it to one secret key."""

import time
from pathlib import Path
from sqlite3 import SQLITE_BUSY

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, select
from sqlalchemy.exc import OperationalError

from cds_service.settings import SettingsError
from cds_service.store.engines import DURABLE_SECONDS, insert_new
from cds_service.store.tables import facts

_FINGERPRINT = "secret key fingerprint"
_ONE_AT_A_TIME = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT pg_advisory_xact_lock(hashtext('riskcards schema'))",
}


def upgrade(engine: Engine, fingerprint: str) -> None:
    """Migrates the schema, safely if several workers start together.

    A wrong key changes nothing.
    """
    config = Config()
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    with engine.begin() as connection:
        if engine.name == "sqlite":
            _use_write_ahead_log(connection)
        connection.exec_driver_sql(_ONE_AT_A_TIME[engine.name])
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise SettingsError(
                "database_url: this database belongs to a newer riskcards, or to another program"
            ) from None
        connection.execute(insert_new(engine, facts), {"name": _FINGERPRINT, "value": fingerprint})
        check_fingerprint(connection, fingerprint)


def _use_write_ahead_log(connection: Connection) -> None:
    """Switches SQLite to WAL. It retries, as SQLite will not wait for this lock itself."""
    deadline = time.monotonic() + DURABLE_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            return
        except OperationalError as error:
            if (
                getattr(error.orig, "sqlite_errorcode", 0) != SQLITE_BUSY
                or time.monotonic() > deadline
            ):
                raise
        time.sleep(0.01)


def check_fingerprint(connection: Connection, fingerprint: str) -> None:
    if fingerprint != connection.scalar(select(facts.c.value).where(facts.c.name == _FINGERPRINT)):
        raise SettingsError(
            "secret_key: its fingerprint differs from the store's, so no silence would match. "
            "Set RISKCARDS_SECRET_KEY to the key that the store was made with, "
            "or name a new database"
        )
