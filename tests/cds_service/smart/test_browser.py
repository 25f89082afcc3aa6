from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.cds_service.fire.sample import bundle

expect.set_options(timeout=15_000)


@pytest.fixture
def link(new_app, start):
    return f"{start(new_app())}/smart/launch"


def embed(page, ehr, *urls):
    page.goto(f"{ehr.origin}/frames?{urlencode({'src': urls}, doseq=True)}")
    return [frame.element_handle().content_frame() for frame in page.locator("iframe").all()]


def test_two_patients_in_one_browser_each_keep_their_own_page(page, ehr, link):
    first, second = embed(page, ehr, ehr.launch_url(link, "p1"), ehr.launch_url(link, "p2"))
    expect(first.locator("h1")).to_have_text("Ada Okafor")
    expect(second.locator("h1")).to_have_text("Ada Brandt")
    again = embed(page, ehr, second.url, first.url)
    expect(again[0].locator("h1")).to_have_text("Ada Brandt")
    expect(again[1].locator("h1")).to_have_text("Ada Okafor")
    assert again[0].evaluate("document.cookie") == ""
    assert [bool(cookie.get("partitionKey")) for cookie in page.context.cookies()] == [True, True]


def test_a_standalone_launch_picks_a_patient(page, ehr, link):
    page.goto(f"{link}?iss={ehr.fhir_base}")
    page.get_by_role("button", name="Ada Brandt").click()
    expect(page).to_have_title("Ada Brandt, ID p2 · Stroke and COPD risk · riskcards")
    expect(page.locator("h1")).to_have_text("Ada Brandt")


def test_a_wrong_state(page, ehr, link):
    (frame,) = embed(page, ehr, f"{link}?iss={ehr.fhir_base}")
    frame.locator("[name=state]").evaluate("field => field.value = 'wrong'")
    frame.get_by_role("button", name="Ada Okafor").click()
    expect(frame.locator("h1")).to_have_text("This sign-in cannot be used")


def test_an_unlisted_issuer(page, ehr, new_app, start):
    servers = [{"fhir_base": f"{ehr.origin}/other", "client_id": "riskcards"}]
    url = start(new_app(smart={"servers": servers, "frame_ancestors": [ehr.origin]}))
    (frame,) = embed(page, ehr, ehr.launch_url(f"{url}/smart/launch", "p1"))
    expect(frame.locator("h1")).to_have_text("This EHR is not set up for the app")


def test_a_refused_scope(page, ehr, link):
    ehr.refused_scopes = ("patient/Patient.*",)
    (frame,) = embed(page, ehr, ehr.launch_url(link, "p1"))
    expect(frame.locator("h1")).to_have_text("The app may not read this record")


def test_an_expired_token_has_a_way_back(page, ehr, link):
    ehr.refresh_tokens = False
    (frame,) = embed(page, ehr, f"{link}?iss={ehr.fhir_base}")
    ehr.token_seconds = 0.01
    frame.get_by_role("button", name="Ada Okafor").click()
    expect(frame.locator("h1")).to_have_text("Your session has ended")
    ehr.token_seconds = 3600
    frame.get_by_role("link", name="Sign in again").click()
    frame.get_by_role("button", name="Ada Okafor").click()
    expect(frame.locator("h1")).to_have_text("Ada Okafor")


def test_script_in_a_name_stays_text(page, ehr, link):
    ehr.add(bundle("p3", "<script>alert(1)</script>"))
    (frame,) = embed(page, ehr, ehr.launch_url(link, "p3"))
    expect(frame.locator("h1")).to_have_text("Ada <script>alert(1)</script>")


def test_an_error_page_passes_axe(page, link):
    page.goto(link)
    expect(page.locator("h1")).to_have_text("Open this app from the EHR")
    assert Axe().run(page).violations_count == 0


def test_only_listed_origins_may_frame_the_app(browser, ehr, new_app, start):
    url = start(new_app(smart={"frame_ancestors": ["http://localhost:1"]}))
    with (
        browser.new_page() as page,
        page.expect_console_message(lambda m: "frame-ancestors" in m.text),
    ):
        (frame,) = embed(page, ehr, ehr.launch_url(f"{url}/smart/launch", "p1"))
        assert "Okafor" not in frame.content()
