"""Kidney function from serum creatinine."""

from math import pow
from typing import Annotated

from scores.checks import ADULT_AGES, AdultAge, Positive, checked, whole

CREATININE_UMOL_L_PER_MG_DL = 88.4


@checked
def ckd_epi_2021(*, age: AdultAge, female: bool, creatinine_mg_dl: Positive) -> float:
    """eGFR in mL/min/1.73 m², by the 2021 CKD-EPI creatinine equation. Adults only."""
    kappa, alpha, sex_factor = (0.7, -0.241, 1.012) if female else (0.9, -0.302, 1.0)
    ratio = creatinine_mg_dl / kappa
    return 142 * pow(ratio, alpha if ratio < 1 else -1.200) * pow(0.9938, age) * sex_factor


@checked
def cockcroft_gault(
    *,
    age: Annotated[int, whole(0, ADULT_AGES[1])],
    female: bool,
    weight_kg: Positive,
    creatinine_mg_dl: Positive,
) -> float:
    """Creatinine clearance in mL/min from actual weight. DOAC labels dose by this, not by eGFR."""
    return (140 - age) * weight_kg / (72 * creatinine_mg_dl) * (0.85 if female else 1.0)
