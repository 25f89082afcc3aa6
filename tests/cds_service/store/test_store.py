import os
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.store import database, expiry, launches, tables
from cds_service.store.database import StoreDown
from cds_service.store.history import CardRow, FeedbackRow
from cds_service.store.opening import open_store
from cds_service.store.report import read_tallies
from cds_service.trust.keyring import Keyring, load_keyring
from tests.servers import Reply, serve
from tests.service import app_with

DAY = 86400
NOW = int(time.time())


def opened(url, secret="k" * 32):
    return open_store(Settings(database_url=url), Keyring(secret).fingerprint)


@pytest.fixture
def store(database_url):
    store = opened(database_url)
    yield store
    store.database.close()


def card(uuid, **changes):
    return CardRow(
        uuid, NOW, "shown", "https://a", "", "af-anticoagulation", "af", "recommend-review", 3,
        True, b"patient", b"user", ["0a"], {"s1": "review"}, "esc-2024", "1", "2",
    )._replace(**changes)  # fmt: skip


def answer(uuid, **changes):
    row = FeedbackRow(uuid, "overridden", "patient-refuses", NOW, b"patient", None, NOW + DAY)
    return row._replace(**changes)


def column(store, wanted):
    with store.database.quick() as connection:
        return sorted(connection.scalars(select(wanted)))


def test_the_migrations_build_the_declared_schema(store):
    with store.database.quick() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_card_comes_back_only_to_the_site_that_showed_it(store):
    store.history.add_cards([card("c1"), card("c2", fate="silenced")])
    assert store.history.shown(["c1", "c2", "c3"], "https://a", "") == {"c1": card("c1")}
    assert store.history.shown(["c1"], "https://b", "") == {}
    assert store.history.shown(["c1"], "https://a", "other") == {}


def test_repeated_feedback_neither_extends_nor_revives_a_silence(store):
    store.history.add_cards([card("c1")])
    store.history.add_feedback([answer("c1"), answer("c1")])
    store.history.add_feedback([answer("c1", silent_until=NOW + 9 * DAY)])
    assert [s.card for s in store.history.silences(b"patient", NOW + DAY - 1)] == ["c1"]
    assert store.history.silences(b"patient", NOW + DAY) == []
    assert store.history.silences(b"another", NOW) == []
    store.history.end_silences(["c1"])
    store.history.add_feedback([answer("c1")])
    assert store.history.silences(b"patient", NOW) == []


def test_of_many_threads_one_uses_a_token_and_one_takes_a_launch(store):
    store.launches.put("state", b"data", NOW + 600)
    with ThreadPoolExecutor(8) as pool:
        uses = list(pool.map(lambda _: store.first_use(b"jti", NOW + 60), range(16)))
        takes = list(pool.map(lambda _: store.launches.take("state"), range(16)))
    assert uses.count(True) == 1
    assert [taken for taken in takes if taken] == [b"data"]


def test_a_launch_can_be_replaced_read_and_deleted_and_it_expires(store):
    store.launches.put("a", b"one", NOW + 600)
    store.launches.put("a", b"two", NOW + 600)
    store.launches.put("old", b"three", NOW - 1)
    assert [store.launches.get(key) for key in ("a", "a", "old")] == [b"two", b"two", None]
    assert store.launches.take("old") is None
    store.launches.take("a")
    assert store.launches.get("a") is None


def test_unfinished_sign_ins_give_way_to_newer_ones_and_sessions_stay(store, monkeypatch):
    monkeypatch.setattr(launches, "MAX_SIGN_INS", 3)
    store.launches.put("session/grant", b"", NOW + 60)
    for n in range(6):
        store.launches.put(f"{n}/pending", b"", NOW + 600 + n)
    kept = ["3/pending", "4/pending", "5/pending", "session/grant"]
    assert column(store, tables.launches.c.key) == kept


def test_the_bound_holds_for_the_apps_own_sign_ins(tmp_path, monkeypatch):
    monkeypatch.setattr(launches, "MAX_SIGN_INS", 2)
    app = app_with(database_url=f"sqlite:///{tmp_path}/store.db")
    found = b'{"authorization_endpoint": "/authorise", "token_endpoint": "/token"}'
    with serve({"/.well-known/smart-configuration": Reply(found)}) as ehr:
        for _ in range(5):
            assert app.test_client().get(f"/smart/launch?iss={ehr.url}").status_code == 303
    assert 0 < len(column(app.extensions["riskcards"].store, tables.launches.c.key)) <= 2


def test_old_rows_go_but_not_before_their_silences(store, monkeypatch):
    monkeypatch.setattr(expiry, "_BATCH", 2)
    old = NOW - 31 * DAY
    store.history.add_cards([card("new"), *(card(f"old{n}", made=old) for n in range(5))])
    store.history.add_feedback(
        [answer("old0", given=old), answer("old1", given=old, silent_until=NOW - 1)]
    )
    for name, expires in (("spent", NOW - 1), ("live", NOW + 60)):
        store.first_use(name.encode(), expires)
        store.launches.put(name, b"", expires)
    with store.database.quick() as connection:
        expiry.expire(connection, NOW, retention_days=30)
    assert column(store, tables.cards.c.uuid) == ["new", "old0"]
    assert column(store, tables.feedback.c.card) == ["old0"]
    assert column(store, tables.tokens.c.digest) == [b"live"]
    assert column(store, tables.launches.c.key) == ["live"]


