"""Null, missing, failed and paged prefetch are told apart."""

import pytest

from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.web.errors import CallError
from fhir_mapping.client.limits import Feature
from fhir_mapping.sources.gather import RecordBuilder
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.index import Entry, default_maps
from tests.records import (
    AF,
    HYPERTENSION,
    STROKE,
    WARFARIN,
    bundle,
    cards_for,
    condition,
    hook_request,
    medication,
    medicine,
    operation_outcome,
    outcomes,
    patient,
)

ABSENT = object()
NO_RESULTS = operation_outcome("warning", "processing", "4101")
SUPPRESSED = operation_outcome("warning", "suppressed", "59204")
REVIEW, VERIFY = ["recommend-review"], ["verify-record"]
FAILED = {
    "absent": ABSENT,
    "OperationOutcome": operation_outcome(),
    "error among the results": bundle(operation_outcome("fatal")),
    "HTML": "<html><body>Sign in</body></html>",
    "empty string": "",
    "empty object": {},
    "array": [],
    "first page": bundle(link=[{"relation": "next", "url": "http://127.0.0.1:9/2"}]),
    "first page, in capitals": bundle(link=[{"relation": "NEXT", "url": "http://127.0.0.1:9/2"}]),
    "next with no address": bundle(link=[{"relation": "next"}]),
    "count without entries": bundle(total=3),
    "short of its total": bundle(medicine("860975"), total=2),
    "short, with an included resource": bundle(
        medicine("860975"), medication("m", "860975"), total=2
    ),
    "another type": {"resourceType": "Encounter"},
    "Bundle of another type": bundle({"resourceType": "Encounter"}),
    "wrapped error": {"response": {"status": "404 Not Found"}},
}
EMPTY = {
    "null": None,
    "no entries": bundle(total=0),
    "Epic's no results": bundle(NO_RESULTS, total=0),
    "bare no results": NO_RESULTS,
    "wrapped": {"response": {"status": "200 OK"}, "resource": bundle()},
}


def request_with(**values):
    """A man of 70 with AF and hypertension: CHA2DS2-VASc 2."""
    request = hook_request(condition(AF), condition(HYPERTENSION))
    prefetch = request["prefetch"] | values
    return request | {"prefetch": {k: v for k, v in prefetch.items() if v is not ABSENT}}


@pytest.mark.parametrize("value", EMPTY.values(), ids=EMPTY)
def test_an_empty_search_is_known_to_be_empty(value):
    assert outcomes(cards_for(request_with(medicationRequests=value))) == REVIEW
    assert cards_for(request_with(problems=value, diagnoses=value)) == []


@pytest.mark.parametrize("value", FAILED.values(), ids=FAILED)
def test_medicines_that_were_not_read_are_never_no_anticoagulant(value):
    (card,) = cards = cards_for(request_with(medicationRequests=value))
    assert outcomes(cards) == VERIFY
    assert "no anticoagulant found" not in (card.summary + card.detail).lower()


@pytest.mark.parametrize("key", ["problems", "patient"])
@pytest.mark.parametrize("value", FAILED.values(), ids=FAILED)
def test_what_could_hide_whether_the_patient_is_in_scope_is_a_412(key, value):
    with pytest.raises(CallError) as raised:
        cards_for(request_with(**{key: value}))
    assert raised.value.status == 412


@pytest.mark.parametrize("value", [patient(id="p2"), bundle(patient(id="p2")), None])
def test_a_patient_other_than_the_one_in_the_context_is_a_412(value):
    with pytest.raises(CallError) as raised:
        cards_for(request_with(patient=value))
    assert raised.value.status == 412


def test_an_anticoagulant_on_the_first_page_is_treatment():
    page = bundle(medicine(WARFARIN), link=FAILED["first page"]["link"])
    assert cards_for(request_with(medicationRequests=page))[0].indicator == "info"


@pytest.mark.parametrize(
    ("code", "outcome"), [("not-supported", REVIEW), ("not-found", REVIEW), ("forbidden", VERIFY)]
)
def test_an_ehr_without_medication_statements_keeps_none(code, outcome):
    failed = operation_outcome(code=code)
    assert outcomes(cards_for(request_with(medicationStatements=failed))) == outcome
    assert outcomes(cards_for(request_with(medicationRequests=failed))) == VERIFY


