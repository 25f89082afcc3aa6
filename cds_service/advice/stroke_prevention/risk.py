"""Where a patient's stroke risk stands against a guideline, at both ends of what is unknown."""

from enum import IntEnum
from functools import cache

from msgspec import Struct

from cds_service.advice.assessment import Assessment, once
from cds_service.advice.guidelines import DEFAULT, SIGNS, Guideline
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.scoring import Results
from fhir_mapping.chart import Chart
from fhir_mapping.needs import searches_for
from scores.catalogue import BY_ID
from scores.model import Status

AT_ANY_SCORE = (
    "mechanical_valve",
    "significant_mitral_stenosis",
    "hypertrophic_cardiomyopathy",
    "cardiac_amyloid",
    "recent_cardioversion",
    "recent_ablation",
)
UNSURE_VALVES = ("valve_of_unknown_type", "mitral_stenosis")
"""Each may turn out to need anticoagulation at any score, and so is never low risk."""


class Tier(IntEnum):
    LOW = 0
    CONSIDER = 1
    RECOMMEND = 2


class Standing(Struct, frozen=True):
    guideline: Guideline
    """The guideline that decided. It is the default if the chosen one's score does not apply."""
    lowest: Tier
    highest: Tier
    overriding: tuple[str, ...]
    """The predictors that call for anticoagulation whatever the score."""
    possible: tuple[str, ...] = ()
    """The factors that only signs suggest. They can raise `highest`, and never `lowest`."""


@cache
def _rests_on(guideline: Guideline) -> frozenset[str]:
    signs = SIGNS.values() if guideline.counts_signs else ()
    return searches_for([*BY_ID[guideline.score].predictors.values(), *AT_ANY_SCORE, *signs])


def if_confirmed(chart: Chart, factors: tuple[str, ...]) -> Results:
    return Results(chart.what_if(dict.fromkeys(factors, True)))


def _tiers(results: Results, guideline: Guideline) -> list[Tier]:
    """Returns the tier at each end of the score's range, or none outside its population.

    If sex is unknown both are tried, as it moves both the score and the threshold.
    """
    chart = results.chart
    if (female := chart["female"].value) is None:
        each = (Results(chart.what_if({"female": female})) for female in (False, True))
        return [tier for results in each for tier in _tiers(results, guideline)]
    recommend, consider = guideline.recommend[female], guideline.consider[female]
    return [
        Tier((end >= consider) + (end >= recommend)) for end in results[guideline.score].ends or ()
    ]


def standing(results: Results, guideline: Guideline) -> Standing:
    chart = results.chart
    names = (*AT_ANY_SCORE, "stroke_or_tia") if guideline.is_paper else AT_ANY_SCORE
    overriding = tuple(name for name in names if chart[name].value)
    tiers = _tiers(results, guideline)
    result = results[guideline.score]
    if result.reason and guideline is not DEFAULT:  # The score does not apply, or may not.
        tiers += _tiers(results, DEFAULT)
    if result.status is Status.NOT_APPLICABLE:
        guideline = DEFAULT
    if overriding:
        return Standing(guideline, Tier.RECOMMEND, Tier.RECOMMEND, overriding)
    if any(chart[name].value is None for name in names):
        tiers.append(Tier.RECOMMEND)
    possible = guideline.possible_factors(chart)
    if possible:
        tiers += _tiers(if_confirmed(chart, possible), guideline)
    # What was read may be superseded by what was not, and low risk is a silent outcome.
    if max(tiers) is Tier.LOW and not chart.is_complete(_rests_on(guideline)):
        tiers.append(Tier.CONSIDER)
    return Standing(guideline, min(tiers), max(tiers), (), possible)


@once
def standing_of(assessment: Assessment) -> Standing | None:
    """Returns the standing of a living adult with AF, treated or not, and otherwise None."""
    chart = assessment.chart
    if not chart["atrial_fibrillation"].value or not_a_living_adult(chart):
        return None
    return standing(assessment.scores, assessment.guideline)
