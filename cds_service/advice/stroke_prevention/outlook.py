"""Absolute risks over one year: stroke with and without anticoagulation, and major bleeding."""

from dataclasses import dataclass

from cds_service.advice.assessment import Assessment, once
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_prevention.decision import BLEEDING_HAZARDS
from cds_service.advice.stroke_prevention.risk import AT_ANY_SCORE, standing_of
from cds_service.advice.wording import named, result_text
from fhir_mapping.chart import Chart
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
_WITHOUT_AF = ("mechanical_valve",)
"""With this, the stroke scores falsely reassure even when there is no AF."""
_NO_BLEEDING_RISK_WITH = ("intracranial_haemorrhage", *BLEEDING_HAZARDS, "high_inr")
_NAMED_FOR_A_REASON = {"undated_bleed": "major bleed of unknown date", "high_inr": "a high INR"}


@dataclass(frozen=True)
class Risk:
    percent: float
    """The risk over one year."""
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
class Cause:
    """What the figures do not allow for. As text, it is a phrase such as "varices"."""

    predictor: str

    def __str__(self) -> str:
        return _NAMED_FOR_A_REASON.get(self.predictor) or named(self.predictor)


@dataclass(frozen=True)
class Outlook:
    """The figures that any surface may show, and why the others are withheld.

    There is a bleeding figure only where there is one for strokes on treatment to weigh it against.
    """

    stroke: Risk | None
    """The risk of stroke without anticoagulation."""
    no_stroke_risk: Cause | None
    """The condition that the scores leave out, and with which they would falsely reassure."""
    treated: float | None
    no_treated_risk: Cause | None
    """Why the trials' benefit is not applied to this patient."""
    bleeding: Risk | None
    """The total on treatment, not the part that treatment adds."""
    bleeding_hazard: Cause | None
    """What the bleeding scores leave out, and with which they would falsely reassure."""
    modifiable: tuple[str, ...]

    @property
    def no_bleeding_risk(self) -> Cause | None:
        """Why there is no bleeding figure, and so no comparison of benefit with harm."""
        return self.bleeding_hazard or self.no_stroke_risk or self.no_treated_risk


@once
def outlook_of(assessment: Assessment) -> Outlook | None:
    """Returns the absolute risks, or None unless the patient is a living adult with AF."""
    if not (standing := standing_of(assessment)):
        return None
    chart, results = assessment.chart, assessment.scores
    beyond = _first_present(chart, AT_ANY_SCORE)
    barred = _first_present(chart, NO_TREATED_RISK_WITH)
    hazard = _first_present(chart, _NO_BLEEDING_RISK_WITH)
    stroke = None if beyond else _stroke(results, BY_ID[standing.guideline.score])
    bleeding = BY_ID[assessment.guideline.bleeding_score]
    return Outlook(
        stroke=stroke,
        no_stroke_risk=beyond,
        treated=stroke.percent * TREATED_RELATIVE_RISK if stroke and not barred else None,
        no_treated_risk=barred,
        bleeding=None if beyond or barred or hazard else _published(results, bleeding),
        bleeding_hazard=hazard,
        modifiable=tuple(_modifiable(results, bleeding)),
    )


def rate_withheld(assessment: Assessment, score: Score) -> str | None:
    """Returns a sentence on why this score's rate, band or percentage is withheld, or None."""
    outlook = outlook_of(assessment)
    if score.topic == "stroke":
        cause = outlook.no_stroke_risk if outlook else _first_present(assessment.chart, _WITHOUT_AF)
        if cause:
            return f"No stroke rate is given, as the scores understate it with {cause}."
    if score.topic != "bleeding" or not outlook:
        return None
    if hazard := outlook.bleeding_hazard:
        return f"No bleeding rate is given, as the scores understate it with {hazard}."
    if outlook.no_bleeding_risk:
        return "No bleeding rate is given, as there is no figure for the benefit to set against it."
    return None


def _first_present(chart: Chart, predictors: tuple[str, ...]) -> Cause | None:
    return next((Cause(name) for name in predictors if chart[name].value), None)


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
    """Names the bleeding risks that could be changed: the score's own, and always HAS-BLED's."""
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
