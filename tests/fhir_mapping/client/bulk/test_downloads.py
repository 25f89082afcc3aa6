import gzip
import itertools

import pytest

from tests.servers import Reply, serve

LINE = b'{"resourceType":"Condition","id":"c"}\n'
UNTIL_CLOSED = b"HTTP/1.1 200 OK\r\n\r\n"
GZIPPED = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    "reply",
    [
        Reply(gzip.compress(LINE), headers=GZIPPED),
        Reply(gzip.compress(LINE), headers={"Content-Type": "application/gzip"}),
        Reply(gzip.compress(gzip.compress(LINE)), headers=GZIPPED),
        Reply(b"\xef\xbb\xbf" + LINE + b"\r\n\n"),
        Reply(LINE.strip()),
    ],
)
def test_every_spelling_of_a_file_is_saved_plain(ehr, reply):
    ehr.routes["/conditions"] = reply
    ehr.manifest["output"][1]["count"] = "1"
    result = ehr.export()
    assert (result.files[1].read_bytes(), result.problems) == (LINE, [])


BROKEN = [
    (lambda _: iter([b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n" + LINE]), "cut short"),
    (lambda _: iter([UNTIL_CLOSED + LINE + LINE[:20]]), "the file was cut short"),
    (lambda _: iter([UNTIL_CLOSED + gzip.compress(LINE)[:-8]]), "cut short or damaged"),
    (Reply(b"<html>Sign in</html>\n"), "the reply was not NDJSON"),
    (Reply({"resourceType": "OperationOutcome"}), "in place of the data"),
    (Reply(status=503), "the server answered 503"),
]


@pytest.mark.parametrize("reply", [reply for reply, _ in BROKEN])
def test_a_broken_download_is_tried_again(ehr, reply):
    ehr.routes["/conditions"] = [reply, reply, Reply(LINE)]
    result = ehr.export()
    assert (result.files[1].read_bytes(), result.problems, ehr.waits) == (LINE, [], [1, 2])


@pytest.mark.parametrize(("reply", "cause"), BROKEN)
def test_a_file_that_stays_broken_is_a_problem_and_leaves_nothing(ehr, reply, cause):
    ehr.routes["/conditions"] = reply
    result = ehr.export(resume=False)
    [(problem, _, _)] = result.problems
    assert problem.startswith("file 2 of the export (Condition) could not be downloaded: ")
    assert problem.endswith(cause)
    assert set(ehr.folder.iterdir()) == {*result.files, *result.manifests}
    assert len(ehr.requests("/status", "DELETE")) == 1


def test_a_count_that_disagrees_is_a_problem(ehr):
    ehr.manifest["output"][0]["count"] = 3
    result = ehr.export()
    assert result.problems == [
        ("file 1 of the export (Patient) has 2 resources, not the 3 listed", "Patient", False)
    ]
    assert len(result.files) == len(ehr.requests("/patients")) == 2


@pytest.mark.parametrize("key", ["error", "outcome"])
def test_error_files_give_problems_apart_from_warnings(ehr, key):
    ehr.manifest[key] = [{"type": "OperationOutcome", "url": f"{ehr.url}/errors"}]
    ehr.routes["/errors"] = Reply(
        ehr.outcome("warning", "suppressed")
        + ehr.outcome("error", "processing", "Patient/a failed")
        + ehr.outcome("fatal", "processing", "Patient/b failed")
        + b"not JSON\n"
    )
    result = ehr.export()
    assert [each.text for each in result.problems] == [
        "the server reported 2 errors (processing)",
        "the server reported 1 error (unreadable)",
    ]
    assert result.warnings == ["the server reported 1 notice (suppressed)"]
    assert result.messages == ["Patient/a failed", "Patient/b failed"]
    assert set(ehr.folder.glob("*.ndjson")) == set(result.files)


def test_an_error_file_that_cannot_be_had_is_a_problem(ehr):
    ehr.manifest["error"] = [{"url": f"{ehr.url}/missing"}]
    assert "(OperationOutcome) could not be downloaded" in ehr.export().problems[0].text


@pytest.mark.parametrize(
    ("required", "here", "elsewhere"),
    [(True, True, True), (False, False, False), (None, True, False)],
)
def test_the_manifest_says_whether_files_get_the_token(ehr, required, here, elsewhere):
    with serve({"/signed": Reply(LINE)}) as storage:
        ehr.manifest["requiresAccessToken"] = required
        ehr.manifest["output"][1]["url"] = f"{storage.url}/signed?signature=a%2Fb%3D"
        assert ehr.export().problems == []
    assert ("Authorization" in ehr.requests("/patients")[0].headers) == here
    assert ("Authorization" in storage.received[0].headers) == elsewhere
    assert storage.received[0].target == "/signed?signature=a%2Fb%3D"


def test_a_redirect_is_followed_without_the_token(ehr):
    with serve({"/signed": Reply(LINE)}) as storage:
        ehr.routes["/conditions"] = Reply(status=307, headers={"Location": f"{storage.url}/signed"})
        assert ehr.export().files[1].read_bytes() == LINE
    assert "Authorization" not in storage.received[0].headers


def test_expired_links_are_replaced_from_a_fresh_manifest(ehr):
    signatures = itertools.count()

    def manifest(_):
        signature = next(signatures)
        output = [item | {"url": f"{item['url']}?s={signature}"} for item in ehr.manifest["output"]]
        return Reply(ehr.manifest | {"output": output[:: -1 if signature else 1]})

    ehr.routes |= {"/status": manifest, "/conditions?s=0": Reply(status=403)}
    result = ehr.export()
    assert {file.read_bytes() for file in result.files} == {ehr.patients, ehr.conditions}
    assert (result.problems, len(ehr.requests("/patients"))) == ([], 1)


def test_a_refused_file_ends_even_if_every_link_changes(ehr):
    def manifest(_):
        path = f"/{len(ehr.received)}"
        ehr.routes[path] = Reply(ehr.patients)
        ehr.manifest["output"][0]["url"] = ehr.url + path
        return Reply(ehr.manifest)

    ehr.routes |= {"/status": manifest, "/conditions": Reply(status=403)}
    result = ehr.export()
    assert (len(result.files), len(result.problems), len(ehr.requests("/status"))) == (1, 1, 2)


def test_files_told_apart_by_their_query_alone(ehr):
    ehr.manifest["output"] = [{"type": "../x", "url": f"{ehr.url}/file?n={n}"} for n in "12"]
    ehr.routes |= {"/file?n=1": Reply(ehr.patients), "/file?n=2": Reply(ehr.conditions)}
    files = ehr.export().files
    assert [file.read_bytes() for file in files] == [ehr.patients, ehr.conditions]
    assert {file.parent for file in files} == {ehr.folder}


def interrupt(ehr, **options):
    def progress(message):
        if message == "Downloaded 1 of 2 files":
            raise KeyboardInterrupt

    ehr.routes["/conditions"] = Reply(status=404)
    with pytest.raises(KeyboardInterrupt):
        ehr.export(progress=progress, **options)
    ehr.routes["/conditions"] = Reply(ehr.conditions)


def test_an_interrupted_run_resumes_from_state_without_a_token(ehr):
    interrupt(ehr)
    assert not any(b"secret" in file.read_bytes() for file in ehr.folder.glob(".*"))
    result = ehr.export()
    assert [file.read_bytes() for file in result.files] == [ehr.patients, ehr.conditions]
    assert result.warnings == ["resumed an export of 2026-06-01T00:00:00Z"]
    assert len(ehr.requests("/fhir/Patient/$export")) == len(ehr.requests("/patients")) == 1


def test_without_resuming_an_interrupted_export_is_cancelled(ehr):
    interrupt(ehr, resume=False)
    assert len(ehr.requests("/status", "DELETE")) == 1


@pytest.mark.parametrize("change", ["expired", "other types"])
def test_another_export_replaces_only_our_own_files(ehr, change):
    interrupt(ehr)
    (ehr.folder / "mine.ndjson").write_text("kept")
    ehr.manifest["transactionTime"] = "2026-07-01T00:00:00Z"
    if change == "expired":
        ehr.routes["/status"] = [Reply(status=404), Reply(ehr.manifest)]
    result = ehr.export(["Patient", "Condition"] if change == "expired" else ["Patient"])
    assert len(ehr.requests("/fhir/Patient/$export")) == len(ehr.requests("/patients")) == 2
    assert set(ehr.folder.iterdir()) == {
        *result.files,
        *result.manifests,
        ehr.folder / "mine.ndjson",
    }


def test_a_missing_file_is_waited_for_one_more_run(ehr):
    ehr.routes["/conditions"] = Reply(status=500)
    assert ehr.export().resumable
    assert ehr.requests("/status", "DELETE") == []
    assert not ehr.export().resumable
    assert len(ehr.requests("/status", "DELETE")) == 1


@pytest.mark.parametrize(
    ("code", "text", "problems"),
    [
        ("not-supported", "Device cannot be exported from Patient/$export", 0),
        ("not-supported", "Device and Condition cannot be exported", 1),
        ("exception", "Some Device rows were lost", 1),
    ],
)
def test_an_error_file_that_only_declines_an_optional_type_is_no_problem(ehr, code, text, problems):
    ehr.manifest["error"] = [{"url": f"{ehr.url}/errors"}]
    ehr.routes["/errors"] = Reply(ehr.outcome(code=code, text=text))
    result = ehr.export(["Patient", "Condition", "Device"], optional_types=["Device"])
    assert len(result.problems) == problems
