"""Editing as a clinician does it: quickly, with the Back button, and with a drug in mind."""

import pytest
from playwright.sync_api import expect

from tests.records import AF, condition, observation, patient

expect.set_options(timeout=15_000)


def enter(page, name, text):
    page.fill(f"[name={name}]", text)
    page.press(f"[name={name}]", "Enter")


def save(page):
    page.get_by_role("button", name="Save to EHR").click()
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#save-title")).to_have_text("Saved")


def test_taking_an_anticoagulant_after_a_bleed_is_warned_of(page, show):
    show("af-recent-bleed")
    page.check("[name=anticoagulant][value=yes]")
    expect(page.locator(".finding")).to_have_attribute("data-finding", "recent-bleed")
    expect(page.locator("#anticoagulation h2")).not_to_contain_text("Already treated")
    expect(page.locator(".checks")).to_contain_text("It is not known which anticoagulant")
    expect(page.locator(".handout")).to_contain_text("You have had a serious bleed")
    expect(page.locator(".handout")).not_to_contain_text("Keep taking")


def test_an_entered_drug_and_dose_are_checked_and_can_be_undone(page, show):
    show("af-untreated")
    expect(page.locator("[name=each_mg]")).to_be_disabled()
    page.select_option("[name=drug]", "apixaban")
    page.select_option("[name=per_day]", "2")
    enter(page, "each_mg", "2.5")
    expect(page.locator("[data-finding=dose-too-low]")).to_be_visible()
    expect(page.locator("[name=anticoagulant][value=yes]")).to_be_checked()
    enter(page, "each_mg", "five")
    expect(page.locator(".error")).to_contain_text("Enter a dose above 0")
    page.select_option("[name=drug]", "edoxaban")
    expect(page.locator("[name=each_mg]")).to_have_value("")
    page.check("[name=anticoagulant][value=no]")
    expect(page.locator(".banner .what-if")).to_be_hidden()
    expect(page.locator("[name=drug]")).to_have_value("")


def test_picking_the_dose_option_clears_the_dose_finding_and_is_saved_as_an_edit(page, show, ehr):
    show("af-dose-too-high")
    expect(page.locator("[name=each_mg]")).to_have_value("5")
    expect(page.locator("#options")).to_contain_text("Cockcroft-Gault")
    expect(page.locator("#options")).to_contain_text("Baseline bloods")
    option = page.get_by_role("button", name="Try apixaban 2.5 mg twice daily")
    option.scroll_into_view_if_needed()
    place = option.bounding_box()["y"]
    option.click()
    expect(page.locator("#tried")).to_contain_text("as if taking apixaban 2.5 mg twice daily")
    assert option.bounding_box()["y"] == pytest.approx(place, abs=2)
    expect(page.locator("[data-finding=dose-too-high]")).to_have_count(0)
    expect(page.locator("#hidden-findings")).to_be_visible()
    save(page)
    edits, without = (note["text"] for note in ehr.saved[0]["note"][:2])
    assert "apixaban 2.5 mg twice daily (record: apixaban 5 mg twice daily)" in edits
    assert "Safety: Apixaban" in without


def test_after_back_the_inputs_and_the_scores_agree(page, show, url):
    show("af-untreated")
    page.check("[name=heart_failure][value=yes]")
    page.select_option("[name=drug]", "warfarin")
    page.get_by_label("Unit of Creatinine").select_option("µmol/L")
    expect(page.locator("[name=creatinine]")).to_have_value("88.4")
    page.goto(f"{url}/methods/")
    page.go_back()
    page.wait_for_timeout(300)  # The browser restores forms after the page has loaded.
    expect(page.locator("[data-score=cha2ds2_vasc] .result")).to_have_text("5")
    expect(page.locator("[name=heart_failure][value=no]")).to_be_checked()
    expect(page.locator("[name=drug]")).to_have_value("")
    expect(page.get_by_label("Unit of Creatinine")).to_have_value("mg/dL")


@pytest.mark.parametrize("width", [1280, 380])
@pytest.mark.parametrize("reply_comes", ["during the press", "before the press"])
def test_a_click_straight_after_typing_lands(width, reply_comes, page, show):
    page.set_viewport_size({"width": width, "height": 800})
    show("af-untreated")
    page.locator("[data-field=weight]").evaluate("row => row.scrollIntoView({block: 'center'})")
    page.fill("[name=weight]", "5")  # It is refused, so its row grows.
    box = page.locator("[name=heart_failure][value=yes]").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 4)
    with page.expect_response("**/reassess"):
        page.mouse.down() if reply_comes == "during the press" else page.keyboard.press("Enter")
    page.wait_for_timeout(300)
    if reply_comes == "before the press":
        page.mouse.down()
    page.mouse.up()
    expect(page.locator("[data-score=cha2ds2_vasc] .result strong")).to_have_text("6")
    expect(page.locator("#about-weight .error")).to_be_visible()


def test_retyping_the_records_value_is_no_edit(page, show):
    show("af-dose-too-high")
    for name, other, own in (("creatinine", "150", "142"), ("each_mg", "2.5", "5.0")):
        enter(page, name, other)
        expect(page.locator(".banner .what-if")).to_be_visible()
        enter(page, name, own)
        expect(page.locator(".banner .what-if")).to_be_hidden()


def test_hdl_above_total_cholesterol_is_refused(page, show):
    show([patient(), condition(AF), observation("2093-3", 180, "mg/dL")])
    page.get_by_label("Find an input").fill("hdl")
    enter(page, "hdl", "200")
    expect(page.locator(".error")).to_contain_text("cannot be above the total cholesterol")


def test_a_ratio_typed_as_a_fraction_is_still_after_a_bronchodilator(page, show):
    show("copd-obstruction")
    enter(page, "fev1_fvc", "0.55")
    expect(page.locator("#note")).to_contain_text("FEV1/FVC: 55% (record")
    expect(page.locator("#copd .lead")).to_contain_text("after bronchodilator")


def test_the_title_and_the_note_say_who_the_record_says_it_is(page, show):
    show("af-untreated")
    enter(page, "age", "50")
    page.check("[name=female][value=no]")
    expect(page.locator("#note")).to_contain_text("Sex: male")
    expect(page.locator("#note")).to_contain_text("Marian Example, 78, female (D1001)")
    assert page.title().startswith("Marian Example, ID D1001")


def test_reopening_does_not_save_a_duplicate(page, show, ehr):
    show("af-mechanical-valve")
    save(page)
    show("af-mechanical-valve")
    page.get_by_role("button", name="Save to EHR").click()
    expect(page.locator("#save-title")).to_have_text("Already saved")
    (saved,) = ehr.saved
    assert "mechanical valve" in saved["mitigation"] and "% a year" not in str(saved)


def test_the_points_the_checks_and_the_drugs_history_are_shown(page, show):
    show("af-untreated")
    points = page.locator("[data-score=cha2ds2_vasc] .points div")
    expect(points).to_have_text(
        ["Hypertension+1", "Age 75 or more+2", "Diabetes+1", "Female sex+1"]
    )
    show("af-recent-bleed")
    expect(page.locator("#timelines")).to_contain_text("Warfarin: stopped")
    show("af-well-treated")
    passed = page.get_by_text("Checked, and fine:", exact=True)
    expect(passed).to_be_hidden()
    page.locator(".checks summary").click()
    expect(passed).to_be_visible()
    expect(page.locator("#options")).to_have_count(0)
