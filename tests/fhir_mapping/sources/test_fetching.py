"""What the prefetch lacks is fetched, through the hook and by `riskcards assess --server`."""

import json
import time
from itertools import count

import pytest
import responses
from typer.testing import CliRunner

from cds_service.cli import app
from cds_service.web.errors import CallError
from fhir_mapping.client import limits
from fhir_mapping.searches import OPTIONAL_TYPES
from tests.records import (
    AF,
    HYPERTENSION,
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
    referring,
)
from tests.servers import Reply, serve

TOKEN = "token-for-one-base"
REVIEW, VERIFY = ["recommend-review"], ["verify-record"]
ASKED_FIRST = {"Patient/p1", "Condition", "Observation", "MedicationRequest", "MedicationStatement"}
EMPTY_TYPES = (
    *("Procedure", "MedicationRequest", "MedicationStatement", "Observation"),
    *("AllergyIntolerance", "FamilyMemberHistory"),
)


def page(*resources, following):
    return bundle(*resources, link=[{"relation": "next", "url": following}])


@pytest.fixture
def ehr():
    """Holds a man of 70 with AF and hypertension, and no medicines."""
    limits._lacking.clear()
    routes = {f"/fhir/{kind}": Reply(bundle()) for kind in EMPTY_TYPES}
    routes["/fhir/Patient/p1"] = Reply(patient())
    routes["/fhir/Condition"] = Reply(bundle(condition(AF, category=None), condition(HYPERTENSION)))
    with serve(routes) as server:
        server.base = f"{server.url}/fhir"
        yield server


def call(base, prefetch=None, **site):
    access = {"fhirServer": base, "fhirAuthorization": {"access_token": TOKEN}}
    request = hook_request() | access | {"prefetch": prefetch or {}}
    return cards_for(request, **{"fetch_deadline": 20} | site)


def prefetched(**values):
    return hook_request(condition(AF), condition(HYPERTENSION))["prefetch"] | values


def without_dispenses(*resources):
    """The prefetch of a site that typed in its templates before there was one for dispenses."""
    prefetch = hook_request(*resources)["prefetch"] if resources else prefetched()
    return {key: reply for key, reply in prefetch.items() if key != "dispenses"}


def run(base, *extra):
    arguments = ["assess", "--server", base, "--patient", "p1", "--as-of", "2026-06-01", "--json"]
    return CliRunner().invoke(app, [*arguments, *extra], env={"FHIR_ACCESS_TOKEN": TOKEN})


def outcome_of(result):
    return result.exit_code, json.loads(result.stdout)["advice"]["anticoagulation"]["outcome"]


def paths(server):
    """Apart from the optional types, which this server does not hold."""
    asked = {request.path.removeprefix("/fhir/") for request in server.received}
    return sorted(asked - OPTIONAL_TYPES)


def test_with_no_prefetch_the_record_is_fetched_as_json_with_the_token(ehr):
    assert outcomes(call(ehr.base)) == REVIEW
    assert outcome_of(run(ehr.base)) == (0, "recommend-review")
    sent = {(r.headers["Accept"], r.headers["Authorization"]) for r in ehr.received}
    assert sent == {("application/fhir+json", f"Bearer {TOKEN}")}


def test_a_server_that_wants_a_category_is_asked_for_each(ehr):
    found = ehr.routes["/fhir/Condition"]
    ehr.routes["/fhir/Condition"] = lambda r: found if "category" in r.query else Reply(status=400)
    assert outcomes(call(ehr.base)) == REVIEW


def test_only_the_absent_key_is_fetched_and_a_failed_one_is_not_tried_again(ehr):
    prefetch = prefetched(medicationRequests=operation_outcome())
    del prefetch["procedures"]
    assert outcomes(call(ehr.base, prefetch)) == VERIFY
    assert paths(ehr) == ["Procedure"]


def test_an_anticoagulant_on_page_two_is_found(ehr):
    first = page(medicine("860975"), following=f"{ehr.base}?_getpages=2")
    ehr.routes["/fhir/MedicationRequest"] = Reply(first)
    ehr.routes["/fhir"] = Reply(bundle(medicine(WARFARIN)))
    assert call(ehr.base, prefetched(medicationRequests=first)) == []
    assert "/fhir" in paths(ehr)
    assert call(ehr.base) == []
    assert outcome_of(run(ehr.base)) == (0, "treated")


def test_an_empty_last_page_is_no_fault(ehr):
    ehr.routes["/fhir/2"] = Reply(bundle(total=1))
    first = page(medicine("860975"), following=f"{ehr.base}/2")
    assert outcomes(call(ehr.base, prefetched(medicationRequests=first))) == REVIEW


