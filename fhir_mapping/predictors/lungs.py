"""Airflow obstruction, measured or coded, and the other signs of COPD that no score counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fhir_mapping.facts.model import Diagnosis, Fact, Measurement, rounded
from fhir_mapping.facts.units import LOOK_BACK_MONTHS, MEASURES
from fhir_mapping.predictors import taking
from fhir_mapping.predictors.events import COPD_LOOK_BACK_MONTHS, flag_from_parts, is_over
from fhir_mapping.predictors.measurements import as_value, day_of, latest_usable, results
from fhir_mapping.predictors.model import EITHER, NO, UNKNOWN, Need, Predictor, cut_short, flag
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import Timeline, may_be_since, newest_first
from fhir_mapping.values import Basis, Value

OBSTRUCTION_UNDER_PERCENT = 70
"""FEV1 as a share of FVC, by GOLD and NICE NG115."""

SPIROMETRY_RESULTS = ("obs_fev1_fvc", "obs_fev1", "obs_fvc")
SYMPTOMS = ("chronic_cough", "sputum", "wheeze")

_RATIO = MEASURES["obs_fev1_fvc"]
_LUNGS = frozenset({_RATIO.source})
_POST = ("obs_fev1_fvc_post", "obs_fev1_post", "obs_fvc_post")
_NEEDS = tuple(Need(concept, LOOK_BACK_MONTHS) for concept in SPIROMETRY_RESULTS)


def is_obstructed(low: float, high: float) -> bool:
    """Whether a ratio between these bounds, such as 64 or "<70", shows obstruction."""
    return high < OBSTRUCTION_UNDER_PERCENT or low < high == OBSTRUCTION_UNDER_PERCENT


def is_post_bronchodilator(fact: Fact) -> bool:
    return not fact.concepts.isdisjoint(_POST)


def ratios_among(facts: Sequence[Measurement]) -> list[Measurement]:
    """Returns the FEV1/FVC ratios, reported or worked out, including unusable ones.

    On a day with both, the reading after a bronchodilator is the one that diagnoses.
    """
    days: defaultdict[int, list[Measurement]] = defaultdict(list)
    for fact in facts:
        if fact.when:
            days[fact.when.first].append(fact)
    standing = []
    for of_a_day in days.values():
        ratios = [fact for fact in of_a_day if _RATIO.concept in fact.concepts]
        reported = {is_post_bronchodilator(fact) for fact in ratios if not fact.problem}
        ratios += [f for f in _from_volumes(of_a_day) if is_post_bronchodilator(f) not in reported]
        after = [fact for fact in ratios if is_post_bronchodilator(fact)]
        standing += after if any(not fact.problem for fact in after) else ratios
    return standing


def _from_volumes(of_a_day: list[Measurement]) -> Iterator[Measurement]:
    """Yields a ratio before a bronchodilator and one after, from the largest FEV1 and FVC."""
    exact = [fact for fact in of_a_day if not fact.problem and fact.low == fact.high]
    for is_post in (False, True):
        test = [fact for fact in exact if is_post_bronchodilator(fact) == is_post]
        fev1, fvc = _largest(test, "obs_fev1"), _largest(test, "obs_fvc")
        if not (fev1 and fvc and all(map(_has_a_day, (fev1, fvc)))):
            continue
        percent = round(100 * fev1.low / fvc.low, 4)
        if _RATIO.possible[0] <= percent <= _RATIO.possible[1]:
            concepts = frozenset((_RATIO.concept, _POST[0]) if is_post else (_RATIO.concept,))
            text = f"{rounded(percent)}%, from {fev1.text} and {fvc.text}"
            yield Measurement(
                concepts, fev1.reference, _RATIO.name, fev1.when, percent, percent, text
            )


def _largest(test: list[Measurement], concept: str) -> Measurement | None:
    volumes = newest_first([fact for fact in test if concept in fact.concepts])
    return max(volumes, key=lambda fact: fact.low, default=None)


def _has_a_day(fact: Fact) -> bool:
    """Whether it is dated to the day. Results that share only a month may be from two tests."""
    return fact.when is not None and fact.when.first == fact.when.last


def _fev1_fvc(chart: Timeline) -> Value:
    facts = [fact for concept in SPIROMETRY_RESULTS for fact in results(chart, concept)]
    fact, left_out = latest_usable(ratios_among(facts), _RATIO.riskier)
    if fact and not cut_short(chart, _LUNGS):
        if fact in facts:
            return as_value(fact, left_out)
        return Value(fact.low, Basis.DERIVED, (fact,), set_aside=left_out)
    if chart.is_complete(_LUNGS):
        return Value(None, Basis.ABSENT, set_aside=left_out)
    # A result that was read may not be the latest, so it is only shown.
    return Value(None, Basis.UNKNOWN, (fact,) if fact else (), set_aside=left_out)


def _after_bronchodilator(chart: Timeline) -> Value:
    """Reads the record's own ratio, so that the answer still holds when the number is edited."""
    return flag(chart, [f for f in _fev1_fvc(chart).evidence if is_post_bronchodilator(f)], _LUNGS)


