"""The COPD scores against each other, and TargetCOPD without each of its inputs."""

from collections.abc import Iterator
from typing import NamedTuple

from cds_service.advice.assessment import Assessment
from cds_service.advice.copd.decision import SCORE
from cds_service.advice.explanation import factors
from cds_service.advice.model import Factor
from cds_service.advice.wording import value_text
from fhir_mapping.predictors import PREDICTORS
from scores.copd import haroon_2015
from scores.evaluate import evaluate
from scores.model import Result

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


def copd_drivers(assessment: Assessment) -> list[Driver]:
    """Returns the factors that raise TargetCOPD, the strongest first."""
    chart = assessment.chart
    drivers = [
        Driver(factor, evaluate(SCORE, chart.what_if({factor.id: _WITHOUT[factor.id]})))
        for factor in _present(assessment)
    ]
    return sorted(drivers, key=lambda driver: driver.without.ends or (0, 0))


def _present(assessment: Assessment) -> Iterator[Factor]:
    chart = assessment.chart
    cited = {factor.id: factor for factor in factors(chart, SCORE)}
    for name, absent in _WITHOUT.items():
        if chart[name].value not in (None, absent):
            label = f"{PREDICTORS[name].label}: {value_text(name, chart[name])}"
            yield cited.get(name) or Factor(name, label)


def disagreements(assessment: Assessment) -> dict[str, list[str]]:
    """Returns a sentence if only one score reaches its cut-point. Each needs a single value."""
    cut_points = (
        (SCORE, assessment.site.copd_cut_point),
        (haroon_2015.SCORE, haroon_2015.CUT_POINT),
    )
    reached = {
        score.name: value >= cut_point
        for score, cut_point in cut_points
        if (value := assessment.scores[score.id].value) is not None
    }
    if len(set(reached.values())) < 2:
        return {}
    below, above = sorted(reached, key=reached.__getitem__)
    return {"copd": [f"{above} reaches its cut-point, but {below} does not."]}
