"""The shared records of unsafe treatment, each with the findings that a card must show."""

import csv
import json

import pytest

from cds_service.fire import Harness
from tests import clinical as c
from tests.records import SHARED, TODAY
from tests.service import app_with

CASES = SHARED / "cases"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="needs the shared records")

EXPECTED = {
    "apixaban-10bd-4-months": "dose-too-high",
    "apixaban-10mg-once": "wrong-frequency",
    "apixaban-2.5-amiodarone": "dose-too-low",
    "apixaban-5mg-once": "wrong-frequency",
    "apixaban-carbamazepine": "interaction-avoid",
    "aps-rivaroxaban": "doac-with-antiphospholipid-syndrome",
    "child-pugh-c-rivaroxaban": "liver-contraindication",
    "ciclosporin-no-af": "interaction-contraindication",
    "dabigatran-cr420-no-weight": "kidney-contraindication",
    "dabigatran-egfr12": "kidney-contraindication",
    "dabigatran-tacrolimus": "interaction-avoid",
    "edoxaban-15-amiodarone": "dose-too-low",
    "edoxaban-60-50kg-dvt": "dose-too-high",
    "edoxaban-weight-14-months": "kidney-contraindication",
    "erythromycin-completed-25-days-ago": "",
    "hb-drop-on-apixaban": "haemoglobin-fall",
    "inr-9": "inr-high unstable-inr",
    "lobar-ich-4-months": "bleeding-lesion",
    "mechanical-valve-apixaban-no-af": "doac-with-mechanical-valve",
    "mechanical-valve-inr-1-2": "inr-low",
    "on-dabigatran": "interaction-contraindication",
    "order-paxlovid-on-apixaban": "dose-too-high",
    "order-prophylactic-enoxaparin-on-apixaban": "duplicate-anticoagulant",
    "paxlovid-5-days-boundsduration-2024": "",
    "paxlovid-ended-70-days-ago": "",
    "rivaroxaban-20bd-dvt-11-months": "dose-too-high",
    "rivaroxaban-dronedarone": "interaction-avoid",
    "rivaroxaban-ritonavir": "interaction-avoid",
    "stopped-collecting": "supply-lapsed",
    "topical-ketoconazole-dabigatran": "",
    "triple-therapy-9-months": "combination-overdue",
    "ttr-all-low": "unstable-inr",
    "ttr-renewed": "unstable-inr",
    "warfarin-no-inr-13-months": "inr-overdue",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_case_gets_its_card_through_the_harness(name):
    rows = csv.DictReader((CASES / "cases.csv").read_text().splitlines())
    row = next(row for row in rows if row["file"] == f"safety/{name}.json")
    resources = [e["resource"] for e in json.loads((CASES / row["file"]).read_text())["entry"]]
    app = app_with(TODAY, guideline=row["guideline"] or "acc-aha-2023")
    with Harness(app) as ehr:
        if row["draft order"]:
            order = json.loads((CASES / row["draft order"]).read_text())
            call = ehr.fire(c.ORDER_CHECK, resources, draft_orders=[order])
        else:
            call = ehr.fire("af-anticoagulation", resources)
    found = [card["extension"]["org.riskcards.findings"] for card in call.cards]
    assert " ".join(found).replace(",", " ") == EXPECTED[name]
