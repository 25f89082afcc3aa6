import gzip
import json
from datetime import date

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from cds_service.demo.roster import demo_bundle
from tests.cds_service.demo.clicks import choose, order, press

SCRIPT = "<img src=x onerror=alert(1)><script>alert(1)</script>"


def open_app(page):
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Risk calculator").click()
    opened.value.wait_for_url("**/smart/app/*/")
    return opened.value


def tab_to(page, text):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText").startswith(text):
            return
    raise AssertionError(f"Tab never reaches {text}")


def test_card_to_override_to_silence_to_reset_by_keyboard(page, demo):
    page.goto(demo.url)
    for control, shows in [
        ("Marian Example", "no anticoagulant found"),
        ("Override", "Why override this card?"),
        ("Patient declines", "Silenced for 180 days"),
    ]:
        tab_to(page, control)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name=shows)).to_be_visible()
    page.reload()
    expect(page.get_by_role("article")).to_have_count(0)
    page.get_by_text("feedback · HTTP 200").click()
    expect(page.get_by_text("Items recorded: 1.")).to_be_visible()
    tab_to(page, "Reset my answers")
    page.keyboard.press("Enter")
    expect(page.get_by_role("article")).to_contain_text("no anticoagulant found")


def test_an_order_is_checked_and_never_silenced(page, demo):
    page.goto(f"{demo.url}/patients/af-well-treated?guideline=nice-ng196")
    expect(page.locator("#cards")).to_contain_text("On an anticoagulant: apixaban")
    order(page, "rivaroxaban", "20", "once daily")
    expect(page.locator("#order article")).to_contain_text("More than one anticoagulant")
    press(page, "Override")
    press(page, "Not now")
    expect(page.locator("#order article")).to_contain_text("an order check is never silenced")
    expect(page.locator("[aria-current]")).to_have_text("NICE")


def test_a_switch_is_no_duplicate_and_its_dose_is_checked(page, demo):
    page.goto(f"{demo.url}/patients/af-well-treated")
    order(page, "Xarelto", "20 mg", "once daily", "apixaban 5 MG Oral Tablet")
    expect(page.get_by_role("status")).to_contain_text("No card for Xarelto 20 mg once daily, in")
    order(page, "Xarelto", "20", "twice daily")
    expect(page.locator("#order h3")).to_contain_text("Rivaroxaban 20 mg twice daily is above")
    expect(page.locator("#order")).not_to_contain_text("More than one anticoagulant")


def test_a_drug_that_no_check_knows_is_not_passed_as_fine(page, demo):
    page.goto(f"{demo.url}/patients/af-well-treated")
    order(page, SCRIPT, "5", "daily")
    expect(page.get_by_role("status")).to_contain_text(f"Not checked: {SCRIPT}")
    expect(page.get_by_label("Drug", exact=True)).to_have_value(SCRIPT)


def test_an_order_says_what_to_stop_and_notices_treatment_elsewhere(page, demo):
    page.goto(f"{demo.url}/patients/af-mechanical-valve")
    order(page, "warfarin", "5", "once daily")
    expect(page.locator("#order article")).to_contain_text("stop rivaroxaban", ignore_case=True)
    page.goto(f"{demo.url}/patients/af-treated-elsewhere")
    order(page, "apixaban", "5", "twice daily")
    expect(page.locator("#order article")).to_contain_text("INR 2.7")


def test_an_upload_is_assessed_today_and_its_script_stays_text(page, demo):
    bundle = demo_bundle("af-untreated", date.today())
    patient, diagnosis = (entry["resource"] for entry in bundle["entry"][:2])
    patient["name"], diagnosis["code"]["text"] = [{"text": SCRIPT}], SCRIPT
    page.goto(demo.url)
    choose(page, f"{SCRIPT[:27]}.json", b"<Bundle/>")
    expect(page.get_by_role("alert")).to_contain_text(f"{SCRIPT[:27]}.json was not opened")
    expect(page.get_by_role("alert")).to_contain_text("It is XML or HTML, not JSON.")
    choose(page, "mine.json.gz", gzip.compress(json.dumps(bundle).encode()))
    expect(page.locator("h1")).to_have_text(SCRIPT)
    expect(page.locator("#cards")).to_contain_text(f"as of today, {date.today()}")
    for part in ("article", "#record", "#calls"):
        expect(page.locator(part)).to_contain_text(SCRIPT)
    expect(page.locator("body :is(img, script)")).to_have_count(0)
    page.get_by_role("link", name="All patients").click()
    expect(page.locator("#own")).to_contain_text(SCRIPT)
    expect(page.get_by_role("link", name="Marian Example")).to_be_visible()


def test_a_bundle_can_be_dropped(page, demo):
    page.goto(demo.url)
    dropped = page.evaluate_handle(
        """text => {
            const dropped = new DataTransfer();
            dropped.items.add(new File([text], "dennis.json"));
            return dropped;
        }""",
        json.dumps(demo_bundle("copd-case-find", date.today())),
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("article")).to_contain_text("spirometry")


def test_card_to_launch_to_edit_to_save(page, demo):
    page.goto(f"{demo.url}/patients/af-untreated")
    page.get_by_role("link", name="ESC").click()
    expect(page.get_by_role("article")).to_contain_text("AF, CHA2DS2-VA 4,")
    app = open_app(page)
    assert app.url.startswith(demo.service_url)
    expect(app.locator("h1")).to_contain_text("Marian Example")
    expect(app.locator("#advice")).to_contain_text("AF, CHA2DS2-VA 4,")
    app.locator("[data-field=diabetes]").get_by_role("radio", name="No").check()
    expect(app.locator("#advice")).to_contain_text("AF, CHA2DS2-VA 3,")
    press(app, "Save to EHR")
    app.get_by_label("These edits are true").check()
    assert demo.ehr.saved == []
    app.get_by_role("button", name="Save", exact=True).click()
    expect(app.get_by_role("heading", name="Saved", exact=True)).to_be_visible()
    (saved,) = demo.ehr.saved
    assert "CHA2DS2-VA 3" in saved["mitigation"]
    assert saved["occurrenceDateTime"] == str(date.today())
    page.reload()
    expect(page.locator("#record")).to_contain_text(saved["code"]["text"])


@pytest.mark.parametrize("width", [360, 1280])
def test_pages_pass_axe_and_fit(page, demo, width):
    def check():
        found = Axe().run(page)
        assert found.violations_count == 0, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 800})
    page.goto(demo.url)
    choose(page, "empty.json", b"")
    expect(page.get_by_role("alert")).to_contain_text("It is empty")
    check()
    page.goto(f"{demo.url}/patients/af-recent-bleed?drug=apixaban&dose=5&frequency=twice+daily")
    page.get_by_text("order-sign ·").click()
    check()
    page.get_by_role("button", name="Override").first.click()
    check()
    press(page, "Not now")
    expect(page.get_by_role("heading", name="Silenced for 1 day")).to_be_visible()
    check()
    press(page, "Reset my answers")
