"""Which copy of a resource counts. Each case is read by `cohort` and by `assess`."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from cds_service.advice.site import Site
from cds_service.cohort import repeats, shares
from cds_service.cohort.pipeline import open_cohort
from cds_service.cohort.workers import Workers
from tests import records as r
from tests.cds_service.cohort.people import REFERENCED, WARFARIN, WELL, person, with_af, write
from tests.cds_service.cohort.test_pipeline import same_as_assess

JANUARY, JUNE = "2026-01-05T00:00:00Z", "2026-06-01T00:00:00Z"
*CHART, ACTIVE = with_af("p", r.medicine(r.WARFARIN, on="2025-12-01"))
STOPPED = ACTIVE | {"status": "stopped"}
UNTREATED, UNSURE = "recommend-review", "verify-record"


def stamped(resource, updated=None, version=None):
    return resource | {"meta": {"lastUpdated": updated, "versionId": version}}


def deletion(resource, base=""):
    request = {"method": "DELETE", "url": f"{base}{resource['resourceType']}/{resource['id']}"}
    return {"resourceType": "Bundle", "type": "transaction", "entry": [{"request": request}]}


@pytest.fixture
def export(tmp_path):
    def save(name, *resources, made=None):
        folder = write(tmp_path / "source" / name, *resources)
        if made:
            (folder / "manifest.json").write_text(json.dumps({"transactionTime": made}))
        return folder

    return save


@pytest.fixture
def read(cohort, tmp_path):
    """Gives the exit status and each outcome, other than that of the patient who is well."""

    def run():
        same_as_assess(tmp_path / "source")
        found = cohort(tmp_path / "source")
        rows = [row for row in found.rows("scores") if row["patient"] != "well"]
        return found.status, *(row["anticoagulation"] for row in rows)

    return run


@pytest.mark.parametrize("sign", ["lastUpdated", "zone", "versionId", "transactionTime"])
@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        (ACTIVE, STOPPED, UNTREATED),
        (ACTIVE, ACTIVE | {"status": "entered-in-error"}, UNTREATED),
        (STOPPED, ACTIVE, "treated"),
    ],
)
def test_the_newest_version_wins(export, read, sign, old, new, outcome):
    stamps = {
        "lastUpdated": ([JANUARY], [JUNE]),
        "zone": (["2026-01-05T12:00:00+10:00"], ["2026-01-05T03:00:00.5Z"]),
        "versionId": ([None, "9"], [None, "10"]),
    }.get(sign, ([], []))
    made = (JANUARY, JUNE) if sign == "transactionTime" else (None, None)
    export("z", *WELL, *CHART, stamped(old, *stamps[0]), made=made[0])
    export("a", *WELL, *CHART, stamped(new, *stamps[1]), made=made[1])
    assert read() == (0, outcome)


@pytest.mark.parametrize("saved", ["one file", "two Bundles", "one Bundle", "a Bundle and a line"])
def test_the_newest_wins_however_the_copies_are_saved(export, read, saved):
    old, new = stamped(ACTIVE, JANUARY), stamped(STOPPED, JUNE)
    lines, bundles = {
        "one file": ([*WELL, *CHART, new, old], []),
        "two Bundles": ([], [[*CHART, old], [*CHART, new]]),
        "one Bundle": ([], [[*CHART, old, new]]),
        "a Bundle and a line": ([new], [[*CHART, r.bundle(old)]]),
    }[saved]
    folder = export("x", *lines)
    for number, own in enumerate(bundles):
        (folder / f"{number}.json").write_text(json.dumps(r.bundle(*own), indent=1), "utf-8-sig")
    assert read() == (0, UNTREATED)


def test_versions_that_cannot_be_ordered_leave_treatment_unknown(export, read):
    export("a", *WELL, *CHART, ACTIVE)
    export("b", *WELL, *CHART, STOPPED)
    assert read() == (1, UNSURE)


def test_a_repeat_that_differs_in_nothing_that_is_read_is_no_doubt(export, read):
    export("a", *WELL, *CHART, ACTIVE)
    absolute = {"reference": "https://ehr.example/Patient/p"}
    export("b", *WELL, *CHART, ACTIVE | {"subject": absolute, "language": "en"})
    assert read() == (0, "treated")


@pytest.mark.parametrize(
    ("exported", "base", "outcome"),
    [
        (JANUARY, "", UNTREATED),
        (None, "https://ehr.example/", UNTREATED),
        ("2026-06-02", "", "treated"),
    ],
)
def test_a_deletion_removes_all_but_a_later_copy(export, read, exported, base, outcome):
    export("a", *WELL, *CHART, ACTIVE, made=exported)
    export("b", deletion(ACTIVE, base), made=JUNE)
    assert read() == (0, outcome)


def test_a_deletion_reaches_into_a_bundle(export, read):
    folder = export("a", deletion(ACTIVE))
    (folder / "p.json").write_text(json.dumps(r.bundle(*CHART, ACTIVE)))
    assert read() == (0, UNTREATED)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("MedicationRequest/{id}?_cascade=delete", (0, UNTREATED)),
        ("https://ehr.example/R4/MedicationRequest?_id={id}", (0, UNTREATED)),
        ("MedicationRequest?identifier=http://ehr.example/Order/{id}", (1, "treated")),
        ("MedicationRequest?_id=other,{id}", (1, "treated")),
        ("{id}", (1, "treated")),
        ("Claim?identifier={id}", (0, "treated")),
    ],
)
def test_a_deletion_is_obeyed_or_else_is_a_problem(export, read, url, expected):
    deleting = deletion(ACTIVE)
    deleting["entry"][0]["request"]["url"] = url.format(id=ACTIVE["id"])
    export("a", *WELL, *CHART, ACTIVE, deleting)
    assert read() == expected


def test_a_deleted_patient_is_gone_and_is_no_problem(export, read):
    export("a", *WELL, *CHART, deletion(CHART[0]))
    assert read() == (0,)


def test_the_newest_medication_wins(export, read):
    other = WARFARIN | {"code": r.concept("314231", r.RXNORM)}
    export("a", *WELL, *with_af("p", REFERENCED), stamped(other, JANUARY), stamped(WARFARIN, JUNE))
    assert read() == (0, "treated")


@pytest.mark.parametrize("bundled", [False, True])
@pytest.mark.parametrize(
    "change", [{"name": [{"given": ["Ann"], "family": "New"}]}, {"birthDate": "1955-01-15"}]
)
def test_a_new_surname_or_a_corrected_birth_date_is_the_same_person(
    cohort, export, change, bundled
):
    before = stamped(CHART[0] | {"name": [{"given": ["Ann"], "family": "Old"}]}, JANUARY)
    folder = export(
        "a", *WELL, stamped(before | change, JUNE), *CHART[1:], *[before] * (not bundled)
    )
    if bundled:
        (folder / "old.json").write_text(json.dumps(r.bundle(before, *CHART[1:])))
    run = cohort(folder)
    [row] = run.rows("anticoagulation")
    expected = ("Ann New", "1956-01-15") if "name" in change else ("Ann Old", "1955-01-15")
    assert (run.status, row["Name"], row["Date of birth"]) == (0, *expected)


@pytest.mark.parametrize(
    "other", [{"birthDate": "1940-05-05"}, {"name": [{"given": ["Bob"], "family": "Else"}]}]
)
def test_two_people_with_one_id_are_a_problem_whichever_is_newer(export, read, cohort, other):
    first = CHART[0] | ({"name": [{"given": ["Al"], "family": "One"}]} if "name" in other else {})
    export("a", *WELL, stamped(first, JANUARY), *CHART[1:])
    folder = export("b", stamped(first | other, JUNE), ACTIVE)
    assert read() == (1, UNSURE)
    assert "SOURCE of its own" in cohort(folder.parent).stderr


@pytest.mark.parametrize("sign", ["no order", "one version", "two servers"])
def test_namesakes_are_two_people_if_neither_birth_date_can_be_a_correction(export, read, sign):
    first = CHART[0] | {"name": [{"given": ["Al"], "family": "One"}]}
    second = first | {"birthDate": "1940-05-05"}
    if sign == "one version":
        first, second = stamped(first, JANUARY, "1"), stamped(second, JUNE, "1")
    folders = export("a", *WELL, first, *CHART[1:]), export("b", second, ACTIVE)
    for folder, time in zip(folders, (JANUARY, JUNE), strict=True):
        manifest = {"transactionTime": time, "request": f"https://{folder.name}.example/$export"}
        if sign == "two servers":
            (folder / "manifest.json").write_text(json.dumps(manifest))
    assert read() == (1, UNSURE)


@pytest.mark.parametrize(("versions", "expected"), [("12", (0, UNTREATED)), ("11", (1, UNSURE))])
def test_one_id_under_two_patients_is_a_move_only_if_it_is_a_later_version(
    export, read, versions, expected
):
    export("a", *WELL, *CHART, stamped(ACTIVE, JANUARY, versions[0]))
    export("b", *person("well", stamped(ACTIVE, JUNE, versions[1]), age=30))
    assert read() == expected


def test_ids_may_be_local_to_each_patients_bundle(export, read):
    folder = export("a")
    for key, updated in (("a", JANUARY), ("b", JUNE)):
        own = person(key, *CHART[1:], stamped(ACTIVE, updated))
        (folder / f"{key}.json").write_text(json.dumps(r.bundle(*own)))
    assert read() == (0, "treated", "treated")


@pytest.mark.parametrize("most_listed", [10, 10**6])
def test_a_large_export_twice_over_is_the_same_as_once(
    cohort, generated, tmp_path, monkeypatch, most_listed
):
    monkeypatch.setattr(repeats, "_MOST_REPEATS_LISTED", most_listed)
    monkeypatch.setattr(repeats, "_BUCKET_BYTES", 2**18)
    for name in "ab":
        shutil.copytree(generated, tmp_path / "twice" / name)
    once, twice = cohort(generated), cohort(tmp_path / "twice", "--workers", 2, out=tmp_path / "b")
    assert (twice.results, twice.record["counts"]) == (once.results, once.record["counts"])


def test_workers_that_hash_differently_still_find_the_newest(export, tmp_path, monkeypatch):
    class Unrelated(Workers):
        def map(self, function, tasks, ahead):
            for task in tasks:
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    yield pool.submit(function, task).result()

    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.setattr(shares, "SMALLEST_SHARE", 1)
    monkeypatch.setattr(shares, "_SHARES_A_WORKER", 2)
    folders = [export(name, stamped(ACTIVE, time)) for name, time in (("a", JANUARY), ("b", JUNE))]
    with open_cohort("test", Site(), Unrelated(), as_of=r.TODAY) as cohort:
        assert cohort.read(folders).tally.superseded == 1
