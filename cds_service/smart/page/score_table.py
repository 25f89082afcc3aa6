"""Every score as a row, by topic."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from cds_service.advice import Assessment
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.advice.stroke_prevention.risk import standing_of
from cds_service.advice.wording import named, range_text, result_text, risk_text
from cds_service.smart.methods.catalogue import TOPICS
from cds_service.smart.page.state import State
from fhir_mapping.searches import listed
from scores.copd.haroon_2015 import CUT_POINT
from scores.model import Score, Status

_MOST_UNSURE = 3


@dataclass(frozen=True)
class Row:
    score: Score
    value: str
    was: str | None
    """Its value without the edits, if that differs."""
    span: str | None
    meaning: str
    doubt: str
    decides: bool

    @property
    def line(self) -> str:
        joiner = " " if self.score.unit == "%" or self.meaning.startswith("points") else " points, "
        span = f" Range {self.span}." if self.span else ""
        return f"{self.score.name}: {self.value}{joiner}{self.meaning}.{span} {self.doubt}".rstrip()


@dataclass(frozen=True)
class Topic:
    id: str
    title: str
    rows: list[Row]
    left_out: dict[str, list[Score]]
    """The scores that do not apply, by reason."""
    disagreements: list[str]
    warning: str | None

    @property
    def usual_outcome(self) -> str | None:
        """One that several rows share, to be stated once."""
        counts = Counter(row.score.outcome for row in self.rows)
        return next((outcome for outcome, count in counts.most_common(1) if count > 1), None)


def topics(state: State) -> list[Topic]:
    assessment, found = state.assessment, []
    outlook = outlook_of(assessment)
    differences: dict[str, list[str]] = {}
    for each in assessment.topics.values():
        differences.update(each.disagreements(assessment) if each.disagreements else {})
    for topic, title in TOPICS.items():
        rows, left_out = [], defaultdict(list)
        for score in assessment.scores.catalogue.values():
            if score.topic != topic:
                continue
            if (result := assessment.scores[score.id]).status is Status.NOT_APPLICABLE:
                left_out[result.reason or ""].append(score)
            else:
                rows.append(_row(state, score))
        warning = None
        if topic == "stroke" and outlook and outlook.no_stroke_risk:
            warning = (
                f"These scores do not allow for this patient’s {outlook.no_stroke_risk}, so they "
                "understate the risk."
            )
        rows.sort(key=lambda row: not row.decides)
        found.append(Topic(topic, title, rows, left_out, differences.get(topic, []), warning))
    return found


def _row(state: State, score: Score) -> Row:
    assessment = state.assessment
    value, before = (
        result_text(score, each.scores[score.id], with_range=False)
        for each in (assessment, state.recorded)
    )
    standing, result = standing_of(assessment), assessment.scores[score.id]
    span = range_text(score, result.range) if result.range else value
    return Row(
        score,
        value,
        None if before == value else before,
        None if span == value else span,
        _meaning(assessment, score),
        _doubt(assessment, score),
        bool(standing and not standing.overriding and standing.guideline.score == score.id),
    )


def _meaning(assessment: Assessment, score: Score) -> str:
    """The horizon and the cohort, in the card's own words."""
    result, outlook = assessment.scores[score.id], outlook_of(assessment)
    text = risk_text(assessment.scores, score)
    if score.unit == "%":
        return text or f"chance of having it now ({score.cohort})"
    if score.id == "haroon_2015":
        return f"points, against a cut-point of {CUT_POINT:g}"
    if score.topic == "stroke" and outlook and outlook.no_stroke_risk:
        return "points; its rates do not apply"
    if result.value is None:
        return "points; no rate without a single value"
    band = score.band(result.value)
    return (text or "points; no published rate") + (f"; {band} risk" if band else "")


def _doubt(assessment: Assessment, score: Score) -> str:
    result = assessment.scores[score.id]
    if not result.range:
        return ""
    names = [*dict.fromkeys(map(named, result.unsure))]
    if len(names) > _MOST_UNSURE + 1:
        names[_MOST_UNSURE:] = [f"{len(names) - _MOST_UNSURE} more"]
    if result.value is None:
        return f"{result.reason or f'Not known: {listed(names)}'}."
    return f"Not known: {listed(names)}."
