"""The limits on uploads, memory and threads, with the test playing the server."""

import asyncio
import json
import threading

import pytest

from cds_service.hooks import routes
from cds_service.serving import bodies, gateway
from cds_service.serving.gateway import Gateway
from cds_service.web.guards import MEGABYTE
from tests.service import AF, METRICS, app_with, scripted_answer

CALL = json.dumps({"alerts": [], "patient": "p1", "user": None, "server": None}).encode()
STALL, HANG_UP = "stall", "hang up"


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(routes, "answer", scripted_answer)
    return app_with()


async def ask(door, *parts, path=AF, headers=()):
    """Sends each part in turn. A part may also be an event to wait for."""
    parts, sent = list(parts), []
    scope = {
        "method": "POST" if parts else "GET",
        "path": path,
        "query_string": b"",
        "server": ("127.0.0.1", 80),
        "client": ("127.0.0.1", 1),
        "http_version": "1.1",
        "scheme": "http",
        "headers": [(b"host", b"localhost"), (b"content-type", b"application/json"), *headers],
    }

    async def receive():
        part = parts.pop(0) if parts else b""
        if isinstance(part, asyncio.Event):
            await part.wait()
            part = b""
        if part is STALL:
            await asyncio.Event().wait()
        if part is HANG_UP:
            return {"type": "http.disconnect"}
        return {"type": "http.request", "body": part, "more_body": bool(parts)}

    async def send(message):
        sent.append(message)

    await door(scope, receive, send)
    if sent[0]["status"] == 503 and path == AF:
        assert b"Retry-After" in dict(sent[0]["headers"])
    return sent[0]["status"]


def test_stalled_uploads_hold_no_thread_and_time_out(app, monkeypatch):
    async def run():
        door, resume = Gateway(app, threads=1), asyncio.Event()
        slow = [asyncio.create_task(ask(door, CALL[:5], resume, CALL[5:])) for _ in range(8)]
        await asyncio.sleep(0)
        assert await ask(door, CALL) == 200
        resume.set()
        assert set(await asyncio.gather(*slow)) == {200}
        monkeypatch.setattr(bodies, "STALL_SECONDS", 0.01)
        assert await ask(door, b"{", STALL) == 408

    monkeypatch.setattr(gateway, "QUEUE_SECONDS", 30)
    asyncio.run(run())


def test_large_bodies_are_bounded_leave_room_for_others_and_give_theirs_back(app, monkeypatch):
    monkeypatch.setattr(bodies, "SLOW_SECONDS", 60)
    large = b" " * 29 * MEGABYTE

    async def run():
        door, resume = Gateway(app, threads=4), asyncio.Event()
        for _ in range(3):
            assert await ask(door, large, HANG_UP) == 400
            assert await ask(door, large, large) == 413
        held = [asyncio.create_task(ask(door, large, resume, CALL)) for _ in range(2)]
        await asyncio.sleep(0)
        assert await ask(door, large, CALL) == 503
        assert await ask(door, CALL) == 200
        resume.set()
        assert await asyncio.gather(*held) == [200, 200]
        assert await ask(door, large, CALL) == 200
        assert await ask(door, STALL, headers=[(b"content-length", b"40000000")]) == 413

    asyncio.run(run())


def test_a_slow_upload_gives_way_when_memory_is_short(app, monkeypatch):
    async def run():
        door, resume = Gateway(app, threads=4), asyncio.Event()
        slow = [asyncio.create_task(ask(door, b" " * MEGABYTE, resume, b"")) for _ in range(96)]
        await asyncio.sleep(0.1)
        assert await ask(door, CALL) == 200
        for each in slow:
            each.cancel()

    monkeypatch.setattr(bodies, "SLOW_SECONDS", 0.05)
    asyncio.run(run())


def test_overload_gets_503_and_is_counted_while_health_checks_go_on(app, monkeypatch):
    finish = threading.Event()

    def waiting(*call):
        finish.wait(30)
        return scripted_answer(*call)

    async def run():
        door = Gateway(app, threads=2)
        busy = [asyncio.create_task(ask(door, CALL)) for _ in range(2)]
        await asyncio.sleep(0)
        assert await ask(door, CALL) == 503
        assert await ask(door, path="/smart/launch") == 503
        assert await ask(door, path="/healthz") == 200
        finish.set()
        assert await asyncio.gather(*busy) == [200, 200]

    monkeypatch.setattr(routes, "answer", waiting)
    monkeypatch.setattr(gateway, "QUEUE_SECONDS", 0.01)
    asyncio.run(run())
    assert 'status="503"} 1.0' in app.test_client().get("/metrics", headers=METRICS).text
