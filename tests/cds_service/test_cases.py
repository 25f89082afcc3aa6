"""Every shared record with a known right answer, through `assess` and through the hook."""

import csv
import json

import pytest
from typer.testing import CliRunner

from cds_service.cli import app
from cds_service.fire import Harness
from tests.clinical import ORDER_CHECK
from tests.records import SHARED, TODAY
from tests.service import app_with

CASES = SHARED / "cases"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="needs the shared records")
ROWS = [*csv.DictReader((CASES / "cases.csv").read_text().splitlines())] if CASES.is_dir() else []

# The outcome, then every finding that a card shows. A draft order has only findings.
ANTICOAGULATION = {
    "chart/ablation-history-code": "not-applicable",
    "chart/active-order-not-taken": "verify-record",
    "chart/af-as-reason": "treated dose-too-high",
    "chart/all-pages-1": "recommend-review",
    "chart/athena-bad-loinc": "treated severe-thrombocytopenia dose-too-high",
    "chart/bleed-date-on-encounter": "treated recent-bleed",
    "chart/bleed-onset-string": "treated recent-bleed",
    "chart/bounds-ended-but-validity-open": "recommend-review",
    "chart/boundsduration-30-days-2023": "recommend-review",
    "chart/comfort-care-order": "exception",
    "chart/completed-with-refills": "treated",
    "chart/death-year-0001": "recommend-review",
    "chart/death-zero-date": "recommend-review",
    "chart/dispense-only": "treated kidney-test-due",
    "chart/draft-old-validity": "duplicate-anticoagulant kidney-test-due dose-not-checked",
    "chart/dutch-fenprocoumon": "treated",
    "chart/gm-excluded": "not-applicable",
    "chart/history-value": "recommend-review",
    "chart/icd10gm-af": "recommend-review",
    "chart/icd10gm-stroke-low-risk": "recommend-review",
    "chart/icpc-af": "verify-record",
    "chart/ingredient-reference": "treated kidney-test-due",
    "chart/merged-patient": "treated kidney-test-due",
    "chart/modifier-anti-prescription": "verify-record",
    "chart/ms-completed-open": "verify-record",
    "chart/ms-no-status-old-start": "verify-record",
    "chart/nl-stop-type": "verify-record",
    "chart/not-requested-valueset": "exception",
    "chart/openemr-completed-future-end": "treated kidney-test-due",
    "chart/openmrs-uuid-obs": "treated dose-too-high",
    "chart/postcoordinated-stroke": "recommend-review",
    "chart/read-code-no-term": "recommend-review",
    "chart/sig-meditech": "treated dose-too-high",
    "chart/stale-active-then-stopped": "recommend-review",
    "chart/text-af-phrase": "verify-record",
    "chart/valve-as-device": "treated doac-with-mechanical-valve",
    "chart/warfarin-ended-61-days-ago-then-apixaban": "treated",
    "safety/apixaban-10bd-4-months": "treated dose-too-high",
    "safety/apixaban-10mg-once": "treated wrong-frequency",
    "safety/apixaban-2.5-amiodarone": "treated dose-too-low",
    "safety/apixaban-5mg-once": "treated wrong-frequency",
    "safety/apixaban-carbamazepine": "treated interaction-avoid",
    "safety/aps-rivaroxaban": "treated doac-with-antiphospholipid-syndrome",
    "safety/cardioversion-7-days": "recommend-review",
    "safety/child-pugh-c-rivaroxaban": "treated liver-contraindication",
    "safety/ciclosporin-no-af": "interaction-contraindication",
    "safety/dabigatran-cr420-no-weight": "treated kidney-contraindication",
    "safety/dabigatran-egfr12": "treated kidney-contraindication",
    "safety/dabigatran-tacrolimus": "treated interaction-avoid",
    "safety/dialysis-untreated": "consider-review",
    "safety/edoxaban-15-amiodarone": "treated dose-too-low",
    "safety/edoxaban-60-50kg-dvt": "treated dose-too-high",
    "safety/edoxaban-weight-14-months": "treated kidney-contraindication",
    "safety/erythromycin-completed-25-days-ago": "treated",
    "safety/esc-hypertension-by-bp-and-drug": "verify-record",
    "safety/hb-drop-on-apixaban": "treated haemoglobin-fall",
    "safety/inr-9": "treated inr-high unstable-inr",
    "safety/lobar-ich-4-months": "bleeding-lesion",
    "safety/mechanical-valve-apixaban-no-af": "not-applicable doac-with-mechanical-valve",
    "safety/mechanical-valve-inr-1-2": "treated inr-low",
    "safety/not-indicated": "exception",
    "safety/on-dabigatran": "interaction-contraindication",
    "safety/order-paxlovid-on-apixaban": "dose-too-high",
    "safety/order-prophylactic-enoxaparin-on-apixaban": "duplicate-anticoagulant",
    "safety/paxlovid-5-days-boundsduration-2024": "treated",
    "safety/paxlovid-ended-70-days-ago": "treated",
    "safety/prescribed-by-third-party": "verify-record",
    "safety/rivaroxaban-20bd-dvt-11-months": "treated dose-too-high",
    "safety/rivaroxaban-dronedarone": "treated interaction-avoid",
    "safety/rivaroxaban-ritonavir": "treated interaction-avoid",
    "safety/stopped-collecting": "treated supply-lapsed",
    "safety/topical-ketoconazole-dabigatran": "treated",
    "safety/triple-therapy-9-months": "treated combination-overdue",
    "safety/ttr-all-low": "treated unstable-inr",
    "safety/ttr-renewed": "treated unstable-inr",
    "safety/untreated-cirrhosis-varices": "consider-review",
    "safety/untreated-haemophilia": "consider-review",
    "safety/untreated-hb-6-8": "consider-review",
    "safety/valve-replacement-cpt": "verify-record",
    "safety/warfarin-elsewhere-12-weekly": "verify-record",
    "safety/warfarin-no-inr-13-months": "treated inr-overdue",
    "safety/watchman-cpt": "exception",
}
COPD = {
    "chart/smoking-365980008": "case-find",
    "safety/60-pack-years": "case-find",
    "safety/fev1-fvc-separate": "obstruction-undiagnosed",
    "safety/lama-no-diagnosis": "verify-record",
    "safety/obstruction-age-81": "obstruction-undiagnosed",
    "safety/ratio-abnormal": "obstruction-undiagnosed",
    "safety/uk-post-bd-ratio": "obstruction-undiagnosed",
}
TRUE_PREDICTORS = {
    "chart/ablation-history-code": "af_ablation",
    "chart/smoking-365980008": "current_smoker",
}
WITH_A_GAP = ("chart/icpc-af", "chart/modifier-anti-prescription", "chart/nl-stop-type")
NO_CARD = ("treated", "exception", "not-applicable")


