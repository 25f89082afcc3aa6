"""Accepting and overriding cards, and what the chart then shows."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
import requests
from playwright.sync_api import expect

from cds_service.demo.roster import SHOWS
from cds_service.fire.validity import check_resource
from tests.cds_service.demo.clicks import order, press


@pytest.fixture(autouse=True)
def unanswered(demo):
    yield
    for patient_id in SHOWS:
        requests.post(f"{demo.url}/patients/{patient_id}/reset", allow_redirects=False)


def filed(demo, patient_id="af-consider"):
    resources = (entry.resource for entry in demo.ehr.charts[patient_id].records)
    return [each for each in resources if each["resourceType"] == "ServiceRequest"]


def override(page, reason, where="#cards"):
    page.locator(where).get_by_role("button", name="Override").click()
    with page.expect_navigation():
        page.locator(where).get_by_role("button", name=reason, exact=True).click()


def test_overriding_an_order_marks_neither_the_chart_card_nor_another_order(page, demo):
    page.goto(f"{demo.url}/patients/af-mechanical-valve")
    order(page, "rivaroxaban", "20", "once daily")
    override(page, "Not now", "#order")
    expect(page.locator("#order article")).to_contain_text("Overridden: Not now.")
    expect(page.locator("#cards article")).not_to_contain_text("Overridden")
    order(page, "rivaroxaban", "15", "once daily")
    expect(page.locator("#order article")).not_to_contain_text("Overridden")


def test_an_accepted_test_is_a_real_order_that_the_next_call_sees(page, demo):
    page.goto(f"{demo.url}/patients/af-consider")
    press(page, "Accept: Creatinine")
    expect(page.get_by_role("article")).to_contain_text("Already ordered, and pending: creatinine")
    expect(page.get_by_role("button", name="Accept: Creatinine")).to_have_count(0)
    expect(page.locator("#record li", has_text="Creatinine")).to_contain_text("pending")
    (placed,) = filed(demo)
    assert (placed["status"], placed["intent"]) == ("active", "order")
    assert not check_resource(placed, "ServiceRequest")
    press(page, "Reset my answers")
    expect(page.get_by_role("button", name="Accept: Creatinine")).to_be_visible()
    assert filed(demo) == []


def test_the_blood_tests_can_still_be_ordered_after_the_review(page, demo):
    page.goto(f"{demo.url}/patients/af-consider")
    press(page, "Accept: Anticoagulation review")
    expect(page.get_by_role("status")).to_contain_text("Silenced for 30 days")
    press(page, "Accept: Haemoglobin")
    expect(page.get_by_role("status").get_by_role("button")).to_have_text(["Accept: Creatinine"])
    assert [each["code"]["text"] for each in filed(demo)] == [
        "Anticoagulation review",
        "Haemoglobin",
    ]


def test_a_double_click_orders_once(page, demo):
    page.goto(f"{demo.url}/patients/af-consider")
    button = page.get_by_role("button", name="Accept: Creatinine")
    url, form = (
        demo.url + button.get_attribute("formaction"),
        {"accept": button.get_attribute("value")},
    )
    button.dblclick()
    with ThreadPoolExecutor() as pool:  # A browser may or may not send the second click.
        assert all(pool.map(lambda _: requests.post(url, form).ok, range(3)))
    page.goto(f"{demo.url}/patients/af-consider")
    expect(page.get_by_text("feedback · HTTP 200")).to_have_count(1)
    assert len(filed(demo)) == 1


@pytest.mark.parametrize(
    "reasons", [("Patient declines", "Not now"), ("Not now", "Patient declines")]
)
def test_of_two_answers_the_longer_silence_is_shown(page, demo, reasons):
    tabs = [page, page.context.new_page()]
    for tab in tabs:
        tab.goto(f"{demo.url}/patients/af-consider")
    for tab, reason in zip(tabs, reasons, strict=True):
        override(tab, reason)
    press(tab, "Accept: Creatinine")
    expect(tab.get_by_role("status")).to_contain_text("Accepted: Creatinine")
    expect(tab.get_by_role("status")).to_contain_text("Silenced for 180 days")
    expect(tab.get_by_role("status")).to_contain_text(f"until {date.today() + timedelta(180)}")


def test_an_override_can_have_another_reason_and_a_comment(page, demo):
    page.goto(f"{demo.url}/patients/af-untreated")
    press(page, "Override")
    page.get_by_label("Comment").fill("Seeing <b>cardiology</b> on Monday")
    press(page, "Other")
    expect(page.get_by_role("status")).to_contain_text("Silenced for 7 days")
    expect(page.get_by_role("status")).to_contain_text(
        "Other (“Seeing <b>cardiology</b> on Monday”)"
    )
    expect(page.locator("#calls")).to_contain_text('"userComment": "Seeing <b>cardiology')
