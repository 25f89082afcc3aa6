"""The options by which `riskcards cohort` finds its patients' cards in the service's store."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from cds_service.advice.site import Site
from cds_service.cli.options import fail
from cds_service.cohort.memory.cards import Caller, SharedStore, shared_store
from cds_service.cohort.names import is_server
from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings, SiteSettings
from cds_service.settings.sites import SiteBuilder

_NAMED = re.compile(r"([^=/\\]+)=(.*)")


def link(
    settings: Settings,
    guideline: str | None,
    sources: Mapping[str, str],
    issuers: Sequence[str] | None,
    tenants: Sequence[str] | None,
    servers: Sequence[str] | None,
) -> tuple[Site, dict[str, float], AbstractContextManager[SharedStore]]:
    """Return the site as its cards see it, its own `silence_days`, and the store to open."""
    callers = _callers_of(settings, sources, issuers or (), tenants or (), servers or ())
    own = _site_settings(settings, callers)
    try:
        site = SiteBuilder().build(own)
    except SettingsError as error:
        fail(str(error))
    site = replace(site, guideline=guideline or site.guideline)
    return site, own.silence_days, shared_store(settings, callers)


def _by_source(option: str, values: Sequence[str], sources: Mapping[str, str]) -> dict[str, str]:
    """Return an option's value for each source. A value with no NAME= is for every source."""
    for_all, own = {}, {}
    for value in values:
        if not (named := _NAMED.fullmatch(value)):
            for_all = dict.fromkeys(sources, value)
        elif named[1] in sources:
            own[named[1]] = named[2]
        else:
            fail(f"{option} names {named[1]}, and the sources are {', '.join(sources)}.", 2)
    return for_all | own


def _callers_of(
    settings: Settings,
    sources: Mapping[str, str],
    issuers: Sequence[str],
    tenants: Sequence[str],
    servers: Sequence[str],
) -> dict[str, Caller]:
    """Return how each source's EHR names itself. What the settings leave in no doubt is implied."""
    issuer_of = _by_source("--issuer", issuers, sources)
    tenant_of = _by_source("--tenant", tenants, sources)
    server_of = _by_source("--fhir-server", servers, sources)
    callers = {}
    for name, place in sources.items():
        listed = [
            entry
            for entry in settings.issuers
            if issuer_of.get(name, entry.iss) == entry.iss
            and entry.tenant in (None, tenant_of.get(name, entry.tenant))
        ]
        exact = [entry for entry in listed if entry.tenant == tenant_of.get(name)]
        listed = exact if name in tenant_of and exact else listed
        if (settings.issuers or name in issuer_of) and len(listed) != 1:
            fail(f"--issuer and --tenant must pick one of the settings' issuers for {name}.", 2)
        bases = (settings.of(listed[0]) if listed else settings).fhir_bases
        implied = place if is_server(place) else bases[0] if len(bases) == 1 else None
        if (server := server_of.get(name, implied)) is None:
            fail(f"--store needs --fhir-server for {name}: the fhirServer of its hook calls.", 2)
        issuer, tenant = (listed[0].iss, listed[0].tenant or "") if listed else ("", "")
        callers[name] = Caller(issuer, tenant_of.get(name, tenant), server)
    if len({*callers.values()}) < len(callers) and sum(map(_is_named, servers)) < len(callers):
        fail(
            "two sources would share their patients' cards. Give --fhir-server NAME=URL for each.",
            2,
        )
    return callers


def _is_named(value: str) -> bool:
    return bool(_NAMED.fullmatch(value))


def _site_settings(settings: Settings, callers: Mapping[str, Caller]) -> SiteSettings:
    """Return the issuer's own settings if all sources have one issuer, or else the top level."""
    sites = {caller[:2] for caller in callers.values()}
    entries = [e for e in settings.issuers if sites == {(e.iss, e.tenant)}]
    entries += [
        e for e in settings.issuers if not e.tenant and {iss for iss, _ in sites} == {e.iss}
    ]
    return settings.of(entries[0]) if entries else settings
