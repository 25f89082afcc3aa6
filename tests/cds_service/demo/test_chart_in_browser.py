"""The chart shows what the engine read, and what it checked."""

import json
import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests import records as r
from tests.cds_service.demo.clicks import choose, press

LOINC = "http://loinc.org"


def ago(days):
    return str(date.today() - timedelta(days))


def named(code, system, text):
    return r.concept(code, system) | {"text": text}


def upload(page, demo, *resources):
    page.goto(demo.url)
    whole = r.bundle(r.patient(birthDate=ago(81 * 366)), r.condition(r.AF), *resources)
    choose(page, "mine.json", json.dumps(whole).encode())
    page.wait_for_url("**/patients/*")


def rows(page, text):
    return page.locator("#record li:visible", has_text=re.compile(text, re.I))


def apixaban(**fields):
    return r.medicine("apixaban 5 mg tablet", on=ago(100), sig="1 tablet twice daily", **fields)


def test_the_preliminary_creatinine_that_raised_the_card_is_shown(page, demo):
    def creatinine(value, days, status):
        code = named("2160-0", LOINC, "Creatinine")
        return r.creatinine(value, ago(days)) | {"status": status, "code": code}

    weight = r.observation("29463-7", 70, "kg", ago(30))
    results = [creatinine(0.9, 60, "final"), creatinine(1.8, 2, "preliminary")]
    upload(page, demo, apixaban(), weight, *results, creatinine(9, 1, "entered-in-error"))
    expect(page.locator("#cards h3")).to_contain_text("above the label's 2.5 mg")
    expect(rows(page, r"1\.8 mg/dL")).to_contain_text("preliminary")
    expect(rows(page, r"\s9 mg/dL")).to_contain_text("entered in error not assessed")


def test_a_do_not_give_order_is_not_listed_as_current(page, demo):
    upload(page, demo, apixaban(doNotPerform=True))
    expect(rows(page, "apixaban")).to_contain_text("do not give")
    expect(page.locator("#record")).not_to_contain_text("taking")
    expect(page.get_by_label("In place of")).to_have_count(0)


def test_an_active_order_that_has_run_its_course_says_so(page, demo):
    course = r.medicine("clarithromycin 500 mg", on=ago(90), sig="1 twice daily for 7 days")
    upload(page, demo, course)
    expect(rows(page, "clarithromycin")).to_contain_text(f"ended on {ago(84)}")


@pytest.mark.parametrize(
    ("system", "codes"), [(LOINC, ("8462-4", "8480-6")), (r.SNOMED, ("271650006", "271649006"))]
)
def test_blood_pressure_is_systolic_over_diastolic(page, demo, system, codes):
    parts = [
        {"code": r.concept(code, system), "valueQuantity": {"value": value, "code": "mm[Hg]"}}
        for code, value in zip(codes, (86, 148), strict=True)
    ]
    code = named("85354-9", LOINC, "Blood pressure")
    panel = r.resource("Observation", status="final", code=code, effectiveDateTime=ago(3))
    upload(page, demo, panel | {"component": parts})
    expect(rows(page, "Blood pressure")).to_contain_text("148/86 mmHg")


def test_a_diagnosis_has_the_date_that_its_encounter_gave_it(page, demo):
    stay = r.resource("Encounter", status="finished", period={"start": ago(20), "end": ago(15)})
    link = {"reference": f"Encounter/{stay['id']}"}
    upload(page, demo, stay, r.condition(named(r.STROKE, r.SNOMED, "Stroke"), None, encounter=link))
    expect(rows(page, "Stroke")).to_contain_text(f"dated by its encounter {ago(20)}")


def test_an_anticoagulants_timeline_has_its_order_and_dispenses(page, demo):
    page.goto(f"{demo.url}/patients/af-interaction")
    expect(page.locator("#record h4")).to_have_text(
        f"Rivaroxaban: taking since {ago(77)}, supplied until {ago(-12)}"
    )
    expect(rows(page, "rivaroxaban")).to_contain_text(["dispensed", "dispensed", "ran out", "meal"])


def test_what_was_checked_is_shown_with_a_card_and_without(page, demo):
    page.goto(f"{demo.url}/patients/af-well-treated")
    expect(page.locator("#cards")).to_contain_text(re.compile("Checked, and fine:.*upper dose"))
    page.goto(f"{demo.url}/patients/af-high-inr")
    expect(page.locator("#checks")).to_contain_text("Found: Warfarin with an INR of 8.6")
    upload(page, demo, apixaban())
    unchecked = page.locator(".checked dd", has_text="Not checked:").first
    expect(unchecked).to_contain_text(re.compile("creatinine|weight"))


def test_every_date_is_written_one_way(page, demo):
    page.goto(f"{demo.url}/patients/af-untreated")
    with_card = page.inner_text("main")
    press(page, "Accept: Anticoagulation review")
    expect(page.get_by_role("status")).to_be_visible()
    for text in (with_card, page.inner_text("main")):
        assert re.search(r"born \d{4}-\d\d-\d\d", text)
        assert not re.search(r"\d [A-Z][a-z]+ \d{4}|\d/\d+/\d{4}", text)


def test_a_bare_code_has_the_name_that_the_card_gives_it(page, demo):
    upload(page, demo, r.medicine(r.APIXABAN_5, on=ago(10)), r.condition("999999999"))
    expect(rows(page, "atrial fibrillation")).to_have_count(1)
    expect(rows(page, "apixaban 5 MG Oral Tablet")).to_have_count(1)
    expect(rows(page, "999999999")).to_have_count(1)
