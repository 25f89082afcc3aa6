"""Filters and updates, against a server that really applies them."""

import os
import time

import pytest

from benchmarks.bulk_server import BulkServer
from fhir_mapping.client.bulk import fetching
from fhir_mapping.client.bulk.downloads import download_all
from fhir_mapping.client.bulk.errors import BulkError
from tests import records as r
from tests.cds_service.cohort.people import WELL, person, with_af

MAY, JUNE, JULY = (f"2026-{month}-01T00:00:00Z" for month in ("05", "06", "07"))
LAB = {"category": [r.concept_of("observation-category", "laboratory")]}
LONG_AGO = "2010-01-01"
TREATED = with_af("treated", r.medicine(r.WARFARIN))
ORDER = TREATED[-1]


@pytest.fixture
def ehr():
    with BulkServer(MAY).running() as server:
        server.put(*WELL, *TREATED, *with_af("untreated"))
        server.members = {"well", "treated", "untreated"}
        yield server


@pytest.fixture
def monthly(cohort, ehr, tmp_path):
    def run(now, *options, **more):
        ehr.now = now
        ehr.kick_offs.clear()
        return cohort(ehr.base, "--download", tmp_path / "kept", *options, **more)

    return run


def listed(run):
    assert run.status == 0, run.stderr
    return sorted(key for key, outcome in run.outcomes() if outcome == "recommend-review")


@pytest.mark.parametrize(("filter_by", "sodium"), [("years", {"sodium"}), ("codes", set())])
def test_only_results_that_cannot_count_are_left_out(cohort, ehr, filter_by, sodium):
    results = {
        "old": r.creatinine(1, on="2021-05-01"),
        "edge": r.creatinine(1, on="2021-06-01"),
        "undated": r.creatinine(1, on=None),
        "smoked": r.smoking(r.SMOKER, on=LONG_AGO),
        "packs": r.observation("8663-7", 1, "/d", on=LONG_AGO),
        "coded": r.observation(r.STROKE, on=LONG_AGO, system=r.SNOMED),
        "sodium": r.observation("2951-2", 140, "mmol/L"),
    }
    uncategorised = r.observation(r.SMOKER, 20, "/d", on=LONG_AGO, system=r.SNOMED, id="bare")
    labelled = [each | LAB | {"id": key} for key, each in results.items()]
    ehr.put(*person("p", uncategorised, *labelled))
    whole = cohort(ehr.base, "--filter", "none").results
    assert cohort(ehr.base, "--filter", filter_by).results == whole
    exported = {each["id"] for each in ehr.exported["Observation"]} & {*results, "bare"}
    assert exported == {"edge", "undated", "smoked", "packs", "coded", "bare"} | sodium


@pytest.mark.parametrize("words", ["_typeFilter is unknown", "Bad query for Observation", "No"])
def test_a_refused_filter_costs_no_type(cohort, ehr, words):
    ehr.refuses = lambda given: "_typeFilter" in given and words
    run = cohort(ehr.base, "--filter", "codes")
    assert (listed(run), "refused a _typeFilter" in run.stderr) == (["untreated"], True)
    assert ehr.kick_offs[-1] == {"_type": ehr.kick_offs[0]["_type"]}


@pytest.mark.parametrize("obeyed", [slice(1), slice(-1, None)])
def test_a_server_that_obeys_one_query_of_several_is_asked_again(cohort, ehr, obeyed):
    def obey_one(given):
        given["_typeFilter"] = given.get("_typeFilter", [])[obeyed]

    ehr.refuses = obey_one
    ehr.put(*person("p", r.creatinine(1, on=None)))
    assert listed(cohort(ehr.base)) == ["untreated"]
    assert len(ehr.exported["Observation"]) == 2


@pytest.mark.parametrize("words", ["{} is not supported", "Bad request"])
@pytest.mark.parametrize("kind", ["Encounter", "MedicationDispense", "PractitionerRole"])
def test_a_type_that_only_adds_evidence_may_be_refused(cohort, ehr, kind, words):
    ehr.refuses = lambda given: kind in given["_type"] and words.format(kind)
    assert listed(cohort(ehr.base)) == ["untreated"]
    assert "_typeFilter" in ehr.kick_offs[-1]


