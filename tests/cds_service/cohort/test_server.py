import json

import pytest
import requests

from fhir_mapping.needs import RESOURCE_TYPES
from fhir_mapping.searches import OPTIONAL_TYPES
from tests.cds_service.cohort.people import REFERENCED, TWO, WARFARIN, with_af
from tests.fhir_mapping.client.bulk.test_sekmet import KEYS, SCOPE, TOKEN, base  # noqa: F401
from tests.servers import Reply, serve

PEOPLE = (*TWO, *with_af("referenced", REFERENCED))
KICK_OFF = "/fhir/Patient/$export"


def outcome(text, code="processing"):
    return {
        "resourceType": "OperationOutcome",
        "issue": [{"severity": "error", "code": code, "diagnostics": text}],
    }


@pytest.fixture
def ehr(export_of):
    with serve() as server:
        files = list(export_of(*PEOPLE).iterdir())
        server.base = f"{server.url}/fhir"
        server.started = Reply(status=202, headers={"Content-Location": f"{server.url}/status"})
        server.manifest = {
            "transactionTime": "2026-06-01T00:00:00Z",
            "output": [{"type": f.stem, "url": f"{server.url}/{f.stem}"} for f in files],
        }
        server.routes |= {f"/{file.stem}": Reply(file.read_bytes()) for file in files} | {
            KICK_OFF: server.started,
            "/status": Reply(server.manifest),
            "DELETE /status": Reply(status=202),
            "/fhir/Medication/m1": Reply(WARFARIN),
        }
        yield server


def kick_offs(ehr):
    return [each.query["_type"].split(",") for each in ehr.received if each.path == KICK_OFF]


def refuse(ehr, kind, said="{} is refused", code="processing", status=400):
    refusal = Reply(outcome(said.format(kind), code), status)
    ehr.routes[KICK_OFF] = lambda asked: (
        refusal if kind in asked.target + asked.body.decode() else ehr.started
    )


def test_an_export_with_its_missing_medication_fetched(cohort, ehr):
    run = cohort(ehr.base)
    assert (run.status, run.outcomes()) == (0, [("untreated", "recommend-review")])
    [types] = kick_offs(ehr)
    assert {*types} >= {*RESOURCE_TYPES, *OPTIONAL_TYPES, "Organization", "Practitioner"}
    assert not list(run.out.glob(".*"))


def test_a_kept_download_gives_the_same_results(cohort, ehr, tmp_path):
    results = cohort(ehr.base, "--download", tmp_path / "kept").results
    assert cohort(tmp_path / "kept").results == results


def test_a_medication_that_cannot_be_fetched_leaves_treatment_unknown(cohort, ehr):
    del ehr.routes["/fhir/Medication/m1"]
    assert ("referenced", "verify-record") in cohort(ehr.base).outcomes()


def test_a_refused_type_is_a_gap_unless_the_site_keeps_none(cohort, ehr, tmp_path):
    refuse(ehr, "MedicationStatement")
    run = cohort(ehr.base)
    assert (run.status, run.outcomes()) == (1, [("untreated", "verify-record")])
    assert "refused to export MedicationStatement" in run.report
    (settings := tmp_path / "site.toml").write_text(
        'unsupported_resources = ["MedicationStatement"]'
    )
    run = cohort(ehr.base, "--config", settings)
    assert (run.status, run.outcomes()) == (0, [("untreated", "recommend-review")])


