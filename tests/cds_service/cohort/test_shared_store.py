"""Decisions pass between the lists and the cards, with the real engine on both sides."""

import time

import pytest

from cds_service.settings.schema import Settings
from cds_service.store.report import read_tallies
from tests import records as r
from tests.cds_service.cohort.books import enter
from tests.cds_service.cohort.people import WELL, with_af, write
from tests.service import AF, PUBLIC_URL, SECRET, Ehr, app_with, overridden, signer, trusting

SERVER = "http://localhost/fhir"
PATIENT = with_af("a")


@pytest.fixture
def url(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/store.db"
    monkeypatch.setenv("RISKCARDS_DATABASE_URL", url)
    monkeypatch.setenv("RISKCARDS_SECRET_KEY", SECRET)
    return url


@pytest.fixture
def ehr(url):
    return Ehr(app_with(r.TODAY, database_url=url))


@pytest.fixture
def run(cohort, export_of):
    def run(people=PATIENT):
        done = cohort(export_of(*WELL, *people), "--store", "--fhir-server", f"{SERVER}/")
        assert done.status == 0, done.stderr
        return done

    return run


def cards(ehr, people=PATIENT, server=SERVER):
    return ehr.post(AF, r.hook_request(*people) | {"fhirServer": server}).json["cards"]


def test_an_override_shows_on_the_row_until_something_is_new(ehr, run):
    ehr.tell(overridden(*cards(ehr), "patient-contraindication"))
    other, row = run([*PATIENT, *with_af("b")]).rows("anticoagulation")
    assert (row["Patient id"], row["Status"], other["Status"]) == ("a", "Contraindicated", "")
    assert (row["Lapses on"], "on a card" in row["History"]) == ("2026-11-28", True)
    assert run().rows("anticoagulation")[0]["Status"] == "Contraindicated"
    assert run(with_af("a", r.condition(r.DIABETES))).rows("anticoagulation")[0]["Status"] == ""


def test_not_my_patient_stays_with_the_user_who_said_it(ehr, run):
    ehr.tell(overridden(*cards(ehr), "inappropriate-recipient"))
    done = run()
    assert done.rows("anticoagulation")[0]["Status"] == ""
    enter(done.out / "worklists.xlsx", "a", Status="Not my patient")
    assert "silence 0 card" in run().stderr


def test_a_decision_silences_the_card_and_its_note_stays_out(ehr, run, url, tmp_path):
    book = run().out / "worklists.xlsx"
    enter(book, "a", Status="Patient declines", Note="Fears needles")
    run(), run()
    assert not cards(ehr)
    assert cards(ehr, server="http://localhost/other")
    assert not [path for path in tmp_path.glob("store.db*") if b"needles" in path.read_bytes()]
    (tally,) = read_tallies(Settings(database_url=url))
    assert (tally.shown, tally.silenced, tally.overridden) == (1, 1, 0)
    assert cards(ehr, with_af("a", r.condition(r.DIABETES)))


def test_clearing_a_status_ends_the_silence_whichever_side_began_it(ehr, run):
    book = run().out / "worklists.xlsx"
    enter(book, "a", Status="Patient declines")
    run()
    enter(book, "a", Status="")
    run()
    (card,) = cards(ehr)
    time.sleep(1)  # The store's clock has whole seconds, and the later answer stands.
    ehr.tell(overridden(card))
    assert run().rows("anticoagulation")[0]["Status"] == "Patient declines"
    enter(book, "a", Status="")
    assert run().rows("anticoagulation")[0]["Status"] == ""
    assert cards(ehr)


def test_a_safety_card_is_silenced_once_all_its_findings_are_decided(ehr, run):
    apixaban = r.medicine(r.APIXABAN_5, sig="1 tablet twice daily")
    people = with_af("a", apixaban, r.medicine("243670"), r.weight(55), r.creatinine(1.6))
    book = run(people).out / "worklists.xlsx"
    enter(book, "a", "safety", Status="Reviewed", where={"Finding": "dose-too-high"})
    run(people)
    assert cards(ehr, people)
    enter(book, "a", "safety", Status="Reviewed")
    run(people)
    assert not cards(ehr, people)


def test_each_source_has_its_own_issuer(cohort, tmp_path, url):
    signers = {name: signer(f"https://{name}.example.org") for name in ("north", "south")}
    entries = [trusting(each, tmp_path) for each in signers.values()]
    app = app_with(r.TODAY, database_url=url, issuers=entries)
    north = Ehr(app, signers["north"])
    north.tell(overridden(*cards(north, server="https://north.example.org/fhir")))
    tables = ("[[issuers]]\n" + "".join(f"{k} = {v!r}\n" for k, v in e.items()) for e in entries)
    (config := tmp_path / "riskcards.toml").write_text(
        f"public_url = '{PUBLIC_URL}'\n{''.join(tables)}"
    )
    sources = [write(tmp_path / name, *WELL, *PATIENT) for name in signers]
    assert cohort(*sources, "--store", "--config", config).status == 2
    issuers = [f"--issuer={name}={each.issuer}" for name, each in signers.items()]
    rows = cohort(*sources, "--store", "--config", config, *issuers).rows("anticoagulation")
    assert [(row["Source"], row["Status"]) for row in rows] == [
        ("south", ""),
        ("north", "Patient declines"),
    ]


def test_a_store_that_does_not_exist_is_not_made(cohort, export_of, url, tmp_path):
    done = cohort(export_of(*WELL), "--store", "--fhir-server", SERVER)
    assert (done.status, "no store" in done.stderr, (tmp_path / "store.db").exists()) == (
        1,
        True,
        False,
    )
