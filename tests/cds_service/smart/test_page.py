import json
import re
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from html import unescape
from pathlib import Path

import msgspec
import pytest
from typer.testing import CliRunner

from cds_service import demo
from cds_service.advice import TOPICS
from cds_service.advice.edits import EDITABLE
from cds_service.cli import app as cli
from cds_service.fire import build_request
from cds_service.settings import sites
from cds_service.smart.page.figures import Crowd
from fhir_mapping.facts.model import RecordItem
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.record import Record
from scores.catalogue import BY_ID
from tests import records
from tests.cds_service.advice.toys import TOY, toy_rule
from tests.clinical import GOOD_KIDNEYS, ON_APIXABAN
from tests.launching import DEMO_PATIENTS, Visit, part, words
from tests.records import AF, APIXABAN_5, DIABETES, HYPERTENSION, TODAY, condition, medicine


def result(html, score):
    return unescape(part(part(html, f'<tr data-score="{score}">', "</tr>"), "<strong>", "<"))


def filled(html):
    """The solid figures in each array on the screen."""
    figures = re.findall(r'<figure class="crowd (\w+)">(.*?)</figure>', screen(html), re.DOTALL)
    return {kind: len(re.findall(r'class="hit" href="#person" x=', svg)) for kind, svg in figures}


def screen(html):
    return part(html, "<main", "</main>")


@pytest.fixture(scope="module")
def as_printed():
    """What `riskcards assess --json` makes of the demo patients' files, by patient id."""
    folder = str(Path(demo.__file__).with_name("patients"))
    run = CliRunner().invoke(cli, ["assess", folder, "--as-of", str(TODAY), "--json"])
    return {each["patient"]: each for each in map(json.loads, run.stdout.splitlines())}


@pytest.mark.parametrize("name", DEMO_PATIENTS)
def test_card_page_and_json_agree(name, as_printed, ehr, new_app, start):
    (patient_id,) = ehr.add(DEMO_PATIENTS[name])
    app, expected = new_app(TODAY), as_printed[patient_id]
    html = screen(Visit(ehr, start(app), patient_id).page.text)

    client, summaries = app.test_client(), []
    for service in client.get("/cds-services").json["services"]:
        if service["hook"] != "patient-view":
            continue
        call = build_request(service, DEMO_PATIENTS[name])
        for card in client.post(f"/cds-services/{service['id']}", json=call).json["cards"]:
            summaries.append(card["summary"].partition(" (+")[0])
            plain = card["detail"].replace("\\", "").replace("**", "")
            for line in re.findall(r"^(?:Stroke|Major bleeding|Undiagnosed COPD): .*", plain, re.M):
                assert line in words(html)
            for link in card["links"][1:]:
                assert client.get(link["url"]).status_code == 200
    assert all(summary in words(html) for summary in summaries)

    for topic in ("anticoagulation", "copd"):
        assert f'id="{topic}" data-outcome="{expected["advice"][topic]["outcome"]}"' in html
    for score, scored in expected["scores"].items():
        shown = result(html, score)
        if scored["status"] == "not-applicable":
            assert not shown and scored["reason"] in words(html)
        elif not shown:
            assert scored["unit"] == "%" and "Not shown, as each gives only a rate" in html
        elif shown == "over 30%":
            assert scored["value"] > 30
        else:
            places = len(shown.rstrip("%").partition(".")[2])
            assert float(shown.rstrip("%")) == round(scored["value"], places), score

    advice = expected["advice"]
    headlines = [each["summary"] for each in advice.values() if "summary" in each]
    findings = advice["anticoagulant_safety"]["findings"]
    assert all(each["summary"] in words(html) for each in findings)
    headlines += [each["summary"] for each in findings[:1] if "indicator" in each]
    assert sorted(summaries) == sorted(headlines)


def test_the_arrays_show_the_published_rates(visit):
    # CHA2DS2-VASc 4 is 2.80 a year in ATRIA, 1.01 when treated. HAS-BLED 1 is 1.02.
    html = visit(*map(condition, (AF, HYPERTENSION, DIABETES)), age=76).page.text
    assert filled(html) == {"stroke": 3, "treated": 1, "bleeding": 1}
    assert "(ATRIA cohort, CHA2DS2-VASc 4)" in html


@pytest.mark.parametrize(
    ("percent", "card", "rarer"),
    [(0.55, "0.6%", "6 in 1,000"), (0.45, "0.5%", "5 in 1,000"), (0.04, "0.04%", "4 in 10,000")],
)
def test_a_risk_under_one_in_100_fills_part_of_a_figure(percent, card, rarer):
    crowd = Crowd(percent, "about", "")
    assert (crowd.filled, crowd.rarer) == (0, rarer) and 0 < crowd.part < 1
    assert card in crowd.words


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        ({"mechanical_valve": "yes"}, set()),
        ({"mitral_stenosis": "yes"}, {"stroke"}),
        ({"on_dialysis": "yes"}, {"stroke"}),
        ({"pregnancy": "yes"}, {"stroke"}),
        ({"haemorrhagic_stroke": "yes"}, {"stroke"}),
        ({"atrial_fibrillation": "no"}, set()),
    ],
)
def test_treated_risk_is_withheld_where_the_trials_do_not_apply(edit, shown, visit):
    html = visit(condition(AF)).edit(**edit)["html"]
    assert set(filled(html)) == shown and "crowd treated" not in html


