"""The advice as plain sentences and rows, for a card, a page, a note or a terminal to lay out."""

from dataclasses import dataclass

from cds_service.advice import copd, explanation
from cds_service.advice.assessment import Assessment
from cds_service.advice.explanation import Factor
from cds_service.advice.model import Outcome
from cds_service.advice.outlook import Outlook
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_risk import AT_ANY_SCORE, UNSURE_VALVES
from cds_service.advice.wording import (
    COPD_CEILING_PERCENT,
    cited,
    cited_first,
    dated,
    in_100,
    named,
    result_text,
)
from fhir_mapping.facts.model import Diagnosis, Medicine
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import listed
from scores.copd.haroon_2015 import CUT_POINT
from scores.model import Score, Status

COMPARED = ("cha2ds2_vasc", "atria", "chads2", "qstroke", "framingham_af_stroke")
"""The scores that a card sets beside the guideline's own."""
_DATED_FROM_LATEST = ("dyspnoea", "smoking", "smoking_status", "stroke_tia_or_embolism")


@dataclass(frozen=True)
class Summary:
    cautions: list[str]
    """To be read first."""
    factors: list[Factor]
    risks: list[tuple[str, str]]
    """Each is a short heading and a sentence."""
    other_scores: list[tuple[str, str]]
    doubts: list[str]
    assumed: list[str]
    basis: str
    notices: list[str]
    factor_ids: frozenset[str] = frozenset()
    """Names what the advice rests on, so that a silence can end when there is something new."""


def factor_text(factor: Factor) -> str:
    """In the chart's own words where it has them. A diagnosis is dated from its first entry."""
    if not factor.evidence:
        return factor.label
    newest = factor.evidence[0]
    if isinstance(newest, Medicine):
        return f"{factor.label} (latest {dated(newest)})"
    if not isinstance(newest, Diagnosis):
        results = cited_first(factor.evidence, 2)
        derived = newest.label.lower() not in factor.label.lower()
        return f"{factor.label}, from {results}" if derived else results
    dated_entries = [f for f in factor.evidence if f.when and isinstance(f, Diagnosis)]
    first = dated_entries and factor.id not in _DATED_FROM_LATEST
    return cited(dated_entries[-1] if first else newest)


def score_text(results: Results, score: Score) -> str:
    """Its value, with the risk that goes with it."""
    result = results[score.id]
    text = result_text(score, result)
    if score.unit == "%":
        years = score.horizon_years
        return f"{text} in {years} years ({score.cohort})" if years else text
    with_af = bool(results.chart["atrial_fibrillation"].value)
    rate = score.rate(result.value, with_af=with_af) if result.value is not None else None
    if rate is None:
        return text
    yearly = f"{rate.per_100_years:.{2 if rate.per_100_years < 1 else 1}f}% a year"
    return f"{text}: {yearly} ({rate.cohort})"


def _chance(percent: float, at_least: bool) -> str:
    """A lower bound must not read as "fewer than"."""
    if at_least:
        return f"at least {percent:{'.0f' if percent >= 0.95 else '.1g'}} in 100"
    return f"{'about ' * (percent >= 0.95)}{in_100(percent)}"


def risk_lines(results: Results, outlook: Outlook) -> list[tuple[str, str]]:
    lines = []
    if stroke := outlook.stroke:
        value = result_text(stroke.score, results[stroke.score.id], with_range=False)
        source = (
            stroke.cohort
            if stroke.score.unit == "%"
            else f"{stroke.cohort}, {stroke.score.name} {value}"
        )
        chance = _chance(stroke.percent, stroke.at_least)
        text = f"{chance} a year without anticoagulation ({source})"
        if outlook.treated is not None:
            text += f"; {_chance(outlook.treated, stroke.at_least)} with it."
        else:
            text += f". The trials' benefit may not apply with {outlook.no_treated_risk}."
        if any(results.chart[name].value for name in UNSURE_VALVES):
            text += " Far higher with a mechanical valve or significant mitral stenosis."
        lines.append(("Stroke", text))
    elif outlook.no_stroke_risk:
        text = f"high. The scores do not allow for this patient's {outlook.no_stroke_risk}."
        lines.append(("Stroke", text))
    if bleeding := outlook.bleeding:
        value = result_text(bleeding.score, results[bleeding.score.id], with_range=False)
        text = (
            f"{_chance(bleeding.percent, bleeding.at_least)} a year in total on treatment "
            f"({bleeding.cohort}, {bleeding.score.name} {value})."
        )
        if outlook.modifiable:
            text += f" Modifiable: {listed(outlook.modifiable)}."
        lines.append(("Major bleeding", text))
    return lines


