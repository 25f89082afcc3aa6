"""What stands behind the advice on stroke prevention: factors, absolute risks and assumptions."""

from collections.abc import Iterable

from cds_service.advice.assessment import Assessment
from cds_service.advice.explanation import (
    already_ordered,
    assumptions,
    factors,
    not_counted,
    with_points,
)
from cds_service.advice.guidelines import SIGNS, Guideline
from cds_service.advice.model import Advice, Factor, Line, Summary
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_prevention.context import context
from cds_service.advice.stroke_prevention.outlook import Outlook, outlook_of
from cds_service.advice.stroke_prevention.prescribing import prescribing
from cds_service.advice.stroke_prevention.risk import (
    AT_ANY_SCORE,
    UNSURE_VALVES,
    Standing,
    standing,
    standing_of,
)
from cds_service.advice.wording import chance, cited_first, named, result_text
from fhir_mapping.chart import Chart
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.events import happened_on
from fhir_mapping.searches import listed
from scores.model import Score, Status

COMPARED = ("cha2ds2_vasc", "atria", "chads2", "qstroke", "framingham_af_stroke")
"""The scores that a card sets beside the guideline's own."""
_AGES_THAT_ADD_A_POINT = (65, 75)


def explain(assessment: Assessment, advice: Advice) -> Summary:
    chart, results, chosen = assessment.chart, assessment.scores, assessment.guideline
    risk, outlook = standing_of(assessment), outlook_of(assessment)
    if not risk or not outlook:
        return Summary(f"{chosen.name}.", advice.cautions, score=chosen.score)
    score = results.catalogue[risk.guideline.score]
    others = [
        results.catalogue[name]
        for name in (() if outlook.no_stroke_risk else COMPARED)
        if name != score.id and results[name].status is not Status.NOT_APPLICABLE
    ]
    weighed = [score, *([outlook.bleeding.score] if outlook.bleeding else [])]
    thinly_recorded = (
        f"This advice depends on {named(name)}, recorded only once, as an encounter diagnosis."
        for name in _resting_on_one_entry(results, chosen, risk)
    )
    could_matter = (*score.predictors.values(), *AT_ANY_SCORE, "major_bleeding")
    present = factors(chart, score, ("atrial_fibrillation", *risk.overriding))
    already_cited = {fact for line in advice.cautions for fact in line.cites}
    only_signs = (
        f"Possible {named(factor)}, so not counted: {cited_first(signs, 3)}."
        for factor in risk.possible
        if already_cited.isdisjoint(signs := chart[SIGNS[factor]].evidence)
    )
    return Summary(
        _basis(results, chosen, risk),
        cautions=(
            *advice.cautions,
            *context(chart, already_cited),
            *already_ordered(chart, advice),
        ),
        factors=tuple(with_points(chart, score, present)),
        risks=tuple(filter(None, (stroke_line(results, outlook), bleeding_line(results, outlook)))),
        other_scores=tuple(Line(other.name, _briefly(results, other)) for other in others),
        doubts=(*thinly_recorded, *only_signs, *not_counted(chart, could_matter)),
        assumed=assumptions(results, [each.id for each in weighed]),
        notices=tuple(each.notice for each in (*weighed, *others) if each.notice),
        score=score.id,
        factor_ids=_factor_ids(chart, present),
        factors_heading=f"Risk factors: {score.name} {_briefly(results, score)}",
        risks_heading="Benefit and harm",
        prescribing=prescribing(assessment, advice),
    )


def _briefly(results: Results, score: Score) -> str:
    """Words a score with its range, which stands in for a list of what it had to assume."""
    horizon = f" in {score.horizon_years} years" if score.unit == "%" else ""
    return result_text(score, results[score.id]) + horizon


def _basis(results: Results, chosen: Guideline, risk: Standing) -> str:
    basis = f"{risk.guideline.name}: {risk.guideline.rule}."
    if risk.guideline is not chosen:
        basis = f"{results.catalogue[chosen.score].name} does not apply to this patient. {basis}"
    if risk.overriding:
        basis += f" {PREDICTORS[risk.overriding[0]].label} calls for a review at any score."
    return basis


def stroke_line(results: Results, outlook: Outlook) -> Line | None:
    if outlook.no_stroke_risk:
        text = f"high. The scores do not allow for this patient's {outlook.no_stroke_risk}."
        return Line("Stroke", text)
    if not (stroke := outlook.stroke):
        return None
    untreated = chance(stroke.percent, stroke.at_least)
    text = f"{untreated} a year without anticoagulation ({stroke.source(results)})"
    if outlook.treated is not None:
        text += f"; {chance(outlook.treated, stroke.at_least)} with it."
    else:
        text += f". The trials' benefit may not apply with {outlook.no_treated_risk}."
    if any(results.chart[name].value for name in UNSURE_VALVES):
        text += " Far higher with a mechanical valve or significant mitral stenosis."
    return Line("Stroke", text)


def bleeding_line(results: Results, outlook: Outlook) -> Line | None:
    if bleeding := outlook.bleeding:
        treated = chance(bleeding.percent, bleeding.at_least)
        text = f"{treated} a year in total on treatment ({bleeding.source(results)})."
    elif hazard := outlook.bleeding_hazard:
        text = f"may be high. The scores understate it with {hazard}, so no rate is given."
    elif outlook.no_bleeding_risk:
        text = "no rate is given, as there is none for the benefit to set against it."
    else:
        return None
    if outlook.modifiable:
        text += f" Modifiable: {listed(outlook.modifiable)}."
    return Line("Major bleeding", text)


def _factor_ids(chart: Chart, present: Iterable[Factor]) -> frozenset[str]:
    """Returns the ids by which a silence is judged.

    Each stroke is a new factor, and a birthday is one only at an age that adds a point.
    """
    ids = {factor.id for factor in present} - {"age"}
    ids |= {f"age {age}" for age in _AGES_THAT_ADD_A_POINT if (chart["age"].value or 0) >= age}
    events = map(happened_on, chart["stroke_tia_or_embolism"].evidence)
    return frozenset(ids | {f"stroke {when.text}" for when in events if when})


def _resting_on_one_entry(results: Results, guideline: Guideline, risk: Standing) -> list[str]:
    """Returns the predictors that decide the advice and rest on one encounter's diagnosis."""
    chart, score = results.chart, results.catalogue[risk.guideline.score]
    decisive = []
    for name in leaves(("atrial_fibrillation", *risk.overriding, *score.predictors.values())):
        evidence = chart[name].evidence
        once = len(evidence) == 1 and getattr(evidence[0], "category", None) == "encounter"
        if once and chart[name].value is True:
            without = Results(chart.what_if({name: False}))
            if name == "atrial_fibrillation" or standing(without, guideline).lowest < risk.lowest:
                decisive.append(name)
    return decisive
