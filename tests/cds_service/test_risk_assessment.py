import json
from datetime import date

import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment

from cds_service.advice import assess
from cds_service.risk_assessment import risk_assessment
from fhir_mapping.sources.population import read_population
from fhir_mapping.terminology import default_terminology
from scores.catalogue import BY_ID
from tests.records import (
    AF,
    DEMO_PATIENTS,
    HYPERTENSION,
    SNOMED,
    TODAY,
    assessed,
    concept,
    condition,
    patient,
)

DEMO = read_population([DEMO_PATIENTS], default_terminology()).records


def valid(assessment, **options):
    resource = json.loads(json.dumps(risk_assessment(assessment, **options)))
    again = RiskAssessment.model_validate(resource).model_dump_json()
    assert json.loads(again) == resource
    return resource


def prediction(resource, name):
    (found,) = [p for p in resource["prediction"] if p["rationale"].startswith(f"{name} ")]
    return found


@pytest.mark.parametrize("record", DEMO, ids=lambda record: record.patient_id)
def test_every_demo_patient_is_valid_r4(record):
    resource = valid(assess(record, TODAY))
    assert resource["subject"] == {"reference": f"Patient/{record.patient_id}"}
    assert all(0 <= p.get("probabilityDecimal", 0) <= 100 for p in resource["prediction"])


def test_points_carry_the_published_rate_and_their_evidence():
    fibrillation, pressure = condition(AF), condition(HYPERTENSION)
    resource = valid(
        assessed(fibrillation, pressure), score_ids=["cha2ds2_vasc"], performer="Practitioner/u1"
    )
    (only,) = resource["prediction"]
    assert only["probabilityDecimal"] == 0.83  # ATRIA's Table 4 at 2 points
    assert only["whenPeriod"] == {"start": "2026-06-01", "end": "2027-06-01"}
    assert {each["reference"] for each in resource["basis"]} == {
        "#cha2ds2-vasc",
        *(f"Condition/{each['id']}" for each in (fibrillation, pressure)),
    }
    assert resource["performer"] == {"reference": "Practitioner/u1"}
    assert "review anticoagulation" in resource["mitigation"]


def test_qstroke_has_its_notice_and_its_assumptions():
    found = prediction(valid(assessed(as_of=date(2024, 2, 29))), "QStroke")
    assert found["rationale"].endswith(BY_ID["qstroke"].notice)
    assert "Assumed:" in found["rationale"]
    assert found["whenPeriod"]["end"] == "2034-02-28"


def test_an_unknown_score_has_no_probability():
    found = prediction(valid(assessed(patient(age=None), condition(AF))), "CHA2DS2-VASc")
    assert "probabilityDecimal" not in found


def test_a_mechanical_valve_gets_no_reassuring_stroke_risk_and_edits_are_declared():
    resource = valid(assessed(condition(AF), edits={"mechanical_valve": True}))
    assert "probabilityDecimal" not in prediction(resource, "CHA2DS2-VASc")
    assert resource["note"][0]["text"].startswith("Entered by hand")


def test_a_child_has_no_empty_lists():
    assert "prediction" not in valid(assessed(patient(age=9)))


def test_a_score_is_a_coded_value():
    resource = valid(assessed(patient(76), condition(AF), condition(HYPERTENSION)))
    values = {each["code"]["coding"][0]["code"]: each for each in resource["contained"]}
    assert values["cha2ds2_vasc"]["valueQuantity"]["value"] == 3
    assert values["cha2ds2_vasc"]["code"]["coding"] == [
        {"system": "urn:riskcards:score", "code": "cha2ds2_vasc", "display": "CHA2DS2-VASc"},
        {"system": "http://snomed.info/sct", "code": "735259005"},
    ]
    assert values["qstroke"]["valueQuantity"]["code"] == "%"
    assert prediction(resource, "CHADS2")["outcome"]["coding"][0]["code"] == "chads2"
    # FHIR requires that each contained resource is referred to.
    references = {each["reference"] for each in resource["basis"]}
    assert {f"#{each['id']}" for each in values.values()} <= references


def test_a_mechanical_valve_on_a_doac_has_its_finding_and_no_stroke_or_bleeding_rate():
    (record,) = (each for each in DEMO if each.patient_id == "af-mechanical-valve")
    resource = valid(assess(record, TODAY))
    assert resource["reasonCode"][0]["coding"][0]["code"] == "doac-with-mechanical-valve"
    assert resource["mitigation"].startswith("Rivaroxaban with a mechanical valve")
    rated = [p for p in resource["prediction"] if {"probabilityDecimal", "qualitativeRisk"} & {*p}]
    assert [p["outcome"]["coding"][0]["code"] for p in rated] == ["targetcopd"]
    assert "% a year" not in json.dumps(resource) and "QStroke" not in json.dumps(resource)


def test_the_charts_text_is_not_markup_in_a_note():
    diagnosis = concept(AF, SNOMED, "AF") | {"text": "AF ![x](y) <b>"}
    notes = [each["text"] for each in valid(assessed(patient(80), condition(diagnosis)))["note"]]
    assert any(r"AF !\[x](y) \<b>" in text for text in notes)
