"""Takes requests from the server, and hands each to the Flask app within fixed limits.

Bodies are read here, on the event loop, so an upload that stalls holds no thread. A request that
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

from cds_service.web.access import ARRIVED, POLLED
from cds_service.web.errors import CallError
from cds_service.web.guards import MAX_BODY_MB, MEGABYTE, REFUSAL, body_cut_short, body_too_long

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Answer = tuple[int, list[tuple[str, str]], bytes]

# These limits are our own choices, and each is for one worker.
QUEUE_SECONDS = 0.5
"""The longest wait for a thread. It leaves most of the default deadline for fetching."""
STALL_SECONDS = 5.0
UPLOAD_SECONDS = 30.0
ROOM_FOR_LARGE_BODIES_MB = 64
ROOM_FOR_ALL_BODIES_MB = 96
"""The difference is kept for bodies of ordinary size, which large ones then cannot crowd out."""
ORDINARY_BODY_MB = 2
_POLLING_THREADS = 8


class Gateway:
    """An ASGI app. Health checks and scrapes have their own threads, apart from the calls."""

    def __init__(self, app: WSGIApplication, threads: int) -> None:
        self._app = app
        self._calls = _Threads(threads)
        self._polls = _Threads(_POLLING_THREADS)
        self._bytes_held = 0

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
        if (get_content_length(environ) or 0) > MAX_BODY_MB * MEGABYTE:
            raise body_too_long(MAX_BODY_MB)
        threads = self._polls if environ["PATH_INFO"] in POLLED else self._calls
        body = await self._read(receive)
        try:
            request = environ | {"wsgi.input": io.BytesIO(body)}
            return await threads.run(lambda: self._answer(request))
        finally:
            self._bytes_held -= len(body)

    async def _read(self, receive: Receive) -> bytes:
        """Returns the whole body, which counts as held until the caller lets it go.

        A body with no room is still read, and dropped, or its sender might never see the 503.
        """
        chunks: list[bytes] = []
        size, more, fits = 0, True, True
        give_up = time.monotonic() + UPLOAD_SECONDS
        try:
            while more:
                chunk, more = await _next_chunk(receive, give_up)
                size += len(chunk)
                if size > MAX_BODY_MB * MEGABYTE:
                    raise body_too_long(MAX_BODY_MB)
                fits = fits and self._has_room(len(chunk), size)
                if fits:
                    chunks.append(chunk)
                    self._bytes_held += len(chunk)
                else:
                    self._drop(chunks)
        except BaseException:
            self._drop(chunks)
            raise
        if not fits:
            raise _busy()
        return b"".join(chunks)

    def _has_room(self, chunk_size: int, body_size: int) -> bool:
        is_large = body_size > ORDINARY_BODY_MB * MEGABYTE
        room = ROOM_FOR_LARGE_BODIES_MB if is_large else ROOM_FOR_ALL_BODIES_MB
        return self._bytes_held + chunk_size <= room * MEGABYTE

    def _drop(self, chunks: list[bytes]) -> None:
        self._bytes_held -= sum(map(len, chunks))
        chunks.clear()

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
            async with asyncio.timeout(QUEUE_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            raise _busy() from None
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, job)
        finally:
            self._free.release()


async def _next_chunk(receive: Receive, give_up: float) -> tuple[bytes, bool]:
    """Returns the next part of a body, and whether more is to come."""
    try:
        async with asyncio.timeout(min(STALL_SECONDS, give_up - time.monotonic())):
            message = await receive()
    except TimeoutError:
        raise CallError(408, "timeout", "The body stalled, or came too slowly.") from None
    if message["type"] != "http.request":
        raise body_cut_short()
    return message.get("body", b""), message.get("more_body", False)


def _busy() -> CallError:
    return CallError(503, "throttled", "The service is overloaded, and nothing was assessed.")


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
