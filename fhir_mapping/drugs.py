"""The groups of drug concept that the rules speak of."""

DOACS = ("drug_apixaban", "drug_rivaroxaban", "drug_edoxaban", "drug_dabigatran")
VITAMIN_K_ANTAGONISTS = (
    "drug_warfarin",
    "drug_acenocoumarol",
    "drug_phenindione",
    "drug_phenprocoumon",
)
ORAL_ANTICOAGULANTS = DOACS + VITAMIN_K_ANTAGONISTS
HEPARINS = ("drug_lmwh", "drug_fondaparinux", "drug_heparin")
ANTICOAGULANTS = ORAL_ANTICOAGULANTS + HEPARINS
ANTIPLATELETS = ("drug_aspirin", "drug_antiplatelet_other")
P2Y12_INHIBITORS = ("drug_p2y12_inhibitor",)
NSAIDS = ("drug_nsaid",)
GASTROPROTECTION = ("drug_ppi", "drug_h2_blocker")
AF_DRUGS = (
    "drug_amiodarone",
    "drug_dronedarone",
    "drug_flecainide",
    "drug_sotalol",
    "drug_digoxin",
)

ANTI_INFECTIVES = frozenset(
    f"drug_{name}"
    for name in (
        *("respiratory_antibiotic", "azithromycin", "clarithromycin", "erythromycin"),
        *("co_trimoxazole", "metronidazole", "rifampicin"),
        *("fluconazole", "itraconazole", "ketoconazole", "posaconazole", "voriconazole"),
        *("miconazole_oral", "glecaprevir", "ritonavir", "hiv_protease_inhibitor"),
    )
)
"""Drugs that are mostly given as a course, and so are not presumed to go on after it."""

CLASSES = frozenset(
    f"drug_{name}"
    for name in (
        *("antihypertensive", "hypertension_only", "antiplatelet_other", "p2y12_inhibitor"),
        *("nsaid", "lmwh", "ppi", "h2_blocker", "lama", "diabetes_only"),
        *("respiratory_antibiotic", "hiv_protease_inhibitor"),
        *("apalutamide_enzalutamide", "phenobarbital_primidone"),
    )
)
"""Concepts that hold several drugs. Stopping one of those does not stop another."""

SUBCLASSES = {
    "drug_p2y12_inhibitor": "drug_antiplatelet_other",
    "drug_hypertension_only": "drug_antihypertensive",
}
"""Maps that list no products. They pick, by name, among the products of the class they are in."""

UNIDENTIFIED = "unidentified_medicine"
"""The concept of a medicine with neither a readable name nor a standard code."""

AS_ORDERED = "given_as_ordered"
"""The concept of a dose that only its order identifies, until the two are in one record."""

_NAMES = {
    "drug_lmwh": "low-molecular-weight heparin",
    "drug_apalutamide_enzalutamide": "apalutamide or enzalutamide",
    "drug_phenobarbital_primidone": "phenobarbital or primidone",
    "drug_co_trimoxazole": "co-trimoxazole",
    "drug_hiv_protease_inhibitor": "an HIV protease inhibitor",
    "drug_miconazole_oral": "oral miconazole",
    "drug_st_johns_wort": "St John's wort",
}


def drug_name(concept: str) -> str:
    return _NAMES.get(concept) or concept.removeprefix("drug_").replace("_", " ")
