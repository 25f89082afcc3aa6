"""What is asked of a server, and what is spared it."""

from dataclasses import replace

import pytest

from cds_service.fire import Harness
from fhir_mapping.chart import Chart
from tests.fhir_mapping.sources.test_fetching import REVIEW, VERIFY, call, ehr, without_dispenses
from tests.fhir_mapping.sources.test_plan import (
    ROUTINE,
    SMALL_PAGES,
    fetched,
    nothing_remembered,
    serving,
)
from tests.medicine_entries import dispense
from tests.records import (
    AF,
    APIXABAN_5,
    COPD,
    DYSPNOEA,
    HYPERTENSION,
    RXNORM,
    SMOKER,
    TODAY,
    ago,
    bundle,
    cards_for,
    concept,
    condition,
    creatinine,
    hook_request,
    medicine,
    observation,
    operation_outcome,
    outcomes,
    patient,
    referring,
    resource,
    smoking,
    weight,
)
from tests.servers import Reply
from tests.service import app_with

__all__ = ["ehr", "nothing_remembered"]
LONG_LIST = [patient(), *(condition(HYPERTENSION, ago(4000 - 15 * n)) for n in range(250))]


def conditions_sent(server):
    return sum(fetch.resources for fetch in server.fetches if "Condition" in fetch.query)


@pytest.mark.parametrize("does", ["ignores", "refuses"])
def test_a_list_is_read_about_once_from_a_server_that_cannot_cut_it_by_date(does):
    dated = [each | {"recordedDate": each.get("onsetDateTime")} for each in LONG_LIST[1:]]
    behaviour = replace(SMALL_PAGES, **{does: ("recorded-date", "_sort")})
    with serving([patient(), *dated, condition(AF, ago(3))], behaviour) as server:
        fetched(server)
        assert 250 < conditions_sent(server) < 550  # Each slice's first page is wasted.
        server.fetches.clear()
        record = fetched(server)
        assert conditions_sent(server) < 290
    assert Chart(record, TODAY)["atrial_fibrillation"].value
    assert not record.incomplete


def test_a_server_that_does_not_sort_is_not_asked_for_much_that_is_older_than_the_latest():
    results = [creatinine(1 + day / 1000, ago(day)) for day in range(1500, 9, -1)]
    chart = [patient(), *results, observation("62238-1", 50, "mL/min/{1.73_m2}"), *ROUTINE]

    def resources_sent():
        with serving(chart, replace(SMALL_PAGES, ignores=("_sort",))) as server:
            record = fetched(server)
        assert (Chart(record, TODAY)["creatinine"].value, record.incomplete) == (1.01, frozenset())
        return sum(fetch.resources for fetch in server.fetches)

    # An older slice that happens to be answered before the newest is followed up for nothing.
    assert any(resources_sent() < 500 for _ in range(8))


def test_a_type_that_is_refused_with_400_costs_one_retry_and_then_none(ehr):
    ehr.routes["/fhir/MedicationDispense"] = Reply(operation_outcome(), 400)
    for in_all in (2, 3):
        assert outcomes(call(ehr.base, without_dispenses())) == REVIEW
        assert sum(r.path == "/fhir/MedicationDispense" for r in ehr.received) == in_all


LOW_PLATELETS = observation("777-3", 30, "10*3/uL")
VALVE = condition("Z95.2", system="http://hl7.org/fhir/sid/icd-10-cm")
DEEP_VEIN_THROMBOSIS = condition("128053003", ago(30))


@pytest.mark.parametrize("diagnosis", [VALVE, DEEP_VEIN_THROMBOSIS, None])
def test_a_drug_that_was_only_dispensed_is_checked_in_a_patient_without_af(diagnosis):
    chart = [patient(), diagnosis or condition(HYPERTENSION), LOW_PLATELETS]
    with serving([*chart, dispense(5)]) as server:
        (card,) = call(server.url, without_dispenses(*chart) if diagnosis else None)
    assert "severe-thrombocytopenia" in card.extension["org.riskcards.findings"]


