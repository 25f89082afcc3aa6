"""National editions, SNOMED expressions, NDC packages and Read terms."""

import pytest

from fhir_mapping.terminology import Entry, Terminology, default_terminology
from fhir_mapping.terminology.systems import URIS

TERMINOLOGY = default_terminology()
GERMAN = "http://fhir.de/CodeSystem/bfarm/icd-10-gm"


@pytest.mark.parametrize(
    ("system", "code", "concept"),
    [
        (GERMAN, "I48.1", "atrial_fibrillation"),
        (GERMAN, "I10.90", "hypertension"),
        (GERMAN, "E11.30† H36.0*", "diabetes_type2"),
        ("http://fhir.de/CodeSystem/dimdi/icd-10-gm|2020", "I63.4", "stroke_ischaemic"),
        ("http://hl7.org/fhir/sid/icd-10-am", "I4890", "atrial_fibrillation"),
        ("http://hl7.org/fhir/sid/icd-10-nl", "I50.0", "heart_failure"),
        ("http://terminology.hl7.org/CodeSystem/icd10CM", "I48.91", "atrial_fibrillation"),
        ("https://smt.esante.gouv.fr/terminologie-cim-10", "I48.0", "atrial_fibrillation"),
        ("http://example.org/diagnosis-icd9", "42731", "atrial_fibrillation"),
        ("http://fhir.de/CodeSystem/bfarm/atc", "B01AF02", "drug_apixaban"),
        (URIS["snomed"], "230690007:272741003=7771000", "stroke_ischaemic"),
        (URIS["snomed"], "=== 38341003 |HT: x| + 49436004 |AF|", "atrial_fibrillation"),
    ],
)
def test_a_more_detailed_code_has_the_concepts_of_the_listed_one(system, code, concept):
    assert concept in TERMINOLOGY.concepts(system, code)
    assert TERMINOLOGY.is_standard(system, code)


@pytest.mark.parametrize(
    ("system", "code"),
    [
        (GERMAN, "D68.61"),  # The fifth character is not ICD-10-CM's.
        ("http://example.org/icpc", "I48"),
        (URIS["cpt"], "33340-53"),  # abandoned
        ("http://example.org/procedure-icd9", "4101"),  # a marrow transplant, not 410.1
        (URIS["snomed"], "49436004:408729009=410516002"),  # known absent
        (URIS["snomed"], "49436004 : 408732007 |Subject relationship context| = 72705000"),
        (URIS["snomed"], "22253000:42752001=49436004"),  # pain due to AF: only the focus counts
    ],
)
def test_a_look_alike_has_no_concepts(system, code):
    assert not TERMINOLOGY.concepts(system, code)


@pytest.mark.parametrize("code", ["0003-0894-21", "00003-0894-21", "00003089421", "0003089421"])
def test_every_spelling_of_an_ndc_package_finds_its_product(code):
    terminology = Terminology({"drug_apixaban": [Entry("ndc", "0003-0894", "apixaban 5 mg")]})
    assert terminology.concepts(URIS["ndc"], code) == {"drug_apixaban"}
    assert terminology.display(URIS["ndc"], code) == "apixaban 5 mg"
    assert not terminology.concepts(URIS["ndc"], code.replace("894", "895"))
    assert not terminology.identifies_medicine(URIS["ndc"], code.replace("894", "895"))


@pytest.mark.parametrize("system", [URIS["cpt"], "http://terminology.hl7.org/CodeSystem/HCPCS"])
def test_a_billing_code_may_have_a_modifier(system):
    assert TERMINOLOGY.concepts(system, "33340-Q0") == {"laa_percutaneous"}
