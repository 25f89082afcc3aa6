"""What the safety checks ask about an anticoagulated patient, and no score does."""

from fhir_mapping.facts.model import Measurement
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.predictors import inrs
from fhir_mapping.predictors.combined import either
from fhir_mapping.predictors.diagnoses import EITHER_SOURCE, ever
from fhir_mapping.predictors.events import certain_diagnoses, happened_on
from fhir_mapping.predictors.measurements import day_of, measured, results
from fhir_mapping.predictors.model import UNKNOWN, Need, Predictor, cut_short, flag
from fhir_mapping.searches import ONLY
from fhir_mapping.timeline import Timeline, is_since, may_be_since, newest_first
from fhir_mapping.values import Basis, Value

HIGH_INR_DAYS = 14
"""Our limit on how long one high result goes on mattering."""
AFTER_JOINT_REPLACEMENT_DAYS = 45
"""The labels' longest course is 38 days, and we allow a week more."""
RECENT_HAEMOGLOBIN_DAYS, YEAR_DAYS = 90, 365
HAEMOGLOBIN_MONTHS = 15
"""This covers 90 days back to the latest result, and a year before that."""

# NICE NG196: within 6 months, one INR over 8, two over 5, or two under 1.5.
VERY_HIGH_INR, HIGH_INR, LOW_INR = 8, 5, 1.5

_BLOOD = ONLY["blood"]
_HAEMOGLOBIN = MEASURES["obs_haemoglobin"]


def _is_above(result: Measurement, limit: float) -> bool:
    """Whether it is surely above the limit, as a result given as ">8" is above 8."""
    return result.low > limit or result.low == limit < result.high


def _is_below(result: Measurement, limit: float) -> bool:
    return result.high < limit or result.low < limit == result.high


def _extreme_inrs(chart: Timeline) -> Value:
    """True if NICE would call control poor. Tests on the same day count once."""
    if cut_short(chart, _BLOOD):
        return UNKNOWN
    tests = inrs.on_maintenance(chart)
    extreme = [inr for inr in tests if _is_above(inr, VERY_HIGH_INR)]
    high = [inr for inr in tests if _is_above(inr, HIGH_INR)]
    low = [inr for inr in tests if _is_below(inr, LOW_INR)]
    for group in (high, low):
        if len({inr.when.first for inr in group if inr.when}) >= 2:
            extreme += group
    return flag(chart, newest_first(extreme), _BLOOD)


def _high_inr(chart: Timeline) -> Value:
    if cut_short(chart, _BLOOD):
        return UNKNOWN
    since = chart.today - HIGH_INR_DAYS
    newest = [inr for inr in inrs.usable(chart)[:1] if is_since(inr.when, since)]
    return flag(chart, [inr for inr in newest if _is_above(inr, HIGH_INR)], _BLOOD)


def _earlier_haemoglobin(chart: Timeline) -> Value:
    """Returns the highest result in the year before the latest, if the latest is recent."""
    latest = chart["haemoglobin"]
    if latest.basis is Basis.UNKNOWN:
        return Value(None, Basis.UNKNOWN, options=_HAEMOGLOBIN.possible)
    day = min(day_of(latest), chart.today)
    is_recent = day >= chart.today - RECENT_HAEMOGLOBIN_DAYS
    earlier = [
        result
        for result in (results(chart, "obs_haemoglobin", HAEMOGLOBIN_MONTHS) if is_recent else ())
        if not result.problem and may_be_since(result.when, day - YEAR_DAYS)
        if result not in latest.evidence
    ]
    if not earlier:
        return Value(None, Basis.ABSENT)
    level = max(result.low for result in earlier)
    highest = newest_first([result for result in earlier if result.low == level])
    return Value(level, Basis.RECORDED, highest[:1])


def _recent_joint_replacement(chart: Timeline) -> Value:
    since = chart.today - AFTER_JOINT_REPLACEMENT_DAYS
    operations = certain_diagnoses(chart, "hip_or_knee_replacement")
    recent = [each for each in operations if may_be_since(happened_on(each), since)]
    return flag(chart, recent, EITHER_SOURCE)


_ARTERIAL = ("coronary_heart_disease", "peripheral_arterial_disease")

PREDICTORS = (
    ever("venous_thrombosis", "Venous thrombosis"),
    Predictor(
        "recent_joint_replacement",
        "Hip or knee replacement within 45 days",
        _recent_joint_replacement,
        EITHER_SOURCE,
        concepts=("hip_or_knee_replacement",),
    ),
    Predictor(
        "coronary_or_peripheral_disease",
        "Coronary or peripheral arterial disease",
        lambda chart: either(*(chart[name] for name in _ARTERIAL)),
        parts=_ARTERIAL,
    ),
    measured("inr", "obs_inr"),
    Predictor(
        "high_inr",
        f"Latest INR over {HIGH_INR}, within {HIGH_INR_DAYS} days",
        _high_inr,
        _BLOOD,
        needs=(Need("obs_inr", inrs.LOOK_BACK_MONTHS),),
    ),
    Predictor(
        "extreme_inrs",
        "Very high or low INRs within 6 months",
        _extreme_inrs,
        _BLOOD,
        ("anticoagulant",),
        needs=(Need("obs_inr", inrs.LOOK_BACK_MONTHS),),
    ),
    Predictor(
        "earlier_haemoglobin",
        "Highest haemoglobin in the year before the latest",
        _earlier_haemoglobin,
        _BLOOD,
        ("haemoglobin",),
        "number",
        _HAEMOGLOBIN.unit,
        _HAEMOGLOBIN.possible,
        needs=(Need("obs_haemoglobin", HAEMOGLOBIN_MONTHS),),
    ),
)
