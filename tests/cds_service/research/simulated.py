"""A cohort whose true hazard is known, with one planted interaction."""

import numpy as np

from cds_service.research.survival import DAYS_A_YEAR, FollowUp

HORIZON = 1826
PREDICTORS = ("age", "female", "hypertension", "diabetes", "heart_failure", "sleep_apnoea")
PLANTED_HAZARD_RATIO = 4
"""With both diabetes and heart failure. Neither does anything alone."""


def hazard(values):
    age, female, hypertension, diabetes, heart_failure, _ = values.T
    planted = np.log(PLANTED_HAZARD_RATIO) * diabetes * heart_failure
    return 0.015 * np.exp(0.04 * (age - 65) + 0.2 * female + 0.4 * hypertension + planted)


def true_risk(values):
    return -100 * np.expm1(-hazard(values) * HORIZON / DAYS_A_YEAR)


def cohort(patients, seed=0, censoring_with_risk=2):
    """Higher risks are censored sooner, as they are by death and by anticoagulation."""
    random = np.random.default_rng(seed)
    values = (random.random((patients, len(PREDICTORS))) < 0.35).astype(float)
    values[:, 0] = random.integers(40, 90, patients)
    event = random.exponential(DAYS_A_YEAR / hazard(values))
    leaving = 0.06 + censoring_with_risk * hazard(values)
    censored = np.minimum(random.exponential(DAYS_A_YEAR / leaving), HORIZON)
    days = np.ceil(np.minimum(event, censored)).astype(int)
    return values, FollowUp(days, event <= censored, HORIZON)
