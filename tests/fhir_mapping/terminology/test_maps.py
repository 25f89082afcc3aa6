"""The data files: their form, and the look-alikes that they must leave out."""

import csv
import re
from pathlib import Path

import pytest

from fhir_mapping.terminology import default_terminology
from fhir_mapping.terminology.implications import WIDER
from fhir_mapping.terminology.index import MAPS, default_maps, entry_key, is_drug
from fhir_mapping.terminology.systems import HIERARCHICAL, NAME, URIS, code_fault

REFERENCE = Path(__file__).parents[4] / "shared" / "reference" / "terminology"
needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="needs the reference lists")
TERMINOLOGY = default_terminology()


def concepts(system, code):
    return TERMINOLOGY.concepts(URIS[system], code)


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("concept", sorted(TERMINOLOGY.concept_ids))
def test_map_is_sorted_and_every_code_is_well_formed(concept):
    assert (MAPS / f"{concept}.csv").read_text("utf-8").startswith("system,code,display\n")
    keys = [entry[:2] for entry in default_maps()[concept]]
    assert keys
    assert keys == sorted(set(keys))
    for system, code, display in default_maps()[concept]:
        assert system in URIS or system == NAME
        assert code_fault(system, code) is None, code
        assert system in HIERARCHICAL or not code.endswith("*")
        assert not display or system not in (NAME, "icd10", "atc"), "WHO's names are not ours"


@pytest.mark.parametrize(
    ("subset", "whole"),
    [pair for pair in WIDER.items() if pair[0].startswith(("obs_", "smoking_"))],
)
def test_a_subset_is_inside_its_wider_map(subset, whole):
    """A diagnosis needs no such overlap, as its predictor looks for the narrower concepts too."""
    for system, code, _ in TERMINOLOGY.codes(subset):
        assert whole in concepts(system, code), code
    for name in TERMINOLOGY.names(subset):
        assert whole in TERMINOLOGY.diagnosis_named(name)


@pytest.mark.parametrize(
    "group",
    [
        ["smoking_never", "smoking_non_smoker", "smoking_ex", "smoking_current"],
        ["smoking_light", "smoking_moderate", "smoking_heavy"],
        ["dipstick_positive", "dipstick_negative"],
        ["anticoagulation_declined", "anticoagulant_problem"],
        ["stroke_ischaemic", "intracranial_haemorrhage"],
        ["drug_warfarin", "drug_apixaban", "drug_rivaroxaban", "drug_edoxaban", "drug_dabigatran"],
        [c for c in TERMINOLOGY.concept_ids if c.startswith("ethnicity_")],
        [c for c in TERMINOLOGY.concept_ids if c.startswith("obs_") and c not in WIDER],
    ],
)
def test_alternatives_share_no_code(group):
    owners = {}
    for concept in group:
        for entry in default_maps()[concept]:
            assert owners.setdefault(entry_key(entry), concept) == concept, entry


@pytest.mark.parametrize(
    ("system", "code", "concept"),
    [
        ("snomed", "15777000", "diabetes_other"),  # prediabetes
        ("snomed", "714628002", "diabetes_other"),  # prediabetes
        ("icd10cm", "O24.410", "diabetes_other"),  # gestational
        ("icd9cm", "250.00", "diabetes_type2"),  # type 2 or unspecified
        ("icd10cm", "I27.20", "hypertension"),  # pulmonary
        ("icd10cm", "K76.6", "hypertension"),  # portal
        ("icd10cm", "J43.0", "copd"),  # MacLeod's syndrome
        ("icd10cm", "F10.11", "alcohol_misuse"),  # in remission
        ("icd10cm", "F17.220", "smoking_current"),  # chewing tobacco
        ("snomed", "428071000124103", "smoking_heavy"),  # the US "heavy" is 10 or more a day
        ("snomed", "8392000", "smoking_never"),  # non-smoker
        ("icd10cm", "Z95.2", "mechanical_valve"),
        ("icd10cm", "I51.7", "lvh"),  # cardiomegaly
        ("icd10cm", "Z82.49", "family_history_chd_premature"),
        ("icd10cm", "I61.9", "stroke_ischaemic"),
        ("icd10cm", "Z86.73", "stroke_ischaemic"),  # or TIA
        ("icd10cm", "I62.00", "haemorrhagic_stroke"),  # subdural
        ("icd10cm", "I82.409", "systemic_embolism"),  # venous
        ("icd10cm", "I34.2", "mitral_stenosis_significant"),  # non-rheumatic
        ("snomed", "838448003", "mitral_stenosis_significant"),  # mild
        ("icd10cm", "N18.31", "ckd_stage3b"),
        ("snomed", "134392003", "anticoagulation_declined"),  # warfarin not indicated
        ("snomed", "391120009", "dyspnoea"),  # MRC grade 1
        ("snomed", "251071003", "obs_systolic_bp"),  # invasive
        ("loinc", "50384-7", "obs_egfr"),  # Schwartz, for children
        ("loinc", "8663-7", "obs_cigarettes_per_day"),  # packs
        ("rxnorm", "1487075", "drug_nsaid"),  # a topical diclofenac
        ("atc", "C07AA07", "drug_antihypertensive"),  # sotalol
        ("icd10cm", "I21.4", "past_event"),
        ("icd10cm", "I22.0", "past_event"),  # a "subsequent" infarction is a new one
        ("icd10cm", "S06.5X0A", "past_event"),
    ],
)
def test_look_alike_is_left_out(system, code, concept):
    assert concept in TERMINOLOGY.concept_ids
    assert concept not in concepts(system, code)


