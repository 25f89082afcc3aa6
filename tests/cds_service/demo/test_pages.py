import json
import re
from datetime import date
from urllib.parse import urlsplit

import pytest
import requests

from cds_service.demo.display import markdown
from cds_service.demo.drafts import DRUGS
from cds_service.demo.roster import GROUPS, demo_bundle
from cds_service.demo.uploads import LARGEST_MB


def chart(demo, patient_id, **query):
    reply = requests.get(f"{demo.url}/patients/{patient_id}", query)
    assert reply.status_code == 200
    assert 'class="problem"' not in reply.text
    return reply.text


def test_each_patient_gets_a_card_or_none_as_their_group_says(demo):
    for title, patients in GROUPS.items():
        counts = {chart(demo, each).count("<article") for each in patients}
        assert counts == ({0} if title == "No card is needed" else {1})


def test_the_app_opens_from_a_chart_with_no_card(demo):
    text = chart(demo, "af-well-treated", guideline="esc-2024")
    link = re.search(r'href="([^"]+)"[^>]*>Risk calculator', text)[1]
    app = requests.get(demo.url + link).text
    assert "<h1>Harold Example" in app and "ESC" in app


@pytest.mark.parametrize("drug", DRUGS)
def test_each_drug_that_the_form_offers_is_checked(demo, drug):
    assert "<h3>Not checked" not in chart(demo, "af-well-treated", drug=drug)


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"dose": "5"}, "Enter the drug"),
        ({"drug": "x" * 201}, "up to 200 characters"),
        ({"drug": "warfarin", "replaces": "MedicationRequest/gone"}, "not a current one"),
    ],
)
def test_a_wrong_order_is_named_and_not_sent(demo, form, words):
    text = requests.get(f"{demo.url}/patients/af-well-treated", form).text
    assert words in text and "order-sign" not in text


def test_the_guideline_is_the_services_own_setting(demo):
    assert "<h3>AF, CHA2DS2-VASc 5," in chart(demo, "af-untreated")
    assert "<h3>AF, CHA2DS2-VA 4," in chart(demo, "af-untreated", guideline="esc-2024")


def test_a_medicine_that_no_search_finds_is_pointed_out(demo):
    bundle = demo_bundle("af-well-treated", date.today())
    order = bundle["entry"][3]["resource"]
    assert order["resourceType"] == "MedicationRequest"
    del order["status"]
    text = requests.post(f"{demo.url}/patients", files={"bundle": json.dumps(bundle)}).text
    assert "searches missed part of this Bundle" in text


def test_no_token_is_shown(demo):
    text = chart(demo, "af-untreated").replace("&#34;", '"')
    assert set(re.findall(r'"access_token": "(.*)"|Bearer (\S+)', text)) == {
        ("[redacted]", ""),
        ("", "[redacted]"),
    }


def test_the_service_wants_a_signed_call(demo):
    assert requests.get(f"{demo.service_url}/cds-services").status_code == 401


def test_the_services_address_leads_to_the_ehr(demo):
    assert requests.get(demo.service_url).url == f"{demo.url}/"


@pytest.mark.parametrize("path", ["/", "/acc-aha-2023/fhir/metadata", "/healthz"])
def test_a_foreign_host_is_refused(demo, path):
    host = {"Host": f"localhost.example:{urlsplit(demo.url).port}"}
    assert requests.get(demo.url + path, headers=host).status_code == 421


@pytest.mark.parametrize(
    "path", ["/patients", "/patients/af-untreated/reset", "/esc-2024/oauth/authorize"]
)
@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_page_cannot_post(demo, path, headers):
    assert requests.post(demo.url + path, headers=headers).status_code == 403


def test_another_page_may_link_but_not_embed(demo):
    def status(destination):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        return requests.get(demo.url, headers=headers).status_code

    assert [status(each) for each in ("document", "image", "iframe")] == [200, 403, 403]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/patients/nobody", "no such patient"),
        ("/patients/nobody/app", "no such patient"),
        ("/cards/old/links/0", "out of date"),
        ("/?guideline=other", "esc-2024"),
        ("/nowhere", "All patients"),
    ],
)
def test_a_wrong_address_gets_a_page(demo, path, words):
    reply = requests.get(demo.url + path)
    assert (reply.status_code, words in reply.text) == (404, True)


def test_a_file_over_the_limit_is_refused(demo):
    reply = requests.post(f"{demo.url}/patients", files={"bundle": bytes((LARGEST_MB + 1) << 20)})
    assert (reply.status_code, f"limit of {LARGEST_MB} MB" in reply.text) == (413, True)


def test_markdown_has_tables_but_no_html_images_or_script_links():
    text = "|a|\n|-|\n|<b>x</b>|\n\n![i](http://localhost/i.png) [l](javascript:alert(1))"
    html = str(markdown(text))
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in html
    assert "<img" not in html
    assert 'href="javascript' not in html
