import re
from datetime import date

import pytest
from playwright.sync_api import expect

from cds_service.advice import TOPICS
from cds_service.advice.copd import decision as copd
from cds_service.advice.stroke_prevention import decision as stroke
from cds_service.advice.stroke_prevention.outlook import NO_TREATED_RISK_WITH
from cds_service.advice.stroke_prevention.risk import AT_ANY_SCORE
from cds_service.smart.page import handout_words
from cds_service.smart.page.handout import plain_date
from fhir_mapping.dates import parse_when
from tests.clinical import ASPIRIN, GOOD_KIDNEYS, ON_APIXABAN, fev1_fvc, inr, platelets
from tests.launching import DEMO_PATIENTS, Visit, part, words
from tests.records import AF, DIABETES, TODAY, condition, medicine, patient

LETTER_WIDTH_PX, LETTER_HEIGHT_PX = 695, 965  # Inside the margins, at 96 px an inch.


def sheet(html):
    return words(part(html, "<article", "</article>"))


def test_there_are_words_for_every_outcome_finding_and_withheld_figure():
    assert {rule.id for rule in TOPICS["anticoagulant_safety"].rules} == {*handout_words.FINDINGS}
    assert {*stroke.Outcome} == {*handout_words.STROKE_OUTCOMES, "not-applicable"}
    assert {*copd.Outcome} == {*handout_words.LUNG_OUTCOMES, "not-applicable"}
    causes = {*AT_ANY_SCORE, *NO_TREATED_RISK_WITH, *stroke.BLEEDING_HAZARDS, "high_inr"}
    assert causes == {*handout_words.CAUSES}


@pytest.mark.parametrize(
    ("written", "plain"),
    [("1948-02-01", "1 February 1948"), ("1948-02", "February 1948"), ("1948", "1948")],
)
def test_a_date_is_as_exact_as_the_record(written, plain):
    assert plain_date(parse_when(written)) == plain
    assert plain_date(date(2026, 6, 1)) == "1 June 2026"


def test_a_recent_bleed_is_named_and_no_bleeding_figure_is_given(ehr, url):
    html = Visit(ehr, url, *ehr.add(DEMO_PATIENTS["af-recent-bleed"])).page.text
    assert "your recent serious bleed" in sheet(html) and "crowd bleeding" not in html
    assert not re.search(r"\d{4}-\d\d-\d\d", sheet(html))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [("on_dialysis", "your kidney dialysis"), ("mitral_stenosis", "your narrowed heart valve")],
)
def test_untreated_strokes_are_not_set_beside_treated_bleeds(edit, cause, visit):
    text = sheet(visit(condition(AF), condition(DIABETES)).edit(**{edit: "yes"})["html"])
    assert f"Because of {cause}" in text and "have a major bleed" not in text


def test_a_finding_is_explained_to_a_patient_without_af(visit):
    text = sheet(visit(medicine("warfarin 5 mg tablet"), inr(9.2, 2)).page.text)
    assert "urgent check" in text and "much too slow to clot" in text and "black stools" in text
    assert "Keep taking" not in text and "atrial" not in text


def test_routine_monitoring_is_no_alarm(visit):
    text = sheet(visit(condition(AF), ON_APIXABAN, *GOOD_KIDNEYS).page.text)
    assert "Keep taking" in text and "routine checks" in text and "need a check" not in text


def test_the_records_finding_is_not_put_down_to_a_drug_that_is_tried(ehr, url):
    opened = Visit(ehr, url, *ehr.add(DEMO_PATIENTS["af-mechanical-valve"]))
    text = sheet(opened.edit(drug="warfarin")["html"])
    assert "urgent check" in text and "Without the changes: This anticoagulant does not" in text


def test_obstruction_beyond_the_scores_ages_has_a_next_step_and_no_number(visit):
    html = visit(fev1_fvc(55, post=True), age=84).page.text
    assert "narrowed airways" in sheet(html) and "chance of having COPD" not in sheet(html)
    assert "Next step." in part(html, "<main", "</main>") and "Next step:" in html


def pages(page, paper):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format=paper)))


def assert_fits_with_room_to_spare(page):
    """A tenth of the shorter paper is left over, since fonts differ in width."""
    assert (pages(page, "A4"), pages(page, "Letter")) == (1, 1)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": LETTER_WIDTH_PX - 25, "height": 800})  # A4 is narrower.
    needed = "sheet => (sheet.style.minHeight = 0, sheet.offsetHeight)"
    assert page.locator(".handout").evaluate(needed) < 0.9 * LETTER_HEIGHT_PX
    expect(page.locator("main")).to_be_hidden()


@pytest.mark.parametrize(
    "name", ["af-untreated", "af-mechanical-valve", "af-dose-too-high", "copd-case-find"]
)
def test_each_kind_of_handout_is_one_page(name, page, show):
    show(name)
    assert_fits_with_room_to_spare(page)


@pytest.mark.parametrize("with_lungs", [True, False])
def test_the_fullest_handout_is_one_page(with_lungs, page, ehr, new_app, start):
    ehr.refused_scopes = ("patient/AllergyIntolerance.*",)
    who = patient(name=[{"family": "Featherstonehaugh " * 6}])
    ehr.add([who, condition(AF), ON_APIXABAN, medicine(ASPIRIN), platelets(160)])
    url = start(new_app(TODAY, guideline="qstroke-2013"))
    page.goto(ehr.launch_url(f"{url}/smart/launch", "p1"))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    flags = "anticoagulation_ever_declined family_history_chd antiphospholipid_syndrome frailty"
    for name in (*flags.split(), "prosthetic_valve"):
        page.check(f"[name={name}][value=yes]")
    if with_lungs:
        page.check("[name=dyspnoea][value=yes]")
        page.select_option("[name=smoking]", "heavy")
        expect(page.locator(".handout")).to_contain_text("Stopping smoking")
    for text in ("go through the rest", "have a major bleed", " more."):
        expect(page.locator(".handout")).to_contain_text(text)
    assert_fits_with_room_to_spare(page)
    expect(page.locator(".handout .changed")).to_be_visible()
