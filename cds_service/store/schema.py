"""Brings a database up to date, and ties it to one secret key."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, select

from cds_service.settings import SettingsError
from cds_service.store.engines import insert_new
from cds_service.store.tables import facts

_FINGERPRINT = "secret key fingerprint"
_ONE_AT_A_TIME = {
    "sqlite": ("PRAGMA journal_mode=WAL", "BEGIN IMMEDIATE"),
    "postgresql": ("SELECT pg_advisory_xact_lock(hashtext('riskcards schema'))",),
}


def upgrade(engine: Engine, fingerprint: str) -> None:
    """Safe when several workers and nodes start together. Changes nothing if the key is wrong."""
    config = Config()
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    with engine.begin() as connection:
        for statement in _ONE_AT_A_TIME[engine.name]:
            connection.exec_driver_sql(statement)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise SettingsError(
                "database_url: this database belongs to a newer riskcards, or to another program"
            ) from None
        connection.execute(insert_new(engine, facts), {"name": _FINGERPRINT, "value": fingerprint})
        check_fingerprint(connection, fingerprint)


def check_fingerprint(connection: Connection, fingerprint: str) -> None:
    if fingerprint != connection.scalar(select(facts.c.value).where(facts.c.name == _FINGERPRINT)):
        raise SettingsError(
            "secret_key: its fingerprint differs from the store's, so no silence would match. "
            "Set RISKCARDS_SECRET_KEY to the key that the store was made with, "
            "or name a new database"
        )