def test_use_of_the_store_sets_off_the_sweep(store):
    store.first_use(b"spent", NOW - 1)
    store.database._next_sweep = 0
    deadline = time.monotonic() + 10
    while column(store, tables.tokens.c.digest) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert column(store, tables.tokens.c.digest) == []


def test_the_report_counts_cards_by_month_and_topic(store, database_url):
    january = int(datetime(2026, 1, 31, 23, 59, tzinfo=UTC).timestamp())
    store.history.add_cards(
        [card(f"j{n}", made=january - n * DAY) for n in range(3)]
        + [card("quiet", made=january, fate="silenced")]
        + [card("f", made=january + 60, fate="silent-mode", issuer="https://b")]
    )
    store.history.add_feedback(
        [
            answer("j0", outcome="accepted", detail="review"),
            answer("j0", outcome="accepted", detail="test"),
            answer("j1"),
            answer("j2"),
        ]
    )
    settings = Settings(database_url=database_url)
    first, second = read_tallies(settings)
    assert vars(first) == {
        "month": "2026-01",
        "topic": "af",
        "shown": 3,
        "accepted": 1,
        "overridden": 2,
        "silenced": 1,
        "silent_mode": 0,
        "accepted_suggestions": {"review": 1, "test": 1},
        "override_reasons": {"patient-refuses": 2},
    }
    assert (second.month, second.shown, second.silent_mode) == ("2026-02", 0, 1)
    assert read_tallies(settings, issuer="https://b") == [second]


def test_another_secret_key_is_refused(store, database_url):
    with pytest.raises(SettingsError, match="fingerprint differs"):
        opened(database_url, secret="x" * 32)


def test_a_newer_schema_is_refused(store, database_url):
    with store.database.durable() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SettingsError, match="newer riskcards"):
        opened(database_url)


def test_processes_can_start_together_on_an_empty_database(database_url):
    context = get_context("fork")
    together = context.Barrier(4)
    secret = None if database_url.startswith("sqlite") else "k" * 32
    settings = Settings(database_url=database_url, secret_key=secret)

    def start():
        together.wait()
        store = open_store(settings, load_keyring(settings).fingerprint)
        assert store.database._prepared

    processes = [context.Process(target=start) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4


def test_a_new_sqlite_store_waits_for_another_process_that_is_setting_it_up(tmp_path):
    settings = Settings(database_url=f"sqlite:///{tmp_path}/store.db")
    keyring = load_keyring(settings)
    other = sqlite3.connect(tmp_path / "store.db", check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    threading.Timer(0.3, other.close).start()
    with closing(open_store(settings, keyring.fingerprint).database) as database:
        assert database._prepared


def test_with_sqlite_the_key_is_made_once_for_its_owner_alone(tmp_path):
    settings = Settings(database_url=f"sqlite:///{tmp_path}/new/store.db")
    keyring = load_keyring(settings)
    open_store(settings, keyring.fingerprint).database.close()
    key, file = tmp_path / "new/store.db.key", tmp_path / "new/store.db"
    assert load_keyring(settings).derive("a") == keyring.derive("a") != keyring.derive("b")
    assert key.stat().st_mode & 0o777 == file.stat().st_mode & 0o777 == 0o600
    assert key.read_text().strip() not in "".join(sqlite3.connect(file).iterdump())


def test_a_database_whose_key_is_lost_is_not_given_another(tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    opened(url).database.close()
    with pytest.raises(SettingsError, match=r"there is no store\.db\.key"):
        load_keyring(Settings(database_url=url))
    assert not (tmp_path / "store.db.key").exists()


def test_with_postgresql_the_key_must_be_given():
    with pytest.raises(SettingsError, match="RISKCARDS_SECRET_KEY"):
        load_keyring(Settings(database_url="postgresql://127.0.0.1/riskcards"))


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("some notes\n" * 100)
    with pytest.raises(SettingsError, match=r"notes\.txt: file is not a database"):
        opened(f"sqlite:///{tmp_path}/notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "some notes\n" * 100


def test_a_store_that_is_down_at_the_start_is_used_once_it_is_back(postgres, monkeypatch):
    monkeypatch.setattr(database, "REST_SECONDS", 0)
    url = postgres.new_database()
    with postgres.stopped():
        store, wrong_key = opened(url), opened(url, secret="x" * 32)
        with pytest.raises(StoreDown):
            store.first_use(b"jti", NOW + 60)
    assert store.first_use(b"jti", NOW + 60)
    assert not wrong_key.is_up()


def test_a_frozen_postgresql_is_given_up_on_and_then_left_alone(postgres):
    store = opened(postgres.new_database())
    with store.database.quick() as connection:
        backend = connection.scalar(text("SELECT pg_backend_pid()"))
    os.kill(backend, signal.SIGSTOP)
    try:
        with pytest.raises(StoreDown):
            store.first_use(b"jti", NOW + 60)
    finally:
        os.kill(backend, signal.SIGCONT)
    assert not store.is_up()
    store.launches.take("a durable write always tries, and ends the rest")
    assert store.is_up()


def test_a_locked_sqlite_file_is_given_up_on(tmp_path):
    store = opened(f"sqlite:///{tmp_path}/store.db")
    other = sqlite3.connect(tmp_path / "store.db")
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(StoreDown):
        store.first_use(b"jti", NOW + 60)
    other.close()