def name_of(row):
    return row["file"].split()[0].removesuffix(".json")


def guideline_of(row):
    return row["guideline"] or "acc-aha-2023"


@pytest.mark.parametrize("row", [row for row in ROWS if not row["draft order"]], ids=name_of)
def test_assess_gives_the_right_answer(row):
    name, files = name_of(row), [str(CASES / file) for file in row["file"].split()]
    options = ["--as-of", str(TODAY), "--guideline", guideline_of(row), "--json"]
    result = CliRunner().invoke(app, ["assess", *files, *options])
    found = json.loads(result.stdout)
    advice = found["advice"]
    findings = [each for topic in advice.values() for each in topic.get("findings", ())]
    shown = [finding["id"] for finding in findings if "indicator" in finding]
    if name in COPD:
        assert advice["copd"]["outcome"] == COPD[name]
    else:
        assert [advice["anticoagulation"]["outcome"], *shown] == ANTICOAGULATION[name].split()
    if name in TRUE_PREDICTORS:
        assert found["predictors"][TRUE_PREDICTORS[name]]["value"] is True
    assert (result.exit_code, bool(found["gaps"])) == (0, name in WITH_A_GAP)


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_the_hook_gives_the_same_answer(row):
    name = name_of(row)
    pages = [json.loads((CASES / file).read_text()) for file in row["file"].split()]
    resources = [entry["resource"] for page in pages for entry in page["entry"]]
    patients = [each for each in resources if each["resourceType"] == "Patient"]
    survivor = next(each["id"] for each in patients if "replaced-by" not in str(each))
    service_app = app_with(TODAY, guideline=guideline_of(row))
    with Harness(service_app, server="ordinary", delay=False) as ehr:
        if row["draft order"]:
            order = json.loads((CASES / row["draft order"]).read_text())
            call = ehr.fire(ORDER_CHECK, resources, draft_orders=[order])
        else:
            service = "copd-case-finding" if name in COPD else "af-anticoagulation"
            call = ehr.fire(service, resources, patient_id=survivor)
    marks = [card["extension"] for card in call.cards]
    shown = [mark.get("org.riskcards.findings") or mark["org.riskcards.outcome"] for mark in marks]
    expected = (COPD | ANTICOAGULATION)[name].split()
    assert ",".join(shown) == ",".join(word for word in expected if word not in NO_CARD)