def test_a_type_that_the_site_does_not_keep_is_not_missed():
    request = request_with(medicationStatements=ABSENT)
    cards = cards_for(request, unsupported_resources=frozenset({"MedicationStatement"}))
    assert outcomes(cards) == REVIEW


@pytest.mark.parametrize("key", ["diagnoses", "medicationRequests"])
def test_suppressed_is_a_caveat_on_the_card(key):
    cards = cards_for(request_with(**{key: bundle(SUPPRESSED)}))
    assert outcomes(cards) == REVIEW
    assert "suppressed" in cards[0].detail


@pytest.mark.parametrize("extra", [[], [{"fullUrl": "urn:uuid:1"}]])
def test_suppressed_with_no_conditions_at_all_is_not_an_empty_list(extra):
    withheld = bundle(total=0, entry=[{"resource": SUPPRESSED}, *extra])
    with pytest.raises(CallError, match="withheld"):
        cards_for(request_with(problems=withheld))


def test_the_same_resource_under_two_keys_counts_once():
    problems = request_with()["prefetch"]["problems"]
    once = cards_for(request_with(problems=problems))
    twice = cards_for(request_with(problems=problems, diagnoses=problems, extra=problems))
    assert [card.detail for card in twice] == [card.detail for card in once]


def test_a_key_of_the_site_s_own_completes_a_search_only_with_an_alias():
    request = request_with(medicationRequests=ABSENT, meds=bundle())
    assert outcomes(cards_for(request)) == VERIFY
    assert outcomes(cards_for(request, prefetch_aliases={"meds": "medicationRequests"})) == REVIEW
    assert cards_for(request_with(meds=bundle(medicine(WARFARIN)))) == []


def test_another_patient_s_anticoagulant_is_left_out_and_the_card_says_so():
    theirs = medicine(WARFARIN, subject={"reference": "Patient/p2"})
    cards = cards_for(request_with(medicationRequests=bundle(theirs)))
    assert outcomes(cards) == REVIEW
    assert "another patient" in cards[0].detail


def test_a_record_that_was_merged_into_this_one_is_the_patient_s():
    survivor = patient(link=[{"type": "replaces", "other": {"reference": "Patient/p2"}}])
    old = medicine(WARFARIN, subject={"reference": "Patient/p2"})
    assert cards_for(request_with(patient=survivor, medicationRequests=bundle(old))) == []


def test_an_error_in_a_nested_bundle_is_this_patient_s():
    nested = bundle(operation_outcome(), medicine("860975", subject={"reference": "Patient/p2"}))
    assert outcomes(cards_for(request_with(medicationRequests=bundle(nested)))) == VERIFY


def test_bundles_nested_past_the_limit_are_unread():
    nested = bundle(bundle(bundle(bundle(medicine(WARFARIN)))))
    assert cards_for(request_with(medicationRequests=nested)) == []
    assert outcomes(cards_for(request_with(medicationRequests=bundle(nested)))) == VERIFY


@pytest.mark.parametrize("name", ["e_Q.3-" * 40, "a_b"])
@pytest.mark.parametrize("prefix", ["", "Patient/"])
def test_a_patient_id_may_be_long_or_written_as_a_reference(name, prefix):
    subject = {"reference": f"Patient/{name}"}
    entries = patient(id=name), condition(AF, subject=subject), condition(STROKE, subject=subject)
    request = hook_request(*entries, patientId=prefix + name) | {"extension": {"com.epic": 60}}
    assert outcomes(cards_for(request)) == REVIEW


def test_the_order_of_the_keys_does_not_change_what_is_reported():
    request = request_with(problems=operation_outcome(), diagnoses="<html>")
    messages = set()
    for order in (1, -1):
        with pytest.raises(CallError) as raised:
            cards_for(request | {"prefetch": dict([*request["prefetch"].items()][::order])})
        messages.add(str(raised.value))
    assert len(messages) == 1


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_templates_keep_to_what_both_large_vendors_can_search(service):
    prefetch = service.prefetch(Site())
    assert prefetch.pop("allConditions") == "Condition?patient={{context.patientId}}"
    templates = prefetch.values()
    assert {t.rpartition("=")[2] for t in templates if t.startswith("Condition")} == {
        "problem-list-item",
        "encounter-diagnosis",
    }
    for template in templates:
        kind, _, query = template.partition("?")
        names = {pair.partition("=")[0] for pair in query.split("&") if pair}
        own = {"Condition": "category", "Observation": "code", "MedicationRequest": "status"}
        assert len(template) < 2000
        assert names == ({"patient", own.get(kind, "patient")} if query else set())


