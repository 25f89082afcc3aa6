"""The diagnoses, drugs and tests that generated records are made of."""

from typing import NamedTuple

SNOMED, LOINC = "http://snomed.info/sct", "http://loinc.org"
RXNORM, DMD = "http://www.nlm.nih.gov/research/umls/rxnorm", "https://dmd.nhs.uk"
ICD10CM, HL7 = "http://hl7.org/fhir/sid/icd-10-cm", "http://terminology.hl7.org/CodeSystem"


class Diagnosis(NamedTuple):
    snomed: str
    icd10cm: str | None
    name: str
    chance_at_80: float


class Drug(NamedTuple):
    rxnorm: str
    dmd: str | None
    name: str
    sig: str = "Take one tablet daily"


AF = Diagnosis("49436004", "I48.91", "Atrial fibrillation", 0.2)
HYPERTENSION = Diagnosis("38341003", "I10", "Hypertension", 0.6)
DYSPNOEA = Diagnosis("267036007", "R06.02", "Dyspnoea", 0.2)
DIAGNOSES = (
    HYPERTENSION,
    DYSPNOEA,
    Diagnosis("44054006", "E11.9", "Type 2 diabetes", 0.22),
    Diagnosis("84114007", "I50.9", "Heart failure", 0.1),
    Diagnosis("422504002", "I63.9", "Ischaemic stroke", 0.07),
    Diagnosis("266257000", None, "Transient ischaemic attack", 0.04),
    Diagnosis("22298006", None, "Myocardial infarction", 0.09),
    Diagnosis("13645005", "J44.9", "Chronic obstructive pulmonary disease", 0.08),
    Diagnosis("195967001", None, "Asthma", 0.1),
)
MINOR = (("444814009", "Viral sinusitis"), ("73595000", "Stress"), ("66383009", "Gingivitis"))
PROCEDURES = (("171207006", "Depression screening"), ("73761001", "Colonoscopy"))
SMOKING = (("266919005", "Never smoked tobacco"), ("8517006", "Ex-smoker"), ("77176002", "Smoker"))
ANTICOAGULANTS = (
    Drug("1364445", "42206511000001102", "Apixaban 5 mg tablet", "Take one tablet twice a day"),
    Drug("1364435", "42206411000001101", "Apixaban 2.5 mg tablet", "Take one tablet twice a day"),
    Drug("1232086", "19842211000001107", "Rivaroxaban 20 mg tablet"),
    Drug("855332", "42217911000001105", "Warfarin 5 mg tablet", "Take as directed"),
)
ASPIRIN = Drug("243670", "42292011000001108", "Aspirin low-dose tablet")
SALBUTAMOL = Drug("2123076", "39113611000001102", "Salbutamol inhaler", "Two puffs when needed")
LISINOPRIL = Drug("314076", None, "Lisinopril 10 mg tablet")
OTHER_DRUGS = (
    Drug("314231", None, "Simvastatin 10 mg tablet"),
    Drug("313782", None, "Acetaminophen 325 mg tablet", "Take two tablets when needed"),
)
DRUGS = (*ANTICOAGULANTS, ASPIRIN, SALBUTAMOL, LISINOPRIL, *OTHER_DRUGS)
# LOINC code, name, unit, mean, standard deviation, and the share of visits that measure it.
RESULTS = (
    ("29463-7", "Body weight", "kg", 79, 13, 1),
    ("8302-2", "Body height", "cm", 169, 8, 1),
    ("39156-5", "Body mass index", "kg/m2", 27.5, 3.5, 0.9),
    ("38483-4", "Creatinine", "mg/dL", 1.05, 0.2, 0.7),
    ("2093-3", "Total cholesterol", "mg/dL", 195, 30, 0.55),
    ("2085-9", "HDL cholesterol", "mg/dL", 54, 10, 0.55),
    ("33914-3", "Estimated glomerular filtration rate", "mL/min/{1.73_m2}", 72, 16, 0.5),
    ("718-7", "Haemoglobin", "g/dL", 14, 1.1, 0.25),
    ("777-3", "Platelets", "10*3/uL", 260, 50, 0.25),
    ("1742-6", "Alanine aminotransferase", "U/L", 28, 6, 0.25),
    ("1975-2", "Total bilirubin", "mg/dL", 0.7, 0.15, 0.25),
    ("72514-3", "Pain severity, 0 to 10", "{score}", 3, 0.8, 1),
    ("2339-0", "Glucose", "mg/dL", 95, 14, 1),
    ("6299-2", "Urea nitrogen", "mg/dL", 14, 3, 1),
    ("49765-1", "Calcium", "mg/dL", 9.4, 0.4, 1),
    ("2947-0", "Sodium", "mmol/L", 140, 2, 1),
    ("6298-4", "Potassium", "mmol/L", 4.4, 0.4, 1),
    ("2069-3", "Chloride", "mmol/L", 105, 3, 1),
    ("20565-8", "Carbon dioxide", "mmol/L", 25, 2, 1),
    ("2571-8", "Triglycerides", "mg/dL", 140, 30, 1),
    ("18262-6", "LDL cholesterol", "mg/dL", 110, 25, 1),
    ("4548-4", "Haemoglobin A1c", "%", 5.8, 0.5, 1),
    ("787-2", "Mean cell volume", "fL", 88, 4, 1),
    ("8867-4", "Heart rate", "/min", 74, 10, 1),
)
