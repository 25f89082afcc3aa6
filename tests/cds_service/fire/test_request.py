import copy

import pytest

from cds_service.fire import FireError, build_request
from cds_service.fire.records import at
from tests.cds_service.fire.sample import LOINC, SNOMED, bundle, concept

MINE = "patient={{context.patientId}}"
ORDER = {"resourceType": "MedicationRequest", "medicationCodeableConcept": concept("urn:drug", "9")}


def fetched(template, records=None, **options):
    service = {"hook": "patient-view", "prefetch": {"key": template}}
    return build_request(service, records or bundle(), **options)["prefetch"]["key"]


def ids(found):
    return at(found, "entry", "resource", "id")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (f"Condition?{MINE}", ["af", "htn"]),
        ("Condition?subject=Patient/p1", ["af", "htn"]),
        ("Condition?patient=p2", []),
        (f"Condition?{MINE}&category=problem-list-item", ["af"]),
        (f"Condition?{MINE}&category=encounter-diagnosis", ["htn"]),
        (f"Condition?{MINE}&code={SNOMED}|49436004,{SNOMED}|1", ["af"]),
        (f"Condition?{MINE}&code={LOINC}|49436004", []),
        (f"Condition?{MINE}&clinical-status=active", ["htn"]),
        (f"MedicationRequest?{MINE}&status=stopped,completed", ["coded"]),
        ("Medication?_id=m1,m2", ["m1"]),
        (f"Observation?{MINE}&date=ge2022-12-31", ["w2024", "w2022"]),
        (f"Observation?{MINE}&date=gt2022-12-31", ["w2024"]),
        (f"Observation?{MINE}&date=lt2022", ["w2020"]),
        (f"Observation?{MINE}&date=ge2021&date=le2022-01-01", ["w2022"]),
        (f"Observation?{MINE}&date=2020-07", ["w2020"]),
        (f"Observation?{MINE}&_sort=date", ["w2020", "w2022", "w2024"]),
        (f"Observation?{MINE}&code=29463-7&_sort=-date&_count=1", ["w2024"]),
    ],
)
def test_search(query, expected):
    assert ids(fetched(query)) == expected


def test_a_short_page_links_to_the_rest():
    (link,) = fetched(f"Observation?{MINE}&_count=2")["link"]
    rest = fetched(link["url"].rpartition("/")[2])
    assert (link["relation"], ids(rest), "link" in rest) == ("next", ["w2022"], False)


def test_an_empty_search_has_no_entry_and_a_missing_resource_is_null():
    assert "entry" not in fetched(f"Procedure?{MINE}")
    assert fetched("Practitioner/{{userPractitionerId}}") is None


def test_references_resolve_within_the_prefetch():
    found = fetched(f"MedicationRequest?{MINE}&status=active&_include=MedicationRequest:medication")
    order, drug = found["entry"]
    assert order["resource"]["medicationReference"]["reference"] == drug["fullUrl"] == "urn:uuid:bb"
    assert order["resource"]["subject"] == {"reference": "Patient/p1"}
    assert (found["total"], drug["search"]["mode"]) == (1, "include")


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (f"Procedure?{MINE}&code:in=urn:set", "code:in"),
        (f"Condition?{MINE}&_sort=severity", "_sort=severity"),
        (f"Condition?{MINE}&_count=many", "_count=many"),
        (f"Observation?{MINE}&date=ap2020", "date=ap2020"),
        (f"Condition?{MINE}&_include=*", "_include=*"),
        ("Patient/{{context.patientId}}/$everything", "$everything"),
        ("Encounter/{{context.encounterId}}", "{{context.encounterId}}"),
    ],
)
def test_what_cannot_be_run_is_left_out_with_a_note(template, cause):
    notes = []
    service = {"hook": "patient-view", "prefetch": {"key": template}}
    assert "prefetch" not in build_request(service, bundle(), notes=notes)
    assert cause in notes[0]


def test_several_patients_need_a_choice():
    with pytest.raises(FireError, match="2 Patients"):
        fetched("Patient/p1", [bundle("p1"), bundle("p2")])


def test_draft_orders_are_made_out_to_the_patient_and_selected():
    context = build_request({"hook": "order-select"}, bundle(), draft_orders=ORDER)["context"]
    (order,) = at(context, "draftOrders", "entry", "resource")
    assert (order["status"], order["subject"]) == ("draft", {"reference": "Patient/p1"})
    assert context["selections"] == [f"MedicationRequest/{order['id']}"]
    with pytest.raises(FireError, match="draft order"):
        build_request({"hook": "order-sign"}, bundle())


def test_epic_names_drugs_only_by_reference_and_warns_in_every_search():
    found = fetched(f"MedicationRequest?{MINE}&_include=MedicationRequest:medication", ehr="epic")
    *orders, warning = at(found, "entry", "resource")
    assert at(orders, "medicationReference", "display") == ["Warfarin", "Aspirin"]
    assert not at(orders, "medicationCodeableConcept")
    assert warning["issue"][0]["code"] == "suppressed"
    drug = fetched(orders[1]["medicationReference"]["reference"], ehr="epic")
    assert at(drug, "code", "coding", "code") == ["2"]
    empty = fetched(f"Procedure?{MINE}", ehr="epic")
    assert at(empty, "entry", "resource", "issue", "details", "coding", "code") == ["4101"]


def test_epic_refuses_a_bare_observation_search_and_drops_only_harmless_statuses():
    assert fetched(f"Observation?{MINE}", ehr="epic")["issue"][0]["severity"] == "error"
    assert "clinicalStatus" not in fetched("Condition/htn", ehr="epic")
    refuted = bundle()
    refuted["entry"][2]["resource"]["verificationStatus"] = concept("urn:status", "refuted")
    assert "verificationStatus" in fetched("Condition/htn", refuted, ehr="epic")


def test_epic_contains_the_drug_of_a_draft_order():
    request = build_request({"hook": "order-sign"}, bundle(), draft_orders=ORDER, ehr="epic")
    (order,) = at(request, "context", "draftOrders", "entry", "resource")
    assert order["medicationReference"]["reference"] == "#" + order["contained"][0]["id"]
    assert request["extension"]["com.epic.cdshooks.request.bpa-trigger-action"] == "23"
    assert request["context"]["userId"].startswith("PractitionerRole/")


def test_oracle_ignores_code_pages_observations_and_reports_home_medicines():
    assert ids(fetched(f"Condition?{MINE}&code=1", ehr="oracle")) == ["af", "htn"]
    order = fetched("MedicationRequest/linked", ehr="oracle")
    assert (order["intent"], order["reportedBoolean"], len(order["contained"])) == ("plan", True, 1)
    weight = bundle()["entry"][3]["resource"]
    many = [bundle(), *({**weight, "id": str(n)} for n in range(250))]
    page = fetched(f"Observation?{MINE}&_sort=date", many, ehr="oracle")
    assert (len(page["entry"]), ids(page)[0], len(page["link"])) == (50, "w2024", 1)
    assert len(fetched(f"Observation?{MINE}&_count=999", many, ehr="oracle")["entry"]) == 200


@pytest.mark.parametrize("ehr", ["standard", "epic", "oracle", "minimal"])
def test_the_records_are_not_changed(ehr):
    records = bundle()
    before = copy.deepcopy(records)
    service = {"hook": "patient-view", "prefetch": {"key": f"MedicationRequest?{MINE}"}}
    request = build_request(service, records, ehr=ehr)
    assert records == before
    assert ("prefetch" in request) == (ehr != "minimal")