def test_a_drug_that_was_only_dispensed_comes_through_an_export(cohort, ehr):
    dispense = r.resource(
        "MedicationDispense",
        status="completed",
        medicationCodeableConcept=r.concept(r.WARFARIN, r.RXNORM),
        whenHandedOver=r.ago(10),
        daysSupply={"value": 28, "code": "d"},
    )
    ehr.put(*with_af("dispensed", dispense))
    assert listed(cohort(ehr.base)) == ["untreated"]


@pytest.mark.parametrize("change", ["stopped", "entered-in-error", "deleted", "moved"])
def test_an_update_brings_only_the_change(monthly, cohort, ehr, tmp_path, change):
    assert listed(monthly(MAY)) == ["untreated"]
    ehr.now = JUNE
    if change == "deleted":
        ehr.delete(ORDER)
    elif change == "moved":
        ehr.put(ORDER | {"subject": {"reference": "Patient/well"}})
    else:
        ehr.put(ORDER | {"status": change, "authoredOn": "2025-01-01"})
    updated = monthly(JUNE)
    assert (listed(updated), ehr.kick_offs[0]["_since"]) == (["treated", "untreated"], [MAY])
    assert set(ehr.exported) <= {"MedicationRequest"}
    assert updated.record["inputs"]["transaction_time"] == JUNE
    assert monthly(JULY).results == cohort(ehr.base, out=tmp_path / "full").results
    assert cohort(tmp_path / "kept", out=tmp_path / "again").results == updated.results


def test_a_groups_newcomers_bring_their_history_and_its_leavers_go(monthly, ehr):
    ehr.put(*with_af("joiner"))
    assert listed(monthly(MAY, "--group", "g")) == ["untreated"]
    ehr.members = {"well", "treated", "joiner"}
    assert listed(monthly(JUNE, "--group", "g")) == ["joiner"]
    assert [each.get("patient") or each["_since"] for each in ehr.kick_offs] == [["joiner"], [MAY]]


def test_somebody_who_rejoins_a_group_does_not_get_back_what_was_deleted_meanwhile(monthly, ehr):
    monthly(MAY, "--group", "g")
    ehr.members.remove("treated")
    ehr.delete(ORDER)  # No update reports it, as none is of anything before May's export.
    monthly(JUNE, "--group", "g")
    ehr.members.add("treated")
    assert listed(monthly(JULY, "--group", "g")) == ["treated", "untreated"]


@pytest.mark.parametrize(
    ("period", "belongs"),
    [({"end": "2026-05-20"}, False), ({"start": "2999"}, False), ({"end": "2999"}, True)],
)
def test_a_member_belongs_only_within_their_period(monthly, ehr, period, belongs):
    monthly(MAY, "--group", "g")
    ehr.periods["untreated"] = period
    assert listed(monthly(JUNE, "--group", "g")) == ["untreated"] * belongs


def test_a_type_that_was_refused_is_asked_for_again_at_each_update(monthly, ehr):
    kind = "MedicationStatement"
    ehr.put(*with_af("stated", r.statement(r.WARFARIN)))
    ehr.refuses = lambda given: kind in given["_type"] and f"{kind} is not supported"
    monthly(MAY)
    june = monthly(JUNE)
    assert (f"does not export {kind}" in june.stderr, ehr.kick_offs[-1]["_since"]) == (True, [MAY])
    ehr.refuses = lambda given: None
    assert listed(monthly(JULY)) == ["untreated"]


def test_a_result_that_is_corrected_to_a_date_outside_the_filter_is_updated(monthly, cohort, ehr):
    *chart, result = with_af("p", r.medicine(r.APIXABAN_5), r.weight(70), r.creatinine(3.9) | LAB)
    ehr.put(*chart, result)
    may = monthly(MAY).rows("register")
    ehr.now = JUNE
    ehr.put(result | {"effectiveDateTime": LONG_AGO})
    clearances = [
        [row["Clearance (mL/min)"] for row in rows if row["Patient id"] == "p"]
        for rows in (may, monthly(JUNE).rows("register"))
    ]
    assert (bool(clearances[0][0]), clearances[1]) == (True, [""])


