"""Public synthetic patients and hook requests, through HTTP."""

import csv
import gzip
import json
from datetime import date

import pytest

from cds_service.fire import check_reply
from cds_service.web.runtime import Runtime
from tests.clinical import ORDER_CHECK
from tests.records import SHARED, hook_request
from tests.servers import serve
from tests.service import app_with

RECORDS = SHARED / "records"
pytestmark = pytest.mark.skipif(not RECORDS.is_dir(), reason="needs the shared records")

# CHA2DS2-VASc from the words that Synthea displays, apart from our code lists.
ITEMS = [
    (1, ("heart failure",)),
    (1, ("hypertension",)),
    (1, ("diabetes", "diabetic")),
    (2, ("stroke", "cerebrovascular accident")),
    (1, ("myocardial infarction", "coronary artery bypass", "percutaneous coronary")),
]
REVIEWS = {"consider-review", "recommend-review"}


@pytest.fixture(scope="module")
def client():
    return app_with().test_client()


@pytest.fixture
def post(client, monkeypatch):
    def outcomes(service, request, day):
        monkeypatch.setattr(Runtime, "today", lambda _: day)
        reply = client.post(f"/cds-services/{service}", json=request)
        assert reply.status_code == 200, reply.text
        assert check_reply(reply.json, "epic") == []
        assert "…" not in "".join(card["summary"] for card in reply.json["cards"])
        return [card["extension"]["org.riskcards.outcome"] for card in reply.json["cards"]]

    return outcomes


def vasc_without_sex(row, resources):
    kinds = ("Condition", "Procedure")
    names = [r["code"]["text"].lower() for r in resources if r["resourceType"] in kinds]
    words = " ".join(name for name in names if "prediabetes" not in name)
    age = int(row["age_at_last_record"])
    return (age >= 65) + (age >= 75) + sum(n for n, said in ITEMS if any(w in words for w in said))


def cardioverted(resources, day):
    """Within 4 weeks, which calls for a review at any score."""
    return any(
        (day - date.fromisoformat(each["performedPeriod"]["start"][:10])).days <= 28
        for each in resources
        if each["resourceType"] == "Procedure" and "cardioversion" in each["code"]["text"].lower()
    )


def test_every_synthea_patient_gets_a_valid_reply_and_the_card_that_is_due(post):
    folder = RECORDS / "synthea"
    expected, found = {}, {}
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        entries = json.loads(gzip.decompress((folder / row["file"]).read_bytes()))["entry"]
        resources = [entry["resource"] for entry in entries]
        day = date.fromisoformat(row["last_record_date"])
        living = row["deceased"] == "no" or row["deceased"] > row["last_record_date"]
        service = "copd-case-finding"
        lungs = post(service, hook_request(*resources, service=service), day)
        assert not lungs or (living and row["copd"] == "no")
        stroke = post("af-anticoagulation", hook_request(*resources), day)
        if not living or (row["af"] == "no" and not row["active_anticoagulant_names"]):
            assert stroke == [], row["file"]
        elif row["af"] == "no":
            assert stroke in ([], ["treated"]), row["file"]
        elif "warfarin" in row["active_anticoagulant_names"].lower():
            assert REVIEWS.isdisjoint(stroke), row["file"]
            untreated = [each for each in resources if "warfarin" not in str(each).lower()]
            found[row["file"]] = post("af-anticoagulation", hook_request(*untreated), day)
            points = 2 if cardioverted(resources, day) else min(vasc_without_sex(row, resources), 2)
            expected[row["file"]] = [[], ["consider-review"], ["recommend-review"]][points]
    assert len(found) > 20
    assert found == expected


@pytest.mark.parametrize("hook", ["order-select", "order-sign"])
def test_epics_order_request_is_answered_with_nothing_fetched(post, hook):
    (path,) = (RECORDS / "hook_requests" / "epic").glob("*.json")
    with serve() as server:
        request = json.loads(path.read_text()) | {"hook": hook, "fhirServer": server.url}
        assert post(ORDER_CHECK, request, date(2021, 9, 15)) == []
        assert server.received == []
        swapped = json.dumps(request).replace("CODEINE SULFATE 15 MG", "APIXABAN 5 MG")
        assert post(ORDER_CHECK, json.loads(swapped), date(2021, 9, 15)) == ["checks-incomplete"]
        assert server.received
