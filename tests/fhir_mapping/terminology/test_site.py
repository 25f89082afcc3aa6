import json

import pytest

from fhir_mapping.terminology import default_terminology
from fhir_mapping.terminology.fhir_files import value_set
from fhir_mapping.terminology.index import REMOVED
from fhir_mapping.terminology.site import SiteFileError, load_terminology

LOCAL = "urn:oid:1.2.3"
SNOMED = "http://snomed.info/sct"
ICD = "http://hl7.org/fhir/sid/icd-10-cm"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
HEADER = "concept,system,code,display,action\n"
CLEAN = f"concept,system,code,display\ncopd,{LOCAL},007,Wheezy\nasthma,loinc,2093-3,\n"


@pytest.fixture
def load(tmp_path):
    def load(content, name="codes.csv"):
        if isinstance(content, dict):
            content = json.dumps(content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_terminology([tmp_path / name], {})

    return load


def test_no_changes_is_the_default():
    assert load_terminology([], {}) is default_terminology()


def test_a_local_code_is_added_without_touching_the_default(load):
    site = load(CLEAN)
    assert site.concepts("1.2.3", "007") == site.diagnosis_named("wheezy") == {"copd"}
    assert (LOCAL, "007", "Wheezy") in site.codes("copd")
    assert site.version != default_terminology().version
    assert not default_terminology().concepts(LOCAL, "007")


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("concept,system,code", '"Concept","Code System",CODE'),
        "Our codes, June\n\n" + CLEAN + "# checked\n",
        CLEAN.replace("007", "'007").replace("2093-3", '="2093-3"').replace("copd", "COPD"),
    ],
)
def test_a_csv_as_people_save_it_reads_the_same(load, variant):
    assert load(variant).version == load(CLEAN).version


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("drug_warfarin,dmd,14254711000001100", "line 2: .* fails its check digit"),
        ("drug_warfarin,dmd,1.42547E+16", "line 2: .* scientific notation"),
        (f"copd,{LOCAL},1.42547E+16", "line 2: .* scientific notation"),
        ("\nobs_hdl,loinc,Mar-93", "line 3: .* does not have the form"),
        ("heart_falure,snomed,49436004", "Did you mean heart_failure"),
        (",snomed,49436004", "the concept is empty"),
        ("copd,,49436004", "the system is empty"),
        ("copd,snowmed,49436004", "is not a URI"),
        ("copd,snomed,49436004,,delete", "is not add or remove"),
        ("copd,snomed,49436004,,remove", "is not in copd"),
        (f"copd,{LOCAL},A*", "only ICD, OPCS-4 and ATC"),
        ("copd,icd10cm,J44.9,a,add,b", "more cells than the header"),
        ('copd,icd10cm,"J44.9\ncopd,icd10cm,J44.1', "line 2: check the quotes"),
        ("copd,icd10cm,J44.9\ncopd,icd10cm,J449,,remove", "line 3: this undoes .*line 2"),
    ],
)
def test_a_bad_row_is_refused_by_file_line_and_cause(load, rows, message):
    with pytest.raises(SiteFileError, match=f"codes.csv.*{message}"):
        load(HEADER + rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header"),
        (b"concept,code\n", "the columns concept, system, code"),
        (b"concept,system,code,Code\n", "Keep one"),
        (CLEAN.encode("utf-16"), "Save it as CSV UTF-8"),
    ],
)
def test_a_bad_file_is_refused(load, content, message):
    with pytest.raises(SiteFileError, match=message):
        load(content)