def endless():
    pages = count()
    return lambda request: Reply(page(following=f"?page={next(pages)}"))


XML = Reply(b'<Bundle xmlns="http://hl7.org/fhir"/>', headers={"Content-Type": "text/xml"})
FAILURES = {
    **{str(status): Reply(operation_outcome(), status) for status in (401, 403, 404, 429, 500)},
    "XML": XML,
    "HTML": Reply(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}),
    "OperationOutcome": Reply(operation_outcome()),
    "cut short": Reply(json.dumps(bundle(medicine(WARFARIN))).encode()[:-9]),
    "endless paging": endless(),
}


@pytest.mark.parametrize("reply", FAILURES.values(), ids=FAILURES)
def test_medicines_that_could_not_be_fetched_are_a_gap_never_an_empty_list(ehr, reply):
    ehr.routes["/fhir/MedicationRequest"] = reply
    cards = call(ehr.base)
    assert outcomes(cards) == VERIFY
    assert "Could not read the medicines" in cards[0].detail
    result = run(ehr.base)
    assert outcome_of(result) == (1, "verify-record")
    assert TOKEN not in result.stdout + result.stderr + cards[0].detail


@responses.activate
@pytest.mark.parametrize("status", [401, 403, 429, 500])
def test_diagnoses_that_could_not_be_fetched_are_a_412_that_names_the_status(status):
    base = "http://127.0.0.1/fhir"
    responses.get(f"{base}/Condition", status=status)
    prefetch = {k: v for k, v in prefetched().items() if k not in ("problems", "diagnoses")}
    with pytest.raises(CallError, match=str(status)) as raised:
        call(base, prefetch)
    assert raised.value.status == 412


def test_a_patient_who_cannot_be_fetched_is_not_assessed(ehr):
    ehr.routes["/fhir/Patient/p1"] = Reply(status=404)
    result = run(ehr.base)
    assert (result.exit_code, result.stdout) == (1, "")
    assert set(paths(ehr)) <= ASKED_FIRST


def test_a_slow_drip_is_cut_off_at_the_deadline(ehr):
    sent = []

    def drip(request):
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 600\r\n\r\n"
        for _ in range(600):
            time.sleep(0.02)
            sent.append(1)
            yield b" "

    ehr.routes["/fhir/MedicationRequest"] = drip
    prefetch = prefetched()
    del prefetch["medicationRequests"]
    assert outcomes(call(ehr.base, prefetch, fetch_deadline=0.3)) == VERIFY
    assert len(sent) < 600


def test_a_404_for_medication_statements_is_none_kept_but_not_on_page_two(ehr):
    del ehr.routes["/fhir/MedicationStatement"]
    assert outcomes(call(ehr.base)) == REVIEW
    first = page(following=f"{ehr.base}/expired")
    assert outcomes(call(ehr.base, prefetched(medicationStatements=first))) == VERIFY


@pytest.mark.parametrize(
    "leading_to",
    [
        lambda other: Reply(page(following=f"{other}/fhir/2")),
        lambda other: Reply(bundle(referring(f"{other}/fhir/Medication/m1"))),
        lambda other: Reply(status=302, headers={"Location": f"{other}/fhir/2"}),
    ],
    ids=["next link", "Medication reference", "redirect"],
)
def test_nothing_follows_a_link_to_a_second_server(ehr, leading_to):
    with serve() as other:
        reply = ehr.routes["/fhir/MedicationRequest"] = leading_to(other.url)
        assert outcomes(call(ehr.base)) == VERIFY
        assert outcome_of(run(ehr.base))[1] == "verify-record"
        if reply.status == 200:
            assert outcomes(call(ehr.base, prefetched(medicationRequests=reply.body))) == VERIFY
    assert other.connections == 0


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply(medication("m1", WARFARIN)), []),
        (Reply(medication("m1", "860975")), REVIEW),
        (Reply(medication("m2", "860975")), VERIFY),
        (Reply(status=403), VERIFY),
    ],
)
def test_a_referenced_medication_is_fetched_once(ehr, reply, outcome):
    ehr.routes["/fhir/Medication/m1"] = reply
    orders = bundle(referring("Medication/m1"), referring("Medication/m1", status="stopped"))
    assert outcomes(call(ehr.base, prefetched(medicationRequests=orders))) == outcome
    assert [request.path for request in ehr.received].count("/fhir/Medication/m1") == 1


