"""The classes of drug concept that the rules speak of."""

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
NSAIDS = ("drug_nsaid",)

UNIDENTIFIED = "unidentified_medicine"
"""The concept of a medicine with neither a readable name nor a standard code."""


def drug_name(concept: str) -> str:
    name = concept.removeprefix("drug_").replace("_", " ")
    return "low-molecular-weight heparin" if name == "lmwh" else name
