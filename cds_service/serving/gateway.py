"""Takes requests from the server, and hands each to the Flask app within fixed limits.

Bodies are read first, on the event loop, so an upload that stalls holds no thread. A request that
is refused still goes through the app, which answers, logs and counts it like any other error.
"""

import asyncio
import io
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import get_content_length

from cds_service.serving.bodies import Bodies, Receive
from cds_service.web.access import ARRIVED, POLLED
from cds_service.web.errors import CallError, overloaded
from cds_service.web.guards import MAX_BODY_MB, MEGABYTE, REFUSAL, body_too_long

Message = dict[str, Any]
Answer = tuple[int, list[tuple[str, str]], bytes]

QUEUE_SECONDS = 0.5
"""The longest wait for a thread, which we chose to leave most of the deadline for fetching."""
_POLLING_THREADS = 8


class Gateway:
    """An ASGI app. Health checks and scrapes have their own threads, apart from the calls."""

    def __init__(self, app: WSGIApplication, threads: int) -> None:
        self._app = app
        self._calls = _Threads(threads)
        self._polls = _Threads(_POLLING_THREADS)
        self._bodies = Bodies()

    async def __call__(
        self, scope: Message, receive: Receive, send: Callable[[Message], Awaitable[None]]
    ) -> None:
        environ = _environ(scope)
        try:
            status, headers, body = await self._admit(environ, receive)
        except CallError as refusal:
            status, headers, body = self._answer(environ | {REFUSAL: refusal})
        encoded = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        await send({"type": "http.response.start", "status": status, "headers": encoded})
        await send({"type": "http.response.body", "body": body})

    async def _admit(self, environ: WSGIEnvironment, receive: Receive) -> Answer:
        """Raises `CallError` if the request is too large or too slow, or the worker is full."""
        length = get_content_length(environ)
        if (length or 0) > MAX_BODY_MB * MEGABYTE:
            raise body_too_long(MAX_BODY_MB)
        threads = self._polls if environ["PATH_INFO"] in POLLED else self._calls
        body = await self._bodies.read(receive, length)
        try:
            request = environ | {"wsgi.input": io.BytesIO(body)}
            return await threads.run(lambda: self._answer(request))
        finally:
            self._bodies.release(body)

    def _answer(self, environ: WSGIEnvironment) -> Answer:
        started: list[Any] = []

        def start(status: str, headers: list[tuple[str, str]], _: Any = None) -> Any:
            started[:] = int(status[:3]), headers

        body = b"".join(self._app(environ, start))  # `Observed` has closed the response.
        return started[0], started[1], body


class _Threads:
    def __init__(self, count: int) -> None:
        self._free = asyncio.Semaphore(count)
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="request")

    async def run(self, job: Callable[[], Answer]) -> Answer:
        """Raises `CallError` if no thread comes free within `QUEUE_SECONDS`."""
        try:
            async with asyncio.timeout(QUEUE_SECONDS if self._free.locked() else None):
                await self._free.acquire()
        except TimeoutError:
            raise overloaded() from None
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, job)
        finally:
            self._free.release()


def _environ(scope: Message) -> WSGIEnvironment:
    """Translates the request as the ASGI specification says under "WSGI Compatibility"."""
    environ: WSGIEnvironment = {
        ARRIVED: time.monotonic(),
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(),
        "wsgi.input_terminated": True,
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope["headers"]:
        key, text = name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
        if key in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            environ[key] = text
        elif earlier := environ.get(f"HTTP_{key}"):
            environ[f"HTTP_{key}"] = earlier + ("; " if key == "COOKIE" else ",") + text
        else:
            environ[f"HTTP_{key}"] = text
    return environ
