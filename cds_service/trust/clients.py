"""The EHRs that may call, each with its keys and its own settings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from cds_service.advice.site import Site
from cds_service.settings import SettingsError
from cds_service.settings.schema import Issuer, Settings, SiteSettings
from cds_service.settings.sites import SiteBuilder
from cds_service.trust.keys import PinnedKeys, PublishedKeys

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Caller:
    """Whose call this is. Issuer and tenant are empty when there is none."""

    issuer: str
    tenant: str
    settings: SiteSettings
    site: Site


@dataclass(frozen=True)
class Client:
    entry: Issuer
    keys: PinnedKeys | PublishedKeys
    settings: SiteSettings
    site: Site


@dataclass(frozen=True)
class Clients:
    anonymous: Caller
    """The caller when no issuer is listed. It has the top-level settings."""
    listed: dict[tuple[str, str | None], Client]

    def find(self, issuer: str, tenant: str | None) -> Client | None:
        """An entry that names the tenant comes before one that takes any tenant."""
        return self.listed.get((issuer, tenant)) or self.listed.get((issuer, None))


def load_clients(settings: Settings) -> Clients:
    """Reads every file that the settings name, and reports the mistakes in all of them."""
    builder, published = SiteBuilder(), cache(PublishedKeys)
    mistakes: list[str] = []

    def attempt(load: Callable[..., T], source: object) -> T | None:
        try:
            return load(source)
        except SettingsError as error:
            mistakes.extend(error.mistakes)
            return None

    top = attempt(builder.build, settings)
    listed = {}
    for entry in settings.issuers:
        own = settings.of(entry)
        site = attempt(builder.build, own)
        keys = (
            attempt(PinnedKeys, entry.jwks_file) if entry.jwks_file else published(entry.jwks_url)
        )
        if site and keys:
            listed[entry.iss, entry.tenant] = Client(entry, keys, own, site)
    if mistakes or top is None:
        raise SettingsError(*dict.fromkeys(mistakes))
    return Clients(Caller("", "", settings, top), listed)
