"""Which EHRs may launch the app, and whose site settings each one gets."""

import re

from cds_service.settings.schema import Settings
from cds_service.settings.smart import SmartServer
from cds_service.smart.failures import Failure, LaunchError
from cds_service.trust.clients import Caller, Clients
from fhir_mapping.client.bases import is_loopback, is_within

LOCAL_CLIENT_ID = "riskcards"

# SMART's launcher puts the options of a standalone launch in its base: /v/r4/sim/OPTIONS/fhir.
_LAUNCHER_OPTIONS = re.compile(r"(?<=/v/r4)/sim/[A-Za-z0-9_=-]+(?=/fhir/?\Z)")


def server_for(settings: Settings, issuer: str) -> SmartServer:
    """Nothing may be fetched from an issuer until it has passed this."""
    for base in (issuer, _LAUNCHER_OPTIONS.sub("", issuer)):
        for server in settings.smart.servers:
            if is_within(base, server.fhir_base) and is_within(server.fhir_base, base):
                return server
    if settings.is_local and is_loopback(issuer) and is_within(issuer, issuer):
        return SmartServer(fhir_base=issuer, client_id=LOCAL_CLIENT_ID)
    raise LaunchError(Failure.UNLISTED, f"No entry of [[smart.servers]] has the fhir_base {issuer}")


def base_for(server: SmartServer, issuer: str) -> str:
    """Returns the FHIR base to use: the listed one, unless the issuer carries launcher options."""
    return issuer.rstrip("/") if _LAUNCHER_OPTIONS.search(issuer) else server.fhir_base


def caller_for(clients: Clients, server: SmartServer) -> Caller:
    """The hooks issuer bound most closely to this FHIR base, so that card and page agree."""
    bound = [
        (client.entry.tenant == server.tenant, len(base), client)
        for client in clients.listed.values()
        for base in client.settings.fhir_bases
        if is_within(server.fhir_base, base)
    ]
    if not bound:
        return clients.anonymous
    *_, client = max(bound, key=lambda match: (bool(server.tenant) and match[0], match[1]))
    tenant = server.tenant or client.entry.tenant or ""
    return Caller(client.entry.iss, tenant, client.settings, client.site)
