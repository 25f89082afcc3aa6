from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment

from fhir_mapping.client.rest import Created, FhirClient
from tests.launching import DEMO_PATIENTS, Visit, part, words
from tests.records import AF, DIABETES, TODAY, condition, creatinine, patient


def test_what_was_reviewed_is_written_once(visit, ehr):
    opened = visit(condition(AF))
    ticket = opened.ticket(diabetes="yes")
    assert ehr.saved == []
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(opened.save, [ticket] * 4)].count("saved") == 1
    again = opened.post("review", json={"values": {"diabetes": "yes"}})
    assert again.json()["step"] == "already"
    (saved,) = ehr.saved
    assert "Diabetes: yes (record: no)" in saved["note"][0]["text"]
    assert saved["performer"] == {"reference": "Practitioner/demo"}


def test_it_needs_confirmation_the_csrf_token_and_usable_edits(visit, ehr):
    opened = visit(condition(AF))
    form = {"ticket": opened.ticket()}
    assert opened.post("save", data=form).status_code == 400
    stranger = {"data": form | {"confirmed": "yes"}, "headers": {"X-CSRF-Token": "other"}}
    assert opened.post("save", **stranger).status_code == 403
    assert opened.post("review", json={"values": {"age": "7"}}).json()["step"] == "invalid"
    assert ehr.saved == []


def test_it_needs_the_scope(visit, ehr):
    ehr.refused_scopes = ("patient/RiskAssessment.*",)
    opened = visit(condition(AF))
    assert "Save to EHR" not in opened.page.text
    assert opened.post("review", json={}).status_code == 403


def test_only_a_write_that_surely_failed_can_be_tried_again(visit, monkeypatch):
    replies = [Created(failure="timed out", uncertain=True), Created(failure="refused")]
    monkeypatch.setattr(FhirClient, "create", lambda *_: replies.pop())
    opened = visit(condition(AF))
    assert opened.save(opened.ticket()) == "failed"
    assert opened.save(ticket := opened.ticket()) == "uncertain"
    assert opened.save(ticket) == opened.post("review", json={}).json()["step"] == "uncertain"


def step(opened, **typed):
    return opened.post("review", json=typed).json()["step"]


def test_it_is_not_saved_again_from_another_launch_or_worker(visit, ehr, new_app, start):
    first = visit(condition(AF))
    second = Visit(ehr, start(new_app(TODAY)), "p1")
    reviewed_meanwhile = second.ticket()
    assert first.save(first.ticket()) == "saved"
    assert second.save(reviewed_meanwhile) == step(second) == "already"
    assert len(ehr.saved) == 1


def test_a_changed_record_or_another_patient_can_be_saved(visit, ehr, url):
    opened = visit(condition(AF))
    opened.save(opened.ticket())
    ehr.add([patient(), condition(AF), condition(DIABETES)])
    assert step(opened, reload=True) == step(Visit(ehr, url, "p2")) == "review"


def test_the_same_edits_in_another_order_or_unit_are_the_same_assessment(visit):
    opened = visit(condition(AF), creatinine(1.0))
    opened.save(opened.ticket(diabetes="yes", haemoglobin="11", drug="edoxaban"))
    again = {"drug": "edoxaban", "haemoglobin": "110", "diabetes": "yes"}
    assert step(opened, values=again, units={"haemoglobin": "g/L"}) == "already"
    assert step(opened, values=again | {"each_mg": "30"}, units={"haemoglobin": "g/L"}) == "review"


def test_a_later_launch_warns_of_a_save_that_was_never_confirmed(visit, ehr, url, monkeypatch):
    monkeypatch.setattr(FhirClient, "create", lambda *_: Created(failure="lost", uncertain=True))
    opened = visit(condition(AF))
    assert "sent earlier" not in opened.post("review", json={}).json()["html"]
    opened.save(opened.ticket())
    assert "sent earlier" in Visit(ehr, url, "p1").post("review", json={}).json()["html"]


@pytest.mark.parametrize("name", DEMO_PATIENTS)
def test_what_is_saved_and_copied_is_what_the_page_shows(name, ehr, url):
    (patient_id,) = ehr.add(DEMO_PATIENTS[name])
    opened = Visit(ehr, url, patient_id)
    opened.save(opened.ticket())
    (saved,) = ehr.saved
    RiskAssessment.model_validate(saved)
    html = opened.page.text
    screen, note = words(part(html, "<main", "</main>")), unescape(part(html, "<pre", "</pre>"))
    assert len(saved["prediction"]) == html.count("<tr data-score=")
    for prediction in saved["prediction"]:
        row = part(html, f'<tr data-score="{prediction["outcome"]["coding"][0]["code"]}">', "</tr>")
        assert ("probabilityDecimal" in prediction) == ("%" in row)
    assert len(saved.get("reasonCode", ())) == html.count("data-finding=")
    for finding in saved.get("reasonCode", ()):
        assert all(finding["text"] in each for each in (screen, note, saved["mitigation"]))
    assert all(each["text"].replace("\\", "") in note for each in saved["note"])
