import json

import pytest
from typer.testing import CliRunner

from cds_service.cli import app
from fhir_mapping.terminology import default_terminology

AFIB = json.dumps({"resourceType": "Condition", "code": {"text": "AFib"}})


def run(*arguments):
    return CliRunner().invoke(app, ["terminology", *map(str, arguments)])


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("i4891", "atrial_fibrillation icd10cm i4891 Unspecified atrial fibrillation"),
        ("urn:oid:2.16.840.1.113883.6.96|49436004", "49436004 Atrial fibrillation"),
        ("Eliquis 5mg", "drug_apixaban name Eliquis 5mg"),
        ("amaurosis", "tia icd10cm G45.3 Amaurosis fugax"),
        ("drug_warfarin", "drug_warfarin atc B01AA03"),
    ],
)
def test_lookup(query, line):
    result = run("lookup", query)
    assert result.exit_code == 0
    assert line in " ".join(result.stdout.split())


def test_lookup_lists_the_concepts_and_fails_on_a_miss():
    assert "heart_failure" in run("lookup").stdout
    assert run("lookup", "zzzz").exit_code == 1


def test_lookup_uses_the_sites_files_and_names_their_mistakes(tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('code_files = ["codes.csv"]')
    (tmp_path / "codes.csv").write_text("concept,system,code\ncopd,urn:x,LUNG9")
    assert "copd" in run("lookup", "LUNG9", "--config", config).stdout
    (tmp_path / "codes.csv").write_text("concept,system,code\ncopd,snomed,13645006")
    assert "codes.csv, line 2" in run("lookup", "LUNG9", "--config", config).stderr


def test_audit_reports_what_it_read_and_fails_for_what_it_could_not(tmp_path):
    (tmp_path / "a.ndjson").write_text(AFIB)
    assert run("audit", tmp_path).exit_code == 0
    (tmp_path / "b.json").write_text("<html>")
    result = run("audit", tmp_path)
    assert result.exit_code == 1
    assert "name-only,1,name,AFib" in result.stdout
    assert "b.json" in result.stderr


@pytest.mark.parametrize(("code", "said"), [("2160-0", "lose none"), ("10001", "Do not filter")])
def test_audit_says_whether_an_export_may_be_filtered_by_code(tmp_path, code, said):
    coding = {"system": "http://loinc.org", "code": code, "display": "Creatinine"}
    result = {"code": {"coding": [coding]}, "valueQuantity": {"value": 1, "unit": "mg/dL"}}
    result["effectiveDateTime"] = "2026-01-01"
    (tmp_path / "a.ndjson").write_text(json.dumps({"resourceType": "Observation", **result}))
    assert said in run("audit", tmp_path).stderr


def test_audit_of_nothing_is_not_a_clean_report(tmp_path):
    result = run("audit", tmp_path)
    assert (result.exit_code, result.stdout) == (1, "")


def test_audit_does_not_overwrite_a_report(tmp_path):
    (tmp_path / "a.json").write_text(AFIB)
    arguments = ("audit", tmp_path / "a.json", "--out", tmp_path / "codes.csv")
    assert run(*arguments).exit_code == 0
    assert "AFib" in (tmp_path / "codes.csv").read_text("utf-8")
    assert "exists" in run(*arguments).stderr


def test_export_writes_a_value_set_for_each_map(tmp_path):
    assert run("export", tmp_path).exit_code == 0
    assert {path.stem for path in tmp_path.iterdir()} == default_terminology().concept_ids
    parts = json.loads((tmp_path / "atrial_fibrillation.json").read_bytes())["compose"]["include"]
    category = {"property": "concept", "op": "is-a", "value": "I48"}
    assert {"system": "http://hl7.org/fhir/sid/icd-10", "filter": [category]} in parts
    assert run("export", tmp_path).exit_code == 1
