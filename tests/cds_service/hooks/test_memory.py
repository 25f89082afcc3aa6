import json
import time
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
from sqlalchemy import event, select

from cds_service.advice import RULES_VERSION
from cds_service.advice.site import Site
from cds_service.hooks import feedback, memory
from cds_service.hooks.overrides import OVERRIDE_REASONS
from cds_service.settings import SILENCE_DAYS
from cds_service.store import database, tables
from fhir_mapping.client.signing import Signer
from tests.service import AF, PUBLIC_URL, Ehr, accepted, app_with, overridden, signer, trusting

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture
def ehr(sqlite):
    return Ehr(app_with(database_url=sqlite))


@pytest.fixture
def wait(monkeypatch):
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    monkeypatch.setattr(memory, "time", clock)
    monkeypatch.setattr(feedback, "time", clock)

    def wait(days):
        clock.now += days * 86400

    return wait


def store_of(ehr):
    return ehr.client.application.extensions["riskcards"].store


def rows(ehr, table):
    with store_of(ehr).database.quick() as connection:
        return connection.execute(select(table)).all()


def test_every_override_reason_has_a_period():
    assert {reason.code for reason in OVERRIDE_REASONS} < set(SILENCE_DAYS)


def test_an_override_silences_one_topic_for_one_patient(database_url):
    ehr = Ehr(app_with(database_url=database_url))
    assert ehr.tell(overridden(*ehr.view(server="https://a/fhir"))).status_code == 200
    assert not ehr.view(server="https://a/fhir/", user="Practitioner/u2")
    both = ehr.view(server="https://a/fhir", alerts=[{"topic": "af"}, {"topic": "copd"}])
    assert [card["summary"] for card in both] == ["copd"]
    assert ehr.view(server="https://a/fhir", patient="p2")
    assert ehr.view(server="https://b/fhir")


@pytest.mark.parametrize(
    ("reason", "days"),
    [("limited-time", 1), ("patient-refuses", 180), ("a local code", 7), (None, 7)],
)
def test_the_reason_decides_how_long(ehr, wait, reason, days):
    ehr.tell(overridden(*ehr.view(), reason))
    wait(days - 0.01)
    assert not ehr.view()
    wait(0.02)
    assert ehr.view()


def test_a_site_sets_its_own_periods_and_as_of_has_no_bearing(sqlite, wait):
    periods = {"patient-refuses": 2, "limited-time": 0}
    ehr = Ehr(app_with(date(2010, 1, 1), database_url=sqlite, silence_days=periods))
    ehr.tell(overridden(*ehr.view(), "limited-time"))
    ehr.tell(overridden(*ehr.view()))
    assert not ehr.view()
    wait(2.01)
    assert ehr.view()


@pytest.mark.parametrize("kind", ["review", "spirometry"])
def test_accepting_the_review_or_spirometry_silences_for_30_days(ehr, wait, kind):
    ehr.tell(accepted(*ehr.view(), kind))
    wait(29.99)
    assert not ehr.view()
    wait(0.02)
    assert ehr.view()


def test_accepting_a_blood_test_silences_nothing(ehr):
    assert ehr.tell(accepted(*ehr.view(), "test")).status_code == 200
    assert ehr.view()


def test_not_my_patient_silences_that_user_alone(ehr):
    ehr.tell(overridden(*ehr.view(), "inappropriate-recipient"))
    ehr.tell(overridden(*ehr.view(user=None), "inappropriate-recipient"))
    assert not ehr.view()
    assert ehr.view(user="Practitioner/u2")
    assert ehr.view(user=None)


@pytest.mark.parametrize("change", [{"factors": ["age", "stroke"]}, {"rank": 3}])
def test_a_new_factor_or_a_higher_outcome_ends_the_silence(database_url, change):
    ehr = Ehr(app_with(database_url=database_url))
    ehr.tell(overridden(*ehr.view()))
    assert not ehr.view(factors=[], rank=1)
    assert ehr.view(**change)
    assert ehr.view()


@pytest.mark.parametrize("kind", [{"silenceable": False}, {"indicator": "critical"}])
def test_order_checks_and_critical_cards_are_never_silenced_and_silence_nothing(ehr, kind):
    ehr.tell(overridden(*ehr.view(**kind)))
    ehr.tell(overridden(*ehr.view()))
    assert ehr.view(**kind)


def test_one_site_cannot_silence_anothers_card(database_url, tmp_path):
    north, south = signer(), signer("https://south.example.org")
    issuers = [trusting(north, tmp_path), trusting(south, tmp_path)]
    app = app_with(database_url=database_url, issuers=issuers)
    ehr = Ehr(app, Signer(north.key, north.issuer, tenant="a"))
    for other in (
        Ehr(app, south),
        Ehr(app, north),
        Ehr(app, Signer(north.key, north.issuer, tenant="b")),
    ):
        assert other.tell(overridden(*ehr.view())).json["issue"][0]["code"] == "not-found"
        other.tell(overridden(*other.view()))
        assert not other.view()
        assert ehr.view()


