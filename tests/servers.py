"""A real HTTP server on a free loopback port, for tests of clients.

with serve({"/fhir/Patient/p1": Reply({"resourceType": "Patient"})}) as server:
    requests.get(f"{server.url}/fhir/Patient/p1")
assert server.received[0].headers["Accept"] == "*/*"
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Reply:
    """`body` is bytes, or anything else to be sent as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes
    client_port: int

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))


class Server(ThreadingHTTPServer):
    """`routes` maps "METHOD /path", "/path?query" or "/path" to what to answer. That is one of:

    - a `Reply`;
    - an iterator of raw bytes, status line included, after which the connection is closed;
    - a list of these, used in turn, whose last item repeats;
    - a function from `Received` to one of the first two.
    """

    request_queue_size = 128

    def __init__(self, routes, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes = dict(routes or {})
        self.received = []
        self.connections = 0
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def answer(self, request):
        self.received.append(request)
        keys = (f"{request.method} {request.path}", request.target, request.path)
        route = next((self.routes[key] for key in keys if key in self.routes), Reply(status=404))
        if isinstance(route, list):
            route = route.pop(0) if len(route) > 1 else route[0]
        return route(request) if callable(route) else route


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients under test hang up on purpose
            super().handle()

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, body, self.client_address[1])
        reply = self.server.answer(request)
        if not isinstance(reply, Reply):
            self.close_connection = True
            for piece in reply:
                self.wfile.write(piece)
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": "application/fhir+json", "Content-Length": len(body)}
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *args):
        pass


@contextmanager
def serve(routes=None, *, tls=None) -> Iterator[Server]:
    """Run a `Server` until the block ends. `tls` is a server-side `ssl.SSLContext`."""
    with Server(routes, tls) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
