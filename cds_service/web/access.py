"""Gives each request an id, a log line and its place in the metrics."""

import logging
import random
import re
import time
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Request, request

from cds_service.web.logs import request_id
from cds_service.web.metrics import Metrics

ARRIVED = "riskcards.arrived"
_FIELDS = "riskcards.log"
_PROXY_ID = re.compile(r"[0-9a-fA-F-]{32,36}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
POLLED = frozenset({"/healthz", "/readyz", "/metrics"})

log = logging.getLogger(__name__)


def log_fields() -> dict[str, Any]:
    """What is added here goes in the current request's log line. Never patient data."""
    fields: dict[str, Any] = request.environ[_FIELDS]
    return fields


def arrival() -> float:
    """Returns when the current request arrived, before any queue, on the monotonic clock."""
    arrived: float = request.environ[ARRIVED]
    return arrived


class RoutedRequest(Request):
    """Notes the route's pattern. The path itself is the caller's text, and is never logged."""

    def close(self) -> None:
        if self.url_rule and _FIELDS in self.environ:
            self.environ[_FIELDS]["route"] = self.url_rule.rule
        super().close()


class Observed:
    def __init__(self, app: WSGIApplication, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = environ.setdefault(ARRIVED, time.monotonic())
        given = environ.get("HTTP_X_REQUEST_ID", "")
        identifier = given if _PROXY_ID.fullmatch(given) else random.randbytes(16).hex()
        method = environ["REQUEST_METHOD"]
        fields: dict[str, Any] = {"method": method if method in _METHODS else "other"}
        environ[_FIELDS] = fields

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            fields["status"] = int(status[:3])
            headers += [("X-Request-Id", identifier), ("X-Content-Type-Options", "nosniff")]
            return start_response(status, headers, exc_info)

        outer = request_id.set(identifier)
        try:
            body = self._app(environ, start)
            try:
                # granian sends a list in one write, and anything else piece by piece.
                return list(body)
            finally:
                if hasattr(body, "close"):
                    body.close()
        finally:
            self._record(fields, time.monotonic() - started)
            request_id.reset(outer)

    def _record(self, fields: dict[str, Any], seconds: float) -> None:
        route, service = fields.setdefault("route", "unknown"), fields.get("service", "")
        status = fields.setdefault("status", 500)
        self._metrics.requests(route, service, status).inc()
        self._metrics.durations(route, service).observe(seconds)
        if status >= 400:
            level = logging.ERROR if status >= 500 else logging.WARNING
        else:
            level = logging.DEBUG if route in POLLED else logging.INFO
        fields["ms"] = round(seconds * 1000, 2)
        log.log(level, "request", extra={"fields": fields})
