"""PINCER's two indicators of hazards with an anticoagulant, as OpenSAFELY defines them."""

from cds_service.advice import Assessment
from cds_service.cohort.measures.model import (
    MAY_NOT_APPLY,
    MEDICINES_UNREAD,
    Measure,
    Result,
    Verdict,
    issues,
    medicines_are_known,
    prescribed,
)
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTIPLATELETS, GASTROPROTECTION, NSAIDS, ORAL_ANTICOAGULANTS
from fhir_mapping.predictors.taking import current

WITHIN_MONTHS = 3
TOGETHER_UNDER_DAYS = 28


def _nsaid(assessment: Assessment) -> Verdict | None:
    chart = assessment.chart
    if not prescribed(chart, ORAL_ANTICOAGULANTS, WITHIN_MONTHS):
        return None if medicines_are_known(chart) else MAY_NOT_APPLY
    if not medicines_are_known(chart):
        return MEDICINES_UNREAD
    if prescribed(chart, NSAIDS, WITHIN_MONTHS):
        return Result.NUMERATOR, "An NSAID within 3 months."
    return Result.DENOMINATOR_ONLY, "No NSAID within 3 months."


def _antiplatelet(assessment: Assessment) -> Verdict | None:
    chart = assessment.chart
    if not prescribed(chart, ORAL_ANTICOAGULANTS, WITHIN_MONTHS):
        return None if medicines_are_known(chart) else MAY_NOT_APPLY
    if prescribed(chart, GASTROPROTECTION, WITHIN_MONTHS):
        return Result.EXCLUDED, "Gastroprotection within 3 months."
    if not medicines_are_known(chart):
        return MEDICINES_UNREAD
    antiplatelet, anticoagulant = _days(chart, ANTIPLATELETS), _days(chart, ORAL_ANTICOAGULANTS)
    if any(
        abs(one - other) < TOGETHER_UNDER_DAYS for one in antiplatelet for other in anticoagulant
    ):
        return Result.NUMERATOR, "An antiplatelet as well, and no gastroprotection."
    return Result.DENOMINATOR_ONLY, "No antiplatelet within 28 days of the anticoagulant."


def _days(chart: Chart, drugs: tuple[str, ...]) -> set[int]:
    """Return the days of the issues, with the as-of date if a repeat prescription runs on it."""
    days = {m.when.first for m in issues(chart, drugs, WITHIN_MONTHS) if m.when}
    is_running = any(medicine.status == "active" for medicine in current(chart, drugs))
    return days | {chart.today} if is_running else days


_DIFFERENCES = (
    "Our drug lists are used, and every systemic form counts. An active prescription counts as an "
    "issue on the as-of date."
)
PINCER_D = Measure(
    "PINCER D",
    "PINCER: an NSAID with an oral anticoagulant",
    _DIFFERENCES,
    _nsaid,
    lower_is_better=True,
)
PINCER_E = Measure(
    "PINCER E",
    "PINCER: an antiplatelet with an oral anticoagulant, and no gastroprotection",
    _DIFFERENCES,
    _antiplatelet,
    lower_is_better=True,
)
