"""Absolute risks over one year: stroke with and without anticoagulation, and major bleeding."""

from dataclasses import dataclass

from cds_service.advice.assessment import Assessment, once
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_prevention.risk import AT_ANY_SCORE, standing_of
from cds_service.advice.wording import named, result_text
from fhir_mapping.predictors import PREDICTORS
from scores.bleeding.has_bled import HIGH_SYSTOLIC_MMHG
from scores.catalogue import BY_ID
from scores.evaluate import evaluate
from scores.model import Score

# Hart, Pearce and Aguilar, Ann Intern Med 2007;146:857-67. No extra benefit is given to a DOAC.
TREATED_RELATIVE_RISK = 0.36
TREATED_RELATIVE_RISK_RANGE = (0.26, 0.51)
NO_TREATED_RISK_WITH = (
    "mechanical_valve",
    "mitral_stenosis",
    "on_dialysis",
    "pregnancy",
    "intracranial_haemorrhage",
)


@dataclass(frozen=True)
class Risk:
    percent: float
    """In one year."""
    cohort: str
    score: Score
    at_least: bool
    """An input is unknown, or the score is above the highest with a published rate."""

    def source(self, results: Results) -> str:
        """The cohort, with the points at which its rate was read."""
        if self.score.unit == "%":
            return self.cohort
        points = result_text(self.score, results[self.score.id], with_range=False)
        return f"{self.cohort}, {self.score.name} {points}"


@dataclass(frozen=True)
class Outlook:
    stroke: Risk | None
    """Without anticoagulation."""
    no_stroke_risk: str | None
    """The condition that the scores leave out, and with which they would falsely reassure."""
    treated: float | None
    no_treated_risk: str | None
    """Why the trials' benefit is not applied to this patient."""
    bleeding: Risk | None
    """The total on treatment, not the part that treatment adds."""
    modifiable: tuple[str, ...]


@once
def outlook_of(assessment: Assessment) -> Outlook | None:
    """None unless a living adult has AF."""
    if not (standing := standing_of(assessment)):
        return None
    chart, results = assessment.chart, assessment.scores
    beyond = next((name for name in AT_ANY_SCORE if chart[name].value), None)
    stroke = None if beyond else _stroke(results, BY_ID[standing.guideline.score])
    barred = next((name for name in NO_TREATED_RISK_WITH if chart[name].value), None)
    treated = stroke.percent * TREATED_RELATIVE_RISK if stroke and not barred else None
    bleeding = BY_ID[assessment.guideline.bleeding_score]
    return Outlook(
        stroke,
        beyond and named(beyond),
        treated,
        barred and named(barred),
        _published(results, bleeding),
        tuple(_modifiable(results, bleeding)),
    )


def _stroke(results: Results, score: Score) -> Risk | None:
    if score.unit == "points":
        # CHA2DS2-VA has no rates of its own.
        return _published(results, score if score.rates else BY_ID["cha2ds2_vasc"])
    result = evaluate(score, results.chart, years=1)
    if not result.ends:
        return None
    cohort = f"{score.name}, {score.cohort}"
    return Risk(result.ends[0], cohort, score, _could_be_higher(results, score))


def _could_be_higher(results: Results, score: Score) -> bool:
    """Whether an input is unknown, or a diagnosis that would count is possible."""
    result = results[score.id]
    return result.value is None or any(results.chart[n].is_only_possible for n in result.unsure)


def _published(results: Results, score: Score) -> Risk | None:
    result = results[score.id]
    if not result.ends:
        return None
    rate = score.rate(result.ends[0]) or score.rates[-1]
    at_least = _could_be_higher(results, score) or result.ends[0] > rate.highest
    return Risk(rate.per_100_years, rate.cohort, score, at_least)


def _modifiable(results: Results, score: Score) -> list[str]:
    """The score's own, with HAS-BLED's, which apply whichever score is shown."""
    chart = results.chart
    names = dict.fromkeys((*BY_ID["has_bled"].modifiable, *score.modifiable))
    found = [
        named(part)
        for name in names
        for part in (PREDICTORS[name].parts if name == "antiplatelet_or_nsaid" else (name,))
        if chart[part].value is True
    ]
    if (chart["systolic_bp"].value or 0) > HIGH_SYSTOLIC_MMHG:
        found.insert(0, f"systolic pressure over {HIGH_SYSTOLIC_MMHG}")
    return list(dict.fromkeys(found))
