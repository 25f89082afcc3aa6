import csv
import io
import json
from pathlib import Path

import pytest

from cds_service.cli.audit_report import write_report
from cds_service.spreadsheet import code_cell, text_cell
from fhir_mapping.audit import audit_files
from fhir_mapping.terminology import default_terminology
from fhir_mapping.terminology.site import load_terminology

RECORDS = Path(__file__).parents[3] / "shared" / "records"
LOCAL = "urn:oid:1.2.3"
SNOMED = "http://snomed.info/sct"
NDC, READ = "http://hl7.org/fhir/sid/ndc", "http://read.info/readv2"
LOINC = "http://loinc.org"


def code(system, value, display=None):
    return {"coding": [{"system": system, "code": value, "display": display}]}


def condition(coded):
    return {"resourceType": "Condition", "code": coded}


def order(coded):
    return {"resourceType": "MedicationRequest", "medicationCodeableConcept": coded}


def referring(reference, **more):
    link = {"reference": reference}
    return {"resourceType": "MedicationRequest", "medicationReference": link, **more}


def observation(coded, **value):
    return {"resourceType": "Observation", "code": coded, **value}


@pytest.fixture
def audit(tmp_path):
    def audit(*resources, terminology=None):
        path = tmp_path / "export.ndjson"
        path.write_text("\n".join(map(json.dumps, resources)))
        return audit_files([path], terminology or default_terminology()).findings()

    return audit


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        (condition({"text": "AFib"}), ("name-only", "name", "AFib", "", "atrial_fibrillation")),
        (
            condition({"text": "Atrial fibrillaton, new"}),
            ("unmapped", "name", "Atrial fibrillaton, new", "", "atrial_fibrillation"),
        ),
        (order({"text": "Warfrin"}), ("unmapped", "name", "Warfrin", "", "drug_warfarin")),
        (order(code(LOCAL, "7")), ("unidentified-medicine", LOCAL, "7", "", "")),
        (referring("Medication/absent"), ("unidentified-medicine", "name", "", "", "")),
        (
            order(code(SNOMED, "196421000000109") | {"text": "Eliquis"}),
            ("name-only", "name", "Eliquis", "", "drug_apixaban"),
        ),
        (
            observation(code(LOCAL, "C", "CREATININE, POC")),
            ("unmapped", LOCAL, "C", "CREATININE, POC", "obs_creatinine"),
        ),
        (
            observation(code(LOINC, "2160-0"), valueQuantity={"value": 1, "unit": "mg%%"}),
            ("unknown-unit", "", "mg%%", "Creatinine", ""),
        ),
        (
            observation(code(LOINC, "72166-2"), valueString="Sometimes"),
            ("unknown-answer", "name", "Sometimes", "", ""),
        ),
        (condition(code(LOCAL, "I4891")), ("unknown-system", LOCAL, "", "", "alias of icd10cm")),
        (
            condition({"text": "AF, lone"}),
            ("possible", "name", "AF, lone", "", "atrial_fibrillation"),
        ),
        (condition(code(READ, "G30..")), ("unread-code", READ, "G30..", "", "")),
        (
            observation(code(LOCAL, "P", "Platelets"), valueQuantity={"value": 9, "unit": "/nL"}),
            ("name-only", LOCAL, "P", "Platelets", "obs_platelets"),
        ),
        (
            order(code(LOCAL, "7")) | {"resourceType": "MedicationDispense"},
            ("unidentified-medicine", LOCAL, "7", "", ""),
        ),
        (
            order(code(NDC, "99999017275")) | {"resourceType": "MedicationAdministration"},
            ("unidentified-medicine", NDC, "99999017275", "", ""),
        ),
        (
            order(code(SNOMED, "319733000")) | {"reasonCode": [{"text": "AFib"}]},
            ("name-only", "name", "AFib", "", "atrial_fibrillation"),
        ),
        (
            {"resourceType": "Device", "type": code(LOCAL, "W", "Watchman FLX 27 mm")},
            ("name-only", LOCAL, "W", "Watchman FLX 27 mm", "laa_percutaneous"),
        ),
        (
            {"resourceType": "ServiceRequest", "code": code(LOCAL, "S", "Spirometery, full")},
            ("unmapped", LOCAL, "S", "Spirometery, full", "spirometry"),
        ),
        (
            {"resourceType": "Encounter", "id": "e", "class": {"system": LOCAL, "code": "4"}},
            ("unknown-class", LOCAL, "4", "", ""),
        ),
    ],
)
def test_each_kind_of_finding(audit, resource, expected):
    assert audit(resource, resource)[0] == (expected, 2)


def test_a_dose_that_its_order_identifies_is_not_reported(audit):
    dose = order(code(LOCAL, "7")) | {"resourceType": "MedicationAdministration"}
    assert audit(dose)
    assert not audit(dose | {"request": {"reference": "MedicationRequest/1"}})


def test_what_is_read_well_is_not_reported(audit):
    both = {"coding": [{"system": LOCAL, "code": "1"}, {"system": SNOMED, "code": "49436004"}]}
    warfarin = {"resourceType": "Medication", "id": "m", "code": code(SNOMED, "319733000")}
    found = audit(
        condition(both),
        condition({"text": "Sprained ankle"}),
        order({"text": "Diclofenac gel"}),
        referring("Medication/m"),
        warfarin,
        condition(code("http://fhir.de/CodeSystem/bfarm/icd-10-gm", "J06.9")),
        {"resourceType": "Encounter", "id": "e", "class": {"code": "AMB"}},
        {"resourceType": "Device", "type": {"text": "Walking frame"}},
        {"resourceType": "ServiceRequest", "code": {"text": "Heart failure clinic"}},
        referring("#c", contained=[warfarin | {"id": "c"}]),
        observation(code(LOINC, "2160-0"), valueQuantity={"value": 80, "unit": "µmol/L"}),
    )
    assert found == []


