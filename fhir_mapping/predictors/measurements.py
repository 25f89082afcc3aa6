"""The latest usable value of each measurement, or one derived from newer parts."""

from collections.abc import Callable

from msgspec.structs import replace

from fhir_mapping.dates import age_on
from fhir_mapping.facts.model import Measurement
from fhir_mapping.facts.units import LOOK_BACK_MONTHS, MEASURES
from fhir_mapping.predictors.model import Need, Predictor, cut_short
from fhir_mapping.predictors.person import ADULT
from fhir_mapping.timeline import Timeline, latest, newest_first
from fhir_mapping.values import Basis, Value
from scores.kidney import ckd_epi_2021, cockcroft_gault

DOSING_MONTHS = 12

Assumption = tuple[float, float, float]
"""The cohort mean that stands in for a missing value, and our plausible bounds for it."""
Derive = Callable[[Timeline, int], Value | None]
"""Works a value out from its parts, or returns None unless they are newer than the given day."""


def results(chart: Timeline, concept: str, months: int = LOOK_BACK_MONTHS) -> list[Measurement]:
    """Returns the results of the last `months`, unsorted and including unusable ones."""
    since, today = chart.months_ago(months), chart.today
    return [
        fact
        for fact in chart.record.facts.get(concept, ())
        if type(fact) is Measurement
        and (when := fact.when)
        and when.last >= since
        and (when.first <= today or chart.has_happened(when))
    ]


def latest_usable(
    facts: list[Measurement], riskier: int
) -> tuple[Measurement | None, tuple[Measurement, ...]]:
    """Returns the result to use, and any newer ones that had to be left out."""
    tied = latest(facts)
    if len(tied) == 1 and not tied[0].problem:
        return tied[0], ()
    tied = list(newest_first(latest([fact for fact in facts if not fact.problem])))
    best = max(tied, key=lambda f: (riskier * f.low, riskier * f.high), default=None)
    return best, left_out_since(best, facts)


def left_out_since(used: Measurement | None, facts: list[Measurement]) -> tuple[Measurement, ...]:
    """Returns the unusable results that are at least as new as the one that was used."""
    after = used.when.start if used and used.when else float("-inf")
    return newest_first([f for f in facts if f.problem and f.when and f.when.end >= after])


def as_value(fact: Measurement, left_out: tuple[Measurement, ...]) -> Value:
    if fact.low == fact.high:
        return Value(fact.low, Basis.RECORDED, (fact,), (), left_out)
    # For ">60" the stated bound is the value, and the other is only the limit of the possible.
    value = fact.high if str(fact.result).startswith(("<", "≤")) else fact.low
    return Value(round(value, 4), Basis.RECORDED, (fact,), (fact.low, fact.high), left_out)


def day_of(value: Value) -> int:
    """Returns the day of a value's newest evidence, or 0 if it has none.

    A value that the user entered counts as newer than any result.
    """
    if value.basis is Basis.ENTERED:
        return 10**7
    day = 0
    for fact in value.evidence:
        if fact.when and fact.when.first > day:
            day = fact.when.first
    return day


def measured(
    name: str,
    concept: str,
    *,
    months: int = LOOK_BACK_MONTHS,
    assume: Assumption | None = None,
    derive: Derive | None = None,
    parts: tuple[str, ...] = (),
) -> Predictor:
    """Declares a predictor for the latest usable result of one concept."""
    measure = MEASURES[concept]
    sources = frozenset({measure.source})

    def read(chart: Timeline) -> Value:
        facts = results(chart, concept, months)
        fact, left_out = latest_usable(facts, measure.riskier) if facts else (None, ())
        if (fact or derive) and not cut_short(chart, sources):
            reported_on = fact.when.last if fact and fact.when else 0
            if derive and (derived := derive(chart, reported_on)):
                return replace(derived, set_aside=left_out) if left_out else derived
            if fact:
                return as_value(fact, left_out)
        if not chart.is_complete(sources):
            # A result that was read may not be the latest, so it is only shown.
            bounds = assume[1:] if assume else measure.possible
            return Value(None, Basis.UNKNOWN, (fact,) if fact else (), bounds, left_out)
        if assume:
            return Value(assume[0], Basis.ASSUMED, (), assume[1:], left_out)
        return Value(None, Basis.ABSENT, set_aside=left_out)

    return Predictor(
        name,
        measure.name,
        read,
        sources,
        parts,
        "number",
        measure.unit,
        measure.possible,
        concepts=(concept,),
        needs=(Need(concept, months, latest=1),),
    )


