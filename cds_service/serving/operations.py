"""Routes for those who run the service: health, metrics and its description."""

import hmac

from flask import Blueprint, Response, request
from prometheus_client import CONTENT_TYPE_LATEST

from cds_service.serving.openapi import description
from cds_service.web.errors import CallError, bare_401, json_response
from cds_service.web.runtime import Runtime


def operations_blueprint(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("operations", __name__)
    store, token = runtime.store, runtime.settings.metrics_token

    @blueprint.get("/healthz")
    def live() -> Response:
        return json_response({"status": "live"})

    @blueprint.get("/readyz")
    def ready() -> Response:
        """Ready even with the store down: taking every node out of service would stop the cards."""
        state = "off" if store is None else "up" if store.is_up() else "down"
        return json_response({"status": "degraded" if state == "down" else "ready", "store": state})

    @blueprint.get("/metrics")
    def metrics() -> Response:
        if token is None:
            raise CallError(404, "not-found", "Metrics are off until metrics_token is set.")
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.encode(), token.get_secret_value().encode())
        if not (matches and scheme.lower() == "bearer"):
            return bare_401()
        if store:
            runtime.metrics.note_store(store.database.engine.name, store.is_up())
        return Response(runtime.metrics.exposition(), content_type=CONTENT_TYPE_LATEST)

    @blueprint.get("/openapi.json")
    def openapi() -> Response:
        return json_response(description(runtime.base_url(), bool(runtime.settings.issuers)))

    return blueprint
