"""Diagnoses and procedures at any time: the scores ask for a history, so resolved ones count."""

from fhir_mapping.facts.model import Diagnosis
from fhir_mapping.predictors.model import Predictor, flag
from fhir_mapping.searches import CONDITIONS, HISTORY_ANSWERS, PROCEDURES
from fhir_mapping.terminology.implications import with_narrower
from fhir_mapping.timeline import Timeline, newest_first
from fhir_mapping.values import Value

EITHER_SOURCE = CONDITIONS | PROCEDURES
_IMPLANTS = EITHER_SOURCE | HISTORY_ANSWERS | {"devices"}
_FAMILY = CONDITIONS | {"familyHistory"}
_ALLERGIES = CONDITIONS | {"allergies"}


def ever(name: str, label: str, *concepts: str, sources: frozenset[str] = CONDITIONS) -> Predictor:
    """Declares a flag that is true if a concept, or a narrower one, was ever recorded.

    The concept is the predictor's own id unless others are named.
    """
    concepts = with_narrower(concepts or (name,))

    def read(chart: Timeline) -> Value:
        if chart.record.facts.keys().isdisjoint(concepts):
            return flag(chart, (), sources)
        facts = newest_first(chart.facts(Diagnosis, concepts))
        certain = [fact for fact in facts if fact.certain]
        return flag(chart, certain, sources, set_aside=facts)

    return Predictor(name, label, read, sources, concepts=concepts, is_history=True)


PREDICTORS = (
    ever(
        "atrial_fibrillation",
        "Atrial fibrillation or flutter",
        "atrial_fibrillation",
        "af_resolved",
    ),
    ever("af_ablation", "Ablation for AF", sources=EITHER_SOURCE),
    ever("heart_failure", "Heart failure"),
    ever("lv_systolic_dysfunction", "Left ventricular systolic dysfunction"),
    ever("hypertension", "Hypertension"),
    ever("diabetes", "Diabetes", "diabetes_type1", "diabetes_type2", "diabetes_other"),
    ever("stroke", "Ischaemic or unspecified stroke", "stroke_ischaemic"),
    ever("tia", "Transient ischaemic attack"),
    ever("stroke_or_tia_history", "Stroke or TIA, not stated which"),
    ever("haemorrhagic_stroke", "Haemorrhagic stroke"),
    ever("systemic_embolism", "Systemic arterial embolism"),
    ever("myocardial_infarction", "Myocardial infarction"),
    ever("coronary_disease", "Coronary disease or angina", "coronary_heart_disease"),
    ever("coronary_stent", "Coronary stent or angioplasty", sources=EITHER_SOURCE),
    ever("coronary_bypass", "Coronary bypass", sources=EITHER_SOURCE),
    ever("heart_surgery", "Heart surgery", sources=EITHER_SOURCE),
    ever("peripheral_arterial_disease", "Peripheral arterial disease"),
    ever("aortic_plaque", "Aortic plaque"),
    ever("valvular_disease", "Valve disease", sources=_IMPLANTS),
    ever("mechanical_valve", "Mechanical heart valve", sources=_IMPLANTS),
    ever("prosthetic_valve", "Valve prosthesis", sources=_IMPLANTS),
    ever("tissue_valve", "Tissue or transcatheter valve", sources=_IMPLANTS),
    ever("mitral_stenosis", "Mitral stenosis"),
    ever(
        "significant_mitral_stenosis", "Significant mitral stenosis", "mitral_stenosis_significant"
    ),
    ever("hypertrophic_cardiomyopathy", "Hypertrophic cardiomyopathy"),
    ever("cardiac_amyloid", "Cardiac amyloid"),
    ever("laa_percutaneous", "Percutaneous appendage occlusion", sources=_IMPLANTS),
    ever("laa_surgical", "Surgical appendage closure", sources=_IMPLANTS),
    ever("heart_murmur", "Heart murmur"),
    ever("lvh", "Left ventricular hypertrophy"),
    ever("chronic_kidney_disease", "Chronic kidney disease", "ckd_any"),
    ever("ckd_stage3b", "Kidney disease, stage 3b"),
    ever("ckd_stage4_or_5", "Kidney disease, stage 4 or 5", "ckd_stage4", "ckd_stage5"),
    ever(
        "dialysis", "Dialysis or end-stage kidney disease", "esrd_dialysis", sources=EITHER_SOURCE
    ),
    ever("kidney_transplant", "Kidney transplant", sources=EITHER_SOURCE),
    ever("proteinuria_diagnosis", "Diagnosis of proteinuria", "proteinuria"),
    ever("rheumatoid_arthritis", "Rheumatoid arthritis"),
    ever("inflammatory_disease", "Inflammatory disease"),
    ever("lipid_disorder", "Lipid disorder"),
    ever("sleep_apnoea", "Sleep apnoea"),
    ever("alcohol_misuse", "Harmful alcohol use"),
    ever("chronic_liver_disease", "Chronic liver disease", "liver_disease"),
    ever("anaemia_history", "History of anaemia", "anaemia"),
    ever("intracranial_haemorrhage", "Intracranial haemorrhage"),
    ever("other_major_bleeding", "Gastrointestinal or other major bleeding", "major_bleeding"),
    ever("gastritis_or_reflux", "Gastritis, oesophagitis or reflux"),
    ever("copd", "COPD", sources=CONDITIONS | HISTORY_ANSWERS),
    ever("bronchiectasis", "Bronchiectasis"),
    ever("asthma", "Asthma"),
    ever(
        "family_history_chd",
        "Coronary disease in a close relative under 60",
        "family_history_chd_premature",
        sources=_FAMILY,
    ),
    ever("anticoagulant_problem", "Problem with an anticoagulant", sources=_ALLERGIES),
    ever(
        "anticoagulation_ever_declined",
        "Anticoagulation declined, contraindicated or not indicated",
        "anticoagulation_declined",
    ),
)