def test_a_fully_prefetched_patient_whose_treatment_is_in_order_costs_no_request(ehr):
    results = (weight(80), creatinine(0.9), observation("718-7", 14, "g/dL"))
    order = medicine(APIXABAN_5, sig="1 tablet twice daily")
    assert call(ehr.base, hook_request(condition(AF), order, *results)["prefetch"]) == []
    assert ehr.connections == 0


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (bundle(dispense(5)), []),
        (operation_outcome(code="not-supported"), REVIEW),
        (operation_outcome(code="forbidden"), REVIEW),
        (operation_outcome(code="timeout"), VERIFY),
        (bundle(total=4), VERIFY),
    ],
)
def test_prefetched_dispenses_are_a_gap_only_if_they_are_offered_and_cut_short(reply, outcome):
    request = hook_request(condition(AF), condition(HYPERTENSION), weight(80), creatinine(0.9))
    request["prefetch"]["dispenses"] = reply
    assert outcomes(cards_for(request)) == outcome


def test_one_prefetch_key_answers_two_small_searches():
    request = hook_request(condition(AF), condition(HYPERTENSION))
    (card,) = cards_for(request)
    assert "Could not read" not in card.detail
    request["prefetch"]["heartAndUrine"] = operation_outcome()
    (card,) = cards_for(request)
    assert "Could not read the urine results and ejection fractions" in card.detail


@pytest.mark.parametrize(
    "reason",
    [
        resource(
            "ServiceRequest",
            status="active",
            intent="order",
            code=concept("133918004"),
            authoredOn=ago(40),
        ),
        resource("Observation", status="final", code=concept("413560001"), issued=ago(40)),
    ],
    ids=["comfort care", "not indicated"],
)
def test_a_prefetch_alone_finds_a_reason_not_to_treat(reason):
    with Harness(app_with(TODAY)) as harness:
        chart = [patient(), condition(AF), condition(HYPERTENSION), reason]
        assert harness.fire("af-anticoagulation", chart).cards == []
        assert harness.fire("af-anticoagulation", chart[:-1]).cards


@pytest.mark.parametrize("reply", [bundle(total=400), operation_outcome()])
def test_service_requests_that_are_not_all_prefetched_hold_nothing_back(reply):
    request = hook_request(condition(AF), condition(HYPERTENSION))
    request["prefetch"]["serviceRequests"] = reply
    assert outcomes(cards_for(request)) == REVIEW


def test_a_long_list_of_orders_that_each_refer_to_a_medication_leaves_no_gap():
    chart = [patient(), condition(AF), condition(HYPERTENSION)]
    for n in range(150):
        order = referring(f"Medication/m{n}", "Amlodipine 5 mg tablet")
        chart.append(order | {"status": "completed", "authoredOn": ago(2000 - 10 * n)})
        chart.append(
            {"resourceType": "Medication", "id": f"m{n}", "code": concept("197361", RXNORM)}
        )
    with Harness(app_with(TODAY, fetch_deadline=20), server="ordinary", delay=False) as harness:
        (card,) = harness.fire("af-anticoagulation", chart).cards
    assert "Could not" not in card["detail"]


@pytest.mark.parametrize("has_prefetch", [False, True])
def test_af_that_is_coded_only_as_an_observation_is_found_in_the_uk(has_prefetch):
    chart = [patient(80), condition(HYPERTENSION)]
    af = resource("Observation", status="final", code=concept(AF), effectiveDateTime=ago(400))
    # These put the AF on a later page, which comes after the Conditions have shown none.
    notes = [
        resource("Observation", status="final", code={"text": "Note"}, effectiveDateTime=ago(500))
        for _ in range(35)
    ]
    prefetch = hook_request(*chart)["prefetch"] if has_prefetch else None
    with serving([*chart, *notes, af], SMALL_PAGES) as server:
        assert outcomes(call(server.url, prefetch, guideline="nice-ng196")) == REVIEW


def history_of(code):
    return observation("11348-0", on=ago(400), valueCodeableConcept=concept(code))


def test_af_that_is_only_an_answer_to_history_of_is_found_with_no_prefetch():
    chart = [patient(80), condition(HYPERTENSION)]
    with serving([*chart, history_of(AF)]) as server:
        assert outcomes(call(server.url)) == REVIEW
    with serving([*chart, history_of(HYPERTENSION)]) as server:
        assert call(server.url) == []