def test_qstrokes_notice_goes_wherever_it_is_shown(visit):
    html = visit(condition(AF), guideline="qstroke-2013").page.text
    ids = ("anticoagulation", "outlook", "scores", "curve")
    places = [part(html, f'id="{each}"', "</section>") for each in ids]
    places += [part(html, "<pre", "</pre>"), part(html, "<article", "</article>")]
    assert all("ClinRisk has not checked" in place for place in places)


@pytest.mark.parametrize("guideline", ["esc-2024", "qstroke-2013"])
def test_any_input_can_be_edited_to_either_end(guideline, visit):
    opened = visit(condition(AF), medicine(APIXABAN_5), guideline=guideline)

    def end(predictor, which):
        return str((predictor.limits or predictor.choices or ("no", "yes"))[which])

    for which in (0, -1):
        for kind in ("flag", "number", "choice"):
            names = [n for n in EDITABLE if PREDICTORS[n].kind == kind and n != "deceased"]
            reply = opened.edit(**{name: end(PREDICTORS[name], which) for name in names})
            assert "Not used" not in reply["html"] and reply["edited"]


def test_an_earlier_issue_of_the_current_drug_is_no_caution(visit):
    issues = [records.issue(APIXABAN_5, records.ago(days)) for days in (10, 200)]
    opened = visit(condition(AF), *issues)
    assert 'class="caution"' not in opened.page.text
    assert 'class="caution">Earlier anticoagulant' in opened.edit(anticoagulant="no")["html"]


def test_a_local_model_is_shown_with_its_notice_and_its_own_inputs(visit, monkeypatch):
    def formula(*, years_since_af):
        return 1 + years_since_af

    local = replace(BY_ID["qstroke"], id="ours", formula=formula, notice="Trained here.")
    monkeypatch.setattr(sites, "Site", partial(sites.Site, local_models=(local,)))
    html = visit(condition(AF)).edit(years_since_af="4")["html"]
    assert result(html, "ours") == "5.0%" and 'data-field="years_since_af"' in html
    assert "Trained here." in part(html, "<pre", "</pre>") and "/methods/ours?model=" in html


def test_an_edit_does_not_hide_a_safety_finding(visit):
    opened = visit(condition(AF), condition("Mechanical mitral valve"), medicine(APIXABAN_5))
    html = opened.edit(mechanical_valve="no")["html"]
    assert "with a mechanical valve" in part(html, 'id="hidden-findings"', "</section>")
    assert "urgent check" in part(html, "<article", "</article>")


def test_advice_that_an_edit_overturns_is_still_given(visit, ehr):
    opened = visit(condition(AF), condition(DIABETES))
    html = opened.edit(anticoagulant="yes")["html"]
    assert "Without your edits: Review anticoagulation" in screen(html)
    note, handout = part(html, "<pre", "</pre>"), words(part(html, "<article", "</article>"))
    assert "the record gives:\n- Stroke prevention: Review anticoagulation" in note
    assert "Stroke prevention, with the edits: On an anticoagulant" in note
    assert "supposes that you take an anticoagulant" in handout and "Keep taking" not in handout
    assert "the advice is different" in handout
    opened.save(opened.ticket(anticoagulant="yes"))
    assert ehr.saved[0]["code"]["text"].endswith("with edited inputs")
    assert "Review anticoagulation" in ehr.saved[0]["note"][1]["text"]
    assert "Without your edits" not in opened.edit(hypertension="yes")["html"]


def test_the_handout_does_not_credit_an_edit_to_the_record(visit):
    opened = visit(condition(DIABETES), ON_APIXABAN, *GOOD_KIDNEYS)
    html = opened.edit(atrial_fibrillation="yes", anticoagulant="no", dyspnoea="yes")["html"]
    advice = words(part(html, "<article", "</article>")).partition("differ from your record")[2]
    assert "assumes that you have atrial" in advice and "You take no anticoagulant" in advice
    assert "your record" not in advice.lower()


def test_an_edit_uses_the_kept_record_until_it_is_reloaded(visit, ehr):
    opened = visit(condition(AF))
    ehr.add([records.patient(), condition(AF), condition(DIABETES)])
    assert result(opened.edit(hypertension="yes")["html"], "cha2ds2_vasc") == "2"
    assert result(opened.edit(reload=True, hypertension="yes")["html"], "cha2ds2_vasc") == "3"