def test_late_feedback_counts_from_when_it_was_given_and_repeats_add_nothing(ehr, wait):
    (card,) = ehr.view()
    item = overridden(card, "limited-time", outcomeTimestamp=datetime.now(UTC).isoformat())
    wait(0.9)
    assert ehr.tell(item, item).status_code == 200
    assert not ehr.view()
    wait(0.2)
    ehr.tell(overridden(card, "limited-time"))
    assert ehr.view()
    assert len(rows(ehr, tables.feedback)) == 1


@pytest.mark.parametrize("stated", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.123456789Z"])
def test_a_wrong_clock_neither_shortens_nor_lengthens_a_silence(ehr, wait, stated):
    ehr.tell(overridden(*ehr.view(), "limited-time", outcomeTimestamp=stated))
    assert not ehr.view()
    wait(1.01)
    assert ehr.view()


def test_epics_plural_key_is_read(ehr):
    reason = {"reason": {"code": "limited-time"}}
    ehr.tell(overridden(*ehr.view("p1"), None, overrideReasons=reason))
    ehr.tell(overridden(*ehr.view("p2"), None, overrideReasons=[reason]))
    assert [row.detail for row in rows(ehr, tables.feedback)] == ["limited-time"] * 2


def test_bad_items_are_named_and_the_rest_of_the_batch_is_kept(database_url):
    ehr = Ehr(app_with(database_url=database_url))
    (card,) = ehr.view()
    response = ehr.tell(
        {"outcome": "overridden"},
        overridden(card),
        overridden(card, outcome="accepted"),
        overridden({"uuid": "nul\x00 and half a character \ud800"}),
    )
    assert response.status_code == 400
    places = [issue["diagnostics"].split(":")[0] for issue in response.json["issue"]]
    assert places == ["feedback[0]", "feedback[2]", "feedback[3]", "Items recorded"]
    assert not ehr.view()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"{}", 400),
        (b'{"feedback": [' + b"[" * 100_000, 400),
        (b'{"feedback": [' + b"0," * 10_000 + b"0]}", 413),
    ],
    ids=["cut short", "no list", "nested", "too many"],
)
def test_a_body_that_is_not_feedback_is_refused(ehr, body, status):
    response = ehr.client.post(f"{AF}/feedback", data=body, content_type="application/json")
    assert (response.status_code, response.json["resourceType"]) == (status, "OperationOutcome")


@pytest.mark.parametrize(
    ("start", "comment"), [(b"\xef\xbb\xbf", b"ok"), (b"", b"caf\xe9"), (b"", rb"cut \ud83d")]
)
def test_a_byte_order_mark_or_a_damaged_comment_loses_nothing(ehr, start, comment):
    item = overridden(*ehr.view(), None, overrideReason={"userComment": "COMMENT"})
    body = start + json.dumps({"feedback": [item]}).encode().replace(b"COMMENT", comment)
    response = ehr.client.post(f"{AF}/feedback", data=body, content_type="application/json")
    assert (response.status_code, ehr.view()) == (200, [])


def test_silent_mode_records_what_it_does_not_show(sqlite):
    ehr = Ehr(app_with(database_url=sqlite, silent_mode=True))
    assert ehr.view(indicator="critical") == []
    (row,) = rows(ehr, tables.cards)
    assert (row.fate, row.rules_version) == ("silent-mode", RULES_VERSION)
    assert row.terminology_version == Site().terminology.version


def test_a_call_with_no_card_leaves_the_store_alone(ehr):
    statements = []
    event.listen(store_of(ehr).database.engine, "after_execute", lambda *_: statements.append(1))
    ehr.view(alerts=[])
    assert len(statements) == 0
    ehr.view()
    assert len(statements) == 2


def test_with_the_store_off_feedback_is_refused():
    ehr = Ehr(app_with(store=False))
    assert ehr.tell(overridden(*ehr.view())).status_code == 501


def test_with_the_store_down_cards_still_come(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "REST_SECONDS", 0)
    north = signer()
    app = app_with(database_url=postgres.new_database(), issuers=[trusting(north, tmp_path)])
    ehr = Ehr(app, north)

    def discover(token):
        return ehr.client.get("/cds-services", headers={"Authorization": f"Bearer {token}"})

    before, during = (north.token(f"{PUBLIC_URL}/cds-services") for _ in range(2))
    assert discover(before).status_code == 200
    ehr.tell(overridden(*ehr.view()))
    later = overridden(*ehr.view("p2"))
    with postgres.stopped():
        assert ehr.view()
        assert [discover(t).status_code for t in (before, during, during)] == [401, 200, 401]
        refusal = ehr.tell(later)
        assert (refusal.status_code, "Retry-After" in refusal.headers) == (503, True)
        assert ehr.client.get("/readyz").json == {"status": "degraded", "store": "down"}
        assert 'riskcards_store_up{database="postgresql"} 0.0' in ehr.metrics()
        assert 'riskcards_store_failures_total{job="cards"} 1.0' in ehr.metrics()
    assert ehr.tell(later).status_code == 200
    assert not ehr.view()
    assert not ehr.view("p2")
    assert 'riskcards_store_up{database="postgresql"} 1.0' in ehr.metrics()
