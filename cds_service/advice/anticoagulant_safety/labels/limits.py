"""The kidney and liver function at which a label rules out a DOAC."""

from cds_service.advice.anticoagulant_safety.labels.criteria import (
    P_GP_INHIBITOR,
    both,
    clearance_over,
    clearance_under,
    clearance_up_to,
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
    MEDICAL,
    RIVAROXABAN,
    US,
    US_EU,
    VTE,
    Citation,
    Confidence,
    Effect,
    LiverLimit,
    Restriction,
)

CONTRAINDICATED, AVOID, _ = Effect

LIVER_REVIEW = Citation("Cleveland Clinic Journal of Medicine", Confidence.ONE_SOURCE)

# fmt: off
KIDNEY_LIMITS = (
    Restriction(APIXABAN, EU, AVOID, clearance_under(15), LABEL),
    Restriction(RIVAROXABAN, US, AVOID, clearance_under(15), LABEL, (VTE, JOINT, MEDICAL)),
    Restriction(RIVAROXABAN, EU, AVOID, clearance_under(15), LABEL),
    Restriction(DABIGATRAN, US, AVOID, clearance_under(15), LABEL, (AF,)),
    Restriction(DABIGATRAN, US, AVOID, clearance_up_to(30), LABEL, (VTE,)),
    Restriction(DABIGATRAN, US, AVOID, clearance_up_to(30), LABEL_ONE_SOURCE, (JOINT,)),
    Restriction(DABIGATRAN, US, AVOID, both(P_GP_INHIBITOR, clearance_under(30)), LABEL, (AF,)),
    Restriction(DABIGATRAN, US, AVOID,
        both(P_GP_INHIBITOR, clearance_under(50)), LABEL, (VTE, JOINT)),
    Restriction(DABIGATRAN, EU, CONTRAINDICATED, clearance_under(30), LABEL),
    Restriction(EDOXABAN, US_EU, AVOID, clearance_under(15), LABEL),
    Restriction(EDOXABAN, US, AVOID, clearance_over(95), LABEL, (AF,)),
)
# fmt: on

LIVER_LIMITS = (
    LiverLimit(APIXABAN, US_EU, "C", LABEL),
    LiverLimit(RIVAROXABAN, US_EU, "BC", LABEL),
    LiverLimit(DABIGATRAN, US_EU, "C", LIVER_REVIEW),
    LiverLimit(EDOXABAN, US, "BC", LABEL),
    LiverLimit(EDOXABAN, EU, "C", LABEL),
)