def test_a_condition_with_no_category_is_found_under_a_key_that_may_be_left_out():
    request = hook_request()
    request["prefetch"]["allConditions"] = bundle(condition(AF, category=None))
    assert outcomes(cards_for(request)) == ["consider-review"]
    del request["prefetch"]["allConditions"]
    assert cards_for(request) == []


def test_a_smoking_state_that_is_an_observation_s_own_code_is_asked_for():
    templates = SERVICES["copd-case-finding"].prefetch(Site()).values()
    asked = {token for template in templates for token in template.rpartition("=")[2].split(",")}
    assert {"160604004", "8517006"} <= asked


def test_the_same_warning_on_several_searches_is_said_once():
    request = hook_request(condition(AF))
    warning = {"resourceType": "OperationOutcome", "issue": [{"code": "suppressed"}]}
    request["prefetch"] |= dict.fromkeys(("procedures", "allergies"), bundle(warning))
    (card,) = cards_for(request)
    assert card.detail.count("withheld") == 1
    assert "some procedures and allergies" in card.detail


RELEASED_KEYS = (
    *("patient", "problems", "diagnoses", "allConditions", "procedures", "medicationRequests"),
    *("medicationStatements", "allergies", "familyHistory", "vitals", "body", "lipids", "kidney"),
    *("kidney2", "urine", "heart", "smoking", "smoking2", "smoking3", "blood", "liver"),
)


def test_the_keys_of_the_first_release_leave_nothing_unread():
    request = request_with()
    request["prefetch"] = {key: request["prefetch"].get(key) for key in RELEASED_KEYS}
    (card,) = cards_for(request)
    assert "Could not read" not in card.detail
    del request["prefetch"]["kidney2"]
    assert "Could not read the kidney results" in cards_for(request)[0].detail


@pytest.mark.parametrize("added", [0, 300, 5000])
def test_the_af_service_asks_for_at_most_21_queries_however_many_codes_there_are(added):
    local = [Entry("urn:example:lab", f"LOCAL-{number}", "") for number in range(added)]
    maps = {**default_maps(), "obs_creatinine": [*default_maps()["obs_creatinine"], *local]}
    prefetch = SERVICES["af-anticoagulation"].prefetch(Site(Terminology(maps)))
    assert len(prefetch) <= 21
    assert max(map(len, prefetch.values())) < 2000
    assert ("kidney" in prefetch) is (added < 5000)


def test_lean_prefetch_is_four_queries_that_settle_who_is_out_of_scope():
    keys = SERVICES["af-anticoagulation"].prefetch(Site(lean=True))
    assert len(keys) == 4
    prefetch = dict.fromkeys(keys) | {"patient": patient()}
    assert cards_for(hook_request() | {"prefetch": prefetch}, lean=True) == []


def test_a_search_that_the_service_does_not_make_is_unknown_and_not_mentioned():
    builder = RecordBuilder("p1", Site().terminology)
    builder.add_prefetch({"kidney": None}, {})
    record = builder.record(frozenset({"kidney", "liver"}))
    assert record.incomplete >= {"liver", "lungs"}
    assert "kidney" not in record.incomplete
    shown = [gap.text for gap in record.gaps if "liver" in gap.sources]
    assert shown == ["Could not read the liver results: they were not sent."]


def test_templates_follow_what_the_settings_say_the_server_lacks():
    site = Site(unsupported_parameters=frozenset(Feature))
    prefetch = SERVICES["af-anticoagulation"].prefetch(site)
    assert len(prefetch) <= 21
    assert "allConditions" not in prefetch
    assert prefetch.keys() >= {"body", "kidney", "blood"}
    assert "&intent=" in prefetch["medicationRequests"]
    assert "http%3A%2F%2Floinc.org%7C2160-0" in "".join(prefetch.values())


def test_a_key_of_the_site_s_own_that_is_named_like_an_optional_search_is_no_gap():
    failed = operation_outcome()
    (card,) = cards_for(request_with(encounters=failed, conditions=failed))
    assert "Could not read" not in card.detail
