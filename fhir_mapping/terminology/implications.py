"""Which concept implies which. Predictors, edits and a site's own codes all follow this table."""

from collections.abc import Collection

WIDER = {
    "anticoagulant_adverse_reaction": "anticoagulant_problem",
    "anticoagulation_not_indicated": "anticoagulation_declined",
    "child_pugh_a": "cirrhosis",
    "child_pugh_b": "cirrhosis",
    "child_pugh_c": "cirrhosis",
    "cirrhosis": "liver_disease",
    "ckd_stage3b": "ckd_any",
    "ckd_stage4": "ckd_any",
    "ckd_stage5": "ckd_any",
    "coronary_bypass": "heart_surgery",
    "doac_contraindicated": "anticoagulant_problem",
    "doac_declined": "anticoagulant_problem",
    "doac_not_indicated": "anticoagulant_problem",
    "esrd_dialysis": "ckd_any",
    "haemorrhagic_stroke": "intracranial_haemorrhage",
    "mechanical_valve": "prosthetic_valve",
    "mitral_stenosis": "valvular_disease",
    "mitral_stenosis_significant": "mitral_stenosis",
    "myocardial_infarction": "coronary_heart_disease",
    "obs_fev1_fvc_post": "obs_fev1_fvc",
    "obs_fev1_post": "obs_fev1",
    "obs_fvc_post": "obs_fvc",
    "prosthetic_valve": "valvular_disease",
    "rheumatoid_arthritis": "inflammatory_disease",
    "smoking_heavy": "smoking_current",
    "smoking_light": "smoking_current",
    "smoking_moderate": "smoking_current",
    "tissue_valve": "prosthetic_valve",
    "vka_contraindicated": "anticoagulant_problem",
    "vka_declined": "anticoagulant_problem",
}
"""Whoever has the concept on the left has the one on the right."""


def with_wider(concept: str) -> list[str]:
    """Returns the concept, and then all that it implies."""
    return [concept, *(with_wider(WIDER[concept]) if concept in WIDER else ())]


def with_narrower(concepts: Collection[str]) -> tuple[str, ...]:
    """Returns the concepts, and then all that imply one of them."""
    narrower = [each for each in WIDER if not set(with_wider(each)).isdisjoint(concepts)]
    return tuple(dict.fromkeys((*concepts, *narrower)))
