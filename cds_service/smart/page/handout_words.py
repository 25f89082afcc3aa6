"""The handout's words for a patient. None of them says to start or stop a drug."""

TELL_US = "cough, phlegm, wheeze or breathlessness"

STROKE_OUTCOMES = {
    "recommend-review": "Guidance suggests talking with your clinician about taking one.",
    "consider-review": "Whether one would help you needs a careful talk with your clinician.",
    "treated": "You take an anticoagulant. Keep taking it as prescribed, and ask before you stop.",
    "low-risk": "Your risk of stroke is low, so an anticoagulant is not usually advised. Ask again "
    "as you get older or if your health changes.",
    "exception": "There is a reason not to take an anticoagulant now. You can ask to talk about it "
    "again at any time.",
    "verify-record": "Some details need checking before we can advise you about preventing a "
    "stroke. Tell us about every medicine you take, wherever it is prescribed.",
}

LUNG_OUTCOMES = {
    "case-find": "It is worth checking whether you have COPD. This is not a diagnosis. "
    f"Tell us about any {TELL_US}: with any of those, a breathing test comes next.",
    "obstruction-undiagnosed": "A breathing test showed narrowed airways. This can mean COPD. Your "
    "clinician will go through the result, and may repeat the test.",
    "recently-tested": "You have had a breathing test in the last 3 years. Tell us about any new "
    f"{TELL_US}.",
    "low-risk": f"Your chance of COPD seems low. Still tell us about any lasting {TELL_US}.",
    "verify-record": "We need to know more to judge your chance of COPD. Tell us whether you have "
    f"ever smoked, why you use any inhaler, and about any {TELL_US}.",
}

CAUSES = {
    "mechanical_valve": "your mechanical heart valve",
    "mitral_stenosis": "your narrowed heart valve",
    "significant_mitral_stenosis": "your narrowed heart valve",
    "hypertrophic_cardiomyopathy": "your thickened heart muscle",
    "cardiac_amyloid": "the protein deposits (amyloid) in your heart",
    "recent_cardioversion": "the recent treatment to reset your heartbeat",
    "recent_ablation": "the recent procedure on your heart’s rhythm",
    "on_dialysis": "your kidney dialysis",
    "pregnancy": "your pregnancy",
    "intracranial_haemorrhage": "your earlier bleed inside the head",
    "undated_intracranial_bleed": "your earlier bleed inside the head",
    "recent_bleed": "your recent serious bleed",
    "undated_bleed": "your earlier serious bleed",
    "very_low_haemoglobin": "your very low blood count (anaemia)",
    "very_low_platelets": "your very low platelets, the cells that help blood to clot",
    "decompensated_cirrhosis": "your serious liver disease",
    "varices": "the swollen veins in your food pipe or stomach",
    "amyloid_angiopathy": "the fragile blood vessels in your brain",
    "inherited_bleeding_disorder": "your inherited bleeding condition",
    "high_inr": "your blood being too slow to clot at its last test",
}
"""Why a figure is withheld, by predictor."""

_CLASH = "Another of your medicines can change how this one works."
_TWO = "You may have two anticoagulants at once."
_ADDS_BLEEDING = "Another of your medicines adds to the chance of bleeding."
_UNCHECKED = "We could not make all our safety checks."

FINDINGS = {
    "doac-with-mechanical-valve": "This anticoagulant does not protect a mechanical heart valve.",
    "doac-with-mitral-stenosis": "This anticoagulant may not suit your narrowed heart valve.",
    "confirm-valve-type": "We need to know what kind of heart valve you have.",
    "doac-with-antiphospholipid-syndrome": "This medicine may not suit your clotting condition.",
    "inr-high": "Your last blood test shows that your blood is much too slow to clot. Ask your "
    "clinician before you take another dose.",
    "inr-low": "Your last blood test shows too little protection for your heart valve.",
    "unstable-inr": "Your clotting tests have often been outside their target.",
    "inr-overdue": "Your clotting test is overdue.",
    "recent-bleed": "You have had a serious bleed, and an anticoagulant could bring on another.",
    "bleeding-lesion": "You have a condition that makes bleeding more likely.",
    "severe-thrombocytopenia": "Your platelets, the cells that help blood to clot, are very low.",
    "haemoglobin-fall": "Your blood count is low, which can be a sign of hidden bleeding.",
    "anticoagulant-in-pregnancy": "This anticoagulant may not be safe in pregnancy.",
    "anticoagulant-allergy": "You may be allergic to this anticoagulant.",
    "liver-contraindication": "This anticoagulant may not suit your liver.",
    "kidney-contraindication": "This anticoagulant may not suit your kidneys.",
    "interaction-contraindication": _CLASH,
    "interaction-avoid": _CLASH,
    "warfarin-interaction": _CLASH,
    "duplicate-anticoagulant": _TWO,
    "possible-duplicate": _TWO,
    "dose-too-high": "The dose may be too high for you.",
    "dose-too-low": "The dose may be too low to protect you.",
    "wrong-frequency": "The number of doses each day may be wrong.",
    "combination-overdue": _ADDS_BLEEDING,
    "antiplatelet-or-nsaid": _ADDS_BLEEDING,
    "no-gastroprotection": "Ask whether you need a medicine to protect your stomach.",
    "supply-lapsed": "Your supply seems to have run out.",
    "treatment-unconfirmed": "Tell us whether you still take your anticoagulant.",
    "kidney-test-due": "A kidney blood test is due.",
    "monitoring-due": "Some routine checks, such as blood tests or your weight, are due.",
    "dose-not-checked": "We need more details to check the dose.",
    "verify-record": _UNCHECKED,
    "checks-incomplete": _UNCHECKED,
}
