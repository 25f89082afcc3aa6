"""Files as people save them, and whose record a damaged one leaves a gap in."""

import codecs
import gzip
import json

import pytest

from cds_service.advice import assess
from cds_service.advice.site import Site
from fhir_mapping.audit import audit_files
from fhir_mapping.sources.files import Piece, batches
from fhir_mapping.sources.population import read_population
from tests import records as r

SITE = Site()
SOUND = {"a": "treated", "b": "recommend-review", "c": "recommend-review"}
UNSURE = "verify-record"


def chart(key, drug):
    own = {"subject": {"reference": f"Patient/{key}"}}
    facts = (r.condition(r.AF), r.weight(70), r.medicine(drug))
    return [r.patient(80, id=key), *(each | own for each in facts)]


A, B, C = chart("a", r.WARFARIN), chart("b", "metformin"), chart("c", "metformin")


def lines(*resources):
    return "".join(json.dumps(each) + "\n" for each in resources).encode()


def whole(*resources):
    return json.dumps(r.bundle(*resources), indent=2).encode()


NDJSON, BUNDLE = lines(*A, *B, *C), whole(*A, *B, *C)
WITHOUT_WARFARIN = lines(*A[:-1], *B, *C)


@pytest.fixture
def read(tmp_path):
    """Gives each patient's outcome, and each problem's line and cause."""

    def run(files):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        found = read_population([tmp_path], SITE.terminology)
        outcomes = {
            record.patient_id: assess(record, r.TODAY, SITE).anticoagulation.outcome
            for record in found.records
        }
        return outcomes, [(problem.line, problem.cause) for problem in found.problems]

    return run