PAST_VALVE = observation("11348-0", on=ago(400), valueString="Mechanical MVR")
APIXABAN = medicine(APIXABAN_5, sig="1 tablet twice daily")


def with_templates_from_before_history(server, service, chart, **context):
    request = hook_request(*chart, service=service, **context) | {"fhirServer": server.url}
    del request["prefetch"]["history"]
    return cards_for(request, service, fetch_deadline=20)


def test_an_order_is_checked_against_the_answers_to_history_of():
    chart, drafts = [patient(), condition(AF), *ROUTINE], bundle(APIXABAN | {"status": "draft"})
    with serving([*chart, PAST_VALVE]) as server:
        (card,) = with_templates_from_before_history(
            server, "anticoagulant-order-check", chart, draftOrders=drafts
        )
    assert "doac-with-mechanical-valve" in card.extension["org.riskcards.findings"]


@pytest.mark.parametrize(("past", "cards"), [(COPD, 0), (HYPERTENSION, 1)])
def test_copd_that_is_only_an_answer_to_history_of_is_not_looked_for_again(past, cards):
    chart = [patient(66), smoking(SMOKER), condition(DYSPNOEA, ago(100)), history_of(past)]
    with serving(chart) as server:
        fetching = with_templates_from_before_history(server, "copd-case-finding", chart[:-1])
    with Harness(app_with(TODAY)) as harness:
        assert len(harness.fire("copd-case-finding", chart).cards) == len(fetching) == cards


@pytest.mark.parametrize(
    "valve", [PAST_VALVE, resource("Device", status="active", type={"text": "Mechanical MVR"})]
)
def test_a_valve_under_a_merged_record_s_id_is_found_for_a_treated_patient(valve):
    survivor = patient(link=[{"type": "replaces", "other": {"reference": "Patient/p2"}}])
    old = {field: {"reference": "Patient/p2"} for field in {"subject", "patient"} & valve.keys()}
    with serving([survivor, condition(AF), APIXABAN, *ROUTINE, valve | old]) as server:
        (card,) = call(server.url)
    assert "doac-with-mechanical-valve" in card.extension["org.riskcards.findings"]


@pytest.mark.parametrize(("status", "found"), [(500, ["checks-incomplete"]), (200, [])])
def test_a_treated_patient_s_card_says_when_those_answers_cannot_be_read(ehr, status, found):
    ehr.routes["/fhir/Observation"] = Reply(bundle(), status)
    prefetch = hook_request(condition(AF), APIXABAN, creatinine(0.9), *ROUTINE)["prefetch"]
    del prefetch["heartAndUrine"]
    assert [card.extension["org.riskcards.findings"] for card in call(ehr.base, prefetch)] == found


@pytest.mark.parametrize("status", ["active", "stopped"])
def test_what_only_the_scores_read_is_not_fetched_for_a_treated_patient(status):
    chart = [patient(), condition(AF), condition(HYPERTENSION), medicine(APIXABAN_5, status)]
    request = hook_request(*chart)
    lean = {key: request["prefetch"][key] for key in ("patient", "problems", "medicationRequests")}
    with serving(chart) as server:
        call(server.url, lean)
    asked = " ".join(fetch.query for fetch in server.fetches)
    assert "2160-0" in asked  # creatinine
    for only_for_scores in ("FamilyMemberHistory", "2093-3", "8480-6", "72166-2"):
        assert (only_for_scores in asked) is (status == "stopped")


def test_the_scores_inputs_are_fetched_after_all_if_a_later_page_ends_the_treatment():
    orders = [medicine(APIXABAN_5, on=ago(900)), medicine(APIXABAN_5, "stopped", ago(800))]
    others = [medicine("314076", "completed", ago(day)) for day in range(25)]
    chart = [patient(80), condition(AF), condition(HYPERTENSION), *orders, *others, *ROUTINE]
    with serving(chart, SMALL_PAGES) as server:
        (card,) = call(server.url)
    assert card.detail == cards_for(hook_request(*chart))[0].detail
    assert any("FamilyMemberHistory" in fetch.query for fetch in server.fetches)
