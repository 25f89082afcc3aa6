import pickle

import pytest

from fhir_mapping.terminology import Entry, Terminology, default_terminology
from fhir_mapping.terminology.systems import code_fault

TERMINOLOGY = default_terminology()
SNOMED = "http://snomed.info/sct"
ICD10 = "http://hl7.org/fhir/sid/icd-10"
ICD10CM = "http://hl7.org/fhir/sid/icd-10-cm"
ICD9 = "http://hl7.org/fhir/sid/icd-9-cm"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
ATC = "http://www.whocc.no/atc"


@pytest.mark.parametrize(
    ("system", "code", "concept"),
    [
        ("http: //snomed.info/sct", "49436004", "atrial_fibrillation"),
        ("HTTPS://SNOMED.INFO/SCT/", " 49436004 ", "atrial_fibrillation"),
        (f"{SNOMED}/731000124108/version/20250301", "49436004", "atrial_fibrillation"),
        ("urn:oid:2.16.840.1.113883.6.96", "49436004", "atrial_fibrillation"),
        ("2.16.840.1.113883.6.90", "I48.91", "atrial_fibrillation"),
        ("http://loinc", "2093-3", "obs_total_cholesterol"),
        (ICD10CM, "I10.", "hypertension"),
        (ICD10CM, "i4891", "atrial_fibrillation"),
        (ICD10CM, "I48. 0", "atrial_fibrillation"),
        (ICD10CM, "I48.99", "atrial_fibrillation"),
        (ICD9, "42731", "atrial_fibrillation"),
        (ICD10, "I10X", "hypertension"),
        (ICD10, "I64", "stroke_ischaemic"),
        (ICD10, "G46.3*", "stroke_ischaemic"),
        (ICD10, "N18.32", "ckd_stage3b"),
        (ICD10, "Z79.01", "anticoagulant_long_term_use"),
        (ICD10, "I16.0", "hypertension"),
        ("https://dmd.nhs.uk/", "319733000", "drug_warfarin"),
        (SNOMED, "319733000", "drug_warfarin"),
        ("https://fhir.hl7.org.uk/CodeSystem/UKCore-EthnicCategory", "H", "ethnicity_indian"),
    ],
)
def test_spellings_of_a_system_and_code(system, code, concept):
    assert concept in TERMINOLOGY.concepts(system, code)


@pytest.mark.parametrize(
    ("system", "code"),
    [
        (None, "49436004"),
        ("http://example.org/codes", "49436004"),
        ("urn:oid:2.16.840.1.113883.6.238", "2093-3"),  # a race, not cholesterol
        (ICD10CM, "I64"),
        (ICD10, "F17.220"),  # ICD-10-CM chewing tobacco, under WHO's tobacco dependence
        (ICD10, "Z49.0"),  # preparing for dialysis
        (ICD9, "43.11"),  # a gastrostomy, not 431 intracerebral haemorrhage
        (ICD10CM, ""),
        (ICD10CM, "I4"),
        ("name", "AFib"),
    ],
)
def test_a_code_means_nothing_outside_its_system(system, code):
    assert not TERMINOLOGY.concepts(system, code)


def test_system_names():
    assert TERMINOLOGY.system_name("urn:oid:2.16.840.1.113883.6.69") == "ndc"
    assert TERMINOLOGY.system_name("urn:oid:1.2.840.114350") is None
    assert TERMINOLOGY.system_name(None) is None
    assert TERMINOLOGY.uri("snomed") == SNOMED


