"""A SQLite store that is locked or full, under the whole app."""

import sqlite3
import time
from contextlib import closing, contextmanager
from uuid import UUID, uuid4

import pytest
from sqlalchemy import event

from cds_service.hooks import routes
from cds_service.store import backlog, database, engines
from tests.service import Ehr, app_with, overridden, scripted_answer


@pytest.fixture
def file(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def new_worker(file, monkeypatch):
    monkeypatch.setattr(routes, "answer", scripted_answer)
    monkeypatch.setattr(engines, "QUICK_SECONDS", 0.05)
    monkeypatch.setattr(database, "DURABLE_SECONDS", 0.05)
    monkeypatch.setattr(backlog, "_RETRY_SECONDS", 60)
    apps = []

    def make():
        apps.append(app_with(database_url=f"sqlite:///{file}"))
        return Ehr(apps[-1])

    yield make
    for app in apps:
        app.extensions["riskcards"].close()


@contextmanager
def locked(file):
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_feedback_on_a_card_shown_during_or_just_after_a_lock_is_kept(new_worker, file):
    ehr = new_worker()
    with locked(file):
        (during,) = ehr.view("p1")
        assert ehr.tell(overridden(during)).status_code == 503
    (after,) = ehr.view("p2")
    assert UUID(after["uuid"]).version == 4
    assert "Items recorded: 2" in ehr.tell(overridden(during), overridden(after)).text
    assert ehr.view("p1") == ehr.view("p2") == []


def test_another_worker_answers_503_until_the_card_is_recorded(new_worker, file, monkeypatch):
    monkeypatch.setattr(backlog, "_RETRY_SECONDS", 0.05)
    first, second = new_worker(), new_worker()
    with locked(file):
        (card,) = first.view()
        assert second.tell(overridden(card)).status_code == 503
        assert second.tell(overridden({"uuid": str(uuid4())})).status_code == 200
    patience = time.monotonic() + 20
    while second.tell(overridden(card)).status_code == 503 and time.monotonic() < patience:
        time.sleep(0.05)
    assert second.view() == []


def test_readiness_says_degraded_for_as_long_as_the_disk_is_full(new_worker, monkeypatch):
    monkeypatch.setattr(database, "REST_SECONDS", 0)
    ehr = new_worker()
    engine = ehr.client.application.extensions["riskcards"].store.database.engine

    def fill(connection, _):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite then cannot grow the file.

    event.listen(engine, "connect", fill)
    for _ in range(3):
        assert ehr.client.get("/readyz").json == {"status": "degraded", "store": "down"}
        ehr.tell(overridden({"uuid": str(uuid4())}))  # A read that works proves nothing.
    event.remove(engine, "connect", fill)
    engine.dispose()
    assert ehr.client.get("/readyz").json == {"status": "ready", "store": "up"}
