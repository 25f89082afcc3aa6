"""Merged and dead patients, contact details, modifier extensions, and searches saved in pages."""

import json

import pytest

from fhir_mapping.decoding import decode
from fhir_mapping.facts.merges import survivors
from fhir_mapping.facts.model import Link
from fhir_mapping.pages import missing_pages, page_of
from fhir_mapping.sources.gather import RecordBuilder
from fhir_mapping.sources.population import read_population
from fhir_mapping.terminology import default_terminology
from tests.records import (
    AF,
    WARFARIN,
    assessed,
    bundle,
    condition,
    creatinine,
    medicine,
    operation_outcome,
    patient,
    predictor,
    record_of,
)

MODIFIED = {"modifierExtension": [{"url": "http://example.org/not", "valueBoolean": True}]}


@pytest.mark.parametrize(
    ("fields", "dead"),
    [
        ({"deceasedDateTime": "0001-01-01T00:00:00"}, False),
        ({"deceasedDateTime": "0000-00-00T00:00:00"}, False),
        ({"deceasedDateTime": "1753-01-01"}, False),
        ({"deceasedDateTime": "1900-01-01"}, False),
        ({"deceasedDateTime": "1970-01-01T00:00:00Z"}, False),
        ({"deceasedDateTime": "9999-12-31"}, False),
        ({"deceasedDateTime": "1940-06-01"}, False),
        ({"deceasedDateTime": "2025-01-01"}, True),
        ({"deceasedDateTime": "03/02/2025"}, True),
        ({"deceasedDateTime": "0001-01-01", "deceasedBoolean": True}, True),
    ],
)
def test_a_placeholder_date_of_death_is_no_death(fields, dead):
    assert predictor("deceased", patient(**fields)).value is dead


def test_a_person_has_what_a_worklist_needs():
    person = record_of(
        patient(
            managingOrganization={"reference": "Organization/o", "display": "Hill Surgery"},
            generalPractitioner=[{"reference": "Practitioner/g"}, {"identifier": {"value": "G1"}}],
            telecom=[
                {"system": "phone", "value": "000", "use": "old", "rank": 1},
                {"system": "phone", "value": "111", "use": "home"},
                {"system": "phone", "value": "222", "use": "mobile"},
                {"system": "email", "value": "a@example.org"},
            ],
            address=[{"line": ["1 High St", "Flat 2"], "city": "Leeds", "postalCode": "LS1 1AA"}],
        )
    ).person
    assert person.organisation == Link("Organization/o", "Hill Surgery")
    assert person.practitioners == (Link("Practitioner/g", None), Link(None, "G1"))
    assert (person.phone, person.email) == ("222", "a@example.org")
    assert person.address == "1 High St, Flat 2, Leeds, LS1 1AA"


@pytest.mark.parametrize("junk", ["x", 5, [[]], [{"system": [], "value": {}, "reference": 1}]])
def test_malformed_contact_details_spoil_nothing(junk):
    fields = dict.fromkeys(("telecom", "generalPractitioner", "managingOrganization"), junk)
    record = record_of(patient(**fields))
    assert record.person.born and not record.person.phone and not record.gaps


@pytest.mark.parametrize(
    ("modified", "name"),
    [
        (condition(AF, **MODIFIED), "atrial_fibrillation"),
        (medicine(WARFARIN, **MODIFIED), "anticoagulant"),
        (creatinine(1.0) | MODIFIED, "creatinine"),
        (patient(**MODIFIED), "age"),
    ],
)
def test_a_modifier_extension_makes_its_resource_unknown(modified, name):
    chart = assessed(modified).chart
    assert chart[name].basis == "unknown"
    assert "modifierExtension" in chart.record.gaps[0].text


@pytest.mark.parametrize(
    "harmless",
    [
        condition(AF, modifierExtension=[]),
        condition(AF, extension=MODIFIED["modifierExtension"]),
        condition("44465007", **MODIFIED),  # a sprained ankle
    ],
)
def test_what_modifies_nothing_that_we_use_leaves_no_gap(harmless):
    assert not record_of(harmless).gaps


def linked(name, kind, other, **fields):
    return patient(
        id=name, link=[{"other": {"reference": f"Patient/{other}"}, "type": kind}], **fields
    )


def population(folder, *resources):
    (folder / "all.json").write_text(json.dumps(bundle(*resources)))
    return read_population([folder], default_terminology()).records


OLD_AF = condition(AF, subject={"reference": "Patient/old"})


