import json
import time
from email.utils import formatdate

import pytest
import responses

from fhir_mapping.client.bulk import BulkError, export
from tests.servers import Reply

KICK_OFF = "/fhir/Patient/$export"


def test_an_export_is_downloaded_privately_and_deleted(ehr):
    result = ehr.export()
    assert [file.read_bytes() for file in result.files] == [ehr.patients, ehr.conditions]
    assert (result.problems, result.warnings) == ([], [])
    assert result.transaction_time == "2026-06-01T00:00:00Z"
    assert set(ehr.folder.iterdir()) == {*result.files, *result.manifests}
    assert [p.stat().st_mode & 0o777 for p in (ehr.folder, *result.files)] == [0o700, 0o600, 0o600]
    (request,) = ehr.requests(KICK_OFF)
    assert request.query == {"_type": "Patient,Condition"}
    assert request.headers["Prefer"] == "respond-async"
    assert request.headers["Accept"] == "application/fhir+json"
    assert (ehr.received[-1].method, ehr.received[-1].path) == ("DELETE", "/status")


@pytest.mark.parametrize(
    ("options", "path"),
    [({"group": "Group/g.1"}, "/fhir/Group/g.1/$export"), ({"system": True}, "/fhir/$export")],
)
def test_other_levels(ehr, options, path):
    ehr.routes[path] = ehr.routes.pop(KICK_OFF)
    assert len(ehr.export(**options).files) == 2


@pytest.mark.parametrize("group", ["", "..", "a/../.."])
def test_a_group_id_is_not_a_path(ehr, group):
    with pytest.raises(BulkError, match="group id is not valid"):
        ehr.export(group=group)
    assert ehr.received == []


def test_a_server_that_takes_only_post(ehr):
    ehr.routes[f"GET {KICK_OFF}"] = Reply(status=405)
    assert ehr.export().problems == []
    assert json.loads(ehr.requests(KICK_OFF, "POST")[0].body)["parameter"] == [
        {"name": "_type", "valueString": "Patient"},
        {"name": "_type", "valueString": "Condition"},
    ]


@pytest.mark.parametrize(
    ("refused", "said"), [("Medication", "Bad request"), ("MedicationStatement", "{} is unknown")]
)
def test_only_the_optional_type_that_is_refused_is_left_out(ehr, refused, said):
    def kick_off(request):
        if refused in request.query["_type"].split(","):
            return Reply(ehr.outcome(text=said.format(refused)), 400)
        return ehr.started

    ehr.routes |= {KICK_OFF: kick_off, f"POST {KICK_OFF}": Reply(status=405)}
    optional = ["Medication", "MedicationStatement"]
    result = ehr.export(["Patient", *optional], optional_types=optional)
    assert (result.problems, result.warnings) == ([], [f"the server does not export {refused}"])


def test_a_refusal_gives_the_servers_reason_but_no_token_or_escape_code(ehr):
    ehr.routes[KICK_OFF] = Reply(ehr.outcome(text="No Condition for secret-1\x1b"), 400)
    with pytest.raises(BulkError) as raised:
        ehr.export(["Condition", "Medication"])
    assert str(raised.value) == (
        "the export was refused: the server answered 400 (No Condition for [token])"
    )


def test_a_server_that_ignores_the_operation(ehr):
    ehr.routes[KICK_OFF] = Reply(b"<html>")
    with pytest.raises(BulkError, match="answered 200 with no status URL"):
        ehr.export()


def test_waits_follow_retry_after_or_back_off(ehr):
    def running(**headers):
        return Reply(status=202, headers={"X-Progress": "40%", **headers})

    ehr.routes[KICK_OFF] = [Reply(status=429, headers={"Retry-After": "9"}), ehr.started]
    asked = ["7", "18000", "0", formatdate(time.time() - 60, usegmt=True), "soon"]
    ehr.routes["/status"] = [
        *[running()] * 3,
        *[running(**{"Retry-After": value}) for value in asked],
        running(**{"Retry-After": formatdate(time.time() + 120, usegmt=True)}),
        Reply(ehr.manifest),
    ]
    messages = []
    ehr.export(progress=messages.append)
    assert ehr.waits == [9, 1, 2, 4, 7, 300, 1, 1, 60, pytest.approx(110, abs=10)]
    assert "Waiting for the server: 40%" in messages


def test_polling_outlasts_throttling_and_transient_errors(ehr):
    ehr.routes["/status"] = [
        *[Reply(status=429)] * 12,
        *[Reply(ehr.outcome(code="transient"), 500)] * 12,
        Reply(b"<html>Bad gateway", 502),
        iter([]),
        Reply(ehr.manifest),
    ]
    assert len(ehr.export().files) == 2


def test_a_long_outage_ends_the_run_but_keeps_the_export(ehr):
    ehr.routes["/status"] = Reply(status=503)
    with pytest.raises(BulkError, match="lost touch with the export: the server answered 503"):
        ehr.export()
    assert ehr.requests("/status", "DELETE") == []


def test_an_export_that_is_too_slow_can_be_taken_up_later(ehr):
    ehr.routes["/status"] = Reply(status=202, headers={"Retry-After": "300"})
    with pytest.raises(BulkError, match="not finished the export after 2 hours"):
        ehr.export(max_wait=7200)
    ehr.routes["/status"] = Reply(ehr.manifest)
    assert len(ehr.export().files) == 2
    assert len(ehr.requests(KICK_OFF)) == 1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"issue": [{"code": "exception", "diagnostics": "Disk full"}]}, 500, "500 .Disk full"),
        (b"<html>", 200, "the manifest is not JSON"),
        ({"output": []}, 200, "missing required field `transactionTime`"),
        (
            {"transactionTime": "", "link": [{"relation": "next", "url": "status"}]},
            200,
            "never end",
        ),
    ],
)
def test_a_failed_export_is_deleted_and_not_resumed(ehr, body, status, cause):
    ehr.routes["/status"] = Reply(body, status)
    with pytest.raises(BulkError, match=cause):
        ehr.export()
    assert len(ehr.requests("/status", "DELETE")) == 1
    assert list(ehr.folder.iterdir()) == []


def test_a_manifest_in_pages(ehr):
    second = ehr.manifest | {"output": list(ehr.manifest["output"])}
    ehr.manifest["output"].pop()
    ehr.manifest["link"] = [{"relation": "next", "url": f"{ehr.url}/more"}]
    ehr.routes["/more"] = [Reply(status=202), Reply(second)]
    assert [file.read_bytes() for file in ehr.export().files] == [ehr.patients, ehr.conditions]


def test_a_failed_delete_is_only_a_warning(ehr):
    ehr.routes["DELETE /status"] = Reply(status=405)
    result = ehr.export()
    assert result.problems == []
    assert "could not be deleted" in result.warnings[0]


@responses.activate
def test_an_https_server_cannot_send_us_to_plain_http(tmp_path):
    base = "https://ehr.example/fhir"
    responses.get(f"{base}/Patient/$export", status=202, headers={"Content-Location": f"{base}/1"})
    output = [{"type": "Patient", "url": "http://ehr.example/patients"}]
    responses.get(f"{base}/1", json={"transactionTime": "2026", "output": output})
    [(problem, _, _)] = export(base, tmp_path, ["Patient"]).problems
    assert problem.endswith("the server gave a link that is not https")
    assert len(responses.calls) == 2


def test_a_folder_that_cannot_be_made(ehr):
    ehr.folder.write_text("a file")
    with pytest.raises(BulkError, match=r"cannot write to .*export: File exists"):
        ehr.export()