def _obstruction(chart: Timeline) -> Value:
    """True if the latest ratio is low, or a newer coded finding has not resolved.

    With the results cut short it is unknown, and its evidence is any obstruction that was seen.
    """
    ratio, coded = chart["fev1_fvc"], chart["airflow_obstruction"]
    if coded.basis is Basis.ENTERED and coded.value:
        return coded
    measured_on = day_of(ratio)
    findings = tuple(
        fact
        for fact in coded.evidence
        if isinstance(fact, Diagnosis) and not is_over(chart, fact)
        if not measured_on or may_be_since(fact.when, measured_on + 1)
    )
    if cut_short(chart, _LUNGS) and ratio.basis is not Basis.ENTERED:
        seen = (f for f in ratio.evidence if isinstance(f, Measurement))
        low = tuple(fact for fact in seen if is_obstructed(fact.low, fact.high))
        return Value(None, Basis.UNKNOWN, low + findings, EITHER)
    if ratio.value is not None and is_obstructed(*ratio.options or (ratio.value, ratio.value)):
        return Value(True, ratio.basis, ratio.evidence)
    if findings:
        return Value(True, Basis.RECORDED, findings)
    return UNKNOWN if ratio.basis is Basis.UNKNOWN or coded.value is None else NO


def _chest_symptoms(chart: Timeline) -> Value:
    if entered := [s for s in SYMPTOMS if chart[s].value and chart[s].basis is Basis.ENTERED]:
        return chart[entered[0]]
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    entries = [fact for symptom in SYMPTOMS for fact in chart[symptom].evidence]
    recent = [fact for fact in entries if may_be_since(chart.last_noted(fact), since)]
    return flag_from_parts(chart, SYMPTOMS, recent)


def _takes_a_lama(chart: Timeline) -> Value:
    return flag(chart, taking.current(chart, ("drug_lama",)), MEDICINES)


PREDICTORS = (
    Predictor(
        "fev1_fvc",
        _RATIO.name,
        _fev1_fvc,
        _LUNGS,
        kind="number",
        unit="%",
        limits=_RATIO.possible,
        concepts=(_RATIO.concept,),
        needs=_NEEDS,
    ),
    Predictor(
        "after_bronchodilator",
        "FEV1/FVC measured after a bronchodilator",
        _after_bronchodilator,
        _LUNGS,
        needs=_NEEDS,
    ),
    Predictor(
        "obstruction",
        "Airflow obstruction, measured or coded",
        _obstruction,
        parts=("fev1_fvc", "airflow_obstruction"),
    ),
    Predictor(
        "chest_symptoms",
        "Chronic cough, sputum or wheeze within 3 years",
        _chest_symptoms,
        parts=SYMPTOMS,
    ),
    Predictor(
        "lama",
        "Long-acting antimuscarinic inhaler",
        _takes_a_lama,
        MEDICINES,
        concepts=("drug_lama",),
    ),
)
