"""Serving records over FHIR REST on loopback, for services that fetch what was not prefetched."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import strerror
from secrets import compare_digest
from socket import create_server
from threading import Thread
from typing import Any
from urllib.parse import urlencode

import msgspec
from flask import Flask, Response, request
from werkzeug.serving import WSGIRequestHandler, make_server

from cds_service.fire.ehr import Chart, outcome
from cds_service.fire.records import FireError, Json
from cds_service.fire.search import UnsupportedSearch


def fhir_response(body: Json, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, content_type="application/fhir+json")


def fhir_error(status: int, code: str, text: str) -> Response:
    return fhir_response(outcome("error", code, text), status)


def answer(chart: Chart, path: str, base: str) -> Response:
    """The reply to the current Flask request, which is a read or search of `path`."""
    parameters = urlencode(list(request.values.items(multi=True)))
    try:
        found = chart.get(f"{path.removesuffix('/_search')}?{parameters}", base)
    except UnsupportedSearch as error:
        return fhir_error(400, "not-supported", str(error))
    return fhir_response(found) if found else fhir_error(404, "not-found", "No such resource.")


def records_app(charts: dict[str, Chart], base: Callable[[], str]) -> Flask:
    """A read-only FHIR server under /fhir. `charts` maps each live token to what it opens."""
    app = Flask(__name__)

    @app.get("/fhir/<path:path>")
    @app.post("/fhir/<string:path>/_search")
    def read(path: str) -> Response:
        sent = request.headers.get("Authorization", "").encode()
        for token, chart in list(charts.items()):
            if compare_digest(sent, f"Bearer {token}".encode()):
                return answer(chart, path, base())
        return fhir_error(401, "login", "Send the access token of a call that is in progress.")

    return app


class _Quiet(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """Request lines hold patient ids and authorisation codes."""


@contextmanager
def serving(app: Any, port: int = 0) -> Iterator[int]:
    """Run a WSGI app on 127.0.0.1 in a thread, and give its port."""
    try:
        listener = create_server(("127.0.0.1", port))
    except OSError as error:
        raise FireError(f"Cannot listen on port {port}: {strerror(error.errno or 0)}.") from None
    with listener:
        server = make_server("127.0.0.1", port, app, True, 1, _Quiet, fd=listener.fileno())
        thread = Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.shutdown()
            thread.join()
