"""The two AF indicators of England's Quality and Outcomes Framework.

They follow vendors' accounts of the business rules for 2024/25 and 2025/26. Achievement outranks
an adjustment, and scores are those that the practice recorded.
"""

from datetime import date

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
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import DOACS, VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Diagnosis, Measurement
from fhir_mapping.predictors.events import is_over
from fhir_mapping.searches import CONDITIONS, ONLY, PROCEDURES
from fhir_mapping.timeline import is_since

HIGH_SCORE = 2
PRESCRIBED_WITHIN_MONTHS = 6
NEWLY_DIAGNOSED_MONTHS = 3
DAYS_BETWEEN_INVITATIONS = 7
GOOD_TIME_IN_RANGE_PERCENT, TIME_IN_RANGE_WITHIN_MONTHS = 65, 6
CHADS2_COUNTS_BEFORE = date(2015, 4, 1).toordinal()

_SCORES = ONLY["heart"]
_CODES = CONDITIONS | PROCEDURES | _SCORES


def _is_on_the_register(chart: Chart) -> bool:
    """Whether there is an AF code with no later "resolved" code or status."""
    entries = [f for f in chart["atrial_fibrillation"].evidence if isinstance(f, Diagnosis)]
    ended = [f for f in entries if "af_resolved" in f.concepts or is_over(chart, f)]
    # A visit's diagnosis is closed with the visit, which says nothing of the AF.
    ended = [f for f in ended if "af_resolved" in f.concepts or f.category != "encounter"]
    dates = (f.abated or chart.last_noted(f) for f in ended)
    last_ended = max((when.first for when in dates if when), default=0)
    noted = (chart.last_noted(f) for f in entries if f not in ended)
    return any((when.last if when else 0) >= last_ended for when in noted)


def _scores_before(chart: Chart, concept: str, day: int) -> list[float]:
    """Return the recorded scores from before this day, oldest first."""
    facts = [f for f in chart.facts(Measurement, (concept,)) if not f.problem]
    return [
        low for first, low in sorted((f.when.first, f.low) for f in facts if f.when) if first < day
    ]


def _usual_adjustment(chart: Chart) -> str | None:
    days = [f.when.first for f in within(chart, "af_care_invitation", YEAR_MONTHS) if f.when]
    if days and max(days) - min(days) >= DAYS_BETWEEN_INVITATIONS:
        return "Invited twice."
    since = chart.months_ago(NEWLY_DIAGNOSED_MONTHS)
    if all(is_since(fact.when, since) for fact in chart["atrial_fibrillation"].evidence):
        return "Diagnosed within 3 months."
    return None


def _af006(assessment: Assessment) -> Verdict | None:
    chart = assessment.chart
    if not _is_on_the_register(chart):
        return outside_af(chart)
    year_began = chart.months_ago(YEAR_MONTHS)
    for concept in ("obs_cha2ds2_vasc", "obs_chads2"):
        if max(_scores_before(chart, concept, year_began), default=0) >= HIGH_SCORE:
            return Result.EXCLUDED, "An earlier score was 2 or more."
    if not chart.is_complete(_SCORES):
        return CODES_UNREAD
    if within(chart, "recorded_cha2ds2_vasc", YEAR_MONTHS):
        return Result.NUMERATOR, "CHA2DS2-VASc was recorded within 12 months."
    if within(chart, "af_care_adjustment", YEAR_MONTHS):
        return Result.EXCLUDED, "Unsuitable, or informed dissent."
    if reason := _usual_adjustment(chart):
        return Result.EXCLUDED, reason
    if not chart.is_complete(CONDITIONS):
        return CODES_UNREAD
    return Result.DENOMINATOR_ONLY, "No CHA2DS2-VASc was recorded within 12 months."


def _af008(assessment: Assessment) -> Verdict | None:
    chart = assessment.chart
    if not _is_on_the_register(chart):
        return outside_af(chart)
    if not chart.is_complete(_SCORES):
        return CODES_UNREAD
    score = chart["recorded_cha2ds2_vasc"].value
    if score is None:
        score = [0, *_scores_before(chart, "obs_chads2", CHADS2_COUNTS_BEFORE)][-1]
    if score < HIGH_SCORE:
        return None
    if reason := _af008_achieved(chart):
        return Result.NUMERATOR, reason
    if not medicines_are_known(chart):
        return MEDICINES_UNREAD
    if reason := _af008_adjustment(chart) or _usual_adjustment(chart):
        return Result.EXCLUDED, reason
    if not chart.is_complete(_CODES):
        return CODES_UNREAD
    if chart["mechanical_valve"].value:
        return Result.DENOMINATOR_ONLY, "A mechanical valve, and no vitamin K antagonist."
    if prescribed(chart, VITAMIN_K_ANTAGONISTS, PRESCRIBED_WITHIN_MONTHS):
        return Result.DENOMINATOR_ONLY, "A vitamin K antagonist, with no coded reason for no DOAC."
    return Result.DENOMINATOR_ONLY, "No oral anticoagulant within 6 months."


def _cannot_have_a_doac(chart: Chart) -> bool:
    lasting = ("mechanical_valve", "doac_contraindicated", "antiphospholipid_syndrome")
    return any(chart[name].value for name in lasting) or bool(
        within(chart, "doac_declined", YEAR_MONTHS)
    )


def _af008_achieved(chart: Chart) -> str | None:
    if not chart["mechanical_valve"].value and prescribed(chart, DOACS, PRESCRIBED_WITHIN_MONTHS):
        return "A DOAC within 6 months."
    is_well_controlled = (
        within(chart, "doac_not_indicated", YEAR_MONTHS)
        and within(chart, "recorded_time_in_range", TIME_IN_RANGE_WITHIN_MONTHS)
        and chart["recorded_time_in_range"].value >= GOOD_TIME_IN_RANGE_PERCENT
    )
    has_a_reason = _cannot_have_a_doac(chart) or is_well_controlled
    if has_a_reason and prescribed(chart, VITAMIN_K_ANTAGONISTS, PRESCRIBED_WITHIN_MONTHS):
        return "A vitamin K antagonist within 6 months, with a reason for no DOAC."
    return None


def _af008_adjustment(chart: Chart) -> str | None:
    if chart["anticoagulant_adverse_reaction"].value:
        return "An adverse reaction to anticoagulants."
    refusals = chart["anticoagulation_declined"].evidence
    if any("anticoagulation_not_indicated" not in fact.concepts for fact in refusals):
        return "Anticoagulation is contraindicated, not tolerated or declined."
    no_vka = chart["vka_contraindicated"].value or within(chart, "vka_declined", YEAR_MONTHS)
    if no_vka and (_cannot_have_a_doac(chart) or within(chart, "doac_not_indicated", YEAR_MONTHS)):
        return "Neither a DOAC nor a vitamin K antagonist can be given."
    return None


_BOTH = (
    "The year is the 12 months to the as-of date, and does not end on 31 March. It follows "
    "vendors' accounts of the rules, with our code lists, for adults only. Recent registration is "
    "no adjustment, and only coded invitations count."
)
AF006 = Measure("AF006", "QOF: CHA2DS2-VASc recorded within 12 months", _BOTH, _af006)
AF008 = Measure(
    "AF008",
    "QOF: a DOAC, or warfarin with a reason, at a recorded score of 2 or more",
    f"{_BOTH} A prescription that is still running counts as an issue.",
    _af008,
)
