"""Age, sex, death, ethnicity and deprivation."""

from fhir_mapping.dates import age_on
from fhir_mapping.facts.model import Diagnosis
from fhir_mapping.predictors.model import NO, UNKNOWN, Predictor
from fhir_mapping.searches import PATIENT
from fhir_mapping.timeline import Timeline, latest, newest_first
from fhir_mapping.values import Basis, Value

ADULT = 18
UNKNOWN_AGE = Value(None, Basis.UNKNOWN, options=(ADULT, 110))
OLDEST = 125
"""Our limit. A birth date before this, or in the future, is a placeholder or has been shifted."""
TOWNSEND_SD = 3.5  # in the QStroke cohort, whose mean is about 0
_NO_TOWNSEND = Value(0.0, Basis.ASSUMED, options=(-TOWNSEND_SD, TOWNSEND_SD))

REFERENCE_ETHNICITY = "white_or_unrecorded"
# Highest QStroke coefficient first (the sexes averaged), which is how a tie is broken.
_ETHNICITIES = {
    "ethnicity_pakistani": "pakistani",
    "ethnicity_bangladeshi": "bangladeshi",
    "ethnicity_white": REFERENCE_ETHNICITY,
    "ethnicity_black_caribbean": "black_caribbean",
    "ethnicity_indian": "indian",
    "ethnicity_other_asian": "other_asian",
    "ethnicity_black_african": "black_african",
    "ethnicity_other": "other",
    "ethnicity_chinese": "chinese",
}


def _age(chart: Timeline) -> Value:
    born = chart.record.person and chart.record.person.born
    if not born or born.first > chart.today:
        return UNKNOWN_AGE
    oldest = age_on(born.first, chart.today)
    youngest = oldest if born.last == born.first else max(0, age_on(born.last, chart.today))
    if oldest > OLDEST:
        return UNKNOWN_AGE
    if youngest == oldest:
        return Value(oldest, Basis.RECORDED)
    return Value(None, Basis.UNKNOWN, options=(youngest, oldest))


def _female(chart: Timeline) -> Value:
    person = chart.record.person
    return UNKNOWN if not person or person.female is None else Value(person.female, Basis.RECORDED)


def _deceased(chart: Timeline) -> Value:
    person = chart.record.person
    if not person:
        return UNKNOWN
    return (
        Value(True, Basis.RECORDED) if person.deceased and chart.has_happened(person.died) else NO
    )


def _ethnicity(chart: Timeline) -> Value:
    facts = latest(chart.facts(Diagnosis, _ETHNICITIES))
    for concept, group in _ETHNICITIES.items() if facts else ():
        if evidence := [fact for fact in facts if concept in fact.concepts]:
            return Value(group, Basis.RECORDED, newest_first(evidence))
    return Value(REFERENCE_ETHNICITY, Basis.ASSUMED)


def _townsend(chart: Timeline) -> Value:
    return _NO_TOWNSEND if chart.townsend is None else Value(chart.townsend, Basis.DERIVED)


PREDICTORS = (
    Predictor("age", "Age", _age, PATIENT, kind="number", unit="years", limits=(ADULT, OLDEST)),
    Predictor("female", "Female sex", _female, PATIENT),
    Predictor("deceased", "Has died", _deceased, PATIENT),
    Predictor(
        "ethnicity",
        "Ethnic group",
        _ethnicity,
        PATIENT,
        kind="choice",
        choices=tuple(sorted(_ETHNICITIES.values())),
        concepts=tuple(_ETHNICITIES),
    ),
    Predictor(
        "townsend",
        "Townsend deprivation score",
        _townsend,
        PATIENT,
        kind="number",
        limits=(-7, 11),
        is_eponym=True,
    ),
)
