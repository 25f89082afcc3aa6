"""Liver disease, other cautions, billing codes and coded reasons not to treat."""

import pytest

from fhir_mapping.chart import Chart
from fhir_mapping.terminology.systems import URIS
from tests.records import (
    ICD10CM,
    SNOMED,
    TODAY,
    ago,
    concept,
    condition,
    observation,
    procedure,
    record_of,
)

CIRRHOSIS, ASCITES = condition("K74.60", system=ICD10CM), condition("R18.8", system=ICD10CM)


def chart(*resources):
    return Chart(record_of(*resources), TODAY)


@pytest.mark.parametrize(
    ("name", "system", "code", "look_alike"),
    [
        ("antiphospholipid_syndrome", "icd10cm", "D68.61", "D68.62"),  # lupus anticoagulant
        ("cirrhosis", "icd10cm", "K70.30", "K74.3"),  # primary biliary cholangitis
        ("varices", "icd10", "I85.9", "I83.9"),  # varicose veins
        ("amyloid_angiopathy", "icd10cm", "I68.0", "E85.9"),
        ("inherited_bleeding_disorder", "icd10cm", "D66", "D68.2"),  # includes factor XII
        ("peptic_ulcer", "icd10cm", "K26.9", "L97.909"),
        ("frailty", "snomed", "925861000000102", "49436004"),
        ("falls", "icd10cm", "R29.6", "R29.5"),
        ("dementia", "icd10", "F00.1", "F06.7"),  # mild cognitive disorder
        ("active_cancer", "icd10cm", "C78.7", "Z85.3"),  # history of cancer
        ("chronic_cough", "icd10cm", "R05.3", "R05.1"),  # acute cough
        ("airflow_obstruction", "snomed", "165044007", "314980001"),
        ("atrial_fibrillation", "readv2", "G573000", "g573000"),
        ("stroke", "readv2", "G64..11", "G61..00"),  # haemorrhage
        ("anticoagulation_declined", "snomed", "413560001", "846221000000109"),  # one drug
        ("doac_not_indicated", "snomed", "846221000000109", "134392003"),  # warfarin
        ("vka_declined", "readv2", "8I3E.", "8I3d."),
        ("long_term_anticoagulant", "snomed", "413557008", "170919001"),  # warfarin stopped
    ],
)
def test_a_diagnosis_counts_and_its_look_alike_does_not(name, system, code, look_alike):
    assert chart(condition(code, ago(30), URIS[system]))[name].value is True
    assert not chart(condition(look_alike, ago(30), URIS[system]))[name].value


@pytest.mark.parametrize(
    ("name", "system", "code", "look_alike"),
    [
        ("valve_of_unknown_type", "cpt", "33430", "33361"),  # by catheter, so tissue
        ("valve_of_unknown_type", "opcs4", "K253", "K252"),  # xenograft
        ("laa_percutaneous", "hcpcs", "33340", "33268"),  # surgical
        ("coronary_stent", "hcpcs", "C9600", "93458"),  # angiography
        ("coronary_bypass", "opcs4", "K45.3", "K63.1"),
        ("af_ablation", "cpt", "93656", "93650"),
        ("cardioversion", "cpt", "92960", "92950"),  # resuscitation
        ("spirometry_done", "cpt", "94010", "94640"),  # nebuliser
        ("on_dialysis", "icd10pcs", "5A1D70Z", "5A1D90Z"),  # continuous, for acute illness
        ("anticoagulation_declined", "hcpcs", "G8969", "G8967"),  # prescribed
    ],
)
def test_a_billing_code_counts_and_its_look_alike_does_not(name, system, code, look_alike):
    assert chart(procedure(code, ago(30), URIS[system]))[name].value is True
    assert chart(procedure(look_alike, ago(30), URIS[system]))[name].value is False


def test_an_old_dialysis_session_is_neither_dialysis_nor_kidney_disease():
    old = chart(procedure("90935", ago(400), URIS["cpt"]))
    assert not any(old[n].value for n in ("on_dialysis", "dialysis", "chronic_kidney_disease"))


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([CIRRHOSIS], False),
        ([ASCITES], False),
        ([CIRRHOSIS, ASCITES], True),
        ([condition("K70.31", system=ICD10CM)], True),
        ([condition("K76.82", system=ICD10CM)], True),
        ([CIRRHOSIS, observation("98152-2", 9)], False),
        ([CIRRHOSIS, observation("98152-2", 10)], True),
    ],
)
def test_decompensation(resources, expected):
    assert chart(*resources)["decompensated_cirrhosis"].value is expected


def worded(text):
    return condition(concept("K74.60", ICD10CM) | {"text": text})


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([observation("98152-2", 6)], "A"),
        ([observation("98152-2", 7, "{score}")], "B"),
        ([observation("98152-2", valueCodeableConcept=concept("710067001"))], "C"),
        ([observation("98152-2", valueString="Class B")], "B"),
        ([condition("710066005")], "B"),
        ([worded("Cirrhosis (Child-Pugh class B/C)")], "C"),
        ([worded("Cirrhosis, Child's B7")], "B"),
        ([worded("Cirrhosis, Child-Pugh C"), observation("98152-2", 6)], "A"),
        ([worded("Cirrhosis due to hepatitis C")], None),
        ([worded("Cirrhosis, Child-Pugh awaited")], None),
    ],
)
def test_the_child_pugh_class_is_the_latest_stated(resources, expected):
    assert chart(*resources)["child_pugh_class"].value == expected


def test_volumes_and_recorded_scores_are_measurements():
    found = chart(
        observation("20150-9", 1400, "mL"),
        observation("50834005", 3.2, "L", system=SNOMED),
        observation("735259005", 3, on="2016-01-01", system=SNOMED),
        observation("866421000000100", 71, "%", system=SNOMED),
    )
    names = ("fev1", "fvc", "spirometry_done", "recorded_cha2ds2_vasc", "recorded_time_in_range")
    assert [found[name].value for name in names] == [1.4, 3.2, True, 3, 71]
