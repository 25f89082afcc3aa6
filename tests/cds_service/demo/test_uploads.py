import codecs
import gzip
import json

import pytest

from cds_service.demo.roster import WRITTEN_FOR, demo_bundle
from cds_service.demo.uploads import LARGEST_MB, UploadError, read_upload

PATIENT = {"resourceType": "Patient", "id": "p"}
ORDER = {"resourceType": "MedicationRequest", "id": "m", "subject": {"reference": "Patient/p"}}


def bundle(*resources, **fields):
    entries = [{"resource": each} for each in resources]
    return json.dumps({"resourceType": "Bundle", "entry": entries, **fields}).encode()


def held(data, taken=()):
    return {id: [e.reference for e in r.about(id)] for id, r in read_upload(data, taken).items()}


@pytest.mark.parametrize("save", [bytes, gzip.compress, codecs.BOM_UTF8.__add__])
def test_a_bundle_is_read_however_it_was_saved(save):
    assert held(save(bundle(PATIENT, ORDER))) == {"p": ["Patient/p", "MedicationRequest/m"]}


def test_an_id_in_use_is_replaced_and_nothing_is_lost():
    source = demo_bundle("af-untreated", WRITTEN_FOR)
    ((new, references),) = held(json.dumps(source).encode(), ["af-untreated"]).items()
    assert new != "af-untreated"
    assert len(references) == len(source["entry"])


def test_resources_need_no_ids_and_a_patient_id_need_not_suit_a_url():
    entries = [
        {"fullUrl": "urn:uuid:1", "resource": PATIENT | {"id": "a b?c"}},
        {"resource": {"resourceType": "Condition", "subject": {"reference": "urn:uuid:1"}}},
    ]
    ((new, references),) = held(bundle(entry=entries)).items()
    assert "?" not in new
    assert [each.partition("/")[0] for each in references] == ["Patient", "Condition"]


ERROR = {"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]}
REFUSED = {
    "is empty": b" \n",
    "It is cut short": bundle(PATIENT)[:-5],
    "XML or HTML": b"<Bundle/>",
    "JSON array": json.dumps([PATIENT]).encode(),
    "ZIP archive": b"PK\x03\x04",
    "is UTF-16": bundle(PATIENT).decode().encode("utf-16"),
    "nested more than": b"[" * 5000 + b"]" * 5000,
    "cut short": gzip.compress(bundle(PATIENT))[:-12],
    "over the limit": gzip.compress(b" " * (LARGEST_MB * 2**20 + 1), 1),
    'is not "Bundle"': json.dumps(PATIENT).encode(),
    "no Patient": bundle(ORDER),
    "51 patients": bundle(*(PATIENT | {"id": f"p{n}"} for n in range(51))),
    "one page of several": bundle(PATIENT, link=[{"relation": "next", "url": "urn:next"}]),
    "server's error": bundle(PATIENT, ERROR),
    'no "resource"': bundle(PATIENT, {"id": "m"}),
    "both MedicationRequest/m": bundle(PATIENT, ORDER, ORDER | {"status": "stopped"}),
    '"condition", which is no type': bundle(PATIENT, ORDER | {"resourceType": "condition"}),
    '"MedicationOrder", which is no': bundle(PATIENT, ORDER | {"resourceType": "MedicationOrder"}),
    "m does not refer": bundle(PATIENT, ORDER | {"subject": {"reference": "Patient/q"}}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_filed_whole_is_refused(cause):
    with pytest.raises(UploadError, match=cause):
        read_upload(REFUSED[cause], ())


def test_ndjson_is_read_once_it_has_the_name_that_the_refusal_asks_for():
    lines = f"{json.dumps(PATIENT)}\r\n{json.dumps(ORDER)}\r\n\r\n".encode()
    with pytest.raises(UploadError, match=r"Name it \.ndjson"):
        read_upload(lines, (), "mine.json")
    assert len(read_upload(gzip.compress(lines), (), "mine.ndjson.gz")["p"].about("p")) == 2
    with pytest.raises(UploadError, match="Line 2: it is cut short"):
        read_upload(lines[:-9], (), "mine.ndjson")


@pytest.mark.parametrize("kind", ["Claim", "Organization", "OperationOutcome", "Provenance"])
def test_a_type_that_is_not_read_is_no_reason_to_refuse(kind):
    assert held(bundle(PATIENT, {"resourceType": kind})) == {"p": ["Patient/p"]}
