"""Which inputs the page offers, and where. Edits never regroup them, so none moves while in use."""

from collections.abc import Iterable

from cds_service.account.verdicts import bedside_topics
from cds_service.advice import Assessment
from cds_service.advice.edits import EDITABLE
from cds_service.advice.scoring import predictors_of
from cds_service.advice.stroke_prevention.decision import HAZARDS
from cds_service.advice.stroke_prevention.risk import AT_ANY_SCORE, standing_of
from cds_service.smart.page import regimen
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.values import Basis

MAIN, ASSUMED = "Main inputs", "Assumed, as not recorded"

_TREATMENT = ("anticoagulant", *regimen.LABELS)
_FIRST_WITH_AF = "heart_failure hypertension diabetes stroke tia myocardial_infarction systolic_bp"
_FIRST_FOR_COPD = "smoking dyspnoea salbutamol_prescriptions antibiotic_prescribed fev1_fvc \
    after_bronchodilator"
_FIRST_IF_PRESENT = "palliative_care anticoagulation_declined laa_percutaneous treatment_elsewhere \
    pregnancy on_dialysis"
_GROUPS = {
    "Stroke and embolism": "stroke tia stroke_or_tia_history systemic_embolism recent_stroke \
        recent_embolism stroke_or_tia_since_af years_since_stroke",
    "Heart and vessels": "heart_failure lv_systolic_dysfunction hypertension myocardial_infarction \
        coronary_disease coronary_stent coronary_bypass recent_infarction_or_stent \
        peripheral_arterial_disease aortic_plaque lvh hypertrophic_cardiomyopathy cardiac_amyloid \
        af_ablation recent_ablation recent_cardioversion heart_surgery af_only_after_surgery \
        laa_percutaneous laa_surgical years_since_af family_history_chd",
    "Valves": "valvular_disease mechanical_valve tissue_valve prosthetic_valve mitral_stenosis \
        significant_mitral_stenosis heart_murmur",
    "Thrombosis": "venous_thrombosis recent_venous_thrombosis antiphospholipid_syndrome \
        recent_joint_replacement",
    "Bleeding": "other_major_bleeding intracranial_haemorrhage haemorrhagic_stroke recent_bleed \
        amyloid_angiopathy inherited_bleeding_disorder peptic_ulcer gastritis_or_reflux \
        anaemia_history alcohol_misuse haemoglobin haematocrit platelets",
    "Medicines": f"{' '.join(_TREATMENT)} antiplatelet nsaid antihypertensive inr time_in_range \
        low_dose_anticoagulant held_anticoagulant past_anticoagulant treatment_elsewhere \
        long_term_anticoagulant anticoagulant_problem anticoagulation_declined \
        anticoagulation_ever_declined",
    "Kidneys": "creatinine egfr proteinuria proteinuria_diagnosis chronic_kidney_disease \
        ckd_stage3b ckd_stage4_or_5 dialysis on_dialysis kidney_transplant",
    "Liver": "chronic_liver_disease cirrhosis child_pugh_class ascites varices \
        liver_decompensation bilirubin alt ast",
    "Lungs": f"{_FIRST_FOR_COPD} airflow_obstruction chronic_cough sputum wheeze spirometry_done \
        respiratory_infections copd asthma bronchiectasis sleep_apnoea",
    "Measurements": "systolic_bp weight height bmi total_cholesterol hdl cholesterol_ratio lvef",
    "Frailty and goals of care": "frailty falls dementia active_cancer palliative_care",
}
# Each is only a step towards another input, which can be edited in its place.
_STEPS = (
    *("dialysis_session", "cardioversion", "fev1", "fvc", "extreme_inrs", "earlier_haemoglobin"),
    *("signs_of_hypertension", "signs_of_diabetes"),
)


def grouped_inputs(recorded: Assessment) -> dict[str, list[str]]:
    """Returns the inputs' ids by group. An input goes in the first group that wants it."""
    offered = [*_offered(recorded), *regimen.LABELS]
    wanted = {
        MAIN: _first(recorded),
        ASSUMED: [n for n in EDITABLE if recorded.chart[n].basis is Basis.ASSUMED],
        **{title: names.split() for title, names in _GROUPS.items()},
        "Everything else": offered,
    }
    left, found = set(offered), {}
    for title, names in wanted.items():
        if own := [name for name in dict.fromkeys(names) if name in left]:
            left.difference_update(own)
            found[title] = own
    return found


def _offered(recorded: Assessment) -> list[str]:
    """Returns the inputs that a score or a card reads, and so can change the page."""
    read = [name for score in recorded.scores.catalogue.values() for name in predictors_of(score)]
    for topic in bedside_topics(recorded):
        read += topic.predictors
        read += [name for rule in topic.rules for name in rule.predictors]
    behind = _with_parts(dict.fromkeys(read))
    return [name for name in EDITABLE if name in behind and name not in _STEPS]


def _with_parts(names: Iterable[str]) -> set[str]:
    return set().union(*({name, *_with_parts(PREDICTORS[name].parts)} for name in names))


def _first(recorded: Assessment) -> list[str]:
    chart, standing = recorded.chart, standing_of(recorded)
    first = ["age", "female", "atrial_fibrillation"]
    if standing or chart["anticoagulant"].value:
        first += [*_TREATMENT, "creatinine", "weight"]
    if standing:
        shown = (standing.guideline.score, recorded.guideline.bleeding_score)
        behind = [name for each in shown for name in predictors_of(recorded.scores.catalogue[each])]
        flags = (*AT_ANY_SCORE, *HAZARDS, *_FIRST_IF_PRESENT.split(), *leaves(tuple(behind)))
        first += [*_FIRST_WITH_AF.split(), *(name for name in flags if chart[name].value is True)]
    lungs_matter = recorded.copd.indicator if standing else recorded.copd.applies
    if lungs_matter:
        first += _FIRST_FOR_COPD.split()
    return [*first, "systolic_bp"]
