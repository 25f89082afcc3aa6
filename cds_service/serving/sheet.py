"""The set-up sheet for an EHR that does not read discovery. No value is wrapped or shortened."""

from collections.abc import Iterator

from cds_service.advice.services import SERVICES
from cds_service.hooks.cards import TOPIC_SYSTEM
from cds_service.hooks.overrides import OVERRIDE_REASONS
from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.settings.smart import SmartServer
from cds_service.smart import scopes
from cds_service.smart.servers import LOCAL_CLIENT_ID, caller_for
from cds_service.trust.clients import Caller, Clients, load_clients
from cds_service.trust.tokens import ALGORITHMS

_LOCAL_URL = "http://127.0.0.1:8080"


def sheets(settings: Settings, only_issuer: str | None = None) -> str:
    """One sheet for each issuer entry, since each may have its own codes and prefetch keys."""
    clients = load_clients(settings)
    chosen = [c for c in clients.listed.values() if only_issuer in (None, c.entry.iss)]
    if only_issuer and not chosen:
        raise SettingsError(f"{only_issuer} is not a listed issuer.")
    base = settings.public_url or _LOCAL_URL
    lines: list[str] = []
    if not chosen:
        lines += _heading("riskcards, on this machine only", "=")
        lines.append("Set public_url and [[issuers]] before connecting an EHR.")
        lines += _services(clients.anonymous, base)
    for client in chosen:
        entry = client.entry
        lines += _heading(f"riskcards for {entry.iss}", "=")
        lines += _values(
            ("JWT issuer (iss)", entry.iss),
            ("JWT tenant", entry.tenant),
            ("Key set URL (jku)", entry.jwks_url or "none: the keys are pinned, so send no jku"),
            ("Algorithms", ", ".join(ALGORITHMS)),
            *(("Audience, anywhere", audience) for audience in entry.audiences),
            *(("FHIR base", url) for url in client.site.fhir_bases),
        )
        lines += _services(Caller(entry.iss, "", client.settings, client.site), base)
    lines += _heading("Override reasons")
    lines += _values(("Code system", OVERRIDE_REASONS[0].system))
    lines += [f"  {reason.code:<26}{reason.display}" for reason in OVERRIDE_REASONS]
    lines += _heading("SMART app: allow its launch URL, or cards will not show the link")
    lines += _values(
        ("Launch URL", f"{base}/smart/launch"),
        ("Redirect URL", f"{base}/smart/callback"),
        ("For a standalone launch", "launch/patient, in place of the launch scope"),
    )
    servers = [
        server
        for server in settings.smart.servers
        if caller_for(clients, server).issuer in (only_issuer, "") or not only_issuer
    ]
    for server in servers:
        lines += _heading(f"SMART app at {server.fhir_base}")
        lines += _values(("Client id", server.client_id), *_credential(server, base))
        lines += _app_scopes(server, clients)
    if not servers:
        lines += _app_scopes(SmartServer(fhir_base=base, client_id=LOCAL_CLIENT_ID), clients)
        lines.append("Then add the FHIR base and the client id to [[smart.servers]].")
    return "\n".join(lines).lstrip()


def _credential(server: SmartServer, base: str) -> list[tuple[str, str]]:
    if server.private_key_file:
        return [("Client type", "confidential, by key"), ("Key set URL", f"{base}/smart/jwks.json")]
    return [("Client type", "confidential, by secret" if server.client_secret else "public")]


def _app_scopes(server: SmartServer, clients: Clients) -> list[str]:
    """What a launch asks for, in each syntax that the settings leave open."""
    types = scopes.types_read(caller_for(clients, server).site)
    asked = []
    for syntax in [server.scope_syntax] if server.scope_syntax else ["v1", "v2"]:
        wanted = scopes.wanted(server, types, [f"permission-{syntax}"], from_ehr=True)
        asked.append((f"App scopes, SMART {syntax}", wanted))
    return _values(*asked, ("If the EHR offers it", "online_access"))


def _services(caller: Caller, base: str) -> Iterator[str]:
    their_keys = {ours: theirs for theirs, ours in caller.site.prefetch_aliases.items()}
    for service in SERVICES.values():
        if service.is_off(caller.settings.disabled_services):
            continue
        url = f"{base}/cds-services/{service.id}"
        yield from _heading(service.listing.title)
        yield from _values(
            ("Hook", service.listing.hook),
            ("Endpoint", url),
            ("Audience (aud)", url),
            ("Feedback endpoint", f"{url}/feedback"),
            ("Feedback audience", f"{url}/feedback"),
            ("Topic codes", ", ".join(card.code for card in service.cards)),
            ("Topic system", TOPIC_SYSTEM),
        )
        yield "Prefetch, as key and template"
        for key, template in service.prefetch(caller.site).items():
            yield f"  {their_keys.get(key, key):<21} {template}"
    kinds = scopes.types_read(caller.site)
    yield from _heading("FHIR access (R4), for data that prefetch leaves out")
    yield from _values(
        ("Hook scopes, SMART v1", " ".join(f"patient/{kind}.read" for kind in kinds)),
        ("Hook scopes, SMART v2", " ".join(f"patient/{kind}.rs" for kind in kinds)),
    )


def _heading(title: str, rule: str = "-") -> list[str]:
    return ["", title, rule * len(title)]


def _values(*pairs: tuple[str, str | None]) -> list[str]:
    return [f"{name:<24}{value}" for name, value in pairs if value]