@pytest.mark.parametrize(
    ("kind", "said", "code", "status", "expected"),
    [
        (
            "MedicationStatement",
            "Patient/$export: {}",
            "not-supported",
            400,
            (0, "recommend-review"),
        ),
        ("MedicationStatement", "{}", "not-supported", 403, (1, "verify-record")),
        ("MedicationStatement", "{}", "forbidden", 400, (1, "verify-record")),
        ("MedicationStatement", "Bad _type", "not-supported", 400, (1, "verify-record")),
        ("MedicationStatement", "{}, not Patient", "not-supported", 400, (1, "verify-record")),
        ("MedicationRequest", "{}", "not-supported", 400, (1, "verify-record")),
        ("FamilyMemberHistory", "{}", "not-supported", 400, (1, "recommend-review")),
        ("FamilyMemberHistory", "Bad _type", "invalid", 400, (1, "recommend-review")),
    ],
)
def test_only_statements_that_the_server_says_it_does_not_support_are_taken_as_none(
    cohort, ehr, kind, said, code, status, expected
):
    refuse(ehr, kind, said, code, status)
    run = cohort(ehr.base)
    assert (run.status, dict(run.outcomes())["untreated"]) == expected


def test_an_error_file_is_a_gap_whose_words_stay_in_run_json(cohort, ehr):
    ehr.manifest["error"] = [{"type": "OperationOutcome", "url": f"{ehr.url}/errors"}]
    ehr.routes["/errors"] = Reply(outcome("Failed for Ada Specimen"))
    run = cohort(ehr.base)
    assert (run.status, run.outcomes()) == (1, [("untreated", "verify-record")])
    assert "Specimen" not in run.report + run.stderr
    assert run.record["inputs"]["server_errors"] == ["Failed for Ada Specimen"]


def test_a_lost_file_is_a_gap_and_the_next_run_fetches_only_that(cohort, ehr):
    refuse(ehr, "FamilyMemberHistory")
    medicines = ehr.routes.pop("/MedicationRequest")
    run = cohort(ehr.base)
    assert {outcome for _, outcome in run.outcomes()} == {"verify-record"}
    assert "will resume" in run.stderr
    ehr.routes["/MedicationRequest"] = medicines
    ehr.received.clear()
    run = cohort(ehr.base)
    assert run.outcomes() == [("untreated", "recommend-review")]
    assert not {KICK_OFF, "/Patient"} & {each.path for each in ehr.received}
    assert "FamilyMemberHistory" in run.record["problems"][0]
    assert not list(run.out.glob(".*"))


def test_without_resuming_nothing_is_kept(cohort, ehr):
    del ehr.routes["/MedicationRequest"]
    assert not list(cohort(ehr.base, "--no-resume").out.glob(".*"))


def test_a_refused_export_writes_nothing(cohort, ehr):
    ehr.routes[KICK_OFF] = Reply(outcome("Exports are off"), 403)
    run = cohort(ehr.base)
    assert (run.status, list(run.out.iterdir())) == (1, [])
    assert "Exports are off" in run.stderr


def test_only_a_listed_base_is_contacted(cohort, ehr, tmp_path):
    (settings := tmp_path / "site.toml").write_text(f'fhir_bases = ["{ehr.url}/other"]')
    assert (cohort(ehr.base, "--config", settings).status, ehr.received) == (2, [])


def test_a_group_on_a_server_that_others_wrote(cohort, base, tmp_path):  # noqa: F811
    members = [
        {"entity": {"reference": f"Patient/{key}"}} for key in ("well", "untreated", "referenced")
    ]
    group = {
        "resourceType": "Group",
        "id": "g",
        "type": "person",
        "actual": True,
        "member": members,
    }
    for each in (WARFARIN, *PEOPLE, group):
        url = f"{base}/{each['resourceType']}/{each['id']}"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        requests.put(url, json=each, headers=headers, timeout=120).raise_for_status()
    (key := tmp_path / "key.json").write_text(json.dumps(KEYS["ec"].as_dict(private=True)))
    run = cohort(base, "--group", "g", "--client-id", "ec", "--key", key, "--scope", SCOPE)
    assert run.status == 0, run.stderr
    assert {row["patient"]: row["anticoagulation"] for row in run.rows("scores")} == {
        "referenced": "treated",
        "untreated": "recommend-review",
        "well": "not-applicable",
    }
