"""Who goes on each worklist, in what order, and what their row says."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cds_service.advice import Assessment, copd
from cds_service.advice.model import Outcome
from cds_service.advice.safety import FINDING_IDS
from cds_service.advice.summary import (
    Summary,
    anticoagulation_summary,
    copd_summary,
    factor_text,
)
from cds_service.advice.wording import result_text
from cds_service.cohort.cells import id_cell, joined_cell
from cds_service.spreadsheet import text_cell
from fhir_mapping.facts.model import Gap
from fhir_mapping.searches import CONDITIONS

Row = tuple[list[Any], Sequence[str]]
"""What it ranks by, lowest first, and its cells."""

_WHO = ("Identifier", "Name", "Date of birth", "Age", "Sex", "Record status")
_SEXES = {True: "female", False: "male", None: "unknown"}
_URGENCY = ("critical", "warning", "info", None)
_REVIEWS = (Outcome.RECOMMEND_REVIEW, Outcome.CONSIDER_REVIEW, Outcome.VERIFY_RECORD)
_COPD_ACTIONS = (Outcome.OBSTRUCTION_UNDIAGNOSED, Outcome.CASE_FIND, Outcome.VERIFY_RECORD)


@dataclass(frozen=True)
class Worklist:
    file: str
    own_columns: tuple[str, ...]
    own_rows: Callable[[Assessment, Collection[Gap]], Iterator[Row]]

    @property
    def columns(self) -> tuple[str, ...]:
        return ("Rank", *_WHO, *self.own_columns, "Gaps in the record", "Patient id")

    def rows(self, assessment: Assessment, shared: Collection[Gap]) -> Iterator[Row]:
        """Without the rank. `shared` are the gaps that everybody's record has."""
        chart = assessment.chart
        person, key = chart.record.person, chart.record.patient_id
        if person and person.deceased:  # even after the as-of date: these people get letters
            return
        for number, (rank, cells) in enumerate(self.own_rows(assessment, shared)):
            who = (
                id_cell((person and person.identifier) or key),
                text_cell((person and person.name) or ""),
                person.born.text if person and person.born else "",
                "" if chart["age"].value is None else str(chart["age"].value),
                _SEXES[chart["female"].value],
                "inactive" if person and person.inactive else "",
            )
            yield [*rank, key, number], (*who, *cells, joined_cell(assessment.gaps()), id_cell(key))


def _factors(summary: Summary) -> str:
    return joined_cell((factor_text(f) for f in summary.factors if f.id != "age"), " | ")


def _notes(summary: Summary, notice: str | None) -> str:
    assumed = f"Assumed: {', '.join(summary.assumed)}." if summary.assumed else None
    return joined_cell((*summary.doubts, assumed, notice))


def _anticoagulation(assessment: Assessment, shared: Collection[Gap]) -> Iterator[Row]:
    advice = assessment.anticoagulation
    if not advice.indicator:
        return
    chart, standing = assessment.chart, assessment.standing
    if chart["atrial_fibrillation"].value is None and not _has_own_gap(assessment, shared):
        return  # a damaged file of diagnoses would otherwise list the whole population
    summary = anticoagulation_summary(assessment)
    shown, notice, height = "", None, 0.0
    if standing:
        score = assessment.scores.catalogue[standing.guideline.score]
        result = assessment.scores[score.id]
        shown, notice = f"{score.name} {result_text(score, result)}", score.notice
        height = result.ends[0] if result.ends else 0
    rank = [
        not chart["mechanical_valve"].value,
        _REVIEWS.index(advice.outcome),
        not (standing and standing.overriding),
        # A paper's score does not apply after a stroke or in old age, which are high risks.
        not standing or standing.guideline is assessment.guideline,
        -height,
        -(chart["age"].value or 0),
    ]
    risks = dict(summary.risks)
    cells = (
        advice.outcome,
        shown,
        advice.headline,
        joined_cell(summary.cautions),
        _factors(summary),
        joined_cell([risks.get("Stroke")]),
        joined_cell([risks.get("Major bleeding")]),
        joined_cell((*summary.doubts, notice)),
    )
    yield rank, cells


def _has_own_gap(assessment: Assessment, shared: Collection[Gap]) -> bool:
    return any(
        gap.kind != "caveat" and gap.sources >= CONDITIONS and gap not in shared
        for gap in assessment.chart.record.gaps
    )


def _copd(assessment: Assessment, shared: Collection[Gap]) -> Iterator[Row]:
    advice, result = assessment.copd, assessment.scores[copd.SCORE.id]
    if not advice.indicator:
        return
    summary = copd_summary(assessment)
    rank = [
        _COPD_ACTIONS.index(advice.outcome),
        _URGENCY.index(advice.indicator),
        -result.ends[0] if result.ends else 0,
    ]
    cells = (
        advice.outcome,
        f"{copd.SCORE.name} {result_text(copd.SCORE, result)}",
        advice.headline,
        joined_cell(advice.reasons if advice.outcome is not Outcome.CASE_FIND else ()),
        _factors(summary),
        _notes(summary, copd.SCORE.notice),
    )
    yield rank, cells


def _safety(assessment: Assessment, shared: Collection[Gap]) -> Iterator[Row]:
    """A row for each finding. A patient's rows stay together, ranked by the most pressing."""
    for finding in assessment.findings:
        worst = assessment.findings[0]
        cells = (
            finding.id,
            finding.indicator or "routine",
            finding.headline,
            joined_cell(finding.details, " | "),
        )
        yield [_URGENCY.index(worst.indicator), FINDING_IDS.index(worst.id)], cells


_ADVICE = ("Outcome", "Score", "Reason", "Read first", "Key factors")
WORKLISTS = (
    Worklist(
        "anticoagulation.csv", (*_ADVICE, "Stroke risk", "Bleeding risk", "Notes"), _anticoagulation
    ),
    Worklist("copd.csv", (*_ADVICE, "Notes"), _copd),
    Worklist("safety.csv", ("Finding", "Urgency", "Reason", "Key factors"), _safety),
)