def test_of_many_medications_a_bounded_number_are_fetched_the_active_first(ehr):
    ehr.routes["/fhir/Medication/current"] = Reply(medication("current", WARFARIN))
    old = [referring(f"Medication/m{n}", status="stopped") for n in range(100)]
    orders = bundle(*old, referring("Medication/current", on="2015"))
    assert "recommend-review" not in outcomes(call(ehr.base, prefetched(medicationRequests=orders)))
    assert "Medication/current" in paths(ehr)
    assert sum(path.startswith("Medication/") for path in paths(ehr)) == 60


def test_a_medication_is_fetched_whatever_its_name_seems_to_be(ehr):
    ehr.routes["/fhir/Medication/m1"] = Reply(medication("m1", WARFARIN))
    orders = bundle(referring("Medication/m1", "Evening dose per clinic"))
    assert call(ehr.base, prefetched(medicationRequests=orders)) == []


def test_a_base_that_the_settings_do_not_allow_is_not_contacted(ehr, tmp_path):
    allowed = f"{ehr.url}/other"
    with pytest.raises(CallError, match=r"settings.* allow"):
        call(ehr.base, fhir_bases=(allowed,))
    settings = tmp_path / "riskcards.toml"
    settings.write_text(f'fhir_bases = ["{allowed}"]\n')
    result = run(ehr.base, "--config", str(settings))
    assert (result.exit_code, "is not allowed" in result.stderr) == (2, True)
    assert ehr.connections == 0


def test_nothing_more_is_fetched_for_a_patient_out_of_scope(ehr):
    assert call(ehr.base, {"patient": patient(deceasedBoolean=True)}) == []
    orders = bundle(referring("Medication/m1", "Metformin 500 mg tablet"))
    assert call(ehr.base, prefetched(problems=None, medicationRequests=orders)) == []
    assert paths(ehr) == []
    ehr.routes["/fhir/Condition"] = Reply(bundle(condition(HYPERTENSION)))
    assert call(ehr.base) == []
    assert set(paths(ehr)) <= ASKED_FIRST
    (results,) = (each for each in ehr.received if each.path.endswith("Observation"))
    assert "11348-0" in results.target  # History of past illness


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        *((Reply(operation_outcome(), status), REVIEW) for status in (400, 403, 404, 501)),
        (Reply(status=500), VERIFY),
        (Reply(bundle(total=4)), VERIFY),
        (Reply(page(following="expired")), VERIFY),
    ],
)
def test_an_optional_type_is_a_gap_only_if_it_is_offered_and_cut_short(ehr, reply, outcome):
    ehr.routes["/fhir/MedicationDispense"] = reply
    assert outcomes(call(ehr.base, without_dispenses())) == outcome


def test_a_fully_prefetched_chart_with_no_card_due_fetches_nothing(ehr):
    for service in ("af-anticoagulation", "copd-case-finding"):
        request = hook_request(service=service) | {"fhirServer": ehr.base}
        assert cards_for(request, service) == []
    assert ehr.connections == 0


@pytest.mark.parametrize("status", [400, 403])
def test_a_server_that_demands_an_intent_is_given_them_all(ehr, status):
    refusal = Reply(b"One of these is required: patient and intent", status)
    taken = Reply(bundle(medicine(WARFARIN, intent="plan")))
    ehr.routes["/fhir/MedicationRequest"] = lambda r: (
        taken if "plan" in r.query.get("intent", "") else refusal
    )
    failed = operation_outcome(code="required")
    assert outcome_of(run(ehr.base)) == (0, "treated")
    assert "verify-record" not in outcomes(call(ehr.base, prefetched(medicationRequests=failed)))


def test_a_refusal_that_names_nothing_is_worked_round(ehr):
    def fussy(request):
        refused = {"_sort", "combo-code"} & request.query.keys()
        return Reply(status=400) if refused else Reply(bundle())

    ehr.routes["/fhir/Observation"] = fussy
    assert outcome_of(run(ehr.base)) == (0, "recommend-review")
    assert limits.lacking(ehr.base, "Observation") == {"_sort", "combo-code"}


def test_a_warning_that_a_parameter_was_ignored_is_no_caveat(ehr):
    ehr.routes["/fhir/Procedure"] = Reply(bundle(operation_outcome("warning", "not-supported")))
    assert "warned" not in call(ehr.base)[0].detail


def test_a_412_for_an_unlisted_server_names_the_setting(ehr):
    with pytest.raises(CallError, match="fhir_bases"):
        call(ehr.base, fhir_bases=(f"{ehr.url}/other",))