def anticoagulation_summary(assessment: Assessment) -> Summary:
    chart, results, advice = assessment.chart, assessment.scores, assessment.anticoagulation
    risk, outlook, chosen = assessment.standing, assessment.outlook, assessment.guideline
    # The first reason of a review only repeats its headline.
    first = 0 if advice.outcome is Outcome.VERIFY_RECORD else 1
    reasons = list(advice.reasons[first:])
    if not risk or not outlook:
        return Summary(reasons, [], [], [], [], [], f"{chosen.name}.", [])
    score = results.catalogue[risk.guideline.score]
    others = [
        results.catalogue[name]
        for name in (() if outlook.no_stroke_risk else COMPARED)
        if name != score.id and results[name].status is not Status.NOT_APPLICABLE
    ]
    shown = [score, *others, results.catalogue[chosen.bleeding_score]]
    doubts = [
        f"This advice depends on {named(factor.id)}, recorded only once, as an encounter diagnosis."
        for factor in explanation.resting_on_one_entry(results, chosen, risk)
    ]
    possible = explanation.possible(
        chart, (*score.predictors.values(), *AT_ANY_SCORE, "major_bleeding")
    )
    if possible:
        doubts.append(f"Possible, so not counted: {cited_first(possible, 3)}.")
    basis = f"{risk.guideline.name}: {risk.guideline.rule}."
    if risk.guideline is not chosen:
        basis = f"{results.catalogue[chosen.score].name} does not apply to this patient. {basis}"
    if risk.overriding:
        basis += f" {PREDICTORS[risk.overriding[0]].label} calls for a review at any score."
    factors = explanation.factors(chart, score, ("atrial_fibrillation", *risk.overriding))
    return Summary(
        reasons + explanation.context(chart, said=" ".join(reasons)),
        factors,
        risk_lines(results, outlook),
        [(other.name, score_text(results, other)) for other in others],
        doubts,
        explanation.assumptions(results, [each.id for each in shown]),
        basis,
        [each.notice for each in shown if each.notice],
        explanation.factor_ids(chart, factors),
    )


def copd_summary(assessment: Assessment) -> Summary:
    chart, results, advice = assessment.chart, assessment.scores, assessment.copd
    result = results[copd.SCORE.id]
    factors = explanation.factors(chart, copd.SCORE, ("asthma",))
    ids = explanation.factor_ids(chart, factors)
    if advice.outcome is Outcome.OBSTRUCTION_UNDIAGNOSED:
        basis = "Obstruction is an FEV1/FVC under 0.70 after a bronchodilator."
        return Summary(list(advice.reasons), factors, [], [], [], [], basis, [], ids)
    risks = []
    if advice.outcome is Outcome.CASE_FIND and result.ends:
        least = result.ends[0]
        chance = (
            "over 30 in 100"
            if least > COPD_CEILING_PERCENT
            else _chance(least, result.value is None)
        )
        text = f"{chance} ({copd.SCORE.cohort})."
        if least > copd.OVER_PREDICTS_ABOVE_PERCENT:
            text += " The model overestimates above 10%."
        risks.append(("Undiagnosed COPD", text))
    haroon = results.catalogue["haroon_2015"]
    possible = explanation.possible(chart, ("copd",))
    return Summary(
        list(advice.reasons) if advice.outcome is Outcome.VERIFY_RECORD else [],
        factors,
        risks,
        [(haroon.name, f"{score_text(results, haroon)} (cut-point {CUT_POINT:g})")],
        [f"Possible, so not counted: {cited_first(possible, 3)}."] if possible else [],
        explanation.assumptions(results, [copd.SCORE.id]),
        f"TargetCOPD (Haroon 2017), at a cut-point of {assessment.site.copd_cut_point:g}%. Its two "
        "age coefficients are unconfirmed.",
        [],
        ids,
    )
