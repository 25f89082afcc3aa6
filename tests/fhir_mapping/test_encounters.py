"""Encounters date what has no date, and tell a repeated code from a new event."""

import json
from datetime import date
from itertools import permutations

import pytest

from fhir_mapping.decoding import decode
from fhir_mapping.facts.linking import turns_on_encounters
from fhir_mapping.facts.model import Entries
from fhir_mapping.reader import Reader
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology
from tests.records import (
    AF,
    ICD10CM,
    STROKE,
    TODAY,
    ago,
    assessed,
    bundle,
    condition,
    patient,
    predictor,
    procedure,
    record_of,
    resource,
)

BLEED, STENT = "74474003", "36969009"
ASSERTED = "http://hl7.org/fhir/StructureDefinition/condition-assertedDate"


def encounter(name, start, end=None, kind="IMP", status="finished", **fields):
    period = {"start": start} | ({"end": end} if end else {})
    given = {"class": {"code": kind} if isinstance(kind, str) else kind} | fields
    return resource("Encounter", id=name, status=status, period=period, **given)


def during(name, code, **fields):
    link = {"reference": f"Encounter/{name}"}
    return condition(
        code, **{"on": None, "category": "encounter-diagnosis"} | fields, encounter=link
    )


@pytest.mark.parametrize(("days", "recent"), [(14, True), (90, True), (91, False)])
def test_a_bleed_is_dated_by_its_encounter_in_any_order(days, recent):
    for resources in permutations([patient(), during("e", BLEED), encounter("e", ago(days))]):
        chart = assessed(*resources).chart
        assert (chart["recent_bleed"].value, chart["undated_bleed"].value) == (recent, False)
        (fact,) = chart["other_major_bleeding"].evidence
        assert (fact.when.text, fact.note) == (ago(days), "dated by its encounter")


def test_a_stroke_may_have_happened_on_any_day_of_a_stay_but_not_of_a_years_care():
    assert predictor("recent_stroke", during("e", STROKE), encounter("e", ago(30), ago(2))).value
    episode = encounter("e", ago(300), ago(2))
    assert predictor("recent_stroke", during("e", STROKE), episode).value is False


def test_a_diagnosis_does_not_count_before_the_admission_that_dates_it():
    stay = (during("e", "I48.91", system=ICD10CM), encounter("e", "2025-03-10", "2025-03-15"))
    for day, has_af in ((date(2024, 2, 4), False), (date(2025, 3, 12), True)):
        assert assessed(*stay, as_of=day).chart["atrial_fibrillation"].value is has_af


@pytest.mark.parametrize("own", [{"on": "2019-05-01"}, {"recordedDate": "2019-05-01"}])
def test_a_date_of_its_own_outranks_the_encounter(own):
    assert not predictor("recent_bleed", during("e", BLEED, **own), encounter("e", ago(3))).value


@pytest.mark.parametrize("status", ["planned", "cancelled", "entered-in-error"])
def test_an_encounter_that_did_not_take_place_dates_nothing(status):
    visit = encounter("e", ago(400), status=status)
    assert predictor("undated_bleed", during("e", BLEED), visit).value


def test_a_procedure_is_dated_by_its_encounter_under_stu3s_name_too():
    stent = procedure(STENT, None, context={"reference": "Encounter/e"})
    assert predictor("recent_infarction_or_stent", stent, encounter("e", ago(30))).value


def test_the_first_encounter_that_lists_a_diagnosis_dates_it():
    listed = {"diagnosis": [{"condition": {"reference": "Condition/c"}}]}
    visits = [encounter("a", ago(5), **listed), encounter("b", ago(500), **listed)]
    (fact,) = predictor("stroke", condition(STROKE, None, id="c"), *visits).evidence
    assert fact.when.text == ago(500)


def read(*documents, **options):
    reader = Reader(default_terminology(), **options)
    for each in documents:
        reader.add(decode(json.dumps(each).encode()))
    return Record("p1", reader.items["p1"])


def test_an_encounter_is_found_by_its_full_url():
    whole = bundle(patient(), condition(BLEED, None, encounter={"reference": "urn:uuid:77"}))
    whole["entry"].append({"fullUrl": "urn:uuid:77", "resource": encounter("e", ago(3))})
    assert read(whole).facts["major_bleeding"][0].when.text == ago(3)


def test_encounters_show_how_long_a_patient_was_followed():
    visits = [
        encounter("a", ago(900)),
        encounter("b", ago(9)),
        encounter("c", ago(1), status="planned"),
    ]
    (span,) = [i for i in read(bundle(*visits), entry_dates=True).items if type(i) is Entries]
    assert (TODAY.toordinal() - span.first, TODAY.toordinal() - span.last) == (900, 9)


