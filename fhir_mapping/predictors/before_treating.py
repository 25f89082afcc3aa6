"""What bears on starting an anticoagulant, although no stroke score counts it."""

from fhir_mapping.facts.model import Diagnosis, Fact, Measurement
from fhir_mapping.predictors import taking
from fhir_mapping.predictors.events import flag_from_parts, happened_on, is_over
from fhir_mapping.predictors.measurements import is_recent, results
from fhir_mapping.predictors.model import NO, UNKNOWN, Need, Predictor, cut_short, flag
from fhir_mapping.searches import MEDICINES, ONLY
from fhir_mapping.timeline import Timeline, may_be_since, newest_first
from fhir_mapping.values import Basis, Value

VERY_LOW_HAEMOGLOBIN_G_DL = 8
VERY_LOW_PLATELETS = 50
"""In 10⁹/L. Both thresholds are ours."""
RECENT_ULCER_DAYS = 90
"""Our limit. The labels do not say what "recent" is."""
ONGOING_MONTHS = 12
"""Our limit for an entry that is not on the problem list."""

HIGH_READING_OVER_MMHG = 140  # ESC 2024, Table 10: at least twice
READINGS, READINGS_MONTHS = 5, 24
"""Our limits: only the latest few readings are weighed, so that old illness does not count."""

_VITALS = ONLY["vitals"]
_PRESSURE = "obs_systolic_bp"


def _latest_under(name: str, label: str, part: str, limit: float) -> Predictor:
    """Declares a flag that the latest result, from the last 12 months, is under the limit."""

    def read(chart: Timeline) -> Value:
        result = chart[part]
        if result.basis is Basis.UNKNOWN:
            return UNKNOWN
        if not is_recent(chart, result):
            return NO
        # A result given as "<50" has 50 as its upper bound.
        is_under = max(result.options) <= limit if result.options else result.value < limit
        return Value(True, result.basis, result.evidence) if is_under else NO

    return Predictor(name, label, read, parts=(part,))


def _ongoing(name: str, label: str, part: str) -> Predictor:
    """Declares a flag that a diagnosis is an open problem, recently noted or entered by hand."""

    def read(chart: Timeline) -> Value:
        if chart[part].basis is Basis.ENTERED:
            return chart[part]
        since = chart.months_ago(ONGOING_MONTHS)
        entries = [
            fact
            for fact in chart[part].evidence
            if _is_open_problem(chart, fact) or may_be_since(chart.last_noted(fact), since)
        ]
        return flag_from_parts(chart, (part,), entries)

    return Predictor(name, label, read, parts=(part,))


def _is_open_problem(chart: Timeline, fact: Fact) -> bool:
    return isinstance(fact, Diagnosis) and fact.category == "problem" and not is_over(chart, fact)


def _recent_peptic_ulcer(chart: Timeline) -> Value:
    ulcer, since = chart["peptic_ulcer"], chart.today - RECENT_ULCER_DAYS
    recent = [entry for entry in ulcer.evidence if may_be_since(happened_on(entry), since)]
    return flag_from_parts(chart, ("peptic_ulcer",), recent)


def _high_readings(chart: Timeline) -> list[Measurement]:
    """Returns the high ones among the latest systolic readings, if they span two days or more."""
    if cut_short(chart, _VITALS):
        return []
    usable = [each for each in results(chart, _PRESSURE, READINGS_MONTHS) if not each.problem]
    high = [each for each in newest_first(usable)[:READINGS] if each.low > HIGH_READING_OVER_MMHG]
    days = {each.when.first for each in high if each.when}
    return high if len(days) >= 2 else []


def _signs_of_hypertension(chart: Timeline) -> Value:
    drugs = taking.current(chart, ("drug_hypertension_only",))
    return flag(chart, [*drugs, *_high_readings(chart)], MEDICINES | _VITALS)


def _signs_of_diabetes(chart: Timeline) -> Value:
    return flag(chart, taking.current(chart, ("drug_diabetes_only",)), MEDICINES)


PREDICTORS = (
    _latest_under(
        "very_low_haemoglobin",
        f"Haemoglobin under {VERY_LOW_HAEMOGLOBIN_G_DL} g/dL",
        "haemoglobin",
        VERY_LOW_HAEMOGLOBIN_G_DL,
    ),
    _latest_under(
        "very_low_platelets",
        f"Platelets under {VERY_LOW_PLATELETS} × 10⁹/L",
        "platelets",
        VERY_LOW_PLATELETS,
    ),
    Predictor(
        "recent_peptic_ulcer",
        f"Peptic ulcer within {RECENT_ULCER_DAYS} days",
        _recent_peptic_ulcer,
        parts=("peptic_ulcer",),
    ),
    _ongoing("ongoing_falls", "Recent or recurrent falls", "falls"),
    _ongoing("ongoing_cancer", "Active cancer", "active_cancer"),
    Predictor(
        "signs_of_hypertension",
        "High readings, or a drug used only for hypertension",
        _signs_of_hypertension,
        MEDICINES | _VITALS,
        concepts=("drug_hypertension_only",),
        needs=(Need(_PRESSURE, READINGS_MONTHS, latest=READINGS),),
    ),
    Predictor(
        "signs_of_diabetes",
        "A drug used only for diabetes",
        _signs_of_diabetes,
        MEDICINES,
        concepts=("drug_diabetes_only",),
    ),
)