@pytest.mark.parametrize("name", ["absent.csv", "absent.json"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(SiteFileError, match=f"{name}: cannot be read"):
        load_terminology([tmp_path / name], {})


def test_one_code_can_be_taken_out_of_a_category(load):
    site = load(HEADER + "atrial_fibrillation,icd10cm,I48.3,,remove")
    assert site.concepts(ICD, "I483") == {REMOVED}
    assert site.concepts(ICD, "I48.0") == {"atrial_fibrillation"}


def test_the_narrower_row_wins_in_any_order(load):
    site = load(HEADER + "copd,icd10cm,J44.1\ncopd,icd10cm,J44*,,remove")
    assert "copd" in site.concepts(ICD, "J44.1")
    assert "copd" not in site.concepts(ICD, "J44.9")


def test_subsets_stay_inside_their_wider_maps(load):
    site = load(HEADER + f"mechanical_valve,{LOCAL},V1\nsmoking_current,snomed,230063004,,remove")
    assert site.concepts(LOCAL, "V1") == {
        "mechanical_valve",
        "prosthetic_valve",
        "valvular_disease",
    }
    assert site.concepts(SNOMED, "230063004") == {REMOVED}


def test_names_can_be_added_and_removed(load):
    site = load(HEADER + "drug_warfarin,name,Waran\nheart_failure,name,heart failure,,remove")
    assert site.medicine_named("Waran 2,5 mg") == {"drug_warfarin"}
    assert not site.diagnosis_named("Heart failure")


def test_a_mapped_local_medicine_is_identified(load):
    site = load(HEADER + f"other_medicine,{LOCAL},M1\ndrug_warfarin,{LOCAL},M2")
    identified = [site.identifies_medicine(LOCAL, code) for code in ("M1", "M2", "M3")]
    assert identified == [True, True, False]


def test_an_alias_reads_a_local_uri_as_a_standard_system():
    site = load_terminology([], {"http://ehr.example/dx": ICD})
    assert site.concepts("https://ehr.example/dx/", "I4891") == {"atrial_fibrillation"}
    assert site.system_name("http://ehr.example/dx") == "icd10cm"
    with pytest.raises(SiteFileError, match="not to 'icd'"):
        load_terminology([], {"http://ehr.example/dx": "icd"})


def expansion(**more):
    group = {"system": LOCAL, "code": "G", "abstract": True}
    contains = [group | {"contains": [{"system": LOCAL, "code": "A"}]}]
    body = {"timestamp": "2026-01-01T00:00:00Z", "contains": contains, **more}
    return {"resourceType": "ValueSet", "status": "active", "expansion": body}


def test_an_expansion_adds_to_the_concept_that_its_file_is_named_after(load):
    site = load(expansion(), "heart-failure.json")
    assert site.concepts(LOCAL, "A") == {"heart_failure"}
    assert not site.concepts(LOCAL, "G")


IS_A = {"system": SNOMED, "filter": [{"property": "concept", "op": "is-a", "value": "13645005"}]}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (expansion(), "ours.json", "name the file after the concept"),
        (expansion(total=900), "copd.json", "only one page"),
        (expansion(timestamp="soon"), "copd.json", "expansion.timestamp: not valid FHIR"),
        (
            {"resourceType": "ValueSet", "status": "active", "compose": {"include": [IS_A]}},
            "copd.json",
            "compose.include.0: this needs a terminology server",
        ),
        ({"resourceType": "Patient"}, "copd.json", "not ValueSet or ConceptMap"),
        ("<html>", "copd.json", "not JSON"),
    ],
)
def test_a_fhir_file_that_cannot_be_used_is_refused(load, content, name, message):
    with pytest.raises(SiteFileError, match=message):
        load(content, name)


def group(source, target, *rows):
    elements = [{"code": a, "target": [{"code": b, "equivalence": how}]} for a, b, how in rows]
    return {"source": source, "target": target, "element": elements}


def test_a_concept_map_gives_a_local_code_its_targets_concepts(load):
    groups = [
        group(LOCAL, SNOMED, ("A", "49436004", "wider"), ("B", "49436004", "narrower")),
        group(LOCAL, RXNORM, ("R", "2059015", "equivalent"), ("P", "313782", "equal")),
        group(ICD, "urn:riskcards:concept", ("I10", "hypertension", "disjoint")),
    ]
    site = load({"resourceType": "ConceptMap", "status": "active", "group": groups}, "map.json")
    assert site.concepts(LOCAL, "A") == {"atrial_fibrillation"}
    assert not site.concepts(LOCAL, "B")
    assert site.display(LOCAL, "R") == "rivaroxaban 2.5 MG Oral Tablet"
    assert site.identifies_medicine(LOCAL, "P")
    assert site.concepts(ICD, "I10") == {REMOVED}


def test_an_exported_value_set_carries_a_sites_changes(load):
    site = load(HEADER + f"copd,{LOCAL},7\ncopd,icd10cm,J44.1,,remove\ncopd,icd10cm,J99*")
    again = load(value_set(site, "copd").model_dump_json(), "exported.json")
    assert again.version == site.version