def test_unread_diagnoses_are_unknown_and_can_be_filled_in(visit, ehr):
    ehr.refused_scopes = ("patient/Condition.*",)
    opened = visit(condition(AF))
    assert "Gaps in the record" in screen(opened.page.text) and not filled(opened.page.text)
    assert 'class="field unknown" data-field="atrial_fibrillation"' in opened.page.text
    assert "at least" in words(part(opened.edit(atrial_fibrillation="yes")["html"], "<figc", "</f"))


@pytest.mark.parametrize("body", [b"{", b'{"values": {"age": 70}}', b'{"values": {"x": "1"}}'])
def test_a_malformed_edit_is_refused(body, visit):
    reply = visit().post("reassess", data=body)
    assert reply.status_code == 400 and reply.json()["detail"]


def test_a_live_page_counts_an_order_from_a_zone_that_has_reached_tomorrow(ehr, new_app, start):
    tomorrow = date.today() + timedelta(days=1)
    order = medicine(APIXABAN_5, on=f"{tomorrow}T00:00:00+14:00")
    ehr.add([records.patient(80), condition(AF), order])
    page = Visit(ehr, start(new_app()), "p1").page.text
    assert "no anticoagulant found" not in words(page).lower()
    assert "apixaban" in words(page).lower()


def test_only_inputs_that_can_change_the_page_are_offered(visit):
    offered = re.findall(r'data-field="(\w+)"', visit(condition(AF)).page.text)
    assert len(offered) == len(set(offered))
    assert {"inr", "varices", "recent_cardioversion", "frailty", "each_mg"} <= set(offered)
    assert {"af_care_invitation", "recorded_chads2", "years_since_af"}.isdisjoint(offered)


def test_the_kept_record_is_the_one_that_was_read():
    stay = {"resourceType": "Encounter", "id": "e1", "status": "finished", "class": {"code": "IMP"}}
    stay |= {"subject": {"reference": "Patient/p1"}, "period": {"start": "2026-05-01"}}
    undated = condition(AF, on=None, encounter={"reference": "Encounter/e1"})
    who = records.patient(generalPractitioner=[{"reference": "Practitioner/g1"}])
    unread = condition({"coding": [{"system": "urn:local", "code": "x1", "display": "Gout"}]})
    record = records.record_of(who, stay, undated, unread, ON_APIXABAN, *GOOD_KIDNEYS)
    kinds = {type(item).__name__ for item in record.items}
    assert {"Visit", "Unmatched", "Medicine", "Person", "Measurement"} <= kinds
    again = Record(
        "p1", msgspec.msgpack.decode(msgspec.msgpack.encode(record.items), type=list[RecordItem])
    )
    assert set(again.items) == set(record.items) and again.gaps == record.gaps


@pytest.mark.parametrize("name", DEMO_PATIENTS)
def test_the_kept_record_gives_the_same_page(name, ehr, url):
    opened = Visit(ehr, url, *ehr.add(DEMO_PATIENTS[name]))
    assert opened.edit()["html"] in opened.page.text


@pytest.mark.parametrize("has_card", [True, False])
def test_a_new_topic_appears_everywhere_unless_it_only_makes_a_list(
    has_card, visit, ehr, monkeypatch
):
    toy = replace(TOY, rules=(toy_rule,), listing=TOY.listing if has_card else None)
    monkeypatch.setitem(TOPICS, toy.id, toy)
    opened = visit(condition(AF), condition("78275009"), ON_APIXABAN, *GOOD_KIDNEYS)
    opened.save(opened.ticket())
    html = opened.page.text
    for place in (screen(html), part(html, "<pre", "</pre>"), ehr.saved[0]["mitigation"]):
        assert ("A toy card" in place, "a toy finding" in place) == (has_card, has_card)
    assert ("about this: Toy" in part(html, "<article", "</article>")) is has_card


def test_choosing_the_records_own_drug_again_undoes_a_no(visit):
    opened = visit(condition(AF), ON_APIXABAN)
    assert opened.edit(anticoagulant="no", drug="apixaban")["edited"] == []


@pytest.mark.parametrize(
    ("name", "text"), [("drug", "aspirin"), ("each_mg", "0"), ("each_mg", "1001"), ("per_day", "5")]
)
def test_a_drug_or_dose_that_cannot_be_used_is_refused_and_blocks_a_save(name, text, visit):
    opened = visit(condition(AF), ON_APIXABAN)
    assert "Not used." in part(opened.edit(**{name: text})["html"], f'id="about-{name}"', "</div>")
    assert opened.post("review", json={"values": {name: text}}).json()["step"] == "invalid"


@pytest.mark.parametrize(("creatinine", "is_refused"), [("450", True), ("4.5", False)])
def test_the_note_and_the_handout_say_that_an_entry_was_not_used(creatinine, is_refused, visit):
    html = visit(condition(AF)).edit(creatinine=creatinine)["html"]
    assert ("Creatinine was not used" in part(html, 'id="note"', "</pre>")) is is_refused
    assert ("could not be used" in part(html, 'class="handout"', "</article>")) is is_refused