SAVED = {
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \r\n\n"),
    "no last newline": bytes.strip,
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", ["x.ndjson", "x.JSONL", "x.ndjson.gz", "x.json", "x.json.GZ"])
def test_a_file_as_an_editor_saves_it_reads_the_same(read, name, how):
    data = SAVED[how](BUNDLE if name.startswith("x.json") else NDJSON)
    packed = gzip.compress(data) if name.lower().endswith(".gz") else data
    assert read({name: packed}) == (SOUND, [])


def test_files_that_were_joined_keep_a_byte_order_mark_each(read):
    joined = b"".join(codecs.BOM_UTF8 + lines(*each) for each in (A, B, C))
    assert read({"x.ndjson": joined}) == (SOUND, [])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        *(
            (name, data, cause)
            for name, sound in (("x.json", BUNDLE), ("x.ndjson", NDJSON))
            for data, cause in (
                (sound.decode().encode("utf-16"), "UTF-16"),
                (sound.decode().encode("utf-16-be"), "UTF-16"),
                (gzip.compress(sound), "Add .gz"),
                (b"PK\x03\x04\x14\0", "ZIP"),
                (codecs.BOM_UTF8 + b'<?xml version="1.0"?>\r\n<Bundle/>\r\n', "XML"),
                (json.dumps(A, indent=1).encode(), "JSON array"),
            )
        ),
        ("x.json", NDJSON, "Name it .ndjson"),
        ("x.json", SAVED["CRLF"](NDJSON), "Name it .ndjson"),
        ("x.ndjson", BUNDLE, "Name it .json"),
        ("x.ndjson", codecs.BOM_UTF8 + SAVED["CRLF"](BUNDLE), "Name it .json"),
        ("x.ndjson", NDJSON.replace(b"\n", b"\r"), "CR alone"),
        ("x.ndjson.gz", NDJSON, "not gzipped"),
        ("x.json", b"", "empty"),
        ("x.json", BUNDLE[:-40], "cut short"),
        ("x.json", b'{"name": "settings"}', "not FHIR"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named_once(read, tmp_path, name, data, cause):
    outcomes, [(_, said)] = read({name: data})
    assert not outcomes and cause in said
    (audited,) = audit_files([tmp_path], SITE.terminology).unreadable
    assert cause in audited


def test_another_format_is_named_once_however_the_file_is_divided(tmp_path):
    (path := tmp_path / "x.ndjson").write_bytes(BUNDLE)
    found = [*batches(Piece(path, 0, 100)), *batches(Piece(path, 100))]
    assert [bool(batch.fault) for batch in found] == [True]


@pytest.mark.parametrize(
    "data",
    [lines(A[-1])[:-9], gzip.compress(lines(A[-1]))[:-20], lines(A[-1]).decode().encode("utf-16")],
    ids=["cut short", "gzip cut short", "UTF-16"],
)
@pytest.mark.parametrize(
    ("name", "others"),
    [("MedicationRequest.2", UNSURE), ("part2", UNSURE), ("AllergyIntolerance", SOUND["b"])],
)
def test_a_lost_ndjson_file_is_everybodys_gap_in_the_type_that_it_is_named_for(
    read, name, others, data
):
    suffix = ".ndjson.gz" if data.startswith(b"\x1f") else ".ndjson"
    outcomes, problems = read({"x.ndjson": WITHOUT_WARFARIN, name + suffix: data})
    assert (outcomes, len(problems)) == (dict.fromkeys("abc", others), 1)


def test_a_damaged_line_that_names_its_patient_is_theirs_alone(read):
    damaged = lines(A[-1])[:-9] + b"\n"
    outcomes, problems = read({"x.ndjson": b"\n" + damaged + WITHOUT_WARFARIN})
    assert (outcomes, [line for line, _ in problems]) == (SOUND | {"a": UNSURE}, [2])


@pytest.mark.parametrize(
    "line",
    [
        lines(A[-1] | {"subject": {}}),
        lines(A[-1] | {"subject": "Ada Specimen"}),
        lines(A[-1]).replace(b"Patient/a", b"Patient/\xe4"),
        b"Connection reset\n",
    ],
    ids=["no reference", "a name", "not UTF-8", "not JSON"],
)
def test_a_line_whose_patient_cannot_be_told_is_everybodys_gap(read, line):
    outcomes, problems = read({"x.ndjson": WITHOUT_WARFARIN + line})
    assert (outcomes, len(problems)) == (dict.fromkeys("abc", UNSURE), 1)


@pytest.mark.parametrize("spoilt", [{"status": 1}, {"resourceType": "MédicationRequest"}])
@pytest.mark.parametrize("saved", ["Bundle", "hook request"])
def test_a_malformed_resource_is_a_problem_wherever_it_is(read, saved, spoilt):
    order = A[-1].copy()
    document = (r.bundle if saved == "Bundle" else r.hook_request)(*A[:-1], order)
    order |= spoilt
    outcomes, [(_, cause)] = read({"x.json": json.dumps(document).encode()})
    assert outcomes == {"a": UNSURE} and "skipped one" in cause


def test_what_names_no_patient_is_the_only_patients(read):
    assert read({"x.ndjson": lines(*A[:-1], A[-1] | {"subject": {}})}) == ({"a": "treated"}, [])


def test_a_lost_json_file_among_whole_records_is_somebody_elses(read):
    outcomes, problems = read({"a.json": whole(*A)[:-40], "b.json": whole(*B), "c.json": whole(*C)})
    assert (outcomes, len(problems)) == ({"b": SOUND["b"], "c": SOUND["c"]}, 1)


def test_a_lost_json_file_that_names_a_patient_is_theirs(read):
    files = {
        "a.json": whole(*A[:-1]),
        "b.json": whole(*B),
        "more.json": json.dumps(A[-1:]).encode(),
    }
    assert read(files)[0] == {"a": UNSURE, "b": SOUND["b"]}


def test_a_lost_json_file_among_parts_is_everybodys_gap(read):
    assert read({"x.ndjson": WITHOUT_WARFARIN, "y.json": b"{"})[0] == dict.fromkeys("abc", UNSURE)


def test_an_export_with_no_medicines_has_lost_them(read):
    outcomes, problems = read({"x.ndjson": lines(*A[:-1], *B[:-1])})
    assert outcomes == dict.fromkeys("ab", UNSURE)
    assert problems == [(0, "The export holds no medicines at all.")]


def test_a_bundles_patient_is_told_of_resources_about_another(tmp_path):
    (tmp_path / "b.json").write_bytes(whole(*B, A[-1]))
    found = read_population([tmp_path], SITE.terminology)
    assert found.strays == 1
    assert ["another patient" in gap.text for gap in found.records[0].gaps] == [True]


@pytest.mark.parametrize("day", ["0001-01-01T00:00:00Z", "9999-12-31"])
def test_a_placeholder_date_hides_neither_the_af_nor_its_treatment(read, day):
    person, af, weight, warfarin = A
    dated = {"authoredOn": day, "dispenseRequest": {"validityPeriod": {"end": day}}}
    data = lines(person, af | {"onsetDateTime": day}, weight, warfarin | dated)
    assert read({"x.ndjson": data}) == ({"a": "treated"}, [])


def test_the_year_9999_as_an_end_means_never():
    order = r.medicine(r.WARFARIN, dispenseRequest={"validityPeriod": {"end": "9999-12-31"}})
    found = r.assessed(r.patient(deceasedDateTime="9999-12-31"), r.condition(r.AF), order)
    assert (found.anticoagulation.outcome, list(found.gaps())) == ("treated", [])
