"""The reasons that a clinician can give for dismissing a card."""

from cds_service.hooks.model import Coding

_SYSTEM = "http://terminology.hl7.org/CodeSystem/non-adherence-reason-codes"

OVERRIDE_REASONS = (
    Coding(_SYSTEM, "action-completed", "Already done, here or elsewhere"),
    Coding(_SYSTEM, "patient-refuses", "Patient declines"),
    Coding(_SYSTEM, "patient-contraindication", "Contraindicated"),
    Coding(_SYSTEM, "risk-benefit-ratio", "Risks outweigh the benefit"),
    Coding(_SYSTEM, "patient-ineligible", "The record is wrong; does not apply"),
    Coding(_SYSTEM, "limited-time", "Not now"),
    Coding(_SYSTEM, "inappropriate-recipient", "Not my patient"),
)
