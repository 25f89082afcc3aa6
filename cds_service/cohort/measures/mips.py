"""Quality measure 326 of the US Merit-based Incentive Payment System."""

from cds_service.advice import Assessment
from cds_service.cohort.measures.model import (
    CODES_UNREAD,
    MEDICINES_UNREAD,
    YEAR_MONTHS,
    Measure,
    Result,
    Verdict,
    medicines_are_known,
    outside_af,
    prescribed,
    within,
)
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.searches import CONDITIONS, PROCEDURES

HIGHEST_LOW_SCORE = {False: 1, True: 2}
"""The highest CHA2DS2-VASc that is excluded, by whether the patient is a woman."""
_EXCLUSIONS = {
    "mechanical_valve": "A mechanical valve.",
    "significant_mitral_stenosis": "Moderate or severe mitral stenosis.",
    "palliative_care": "Comfort care.",
    "af_only_after_surgery": "AF from a reversible cause.",
}
_EXCEPTIONS = {
    "laa_percutaneous": "Appendage occlusion.",
    "laa_surgical": "Appendage occlusion.",
    "anticoagulation_declined": "A medical reason, or the patient's choice.",
}


def _is_low_risk(assessment: Assessment) -> set[bool]:
    """Return each answer that the record allows."""
    chart = assessment.chart
    recorded = chart["recorded_cha2ds2_vasc"].value
    is_documented = recorded is not None and within(chart, "recorded_cha2ds2_vasc", YEAR_MONTHS)
    scores = (recorded,) if is_documented else assessment.scores["cha2ds2_vasc"].ends
    sexes = chart["female"].possibilities
    return {score <= HIGHEST_LOW_SCORE[female] for score in scores or () for female in sexes}


def _judge(assessment: Assessment) -> Verdict | None:
    chart = assessment.chart
    if not chart["atrial_fibrillation"].value:
        return outside_af(chart)
    if reasons := [reason for name, reason in _EXCLUSIONS.items() if chart[name].value]:
        return Result.EXCLUDED, reasons[0]
    is_low_risk = _is_low_risk(assessment)
    if is_low_risk == {True}:
        return Result.EXCLUDED, "A low CHA2DS2-VASc."
    if is_low_risk != {False}:
        return Result.UNKNOWN, "The record leaves the score in doubt."
    if not chart.is_complete(CONDITIONS | PROCEDURES):
        return CODES_UNREAD
    if prescribed(chart, ORAL_ANTICOAGULANTS, YEAR_MONTHS):
        return Result.NUMERATOR, "An oral anticoagulant within 12 months."
    if not medicines_are_known(chart):
        return MEDICINES_UNREAD
    if reasons := [reason for name, reason in _EXCEPTIONS.items() if chart[name].value]:
        return Result.EXCLUDED, reasons[0]
    return Result.DENOMINATOR_ONLY, "No oral anticoagulant within 12 months."


MIPS_326 = Measure(
    "MIPS 326",
    "MIPS: an oral anticoagulant prescribed for AF or flutter",
    "The year is the 12 months to the as-of date, and no qualifying encounter is needed. With no "
    "score recorded in that year, ours is used. Exclusions are read from the record, not from "
    "claims: the only reversible cause is heart surgery, and trials are not known.",
    _judge,
)
