"""Reads request bodies on the event loop, within limits of time and of one worker's memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from cds_service.web.errors import CallError, overloaded
from cds_service.web.guards import MAX_BODY_MB, MEGABYTE, body_cut_short, body_too_long

Receive = Callable[[], Awaitable[dict[str, Any]]]

# These limits are our own choices.
STALL_SECONDS = 5.0
UPLOAD_SECONDS = 30.0
SLOW_SECONDS = 1.0
"""When memory is short, an upload that has taken this long gives way to newer ones."""
ROOM_FOR_LARGE_BODIES_MB = 64
ROOM_FOR_ALL_BODIES_MB = 96
"""The difference is kept for bodies of ordinary size, which large ones then cannot crowd out."""
ORDINARY_BODY_MB = 2


@dataclass(eq=False)
class _Upload:
    began: float = field(default_factory=time.monotonic)
    chunks: list[bytes] = field(default_factory=list)
    size: int = 0


class Bodies:
    def __init__(self) -> None:
        self._bytes_held = 0
        self._kept: set[_Upload] = set()

    async def read(self, receive: Receive, length: int | None) -> bytes:
        """Returns the whole body, which takes up room until `release`. Raises `CallError`.

        A body with no room is still read, and dropped, or its sender might never see the 503.
        One of a declared `length` ends there, which saves waiting for the server to say so.
        """
        upload, more = _Upload(), True
        self._kept.add(upload)
        try:
            while more and upload.size != length:
                chunk, more = await _next_chunk(receive, upload.began + UPLOAD_SECONDS)
                upload.size += len(chunk)
                if upload.size > MAX_BODY_MB * MEGABYTE:
                    raise body_too_long(MAX_BODY_MB)
                if chunk and upload in self._kept:
                    self._keep(upload, chunk)
            if upload not in self._kept:
                raise overloaded()
            body = b"".join(upload.chunks)
        finally:
            self._drop(upload)
        self._bytes_held += len(body)
        return body

    def release(self, body: bytes) -> None:
        self._bytes_held -= len(body)

    def _keep(self, upload: _Upload, chunk: bytes) -> None:
        upload.chunks.append(chunk)
        self._bytes_held += len(chunk)
        is_large = upload.size > ORDINARY_BODY_MB * MEGABYTE
        room = (ROOM_FOR_LARGE_BODIES_MB if is_large else ROOM_FOR_ALL_BODIES_MB) * MEGABYTE
        if self._bytes_held <= room:
            return
        # No token has been checked yet, so nobody may keep the room by sending slowly.
        slow = [each for each in self._kept if each.began < time.monotonic() - SLOW_SECONDS]
        largest_first = sorted(slow, key=lambda each: each.size, reverse=True)
        for each in [*largest_first, upload]:
            if self._bytes_held > room:
                self._drop(each)

    def _drop(self, upload: _Upload) -> None:
        self._bytes_held -= sum(map(len, upload.chunks))
        upload.chunks.clear()
        self._kept.discard(upload)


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
