"""What `serve` would find wrong with valid-looking settings, without creating anything."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from sqlalchemy import inspect
from sqlalchemy.exc import SQLAlchemyError

from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.store.engines import cause, durable_engine, sqlite_file
from cds_service.store.schema import check_fingerprint
from cds_service.store.tables import facts
from cds_service.trust.clients import load_clients
from cds_service.trust.keyring import key_file, load_keyring
from cds_service.trust.keys import fetch_keys

_SANDBOX = "https://sandbox.cds-hooks.org"


def mistakes_in(settings: Settings, *, connect: bool) -> list[str]:
    checks: list[Callable[[], object]] = [lambda: load_clients(settings)]
    if settings.store:
        checks.append(lambda: _check_store(settings, connect))
    if connect:
        checks.append(lambda: _check_key_urls(settings))
    mistakes: list[str] = []
    for check in checks:
        try:
            check()
        except SettingsError as error:
            mistakes += error.mistakes
    return mistakes


def _check_store(settings: Settings, connect: bool) -> None:
    url = settings.database_url.get_secret_value()
    engine, file = durable_engine(url), sqlite_file(url)
    key_file(settings)  # PostgreSQL needs a key, whether or not it is reached.
    if file:
        _check_folder(file)
    if not (file.exists() if file else connect):
        return
    try:
        with engine.connect() as connection:
            if inspect(connection).has_table(facts.name):
                check_fingerprint(connection, load_keyring(settings).fingerprint)
    except SQLAlchemyError as error:
        raise SettingsError(f"database_url: {cause(error)}") from None
    finally:
        engine.dispose()


def _check_folder(file: Path) -> None:
    """SQLite writes its log beside the database, and folders that are missing will be made."""
    nearest = next(filter(os.path.exists, file.parents))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise SettingsError(f"database_url: {nearest} is not a folder that this user can write to")


def _check_key_urls(settings: Settings) -> None:
    mistakes = []
    for url in dict.fromkeys(i.jwks_url for i in settings.issuers if not i.jwks_file):
        try:
            fetch_keys(str(url))
        except ValueError as error:
            mistakes.append(f"jwks_url: {url} {error}")
    if mistakes:
        raise SettingsError(*mistakes)


def summary(settings: Settings) -> Iterator[str]:
    """The choices that decide who can call and what is kept."""
    if not settings.issuers:
        yield "No issuers: nobody is authenticated, and the service stays on loopback."
    for issuer in settings.issuers:
        tenant = f"tenant {issuer.tenant}" if issuer.tenant else "any tenant"
        silent = "; silent mode" if settings.of(issuer).silent_mode else ""
        yield f"Trusts {issuer.iss} ({tenant}{silent})."
        if issuer.iss == _SANDBOX:
            yield "Warning: the Sandbox's signing key is public, so anyone can call as it."
    if settings.store:
        yield f"Store: {sqlite_file(settings.database_url.get_secret_value()) or 'PostgreSQL'}"
    else:
        yield "No store: nothing is silenced, and each worker knows only the tokens it has seen."
    for server in settings.smart.servers:
        yield f"The SMART app opens from {server.fhir_base}."
    if settings.public_url and not settings.smart.servers:
        yield "No [[smart.servers]]: the SMART app will not open, and cards will not link to it."
    yield f"Metrics: {'on' if settings.metrics_token else 'off, until metrics_token is set'}."