@pytest.mark.parametrize(
    ("system", "code", "identified"),
    [
        (RXNORM, "313782", True),
        (RXNORM, "RXCUI", False),
        (RXNORM, "0", False),
        (SNOMED, "14254711000001104", True),
        (SNOMED, "14254711000001100", False),
        (SNOMED, "196421000000109", False),  # degraded in transfer
        (SNOMED, "261665006", False),  # unknown
        (SNOMED, "372862008", False),  # some anticoagulant
        (SNOMED, "926213011000036100", False),  # Australia's medicines are not covered
        (ATC, "N02BE01", True),
        (ATC, "B01A", False),
        (ATC, "B01AA12", False),  # a vitamin K antagonist that no map lists
        ("http://hl7.org/fhir/sid/ndc", "99999017275", False),
        (None, "313782", False),
    ],
)
def test_identifies_medicine(system, code, identified):
    assert TERMINOLOGY.identifies_medicine(system, code) is identified


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("AFib", "atrial_fibrillation"),
        ("  atrial   FIBRILLATION (disorder)", "atrial_fibrillation"),
        ("HTN", "hypertension"),
        ("Essential (primary) hypertension", "hypertension"),
        ("Transient ischaemic attack", "tia"),
        ("History of stroke", "past_event"),
    ],
)
def test_diagnosis_by_its_whole_name(text, concept):
    assert concept in TERMINOLOGY.diagnosis_named(text)


@pytest.mark.parametrize(
    "text",
    [
        *("Atrial fibrillation not detected", "?AF", "Defibrillator", "Prediabetes", "Heat stroke"),
        *("Pulmonary hypertension", "Family history of stroke", "No cardiac failure"),
        *("At Risk Of Coronary Heart Disease", "MS", "RA", "CHD", "DM", "Warfarin", "", "Other"),
    ],
)
def test_no_diagnosis_by_substring_or_ambiguous_name(text):
    assert not TERMINOLOGY.diagnosis_named(text)


def test_mitral_stenosis_in_words_is_not_taken_for_rheumatic():
    assert TERMINOLOGY.diagnosis_named("Mitral stenosis") == {"mitral_stenosis", "valvular_disease"}


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("ELIQUIS 5MG TAB", "drug_apixaban"),
        ("warfarin5mg (eye clinic aware)", "drug_warfarin"),
        ("Low molecular weight heparin", "drug_lmwh"),
        ("Co-amoxiclav 500/125", "drug_respiratory_antibiotic"),
        ("Amoxicillin capsules for ear infection", "drug_respiratory_antibiotic"),
        ("Advil Liqui-Gel", "drug_nsaid"),
        ("Clonidine transdermal patch", "drug_antihypertensive"),
        ("ipratropium/albuterol", "drug_salbutamol"),
    ],
)
def test_medicine_by_a_whole_word(text, concept):
    assert TERMINOLOGY.medicine_named(text) == {concept}


@pytest.mark.parametrize(
    "text",
    [
        *("levalbuterol", "Heparinoid 0.3% cream", "Heparin lock flush 10 units/mL"),
        *("Diclofenac 1% gel", "Diclofenac patch", "Erythromycin ophthalmic ointment"),
        *("Betaxolol eye drops", "Minoxidil 5% foam", "Non-aspirin pain relief", "Nystatin", ""),
    ],
)
def test_look_alikes_and_local_forms_are_no_medicine_of_ours(text):
    assert not TERMINOLOGY.medicine_named(text)


def test_display_of_a_code_or_its_category():
    assert TERMINOLOGY.display(RXNORM, "2059015") == "rivaroxaban 2.5 MG Oral Tablet"
    assert TERMINOLOGY.display(ICD10CM, "I480") == "Paroxysmal atrial fibrillation"
    assert TERMINOLOGY.display(ICD10CM, "I48.99") == "Atrial fibrillation and flutter"
    assert TERMINOLOGY.display(SNOMED, "1") is None


def test_answers_survive_a_full_cache_and_a_pickle():
    small = Terminology({"copd": [Entry("icd10", "J44*", "")]}, aliases={"urn:x": "icd10"})
    for number in range(35_000):
        small.concepts(ICD10, str(number))
    copy = pickle.loads(pickle.dumps(small))
    assert small.concepts(ICD10, "J44.9") == copy.concepts("urn:x", "J44.9") == {"copd"}
    assert copy.version == small.version != TERMINOLOGY.version


@pytest.mark.parametrize(
    ("system", "code"),
    [
        ("snomed", "49436005"),
        ("snomed", "94436004"),
        ("snomed", "2363"),  # passes Verhoeff, but is no concept id
        ("loinc", "2093-4"),
        ("icd10cm", "48.0"),
    ],
)
def test_a_wrong_code_has_a_fault(system, code):
    assert code_fault(system, code)
