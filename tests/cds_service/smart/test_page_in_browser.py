from urllib.parse import urlencode

import pytest
import requests
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from cds_service.fire import build_request
from tests.launching import DEMO_PATIENTS
from tests.records import AF, SNOMED, concept, condition, patient

expect.set_options(timeout=15_000)


def score(page, name="cha2ds2_vasc"):
    return page.locator(f"[data-score={name}] .result strong")


def answer(page, label, value):
    page.get_by_role("radiogroup", name=label, exact=True).get_by_label(value).check()


def violations(page):
    return [
        (each["id"], each["nodes"][0]["html"]) for each in Axe().run(page).response["violations"]
    ]


def test_from_card_to_launch_to_edit_to_save_in_a_frame(page, ehr, url):
    (patient_id,) = ehr.add(DEMO_PATIENTS["af-untreated"])
    services = requests.get(f"{url}/cds-services").json()["services"]
    service = next(each for each in services if each["id"] == "af-anticoagulation")
    call = build_request(service, DEMO_PATIENTS["af-untreated"])
    (card,) = requests.post(f"{url}/cds-services/{service['id']}", json=call).json()["cards"]
    source = ehr.launch_url(card["links"][0]["url"], patient_id)
    page.goto(f"{ehr.origin}/frames?{urlencode({'src': source})}")
    app = page.frame_locator("iframe")
    expect(app.locator("#anticoagulation .lead")).to_have_text(card["summary"])

    answer(app, "Heart failure", "Yes")
    expect(score(app)).to_have_text("6")
    expect(app.locator("[data-score=cha2ds2_vasc] .was")).to_have_text("was 5")
    app.get_by_role("button", name="Copy note").click()
    app.get_by_role("button", name="Copy", exact=True).click()
    expect(app.locator("#copied")).to_have_text("Copied.")
    app.get_by_role("button", name="Close").click()

    app.get_by_role("button", name="Save to EHR").click()
    dialog = app.get_by_role("dialog")
    expect(dialog).to_contain_text("Heart failure: yes (record: no)")
    dialog.get_by_role("button", name="Save").click()
    assert ehr.saved == []
    dialog.get_by_role("checkbox").check()
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("heading")).to_have_text("Saved")
    (saved,) = ehr.saved
    assert "Heart failure: yes" in saved["note"][0]["text"]
    assert "CHA2DS2-VASc 6" in saved["mitigation"]