MG_DL = {"valueQuantity": {"value": 1, "unit": "mg/dL"}, "effectiveDateTime": "2026-01-01"}


@pytest.mark.parametrize(
    ("resource", "lost"),
    [
        (observation(code(LOINC, "2160-0"), **MG_DL), False),
        (observation(code(LOINC, "2345-7"), **MG_DL), False),  # glucose, which is not read
        (observation(code("urn:oid:2.16.840.1.113883.6.1", "2160-0"), **MG_DL), False),
        (observation(code(LOINC, "10001", "Creatinine"), **MG_DL), True),
        (observation(code(LOCAL, "K", "Kreatinin"), **MG_DL), True),
        (observation(code(SNOMED, "413559006")), False),  # a finding, which is always exported
    ],
)
def test_it_tells_what_an_export_filtered_by_code_would_lose(audit, resource, lost):
    assert any(row.finding == "lost-by-filter" for row, _ in audit(resource)) is lost


def test_a_hook_requests_prefetch_is_audited(audit):
    bundle = {"resourceType": "Bundle", "entry": [{"resource": condition({"text": "HTN"})}]}
    prefetch = {"a": bundle, "b": {"resource": bundle}, "c": None}
    [(finding, count)] = audit({"hook": "patient-view", "prefetch": prefetch})
    assert (finding.code, count) == ("HTN", 2)


def test_a_report_can_be_filled_in_and_loaded_back(audit, tmp_path):
    resources = [condition(code(LOCAL, "007", "=AF, lone")), order(code(LOCAL, "-9"))]
    report = io.StringIO()
    write_report(audit(*resources), report)
    path = tmp_path / "codes.csv"
    path.write_text(report.getvalue())
    assert load_terminology([path], {}).version == default_terminology().version

    rows = list(csv.DictReader(report.getvalue().splitlines()))
    assert [(row["code"], row["display"]) for row in rows[:2]] == [
        ("'-9", ""),
        ("'007", "'=AF, lone"),
    ]
    rows[0]["concept"], rows[1]["concept"] = "other_medicine", rows[1]["suggestion"]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    site = load_terminology([path], {})
    assert site.concepts(LOCAL, "007") == {"atrial_fibrillation"}
    assert audit(*resources, terminology=site) == []


def test_a_removed_code_does_not_come_back_by_its_name(audit, tmp_path):
    resource = condition(code(LOCAL, "9", "AF"))
    assert audit(resource)[0][0].finding == "name-only"
    path = tmp_path / "codes.csv"
    path.write_text(f"concept,system,code,display,action\natrial_fibrillation,{LOCAL},9,AF,remove")
    assert audit(resource, terminology=load_terminology([path], {})) == []


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("\t\r@SUM(A1)", "'@SUM(A1)"),
        ("\0+1", "'+1"),
        ("AF;=1+1", "AF;'=1+1"),
        ("Ex-smoker\n20 a day", "Ex-smoker 20 a day"),
        ("", ""),
    ],
)
def test_chart_text_never_becomes_a_formula(text, cell):
    assert text_cell(text) == code_cell(text) == cell


# Each of these was read, and is rightly in no map.
LOOK_ALIKES = {
    *("8462-4", "1091811000000102", "314465004", "1104341000000101"),  # diastolic; a NEWS2 score
    *("18262-6", "22748-8", "2089-1"),  # LDL
    *("4548-4", "17856-6", "5794-3", "57905-2", "103228002"),  # HbA1c; urine, stool; saturation
    *("2885-2", "5770-3", "20505-4", "2164-2", "442407001"),  # another specimen; clearance
    *("59576-9", "1259000006", "170804003"),  # a percentile, a device, an ideal
    *("395123002", "118001005", "103750000", "82808001", "252160004", "762993000"),  # tests
    *("423475008", "698560000", "306185001", "10383002", "440546007"),  # advice and referrals
    *("11687002", "386394001", "714812005", "79586000", "161744009", "198992004"),  # obstetric
}


@pytest.mark.skipif(not RECORDS.is_dir(), reason="needs the shared records")
def test_the_shared_records_have_no_relevant_code_left_unmapped():
    result = audit_files([RECORDS], default_terminology())
    rows = [row for row, _ in result.findings()]
    assert result.resources > 50_000
    assert [r for r in rows if r.finding == "unmapped" and r.code not in LOOK_ALIKES] == []
    assert [
        r for r in rows if r.finding in ("unidentified-medicine", "unknown-answer") and r.code
    ] == []


def test_common_tests_that_only_sound_like_ours_are_not_suggested(audit):
    names = ["Diastolic blood pressure", "LDL cholesterol", "Hemoglobin A1c", "Hemoglobin"]
    names.append("Blood pressure, systolic and diastolic")
    found = audit(*(observation(code(LOCAL, name, name)) for name in names))
    assert {row.code for row, _ in found if row.finding == "unmapped"} == set(names[3:])
