"""What "Find an input" knows each input by, besides its label."""

import re

_ALSO_CALLED = {
    "female": "gender",
    "ethnicity": "race",
    "atrial_fibrillation": "af afib",
    "anticoagulant": "warfarin doac noac oac blood thinner",
    "drug": "warfarin apixaban rivaroxaban edoxaban dabigatran doac noac medicine",
    "each_mg": "anticoagulant strength",
    "per_day": "anticoagulant dose frequency",
    "antiplatelet": "aspirin asa clopidogrel dapt",
    "nsaid": "ibuprofen naproxen",
    "hypertension": "htn high blood pressure bp",
    "systolic_bp": "blood pressure sbp",
    "heart_failure": "chf ccf hf hfref hfpef congestive cardiac",
    "lv_systolic_dysfunction": "lvsd",
    "lvef": "ejection fraction ef",
    "myocardial_infarction": "heart attack mi stemi nstemi",
    "coronary_disease": "cad chd ihd",
    "coronary_stent": "pci",
    "coronary_bypass": "cabg",
    "peripheral_arterial_disease": "pad pvd vascular",
    "hypertrophic_cardiomyopathy": "hcm hocm",
    "laa_percutaneous": "laao watchman",
    "tissue_valve": "tavi tavr bioprosthetic",
    "diabetes": "dm t2dm",
    "diabetes_type1": "dm t1dm",
    "stroke": "cva",
    "intracranial_haemorrhage": "ich bleed",
    "other_major_bleeding": "gi gib haemorrhage",
    "venous_thrombosis": "vte dvt pe pulmonary embolism",
    "recent_venous_thrombosis": "vte dvt pe pulmonary embolism",
    "antiphospholipid_syndrome": "aps",
    "haemoglobin": "hb hgb fbc cbc",
    "haematocrit": "hct pcv fbc cbc",
    "platelets": "plt fbc cbc thrombocytopenia",
    "creatinine": "kidney cr scr crcl clearance",
    "egfr": "kidney gfr",
    "chronic_kidney_disease": "ckd",
    "ckd_stage3b": "ckd",
    "dialysis": "esrd eskd",
    "on_dialysis": "kidney haemodialysis",
    "proteinuria": "kidney acr albuminuria",
    "proteinuria_diagnosis": "kidney",
    "bilirubin": "liver lft",
    "alt": "liver lft",
    "ast": "liver lft",
    "cirrhosis": "liver",
    "child_pugh_class": "liver",
    "alcohol_misuse": "etoh",
    "rheumatoid_arthritis": "ra",
    "sleep_apnoea": "osa",
    "time_in_range": "ttr",
    "fev1_fvc": "spirometry ratio",
    "dyspnoea": "sob short of breath",
    "salbutamol_prescriptions": "albuterol saba inhaler",
    "smoking": "smoker tobacco",
}
_SYNONYMS = {"kidney": "renal", "liver": "hepatic", "heart": "cardiac"}


def search_words(name: str, label: str) -> str:
    """They include US spellings, such as "hemoglobin"."""
    text = f"{label} {name} {_ALSO_CALLED.get(name, '')}".lower()
    words = [*label.lower().split(), *re.findall("[a-z0-9]+", text)]
    words += [_SYNONYMS[word] for word in words if word in _SYNONYMS]
    words += [re.sub("[ao]e", "e", word) for word in words]
    return " ".join(dict.fromkeys(words))