def _derived(concept: str, number: float, first: Value, second: Value) -> Value | None:
    least, most = MEASURES[concept].possible
    evidence = first.evidence + second.evidence
    return Value(number, Basis.DERIVED, evidence) if least <= number <= most else None


def _bmi(chart: Timeline, reported: int) -> Value | None:
    """Works out BMI if either part is newer than the reported one. An old height will do."""
    weight = chart["weight"]
    if weight.value is None or (height := chart["height"]).value is None:
        return None
    if max(day_of(weight), day_of(height)) <= reported:
        return None
    return _derived("obs_bmi", weight.value / (height.value / 100) ** 2, weight, height)


def _cholesterol_ratio(chart: Timeline, reported: int) -> Value | None:
    total, hdl = chart["total_cholesterol"], chart["hdl"]
    if total.value is None or hdl.value is None or min(day_of(total), day_of(hdl)) <= reported:
        return None
    return _derived("obs_cholesterol_ratio", total.value / hdl.value, total, hdl)


def _egfr(chart: Timeline, reported: int) -> Value | None:
    """Works out CKD-EPI at the age when the blood was taken, as a range if an input is unsure."""
    creatinine = chart["creatinine"]
    if creatinine.value is None or day_of(creatinine) <= reported:
        return None
    ages = chart["age"].possibilities
    born = chart.record.person and chart.record.person.born
    if born and chart["age"].basis is Basis.RECORDED:
        ages = (age_on(born.first, min(day_of(creatinine), chart.today)),)
    if min(ages) < ADULT:
        return None
    rates = [
        ckd_epi_2021(age=age, female=female, creatinine_mg_dl=level)
        for age in ages
        for female in chart["female"].possibilities
        for level in creatinine.possibilities
    ]
    bounds = (min(rates), max(rates)) if len(rates) > 1 else ()
    return Value(min(rates), Basis.DERIVED, creatinine.evidence, bounds)


def is_recent(chart: Timeline, value: Value) -> bool:
    """Whether there is a value, and it is new enough to choose a dose by."""
    return value.value is not None and day_of(value) >= chart.months_ago(DOSING_MONTHS)


def _clearance(chart: Timeline) -> Value:
    """Works out Cockcroft-Gault, only from exact results of the last 12 months."""
    parts = age, female, weight, creatinine = [chart[name] for name in _CLEARANCE_PARTS]
    if any(part.options for part in parts):
        return Value(None, Basis.UNKNOWN)
    if not (is_recent(chart, weight) and is_recent(chart, creatinine)) or age.value < ADULT:
        return Value(None, Basis.ABSENT)
    clearance = cockcroft_gault(
        age=age.value,
        female=female.value,
        weight_kg=weight.value,
        creatinine_mg_dl=creatinine.value,
    )
    return Value(clearance, Basis.DERIVED, creatinine.evidence + weight.evidence)


_CLEARANCE_PARTS = ("age", "female", "weight", "creatinine")

PREDICTORS = (
    measured("systolic_bp", "obs_systolic_bp", assume=(130, 110, 170)),
    measured("weight", "obs_weight"),
    measured("height", "obs_height"),
    measured("bmi", "obs_bmi", assume=(26, 20, 35), derive=_bmi, parts=("weight", "height")),
    measured("total_cholesterol", "obs_total_cholesterol"),
    measured("hdl", "obs_hdl"),
    measured(
        "cholesterol_ratio",
        "obs_cholesterol_ratio",
        assume=(4.1, 2.5, 6.5),
        derive=_cholesterol_ratio,
        parts=("total_cholesterol", "hdl"),
    ),
    measured("creatinine", "obs_creatinine"),
    measured("egfr", "obs_egfr", derive=_egfr, parts=("creatinine", "age", "female")),
    measured("lvef", "obs_lvef"),
    measured("fev1", "obs_fev1"),
    measured("fvc", "obs_fvc"),
    measured("haemoglobin", "obs_haemoglobin"),
    measured("haematocrit", "obs_haematocrit"),
    measured("platelets", "obs_platelets", months=DOSING_MONTHS),
    measured("bilirubin", "obs_bilirubin"),
    measured("alt", "obs_alt"),
    measured("ast", "obs_ast"),
    Predictor(
        "creatinine_clearance",
        "Creatinine clearance",
        _clearance,
        parts=_CLEARANCE_PARTS,
        kind="number",
        unit="mL/min",
    ),
)
