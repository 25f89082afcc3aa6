"""The scores against each other, over time, and without each of their inputs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cds_service.advice import copd
from cds_service.advice.assessment import Assessment
from cds_service.advice.explanation import Factor, factors
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_risk import Tier, standing
from cds_service.advice.wording import value_text
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import listed
from scores.catalogue import BY_ID
from scores.copd import haroon_2015
from scores.evaluate import evaluate
from scores.model import Result

CURVE_YEARS = range(1, 11)
RATES_DIFFER_FROM = 2
"""Our choice: yearly rates disagree when one is at least this many times another."""

_TIERS = {
    Tier.RECOMMEND: "At the level to treat",
    Tier.CONSIDER: "At the level to consider treating",
    Tier.LOW: "Below the threshold",
}
_WITHOUT = {
    "smoking_status": "never",
    "dyspnoea": False,
    "salbutamol_prescriptions": 0,
    "antibiotic_prescribed": False,
}


class Driver(NamedTuple):
    factor: Factor
    without: Result
    """TargetCOPD for someone who is alike but for this factor."""


def qstroke_curve(assessment: Assessment) -> dict[int, Result]:
    """By year. Empty where QStroke has no value, or leaves out what decides this patient's risk."""
    outlook = assessment.outlook
    if assessment.scores["qstroke"].value is None or (outlook and outlook.no_stroke_risk):
        return {}
    return {n: evaluate(BY_ID["qstroke"], assessment.chart, years=n) for n in CURVE_YEARS}


def copd_drivers(assessment: Assessment) -> list[Driver]:
    """The factors that raise TargetCOPD, the strongest first."""
    chart = assessment.chart
    drivers = [
        Driver(factor, evaluate(copd.SCORE, chart.what_if({factor.id: _WITHOUT[factor.id]})))
        for factor in _present(assessment)
    ]
    return sorted(drivers, key=lambda driver: driver.without.ends or (0, 0))


def _present(assessment: Assessment) -> Iterator[Factor]:
    chart = assessment.chart
    cited = {factor.id: factor for factor in factors(chart, copd.SCORE)}
    for name, absent in _WITHOUT.items():
        if chart[name].value not in (None, absent):
            label = f"{PREDICTORS[name].label}: {value_text(name, chart[name])}"
            yield cited.get(name) or Factor(name, label)


def disagreements(assessment: Assessment) -> dict[str, list[str]]:
    """Sentences by topic. A score that has no single value takes no side."""
    results, outlook = assessment.scores, assessment.outlook
    comparable = outlook and not outlook.no_stroke_risk
    return {
        "stroke": [*_thresholds(results), *_rates(results, "stroke")] if comparable else [],
        "bleeding": [*_bleeding_bands(results), *_rates(results, "bleeding")],
        "copd": [*_cut_points(results, assessment.site.copd_cut_point)],
    }


def _thresholds(results: Results) -> Iterator[str]:
    sides: defaultdict[Tier, list[str]] = defaultdict(list)
    for guideline in GUIDELINES.values():
        risk = standing(results, guideline)
        if risk.guideline is guideline and risk.lowest is risk.highest:
            source = "its paper" if guideline.is_paper else guideline.name
            sides[risk.lowest].append(f"{BY_ID[guideline.score].name} by {source}")
    if len(sides) > 1:
        for tier in sorted(sides, reverse=True):
            yield f"{_TIERS[tier]}: {'; '.join(sides[tier])}."


def _rates(results: Results, topic: str) -> Iterator[str]:
    rates = sorted(
        (rate.per_100_years, score.name)
        for score in BY_ID.values()
        if score.topic == topic
        and (value := results[score.id].value) is not None
        and (rate := score.rate(value))
    )
    if rates and rates[-1][0] >= RATES_DIFFER_FROM * rates[0][0]:
        yield (
            f"The yearly rate by {rates[-1][1]} is at least twice that by {rates[0][1]}. Cohorts "
            "differ in who was studied and what was counted."
        )


def _bleeding_bands(results: Results) -> Iterator[str]:
    bands = {
        score.name: score.band(value)
        for score in BY_ID.values()
        if score.topic == "bleeding" and (value := results[score.id].value) is not None
    }
    high = [name for name, band in bands.items() if band == "high"]
    if high and (others := [name for name in bands if name not in high]):
        yield f"Bleeding risk is high by {listed(high)}, but not by {listed(others)}."


def _cut_points(results: Results, cut_point: float) -> Iterator[str]:
    over = {
        score.name: value >= cut
        for score, cut in ((copd.SCORE, cut_point), (haroon_2015.SCORE, haroon_2015.CUT_POINT))
        if (value := results[score.id].value) is not None
    }
    if len(set(over.values())) > 1:
        below, above = sorted(over, key=over.__getitem__)
        yield f"{above} reaches its cut-point, but {below} does not."
