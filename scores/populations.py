"""Conditions of entry that several scores share."""

from scores.model import Requirement

HAS_AF = Requirement(
    "atrial_fibrillation",
    must_be=True,
    reason="No atrial fibrillation recorded; derived in people who have it",
    doubt="Atrial fibrillation could not be established; derived in people who have it",
)
NO_STROKE = Requirement(
    "stroke_or_tia",
    must_be=False,
    reason="Earlier stroke or TIA; predicts a first one",
    doubt="An earlier stroke or TIA could not be ruled out; predicts a first one",
)
NO_COPD = Requirement(
    "copd",
    must_be=False,
    reason="COPD is already diagnosed",
    doubt="A diagnosis of COPD could not be ruled out",
)
