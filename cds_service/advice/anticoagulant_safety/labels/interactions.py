"""Drugs with which a label rules out an anticoagulant, or urges caution. Systemic forms only.

Those that change the dose are in `regimens.py`. A drug that is not named is not thereby safe.
"""

from cds_service.advice.anticoagulant_safety.labels.criteria import (
    ALREADY_ON_LOW_DOSE,
    FIRST_SIX_MONTHS,
    STRONG_INHIBITOR,
    TWO_OF_THREE,
    both,
    clearance_under,
    taking,
)
from cds_service.advice.anticoagulant_safety.labels.model import (
    AF,
    APIXABAN,
    DABIGATRAN,
    EDOXABAN,
    EU,
    JOINT,
    LABEL,
    LABEL_ONE_SOURCE,
    LABEL_RECALLED,
    RIVAROXABAN,
    US,
    US_EU,
    VTE,
    Citation,
    Confidence,
    Effect,
    Restriction,
    WarfarinInteraction,
)

CONTRAINDICATED, AVOID, CAUTION = Effect

COBICISTAT_REVIEW = Citation("PMC6379215, table 3", Confidence.ONE_SOURCE)
APALUTAMIDE_REVIEW = Citation("PMC6797643, table 6", Confidence.ONE_SOURCE)
APALUTAMIDE_CHECKER = Citation("hellopharmacist.com", Confidence.ONE_SOURCE)
EU_LABEL = Citation("EU label", Confidence.CONFIRMED)
EU_LABEL_RECALLED = Citation("EU label", Confidence.RECALLED)
MHRA = Citation("MHRA Drug Safety Update", Confidence.CONFIRMED)

_INDUCERS = ("rifampicin", "carbamazepine", "phenytoin", "st_johns_wort")
_EU_INDUCER = taking(*_INDUCERS, "phenobarbital_primidone")
_AZOLE_OR_PROTEASE_INHIBITOR = taking(
    *("ketoconazole", "itraconazole", "voriconazole", "posaconazole"),
    *("ritonavir", "hiv_protease_inhibitor"),
)
_PROTEASE_INHIBITOR = taking("ritonavir", "hiv_protease_inhibitor")
_COBICISTAT, _APALUTAMIDE = taking("cobicistat"), taking("apalutamide_enzalutamide")

# fmt: off
INTERACTIONS = (
    Restriction(APIXABAN, US, CONTRAINDICATED, both(STRONG_INHIBITOR, TWO_OF_THREE), LABEL, (AF,)),
    Restriction(APIXABAN, US, AVOID, both(STRONG_INHIBITOR, ALREADY_ON_LOW_DOSE), LABEL),
    Restriction(APIXABAN, US, AVOID, STRONG_INHIBITOR, LABEL, (JOINT,)),
    Restriction(APIXABAN, US, AVOID, taking(*_INDUCERS), LABEL),
    Restriction(APIXABAN, EU, AVOID, _AZOLE_OR_PROTEASE_INHIBITOR, LABEL),
    Restriction(APIXABAN, EU, AVOID, both(_EU_INDUCER, FIRST_SIX_MONTHS), LABEL_RECALLED, (VTE,)),
    Restriction(APIXABAN, EU, CAUTION, _EU_INDUCER, LABEL_RECALLED),
    Restriction(APIXABAN, US_EU, AVOID, _APALUTAMIDE, APALUTAMIDE_CHECKER),
    Restriction(APIXABAN, US_EU, CAUTION, _COBICISTAT, COBICISTAT_REVIEW),

    Restriction(RIVAROXABAN, US, AVOID, STRONG_INHIBITOR, LABEL),
    Restriction(RIVAROXABAN, US, AVOID, taking(*_INDUCERS), LABEL),
    Restriction(RIVAROXABAN, US, CAUTION, both(
        taking("dronedarone", "erythromycin", "verapamil"), clearance_under(80)), LABEL_ONE_SOURCE),
    Restriction(RIVAROXABAN, EU, AVOID, _AZOLE_OR_PROTEASE_INHIBITOR, LABEL),
    Restriction(RIVAROXABAN, EU, AVOID, taking("dronedarone"), LABEL),
    Restriction(RIVAROXABAN, EU, AVOID, _EU_INDUCER, LABEL_RECALLED),
    Restriction(RIVAROXABAN, EU, CAUTION, both(
        taking("clarithromycin", "erythromycin"), clearance_under(80)), LABEL_ONE_SOURCE),
    Restriction(RIVAROXABAN, US_EU, CAUTION, _APALUTAMIDE, APALUTAMIDE_REVIEW),
    Restriction(RIVAROXABAN, US_EU, CAUTION, _COBICISTAT, COBICISTAT_REVIEW),

    Restriction(DABIGATRAN, US, AVOID, taking("rifampicin"), LABEL),
    Restriction(DABIGATRAN, US, AVOID,
        taking("carbamazepine", "phenytoin", "st_johns_wort"), LABEL_RECALLED),
    Restriction(DABIGATRAN, US, CAUTION, _PROTEASE_INHIBITOR, EU_LABEL),
    Restriction(DABIGATRAN, EU, CONTRAINDICATED,
        taking("ciclosporin", "dronedarone", "glecaprevir", "itraconazole", "ketoconazole"), LABEL),
    Restriction(DABIGATRAN, EU, AVOID,
        taking("ritonavir", "hiv_protease_inhibitor", "tacrolimus"), LABEL),
    Restriction(DABIGATRAN, EU, AVOID, taking(*_INDUCERS), LABEL_RECALLED),
    Restriction(DABIGATRAN, EU, CAUTION,
        taking("amiodarone", "clarithromycin", "posaconazole", "quinidine"), LABEL),
    Restriction(DABIGATRAN, US_EU, AVOID, _COBICISTAT, COBICISTAT_REVIEW),
    Restriction(DABIGATRAN, US_EU, CAUTION, _APALUTAMIDE, APALUTAMIDE_REVIEW),

    Restriction(EDOXABAN, US, AVOID, taking("rifampicin"), LABEL),
    Restriction(EDOXABAN, US_EU, CAUTION, _EU_INDUCER, EU_LABEL_RECALLED),
    Restriction(EDOXABAN, US_EU, CAUTION, _PROTEASE_INHIBITOR, EU_LABEL),
    Restriction(EDOXABAN, US_EU, CAUTION, _COBICISTAT, COBICISTAT_REVIEW),
)

_ON_AND_OFF = "Check it again on stopping."
WARFARIN_INTERACTIONS = (
    WarfarinInteraction("drug_amiodarone", "raise",
        "Cut warfarin by a third to a half. The effect lasts weeks to months.", LABEL),
    WarfarinInteraction("drug_clarithromycin", "raise", _ON_AND_OFF, LABEL),
    WarfarinInteraction("drug_co_trimoxazole", "raise", _ON_AND_OFF, LABEL),
    WarfarinInteraction("drug_erythromycin", "raise", _ON_AND_OFF, LABEL_RECALLED),
    WarfarinInteraction("drug_fluconazole", "raise",
        "The effect lasts 4 to 5 days after stopping.", LABEL),
    WarfarinInteraction("drug_metronidazole", "raise", _ON_AND_OFF, LABEL),
    WarfarinInteraction("drug_miconazole_oral", "raise",
        "Monitor closely. Over the counter, it is contraindicated.", MHRA),
    WarfarinInteraction("drug_rifampicin", "lower", "Go on monitoring it.", LABEL_ONE_SOURCE),
    WarfarinInteraction("drug_tramadol", "raise", "Consider extra INRs.", MHRA),
)
# fmt: on
