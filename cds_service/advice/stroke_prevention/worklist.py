"""The list of people whose anticoagulation needs a review."""

from collections.abc import Collection, Iterator

from cds_service.advice.anticoagulant_safety.clearance import clearance_of
from cds_service.advice.assessment import Assessment
from cds_service.advice.concerns import outcome_grounds
from cds_service.advice.explanation import factors_in_a_cell
from cds_service.advice.model import Advice
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.advice.stroke_prevention.risk import standing_of
from cds_service.advice.stroke_prevention.summary import bleeding_line, explain, stroke_line
from cds_service.advice.wording import result_text
from cds_service.advice.worklist import Row, Worklist
from fhir_mapping.facts.model import Gap
from fhir_mapping.searches import CONDITIONS


def _rows(assessment: Assessment, advice: Advice, shared: Collection[Gap]) -> Iterator[Row]:
    chart = assessment.chart
    if not advice.indicator:
        return
    if chart["atrial_fibrillation"].value is None and not _has_own_gap(assessment, shared):
        return  # A damaged file of diagnoses would otherwise list the whole population.
    summary, standing = explain(assessment, advice), standing_of(assessment)
    shown, notice, height = "", None, None
    if standing:
        score = assessment.scores.catalogue[standing.guideline.score]
        result = assessment.scores[score.id]
        shown, notice = f"{score.name} {result_text(score, result)}", score.notice
        height = result.ends[0] if result.ends else None
    rank = [
        not chart["mechanical_valve"].value,
        not chart["recent_stroke"].value,
        not (standing and standing.overriding),
        # A paper's score does not apply after a stroke or in old age, which are high risks.
        not standing or standing.guideline is assessment.guideline,
        -(height or 0),
        -advice.weight,
        -(chart["age"].value or 0),
    ]
    outlook = outlook_of(assessment)
    stroke = outlook and stroke_line(assessment.scores, outlook)
    bleeding = outlook and bleeding_line(assessment.scores, outlook)
    clearance = clearance_of(chart).exact
    cells = (
        advice.outcome,
        shown,
        height and round(height, 1),
        round(outlook.stroke.percent, 1) if outlook and outlook.stroke else None,
        round(outlook.bleeding.percent, 1) if outlook and outlook.bleeding else None,
        clearance and round(clearance, 1),
        advice.headline,
        " ".join(map(str, summary.cautions)),
        factors_in_a_cell(summary.factors),
        stroke.text if stroke else "",
        bleeding.text if bleeding else "",
        " ".join(filter(None, (*summary.doubts, notice))),
    )
    yield Row(rank, cells, outcome_grounds(advice, summary))


def _has_own_gap(assessment: Assessment, shared: Collection[Gap]) -> bool:
    return any(
        gap.kind != "caveat" and gap.sources >= CONDITIONS and gap not in shared
        for gap in assessment.chart.record.gaps
    )


_NUMBERS = ("Score value", "Stroke % a year", "Bleeding % a year", "Clearance (mL/min)")
"""Where the words beside one give a range or say "at least", it is the lower end."""
WORKLIST = Worklist(
    "anticoagulation.csv",
    (
        *("Outcome", "Score", *_NUMBERS, "Reason", "Read first", "Key factors"),
        *("Stroke risk", "Bleeding risk", "Notes"),
    ),
    _rows,
    added=_NUMBERS,
)