@pytest.mark.parametrize(("code", "flag"), [(STROKE, "recent_stroke"), (BLEED, "recent_bleed")])
@pytest.mark.parametrize(
    ("kind", "fields", "is_new"),
    [
        ("AMB", {}, False),
        ("AMB", {"recordedDate": ago(3)}, False),
        ({"code": "7", "display": "Office Visit"}, {}, False),
        ("AMB", {"on": ago(4)}, True),
        ("IMP", {}, True),
        ("EMER", {}, True),
        ("4", {}, True),
    ],
)
def test_an_acute_code_repeated_at_a_clinic_is_no_new_event(code, flag, kind, fields, is_new):
    first = (during("a", code), encounter("a", ago(400), ago(395)))
    again = (during("b", code, **fields), encounter("b", ago(3), kind=kind))
    assert predictor(flag, *first, *again).value is is_new
    assert predictor(flag, *again).value, "with no earlier entry, it is the event"


def test_a_repeat_leaves_the_recent_event_that_it_repeats():
    visits = (encounter("a", ago(10)), encounter("b", ago(2), kind="AMB"))
    (fact,) = predictor("recent_stroke", during("a", STROKE), during("b", STROKE), *visits).evidence
    assert fact.when.text == ago(10)


def test_an_overnight_admission_is_a_stay_whatever_its_class():
    stay = encounter("e", ago(9), ago(5), "AMB", hospitalization={"admitSource": {"text": "GP"}})
    day_case = encounter("d", ago(9), ago(9), "AMB", hospitalization={})
    visits = record_of(stay, day_case).visits
    assert (visits["e"].setting, visits["d"].setting) == ("inpatient", "clinic")


@pytest.mark.parametrize(
    ("kind", "named", "setting"),
    [
        ("13", "Office Visit", "clinic"),
        (None, "GP Surgery", "clinic"),
        ("13", "Hospital Encounter", None),
        ("IMP", "Follow-up", "inpatient"),
    ],
)
def test_the_type_gives_the_setting_when_the_class_does_not(kind, named, setting):
    visit = encounter("e", ago(3), kind=kind, type=[{"text": named}])
    assert record_of(visit).visits["e"].setting == setting


def test_a_record_made_again_from_its_items_is_the_same():
    visits = (encounter("a", ago(400), ago(395)), encounter("b", ago(3), kind="AMB"))
    record = record_of(during("a", STROKE), during("b", STROKE), *visits)
    assert Record("p1", record.items).facts == record.facts


@pytest.mark.parametrize(
    ("diagnosis", "needed"),
    [
        (during("e", BLEED), True),
        (during("e", BLEED, recordedDate=ago(5)), True),
        (during("e", BLEED, recordedDate=ago(500)), False),
        (during("e", BLEED, on=ago(5)), False),
        (during("e", AF, recordedDate=ago(5)), False),
        (condition(BLEED, None), False),
    ],
)
def test_encounters_are_needed_only_when_they_could_change_a_date(diagnosis, needed):
    assert turns_on_encounters(record_of(diagnosis).items, TODAY.toordinal() - 90) is needed


@pytest.mark.parametrize(
    ("words", "read_as"),
    [
        ("2026-05-18T00:00:01.000Z", "2026-05-18"),
        ("18 May 2026", "2026-05-18"),
        ("May 18, 2026", "2026-05-18"),
        ("18/05/2026", "2026-05-18"),
        ("05/18/2026", "2026-05-18"),
        ("20260518103000-0500", "2026-05-18"),
        ("May 2026", "2026-05"),
        ("2026", "2026"),
        ("04/05/2026", None),
        ("last week", None),
    ],
)
def test_an_onset_in_words_is_a_date_if_it_can_be_only_one(words, read_as):
    chart = assessed(condition(BLEED, None, onsetString=words)).chart
    assert [fact.when.text for fact in chart["recent_bleed"].evidence] == [read_as] * bool(read_as)
    assert chart["undated_bleed"].value is (read_as is None)


@pytest.mark.parametrize(("code", "flag"), [(STROKE, "undated_stroke"), (BLEED, "undated_bleed")])
@pytest.mark.parametrize(
    ("fields", "unknown"),
    [
        ({}, True),
        ({"encounter": {"reference": "Encounter/absent"}}, True),
        ({"onsetString": "last week", "recordedDate": ago(2)}, True),
        ({"onsetString": "last week", "recordedDate": ago(400)}, False),
        ({"onsetAge": {"value": 50, "code": "a"}}, False),
        ({"recordedDate": ago(400)}, False),
        ({"abatementDateTime": ago(400)}, False),
        ({"abatementDateTime": ago(4)}, True),
        ({"extension": [{"url": ASSERTED, "valueDateTime": ago(400)}]}, False),
        ({"extension": [{"url": "http://example.org/seen", "valueDateTime": ago(400)}]}, True),
    ],
)
def test_an_event_with_no_date_anywhere_is_of_unknown_date(code, flag, fields, unknown):
    assert predictor(flag, condition(code, None, **fields)).value is unknown


def test_an_undated_history_is_placed_by_the_dated_event():
    history = condition("275526006", None)
    assert predictor("undated_stroke", history).value
    assert predictor("undated_stroke", history, condition(STROKE, ago(900))).value is False
