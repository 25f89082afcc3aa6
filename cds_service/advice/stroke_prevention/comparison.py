"""The stroke and bleeding scores against each other, and QStroke over time."""

from collections import defaultdict
from collections.abc import Iterator

from cds_service.advice.assessment import Assessment
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.advice.stroke_prevention.risk import Tier, standing
from fhir_mapping.searches import listed
from scores.catalogue import BY_ID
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


def qstroke_curve(assessment: Assessment) -> dict[int, Result]:
    """Returns QStroke by year, or nothing if it has no value or would understate the risk."""
    if assessment.scores["qstroke"].value is None or assessment.rate_withheld(BY_ID["qstroke"]):
        return {}
    return {n: evaluate(BY_ID["qstroke"], assessment.chart, years=n) for n in CURVE_YEARS}


def disagreements(assessment: Assessment) -> dict[str, list[str]]:
    """Returns sentences on where the scores differ. A score with no single value takes no side."""
    results, outlook = assessment.scores, outlook_of(assessment)
    comparable = outlook and not outlook.no_stroke_risk
    withheld = outlook and outlook.no_bleeding_risk
    return {
        "stroke": [*_thresholds(results), *_rates(results, "stroke")] if comparable else [],
        "bleeding": [] if withheld else [*_bleeding_bands(results), *_rates(results, "bleeding")],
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
