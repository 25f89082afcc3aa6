"""The CDS Hooks routes: discovery, calls and feedback (https://cds-hooks.hl7.org/2.0/)."""

from collections import Counter

from flask import Blueprint, Response, g, request

from cds_service.advice.services import SERVICES, Service
from cds_service.hooks.call import answer
from cds_service.hooks.discovery import discovery
from cds_service.hooks.feedback import receive
from cds_service.hooks.memory import fate_without_memory, remember
from cds_service.hooks.model import Reply
from cds_service.store.database import REST_SECONDS, StoreDown
from cds_service.store.history import Fate
from cds_service.trust.clients import Caller
from cds_service.trust.replay import ReplayGuard
from cds_service.trust.tokens import TokenRejected, Verifier
from cds_service.web.access import arrival, log_fields
from cds_service.web.errors import CallError, bare_401, json_response, outcome
from cds_service.web.guards import MAX_BODY_MB, json_body
from cds_service.web.runtime import Runtime

MAX_FEEDBACK_MB = 4


def hooks_blueprint(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("hooks", __name__, url_prefix="/cds-services")
    metrics, settings = runtime.metrics, runtime.settings
    has_app = settings.store and (bool(settings.smart.servers) or settings.is_local)
    replays = ReplayGuard(runtime.store, lambda: metrics.without_store("replay").inc())
    verifier = Verifier(runtime.clients, runtime.keyring, replays)

    @blueprint.before_request
    def authenticate() -> Response | None:
        if not runtime.settings.issuers:
            g.caller = runtime.clients.anonymous
        elif request.method != "OPTIONS":  # A browser's preflight has no token and runs no view.
            audience = runtime.base_url() + request.path
            try:
                g.caller = caller = verifier.verify(
                    request.environ.get("HTTP_AUTHORIZATION", ""), audience
                )
            except TokenRejected as refusal:
                log_fields().update(refusal.details, reason=refusal.reason)
                metrics.refusals(refusal.reason).inc()
                return bare_401()
            log_fields().update(iss=caller.issuer, tenant=caller.tenant)
        return None

    @blueprint.get("", strict_slashes=False)
    def discover() -> Response:
        caller: Caller = g.caller
        off = caller.settings.disabled_services
        services = [service for service in SERVICES.values() if not service.is_off(off)]
        return json_response(discovery(services, caller.site))

    @blueprint.post("/<service_id>")
    def call(service_id: str) -> Response:
        caller: Caller = g.caller
        service = _service(service_id)
        if service.is_off(caller.settings.disabled_services):
            raise CallError(404, "not-found", f"{service.id} is switched off for this site.")
        body = json_body(MAX_BODY_MB)
        reply = answer(
            service, body, caller.site, runtime.today(), runtime.base_url(), has_app, arrival()
        )
        if reply.has_gaps:
            log_fields()["gaps"] = True
            metrics.with_gaps(service.id).inc()
        cards = []
        for alert, fate in zip(reply.alerts, _fates(runtime, caller, service, reply), strict=True):
            metrics.cards(alert.topic, alert.outcome, fate).inc()
            if fate == "shown":
                cards.append(alert.card)
        return json_response({"cards": cards})

    @blueprint.post("/<service_id>/feedback")
    def feedback(service_id: str) -> Response:
        _service(service_id)
        return _take_feedback(runtime, g.caller, json_body(MAX_FEEDBACK_MB))

    return blueprint


def _service(service_id: str) -> Service:
    if service_id not in SERVICES:
        raise CallError(404, "not-found", f"The services are {', '.join(SERVICES)}.")
    log_fields()["service"] = service_id
    return SERVICES[service_id]


def _fates(runtime: Runtime, caller: Caller, service: Service, reply: Reply) -> list[Fate]:
    if runtime.store and reply.alerts:
        try:
            return remember(runtime.store.history, runtime.keyring, caller, service.id, reply)
        except StoreDown:
            runtime.metrics.without_store("cards").inc()
    return [fate_without_memory(caller)] * len(reply.alerts)


def _take_feedback(runtime: Runtime, caller: Caller, body: bytes) -> Response:
    if runtime.store is None:
        raise CallError(501, "not-supported", "The store is switched off, so feedback is not kept.")
    try:
        receipt = receive(runtime.store.history, runtime.keyring, caller, body)
    except StoreDown:
        runtime.metrics.without_store("feedback").inc()
        response = outcome(503, [("error", "no-store", "The store is down. Send this again.")])
        response.headers["Retry-After"] = str(int(REST_SECONDS))
        return response
    results = Counter([*receipt.outcomes, *(code for code, _ in receipt.problems)])
    for result, count in results.items():
        runtime.metrics.feedback(result).inc(count)
    log_fields()["feedback"] = dict(results)
    issues: list[tuple[str, str, str]] = [
        ("error" if code == "invalid" else "warning", code, message)
        for code, message in receipt.problems
    ]
    issues.append(("information", "informational", f"Items recorded: {len(receipt.outcomes)}."))
    return outcome(400 if results["invalid"] else 200, issues)