@pytest.mark.parametrize(
    "cause", ["refused", "afresh", "filter", "earlier date", "lost line", "old", "unlisted group"]
)
def test_a_download_that_cannot_be_updated_is_made_afresh(monthly, ehr, tmp_path, cause):
    group = ("--group", "g") if cause == "unlisted group" else ()
    monthly(MAY, *group)
    if cause == "refused":
        ehr.refuses = lambda given: "_since" in given and "No"
    elif cause == "lost line":
        next((tmp_path / "kept").glob("*.MedicationRequest.*")).write_text("")
    elif group:
        ehr.lists_members = False
    options = {"afresh": ("--afresh",), "filter": ("--filter", "none")}.get(cause, group)
    as_of = "2026-05-01" if cause == "earlier date" else "2026-06-01"
    now = "2026-12-01T00:00:00Z" if cause == "old" else "2026-11-01T00:00:00Z"
    assert listed(monthly(now, *options, as_of=as_of)) == ["untreated"]
    assert "_since" not in ehr.kick_offs[-1]
    assert len(list((tmp_path / "kept").glob("*.manifest.json"))) == 1


def test_a_filtered_download_does_not_pass_for_a_longer_history(monthly, cohort, tmp_path):
    monthly(MAY)
    run = cohort(tmp_path / "kept", as_of="2024-01-01")
    assert (run.status, "--filter none" in run.record["problems"][0]) == (1, True)


@pytest.fixture
def interrupted(monthly, monkeypatch):
    """Leaves a download that has everything but its medicines."""

    def run(now):
        def stop(connection, downloads, *_):
            download_all(connection, [d for d in downloads if "Medic" not in d.resource_type], *_)
            raise BulkError("lost touch")

        with monkeypatch.context() as patch:
            patch.setattr(fetching, "download_all", stop)
            assert monthly(now).status == 1

    return run


def test_an_unfinished_download_is_not_taken_for_a_whole_one(interrupted, cohort, tmp_path):
    interrupted(MAY)
    for _ in ("ours", "the first release's"):
        run = cohort(tmp_path / "kept")
        assert {outcome for _, outcome in run.outcomes()} == {"verify-record"}
        assert any("unfinished" in problem for problem in run.record["problems"])
        for manifest in (tmp_path / "kept").glob("*.manifest.json"):
            manifest.unlink()


def test_an_interrupted_update_is_resumed_and_loses_nothing(monthly, interrupted, ehr):
    monthly(MAY)
    ehr.now = JUNE
    ehr.put(*with_af("new", r.medicine(r.WARFARIN)), *with_af("newer"))
    interrupted(JUNE)
    assert (listed(monthly(JULY)), ehr.kick_offs) == (["newer", "untreated"], [])


@pytest.mark.parametrize(("days", "kick_offs"), [(6, 0), (8, 1)])
def test_only_a_recent_export_is_resumed(monthly, interrupted, ehr, tmp_path, days, kick_offs):
    interrupted(MAY)
    then = time.time() - days * 86_400
    os.utime(tmp_path / "kept" / ".riskcards-export", (then, then))
    assert (listed(monthly(JUNE)), len(ehr.kick_offs)) == (["untreated"], kick_offs)


@pytest.mark.parametrize("kept", [False, True])
def test_two_servers_are_two_sources(cohort, ehr, tmp_path, kept):
    with BulkServer(MAY).running() as other:
        other.put(*WELL, *with_af("treated"))
        options = ("--download", tmp_path / "kept") * kept
        for _ in range(2):
            run = cohort(f"north={ehr.base}", f"south={other.base}", *options)
            assert listed(run) == ["treated", "untreated"]
    assert ("_since" in other.kick_offs[-1], list(run.out.glob(".*"))) == (kept, [])
