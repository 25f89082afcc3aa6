"""What one process of the service holds, built once from the settings."""

from dataclasses import dataclass
from datetime import date

from flask import request

from cds_service.settings.schema import Settings
from cds_service.store.opening import Store, open_store
from cds_service.trust.clients import Clients, load_clients
from cds_service.trust.keyring import Keyring, load_keyring
from cds_service.web.metrics import Metrics


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    as_of: date | None
    clients: Clients
    keyring: Keyring
    store: Store | None
    metrics: Metrics

    def today(self) -> date:
        """The date that patients are assessed at."""
        return self.as_of or date.today()

    def base_url(self) -> str:
        """Returns the public URL.

        With no issuers it uses Host, which the guard holds to loopback.
        """
        return self.settings.public_url or f"{request.scheme}://{request.environ['HTTP_HOST']}"

    def close(self) -> None:
        if self.store:
            self.store.database.close()


def start(settings: Settings, as_of: date | None) -> Runtime:
    """Builds the runtime, or raises `SettingsError`."""
    clients = load_clients(settings)
    keyring = load_keyring(settings)
    store = open_store(settings, keyring.fingerprint) if settings.store else None
    return Runtime(settings, as_of, clients, keyring, store, Metrics())
