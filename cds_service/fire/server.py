"""Running a WSGI app on loopback, and answering FHIR requests from a Flask view."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import strerror
from socket import create_server
from threading import Thread
from typing import Any
from urllib.parse import urlencode

import msgspec
from flask import Response, request
from werkzeug.serving import WSGIRequestHandler, make_server

from cds_service.fire.ehr import Chart, outcome
from cds_service.fire.records import FireError, Json


def fhir_response(body: Json, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, content_type="application/fhir+json")


def fhir_error(status: int, code: str, text: str) -> Response:
    return fhir_response(outcome("error", code, text), status)


def answer(chart: Chart, path: str, base: str) -> Response:
    """The reply to the current Flask request, which is a read or search of `path`."""
    parameters = urlencode(list(request.values.items(multi=True)))
    status, body = chart.answer(f"{path.removesuffix('/_search')}?{parameters}", base)
    return fhir_response(body, status)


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