@pytest.mark.parametrize(
    ("system", "code", "expected"),
    [
        ("snomed", "230690007", {"stroke_ischaemic"}),
        ("icd10cm", "Z86.73", {"stroke_or_tia_history", "past_event"}),
        ("snomed", "161511000", {"tia", "past_event"}),
        ("icd10cm", "I25.2", {"myocardial_infarction", "coronary_heart_disease", "past_event"}),
        ("icd10cm", "S06.5X0D", {"intracranial_haemorrhage", "past_event"}),
        ("icd10cm", "I61.9", {"intracranial_haemorrhage", "haemorrhagic_stroke"}),
        ("icd9cm", "250.00", {"diabetes_other"}),
        ("snomed", "413559006", {"anticoagulation_declined"}),
        ("loinc", "LA18979-7", {"smoking_current"}),
        ("atc", "C09AA05", {"drug_antihypertensive"}),
    ],
)
def test_code_has_exactly_these_concepts(system, code, expected):
    assert concepts(system, code) == expected


def test_every_drug_can_be_found_by_name():
    for concept in filter(is_drug, TERMINOLOGY.concept_ids):
        assert TERMINOLOGY.names(concept), concept
        for name in TERMINOLOGY.names(concept):
            assert concept in TERMINOLOGY.medicine_named(f"{name} 5 mg"), name


@needs_reference
def test_no_code_that_the_reference_excludes_is_mapped():
    # The reference files MRC grades and a history of TIA in lists of their own, which we merge.
    wanted = re.compile(r"grade [1-5]|(History of|H/O).* (TIA|transient|amaurosis)|regime", re.I)
    for row in read(REFERENCE / "_meta" / "excluded.csv"):
        # Its clarithromycin list is of chest antibiotics. An H. pylori pack interacts all the same.
        if row["concept"] == "drug_clarithromycin" and "prazole" in row["display"]:
            continue
        if row["concept"] in TERMINOLOGY.concepts(row["system"], row["code"]):
            assert row["concept"] in ("dyspnoea", "tia", "kidney_transplant"), row
            assert wanted.search(row["display"]), row


@needs_reference
@pytest.mark.parametrize(
    "concept",
    [
        *("alcohol_misuse", "anaemia", "copd", "diabetes_type1", "heart_failure", "hypertension"),
        *("inflammatory_disease", "myocardial_infarction", "peripheral_arterial_disease", "tia"),
    ],
)
def test_categories_cover_no_icd_code_that_the_reference_files_only_elsewhere(concept, icd_codes):
    own = {(row["system"], row["code"]) for row in read(REFERENCE / f"{concept}.csv")}
    for system, code in icd_codes - own:
        if concept in TERMINOLOGY.concepts(system, code):
            assert any(s == system and c.startswith(code) for s, c in own), code


@pytest.fixture(scope="module")
def icd_codes():
    rows = [row for path in REFERENCE.glob("*.csv") for row in read(path)]
    return {(row["system"], row["code"]) for row in rows if "icd" in row["system"]}


@needs_reference
def test_what_is_not_diabetes_is_in_no_diabetes_map():
    for row in read(REFERENCE / "not_diabetes.csv"):
        found = TERMINOLOGY.concepts(row["system"], row["code"])
        assert not any(concept.startswith("diabetes") for concept in found), row


@needs_reference
@pytest.mark.parametrize(
    "concept",
    [
        "atrial_fibrillation",
        "heart_failure",
        "hypertension",
        "copd",
        "tia",
        "stroke_ischaemic",
        "mechanical_valve",
        "drug_warfarin",
        "drug_apixaban",
        "drug_rivaroxaban",
        "drug_edoxaban",
        "drug_dabigatran",
        "drug_lmwh",
    ],
)
def test_no_reference_code_of_a_deciding_concept_is_lost(concept):
    for row in read(REFERENCE / f"{concept}.csv"):
        assert concept in TERMINOLOGY.concepts(row["system"], row["code"]), row
