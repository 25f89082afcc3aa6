"""An assessment's account as a FHIR R4 RiskAssessment, with a prediction for each score shown.

It is built as plain JSON, since fhir.resources would take many times as long as the assessment.
The tests check every shape of it against the R4B model.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from cds_service.account.paragraphs import Paragraph, advice_paragraphs
from cds_service.account.scores import Reading, score_groups
from cds_service.account.verdicts import findings, verdicts
from cds_service.advice import RULES_VERSION, Assessment
from cds_service.advice.explanation import assumptions
from cds_service.advice.orders import SNOMED
from cds_service.advice.wording import named, value_text
from fhir_mapping.chart import Chart
from fhir_mapping.text import printable
from scores.model import Score

Json = dict[str, Any]

MOST_BASIS = 50
SCORE_SYSTEM = "urn:riskcards:score"
"""Our own code system. Its codes are the scores' ids."""
FINDING_SYSTEM = "urn:riskcards:finding"
"""Our own code system. Its codes are the findings' ids."""
_UCUM = "http://unitsofmeasure.org"
_RISK_PROBABILITY = "http://terminology.hl7.org/CodeSystem/risk-probability"
_SNOMED_CODES = {"cha2ds2_vasc": "735259005", "chads2": "763008007"}
_BAND_CODES = {
    "low": "low",
    "moderate": "moderate",
    "medium": "moderate",
    "intermediate": "moderate",
    "high": "high",
}
_REFERENCE = re.compile(r"[A-Za-z]+/[^\s/]+")
# A note is Markdown, in which these would turn the chart's text into a link, a tag or emphasis.
_MARKUP = re.compile(r"[\\`*_\[]|<(?=[A-Za-z/!?])")


def risk_assessment(
    assessment: Assessment,
    score_ids: Iterable[str] | None = None,
    performer: str | None = None,
    edits: Sequence[Paragraph] = (),
) -> Json:
    """Returns a RiskAssessment of every score, or of `score_ids`. The server gives it its id.

    `performer` is a reference to the clinician who is saving it. `edits` say what they changed.
    """
    chart, groups = assessment.chart, score_groups(assessment)
    chosen = set(score_ids or assessment.scores.catalogue)
    readings = [each for group in groups for each in group.readings if each.score.id in chosen]
    found = [finding for _, finding in findings(assessment)]
    asks = [f"{finding.headline}." for finding in found]
    asks += [f"{each.lead}." for each in verdicts(assessment) if each.advice.indicator]
    edits = edits or _entered(chart)
    paragraphs = [*edits, *advice_paragraphs(assessment, ", with the edits" * bool(edits))]
    paragraphs += [[line] for g in groups for line in (g.warning, *g.disagreements) if line]
    about = {"subject": {"reference": f"Patient/{chart.record.patient_id}"}}
    values = [
        _observation(each, chart.as_of) | about
        for each in readings
        if each.points is not None or each.percent is not None
    ]
    basis = [*(f"#{each['id']}" for each in values), *_evidence(chart, readings)]
    # A chart may show only the title or the advice, so each of them says if inputs were edited.
    title = "Stroke, bleeding and undiagnosed COPD risk scores"
    resource = {
        "resourceType": "RiskAssessment",
        "contained": values,
        "status": "final",
        "method": {
            "text": f"riskcards (rules {RULES_VERSION}), following the {assessment.guideline.name}"
        },
        "code": {"text": f"{title}, with edited inputs" if edits else title},
        **about,
        "occurrenceDateTime": chart.as_of.isoformat(),
        "performer": performer and {"reference": performer},
        "reasonCode": [
            {"coding": [{"system": FINDING_SYSTEM, "code": each.id}], "text": each.headline}
            for each in found
        ],
        "basis": [{"reference": reference} for reference in basis],
        "prediction": [_prediction(assessment, each) for each in readings],
        "mitigation": asks and " ".join(["With edited inputs:"] * bool(edits) + asks),
        "note": [{"text": _markdown(paragraph)} for paragraph in paragraphs],
    }
    return {name: value for name, value in resource.items() if value}


def _coding(score: Score) -> Json:
    return {"system": SCORE_SYSTEM, "code": score.id, "display": score.name}


def _observation(reading: Reading, day: date) -> Json:
    """A score's value. A prediction has a place for a probability, but none for points."""
    score, codings = reading.score, [_coding(reading.score)]
    if score.id in _SNOMED_CODES:
        codings.append({"system": SNOMED, "code": _SNOMED_CODES[score.id]})
    value, code = (reading.percent, "%") if score.unit == "%" else (reading.points, "{score}")
    assert value is not None
    quantity = {"value": round(value, 2), "unit": score.unit, "system": _UCUM, "code": code}
    return {
        "resourceType": "Observation",
        "id": re.sub("[^A-Za-z0-9]", "-", score.id)[:64],
        "status": "final",
        "code": {"coding": codings, "text": score.name},
        "effectiveDateTime": day.isoformat(),
        "valueQuantity": quantity,
    }


def _prediction(assessment: Assessment, reading: Reading) -> Json:
    score, day = reading.score, assessment.chart.as_of
    prediction: Json = {"outcome": {"coding": [_coding(score)], "text": score.outcome}}
    if reading.percent is not None:
        prediction["probabilityDecimal"] = round(reading.percent, 2)
        if score.horizon_years:
            end = _years_after(day, score.horizon_years)
            prediction["whenPeriod"] = {"start": day.isoformat(), "end": end.isoformat()}
    if reading.band:
        prediction["qualitativeRisk"] = {"text": reading.band}
        if code := _BAND_CODES.get(reading.band):
            prediction["qualitativeRisk"]["coding"] = [{"system": _RISK_PROBABILITY, "code": code}]
    assumed = "; ".join(assumptions(assessment.scores, [score.id]))
    sentences = (
        f"{score.name} {reading.text}",
        reading.parts_line,
        assumed and f"Assumed: {assumed}.",
        score.notice,
    )
    return prediction | {"rationale": " ".join(filter(None, sentences))}


def _years_after(day: date, years: int) -> date:
    leap_day = (day.month, day.day) == (2, 29)
    return day.replace(year=min(day.year + years, date.max.year), day=day.day - leap_day)


def _evidence(chart: Chart, readings: list[Reading]) -> list[str]:
    """The newest entry behind each input."""
    names = dict.fromkeys(
        name
        for score in (each.score for each in readings)
        for name in (*(r.predictor for r in score.requires), *score.predictors.values())
    )
    references = dict.fromkeys(f.reference for name in names for f in chart[name].evidence[:1])
    return list(filter(_REFERENCE.fullmatch, references))[:MOST_BASIS]


def _entered(chart: Chart) -> list[Paragraph]:
    edits = "; ".join(f"{named(name)}: {value_text(name, chart[name])}" for name in chart.edits)
    return [[f"Entered by hand, in place of the record: {edits}."]] if edits else []


def _markdown(paragraph: Paragraph) -> str:
    return _MARKUP.sub(r"\\\g<0>", "\n".join(map(printable, paragraph)))
