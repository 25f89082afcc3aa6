import json

from fhir_mapping.client.bulk import fetch_medications
from tests.servers import Reply


def fetch(ehr, ids, **options):
    file = ehr.folder / "Medication.ndjson"
    failed = fetch_medications(
        ehr.base, file, ids, credentials=ehr.credentials, sleep=ehr.waits.append, **options
    )
    return [json.loads(line) for line in file.read_bytes().splitlines()], failed


def test_medications_are_written_a_line_each_and_failures_returned(ehr):
    warfarin = {"resourceType": "Medication", "id": "w", "code": {"text": "Warfarin\n1 mg"}}
    ehr.routes |= {
        "/fhir/Medication/w": [Reply(status=429), Reply(json.dumps(warfarin, indent=2).encode())],
        "/fhir/Medication/other": Reply(warfarin),
        "/fhir/Medication/page": Reply(b"<html>"),
    }
    bad = ["", "..", "../Patient/a", "gone", "other", "page"]
    assert fetch(ehr, ["w", "w", *bad]) == ([warfarin], bad)
    assert [form["scope"] for form in ehr.token_forms()] == ["system/Medication.read"]
    assert {each.path.rpartition("/")[0] for each in ehr.received[2:]} == {"/fhir/Medication"}


def test_a_server_that_forbids_reads_is_not_asked_for_every_id(ehr):
    ids = sorted(map(str, range(2000)))
    ehr.routes |= {f"/fhir/Medication/{each}": Reply(status=403) for each in ids}
    messages = []
    assert fetch(ehr, ids, progress=messages.append) == ([], ids)
    assert len(ehr.received) < 1000
    assert messages == ["Read 0 of 2000 Medications; the server answered 403"]


def test_without_a_token_every_id_fails(ehr):
    ehr.routes["/token"] = Reply({"error": "invalid_scope"}, 400)
    assert fetch(ehr, ["a", "b"]) == ([], ["a", "b"])