@pytest.mark.parametrize(
    "patients",
    [
        [linked("p1", "replaces", "old")],
        [linked("p1", "replaces", "old"), patient(id="old")],
        [patient(), linked("old", "replaced-by", "p1", age=71)],
    ],
)
def test_merged_records_are_one_patient(tmp_path, patients):
    (record,) = population(tmp_path, *patients, OLD_AF)
    assert (record.patient_id, record.person.born.text) == ("p1", "1956-01-15")
    assert "atrial_fibrillation" in record.facts and not record.gaps


def test_a_see_also_link_merges_nothing(tmp_path):
    records = population(tmp_path, linked("p1", "seealso", "old"), patient(id="old"), OLD_AF)
    assert [bool(record.facts) for record in records] == [True, False]


def test_a_record_whose_replacement_is_absent_says_so(tmp_path):
    (record,) = population(tmp_path, linked("old", "replaced-by", "p1"), OLD_AF)
    assert "merged into another" in record.gaps[0].text


def test_a_link_to_somebody_else_does_not_lend_their_diagnoses(tmp_path):
    other = patient(40, "female", id="old")
    (record,) = population(tmp_path, linked("p1", "replaces", "old"), other, OLD_AF)
    assert not record.facts and "conditions" in record.incomplete


@pytest.mark.parametrize(
    ("links", "ends"),
    [("ab bc", {"a": "c", "b": "c"}), ("ab ba", {}), ("ab ac", {}), ("az", {}), ("aa", {})],
)
def test_which_record_survives(links, ends):
    assert survivors(map(tuple, links.split()), "abc") == ends


def page(count, total=None, **links):
    link = [{"relation": relation, "url": url} for relation, url in links.items()]
    entries = [*(condition(AF) for _ in range(count)), operation_outcome("information")]
    return page_of(decode(json.dumps(bundle(*entries, link=link, total=total)).encode()))


@pytest.mark.parametrize(
    ("pages", "gap"),
    [
        ([page(2, 3, self="1", next="2"), page(1, 3, self="2")], None),
        ([page(2, next="a%20b"), page(1, self="a b")], None),
        ([page(2, next="x?a=1&b=2"), page(1, self="x?b=2&a=1")], None),
        ([page(2, 3, next="2"), page(1, 3)], None),
        ([page(2, self="1", next="token"), page(1, self="2", previous="1")], None),
        ([page(2, self="1", next="2")], "Only the first page of the diagnoses was read."),
        (
            [page(2, next="2"), page(2, self="2", next="3")],
            "Only the first 2 pages of the diagnoses were read.",
        ),
        ([page(1, self="2", previous="1")], "The first page of the diagnoses is missing."),
        ([page(2, 3)], "The search for diagnoses found more than was saved."),
        ([page(2, self="1", next="1")], "Only the first page of the diagnoses was read."),
    ],
)
def test_a_search_is_whole_only_with_every_page(pages, gap):
    for order in (pages, pages[::-1]):
        assert [found.text for _, found in missing_pages(order)] == [gap] * bool(gap)


def test_unlinked_pages_must_add_up_to_their_total():
    assert [*missing_pages([page(2, 5, next="2"), page(1, 5)])]
    assert [*missing_pages([page(2, 3, next="2"), page(1, 3, next="3")])]


def test_a_bundle_that_is_whole_by_itself_is_no_page():
    assert page(2) is None and page(2, 2) is None


def prefetched(asked_for, **replies):
    builder = RecordBuilder(asked_for, default_terminology())
    builder.add_prefetch({key: decode(json.dumps(r).encode()) for key, r in replies.items()}, {})
    return builder.record()


@pytest.mark.parametrize("asked_for", ["p1", "old"])
def test_a_hook_reads_both_halves_of_a_merged_record_under_either_id(asked_for):
    diagnoses = bundle(OLD_AF, condition("38341003"))
    survivor = linked("p1", "replaces", "old")
    record = prefetched(asked_for, patient=survivor, problems=diagnoses, diagnoses=bundle())
    assert record.person.born and {"atrial_fibrillation", "hypertension"} <= record.facts.keys()
    assert record.incomplete.isdisjoint({"patient", "conditions"})


def test_a_hook_does_not_take_an_unlinked_patient_for_the_one_in_its_context():
    record = prefetched("old", patient=patient(), problems=bundle(condition(AF)))
    assert not record.person and not record.facts and "patient" in record.incomplete
