"""An assessment as a FHIR R4 RiskAssessment, with a prediction for each score that applies.

It is built as plain JSON, since fhir.resources would take many times as long as the assessment.
The tests check every shape of it against the R4B model.
"""

import re
from collections.abc import Iterable
from datetime import date
from typing import Any

from cds_service.advice import RULES_VERSION, Assessment
from cds_service.advice.explanation import assumptions
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.advice.wording import named, score_text, value_text
from fhir_mapping.text import printable
from scores.model import Score, Status

MOST_BASIS = 50
_REFERENCE = re.compile(r"[A-Za-z]+/[^\s/]+")


def risk_assessment(
    assessment: Assessment, score_ids: Iterable[str] | None = None, performer: str | None = None
) -> dict[str, Any]:
    """Of every score unless `score_ids` are given. It has no id, so that a server can create it.

    `performer` is a reference to the clinician who is saving it.
    """
    chart, results = assessment.chart, assessment.scores
    chosen = (results.catalogue[name] for name in score_ids or results.catalogue)
    scores = [score for score in chosen if results[score.id].status is not Status.NOT_APPLICABLE]
    advice = [assessment.advice(topic.id) for topic in assessment.topics.values() if topic.listing]
    resource = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "method": {
            "text": f"riskcards (rules {RULES_VERSION}), following the {assessment.guideline.name}"
        },
        "code": {"text": "Stroke, bleeding and undiagnosed COPD risk scores"},
        "subject": {"reference": f"Patient/{chart.record.patient_id}"},
        "occurrenceDateTime": chart.as_of.isoformat(),
        "performer": performer and {"reference": performer},
        "basis": [{"reference": reference} for reference in _basis(assessment, scores)],
        "prediction": [_prediction(assessment, score) for score in scores],
        "mitigation": " ".join(f"{each.headline}." for each in advice if each.indicator),
        "note": [{"text": printable(text)} for text in _notes(assessment, scores)],
    }
    return {name: value for name, value in resource.items() if value}


def _prediction(assessment: Assessment, score: Score) -> dict[str, Any]:
    """A points score has the probability that was published for those points, if any was."""
    chart, results = assessment.chart, assessment.scores
    result = results[score.id]
    percent, band = result.value, None
    if score.unit == "points" and result.value is not None:
        rate = score.rate(result.value, with_af=bool(chart["atrial_fibrillation"].value))
        percent, band = rate.per_100_years if rate else None, score.band(result.value)
    sentences = [f"{score.name} {score_text(results, score)}."]
    if result.status is Status.UNKNOWN:
        sentences.append(f"{result.reason or 'An input is unknown'}, so no one value is given.")
    if assumed := assumptions(results, [score.id]):
        sentences.append(f"Assumed: {'; '.join(assumed)}.")
    if score.topic == "stroke" and (outlook := outlook_of(assessment)) and outlook.no_stroke_risk:
        sentences.append(f"The risk is higher with {outlook.no_stroke_risk}.")
        percent = band = None
    prediction: dict[str, Any] = {"outcome": {"text": score.outcome}}
    if percent is not None:
        prediction["probabilityDecimal"] = round(percent, 2)
        if score.horizon_years:
            end = _years_after(chart.as_of, score.horizon_years)
            prediction["whenPeriod"] = {"start": chart.as_of.isoformat(), "end": end.isoformat()}
    if band:
        prediction["qualitativeRisk"] = {"text": band}
    return prediction | {"rationale": " ".join(filter(None, (*sentences, score.notice)))}


def _years_after(day: date, years: int) -> date:
    leap_day = (day.month, day.day) == (2, 29)
    return day.replace(year=min(day.year + years, date.max.year), day=day.day - leap_day)


def _basis(assessment: Assessment, scores: list[Score]) -> list[str]:
    """The newest entry behind each input."""
    chart = assessment.chart
    names = dict.fromkeys(
        name
        for score in scores
        for name in (*(r.predictor for r in score.requires), *score.predictors.values())
    )
    references = dict.fromkeys(f.reference for name in names for f in chart[name].evidence[:1])
    return list(filter(_REFERENCE.fullmatch, references))[:MOST_BASIS]


def _notes(assessment: Assessment, scores: list[Score]) -> list[str]:
    chart = assessment.chart
    edits = "; ".join(f"{named(name)}: {value_text(name, chart[name])}" for name in chart.edits)
    return [
        *([f"Entered by hand, in place of the record: {edits}."] if edits else []),
        *assessment.gaps(),
        *(score.notice for score in scores if score.notice),
    ]