def test_by_keyboard_alone_with_focus_kept_and_changes_announced(page, show, ehr):
    def tab_to(target, key="Tab"):
        for _ in range(60):
            page.keyboard.press(key)
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    show("af-untreated")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    tab_to(page.locator("[name=heart_failure][value=no]"))
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#said")).to_contain_text("1 edited input. AF, CHA2DS2-VASc 6")
    expect(page.locator("[name=heart_failure][value=yes]")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(score(page)).to_have_text("5")
    expect(page.locator("[data-field=heart_failure] input:focus")).to_have_count(1)
    expect(page.locator("[name=heart_failure][value=no]")).to_be_checked()

    tab_to(page.get_by_role("button", name="Save to EHR"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    for key in ("Tab", "Space", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Save to EHR")).to_be_focused()
    assert len(ehr.saved) == 1


def test_a_reply_does_not_wipe_what_is_being_typed(page, show):
    show("af-untreated")
    held = []
    page.route("**/reassess", lambda route: held.append(route), times=1)
    page.fill("[name=age]", "60")
    with page.expect_request("**/reassess"):
        page.fill("[name=systolic_bp]", "17")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(score(page)).to_have_text("3")
    expect(page.locator("[name=systolic_bp]")).to_have_value("17")


def test_units_a_refused_value_and_undoing_all(page, show):
    show("af-dose-too-high")
    field, unit = page.locator("[name=creatinine]"), page.get_by_label("Unit of Creatinine")
    expect(field).to_have_value("142")
    unit.select_option("mg/dL")
    expect(field).to_have_value("1.61")
    field.fill("80")
    field.press("Enter")
    expect(page.locator(".error")).to_have_text("Not used. Enter a number from 0.1 to 30 mg/dL.")
    unit.select_option("µmol/L")
    expect(page.locator("#about-creatinine")).to_have_text("Edited Record: 142 µmol/L")
    page.get_by_role("button", name="Undo all").click()
    expect(field).to_have_value("142")
    expect(page.locator(".banner .what-if")).to_be_hidden()


def test_finding_an_input_in_a_closed_group(page, show):
    show("af-untreated")
    page.get_by_label("Find an input").fill("mechanical")
    answer(page, "Mechanical heart valve", "Yes")
    expect(page.locator("#outlook")).to_contain_text("Stroke risk is high")
    expect(page.locator(".field:visible")).to_have_count(1)


def test_an_input_is_found_by_its_everyday_name_or_us_spelling(page, show):
    show("af-untreated")
    sought = {"Blood pressure": "systolic_bp", "hemoglobin": "haemoglobin", "haem": "haemoglobin"}
    sought |= {"renal": "creatinine", "CHF": "heart_failure", "HTN": "hypertension"}
    sought |= {
        "Hb": "haemoglobin",
        "FEV1/FVC": "fev1_fvc",
        "renal disease": "chronic_kidney_disease",
    }
    for words, name in sought.items():
        page.get_by_label("Find an input").fill(words)
        expect(page.locator(f"[data-field={name}]")).to_be_visible()
        expect(page.locator("[data-field=diabetes]")).to_be_hidden()


def test_the_inputs_say_that_there_are_more_until_their_end(page, show):
    on_top = """hint => {
        const box = hint.getBoundingClientRect();
        return box.bottom < innerHeight && document.elementFromPoint(box.x + 50, box.y + 9) === hint
    }"""
    show("af-untreated")
    assert page.locator(".more").evaluate(on_top)
    page.locator("#inputs").evaluate("panel => panel.scrollTo(0, panel.scrollHeight)")
    assert not page.locator(".more").evaluate(on_top)


def test_an_edit_that_does_not_arrive_is_taken_back(page, show):
    show("af-untreated")
    page.route("**/reassess", lambda route: route.abort())
    page.locator("[name=heart_failure][value=yes]").click()
    expect(page.get_by_role("alert")).to_contain_text("That change was not made")
    expect(page.locator("[name=heart_failure][value=no]")).to_be_checked()


def test_the_record_leaves_the_screen_when_access_has_ended(page, show, ehr):
    show("af-untreated")
    ehr.tokens.revoke_all()
    ehr.refreshes.revoke_all()
    page.get_by_role("button", name="Reload the record").click()
    expect(page.locator("h1")).to_have_text("Your session has ended")


def test_script_in_a_name_and_a_diagnosis_stays_text(page, show):
    script = '"><img src=x onerror=alert(1)><script>alert(1)</script>'
    diagnosis = concept(AF, SNOMED, script) | {"text": script}
    show([patient(name=[{"family": script}]), condition(diagnosis)])
    answer(page, "Diabetes", "Yes")
    expect(score(page)).to_have_text("2")
    page.get_by_role("button", name="Save to EHR").click()
    for place in ("h1", ".factors", "#about-atrial_fibrillation", "#note", ".handout", "#save"):
        expect(page.locator(place)).to_contain_text(script)
    expect(page.locator("body img, body script")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "width"),
    [("af-consider", 1280), ("af-mechanical-valve", 360), ("copd-case-find", 360)],
)
def test_axe_passes_and_nothing_overflows(name, width, page, show):
    page.set_viewport_size({"width": width, "height": 800})
    show(name)
    page.fill("[name=age]", "7")
    answer(page, "Sex", "Female")
    expect(page.locator(".banner .what-if")).to_contain_text("1 input edited")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_axe_passes_in_the_dialogs_and_on_the_method_pages(page, show, url):
    show("af-untreated")
    for button in ("Copy note", "Save to EHR"):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        assert violations(page) == []
        page.keyboard.press("Escape")
    for path in ("", "atria"):
        page.goto(f"{url}/methods/{path}")
        assert violations(page) == []
