"""A FHIR server on loopback, for services that fetch what was not prefetched.

It keeps connections open and spends little CPU, so that a timing measures its client.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import strerror
from threading import Thread
from typing import Any
from urllib.parse import unquote

import msgspec

from cds_service.fire.behaviour import Behaviour, behaviour
from cds_service.fire.calls import Fetch
from cds_service.fire.ehr import Chart, Ehr, outcome
from cds_service.fire.records import FireError, Json, parse
from cds_service.fire.request import as_chart

_LARGEST_BODY = 1_000_000


class FhirServer(ThreadingHTTPServer):
    """Reads, searches and creates under /fhir, for those who hold a token that is open."""

    request_queue_size = 1024

    def __init__(self, port: int = 0, url: str | None = None) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            cause = strerror(error.errno or 0)
            raise FireError(f"Cannot listen on port {port}: {cause}.") from None
        self.url = url or f"http://127.0.0.1:{self.server_port}/fhir"
        self.open_tokens: dict[str, tuple[Chart, list[Fetch]]] = {}
        self.fetches: list[Fetch] = []
        """What was asked of a server that `fhir_server` started."""

    @contextmanager
    def opened(self, token: str, chart: Chart, fetches: list[Fetch]) -> Iterator[None]:
        """Let the token read the chart, and list its requests. An empty token lets anyone in."""
        self.open_tokens[token] = chart, fetches
        try:
            yield
        finally:
            del self.open_tokens[token]

    @contextmanager
    def running(self) -> Iterator["FhirServer"]:
        with self:
            thread = Thread(target=self.serve_forever, args=(0.02,), daemon=True)
            thread.start()
            try:
                yield self
            finally:
                self.shutdown()
                thread.join()


@contextmanager
def fhir_server(
    records: Any,
    server: str | Behaviour = "ordinary",
    *,
    delay: bool = True,
    ehr: Ehr = "standard",
    token: str = "",
) -> Iterator[FhirServer]:
    """Serve the records at `.url` until the block ends. `.fetches` lists what was asked."""
    chosen = behaviour(server)
    chart = as_chart(records, ehr, chosen if delay else chosen.instant())
    with FhirServer().running() as running, running.opened(token, chart, running.fetches):
        yield running


class _Handler(BaseHTTPRequestHandler):
    server: FhirServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self) -> None:
        with suppress(OSError):  # A client may hang up once it knows enough.
            super().handle()

    def finish(self) -> None:
        with suppress(OSError):
            super().finish()

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since request lines hold patient ids."""

    def do_GET(self) -> None:
        started = time.monotonic()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        tokens = self.server.open_tokens
        chart, fetches = tokens.get(token) or tokens.get("") or (None, [])
        query = self.path.removeprefix("/fhir/")
        status, reply = self._answer(chart, query)
        resources = len(reply.get("entry", ())) if "total" in reply else int(status < 300)
        fetches.append(Fetch(query, status, resources, started))
        data = msgspec.json.encode(reply)
        if chart and chart.server:
            time.sleep(max(0, started + chart.server.seconds(resources) - time.monotonic()))
        self.send_response_only(status)
        self.send_header("Content-Type", "application/fhir+json")
        self.send_header("Content-Length", str(len(data)))
        if status == 201:
            self.send_header("Location", f"{self.server.url}/{query}/{reply['id']}")
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def _answer(self, chart: Chart | None, query: str) -> tuple[int, Json]:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _LARGEST_BODY:
            self.close_connection = True
            return 413, outcome("error", "too-long", "Send a Content-Length of 1 MB at most.")
        body = self.rfile.read(int(length))
        if chart is None:
            text = "Send the access token of a call that is in progress."
            return 401, outcome("error", "login", text)
        path, _, parameters = query.partition("?")
        path = unquote(path)
        if self.command == "GET":
            return chart.answer(f"{path}?{parameters}", self.server.url)
        if path.endswith("/_search"):
            form = body.decode(errors="replace")
            kind = path.removesuffix("/_search")
            return chart.answer(f"{kind}?{parameters}&{form}", self.server.url)
        try:
            return 201, chart.create(path, parse(body))
        except (ValueError, FireError) as error:
            return 400, outcome("error", "invalid", f"The resource was not created: {error}.")
