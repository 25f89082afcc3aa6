"""Each score as it may be given for this patient, grouped by what the scores predict."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from cds_service.advice import Assessment
from cds_service.advice.stroke_prevention.risk import standing_of
from cds_service.advice.wording import named, range_text, result_text, risk_text
from fhir_mapping.searches import listed
from scores.breakdown import Contribution, breakdown
from scores.copd.haroon_2015 import CUT_POINT
from scores.model import Score, Status

OUTCOMES = {"stroke": "Stroke", "bleeding": "Major bleeding", "copd": "Undiagnosed COPD"}
_MOST_UNSURE = 3


@dataclass(frozen=True)
class Reading:
    """One score. What is withheld from this patient is left unset."""

    score: Score
    value: str
    span: str | None
    meaning: str
    doubt: str
    decides: bool
    """Whether the advice follows it."""
    percent: float | None
    """Its own risk, or the yearly rate that was published for its points."""
    band: str | None
    points: float | None
    parts: list[tuple[str, str]]
    """Each factor that adds points or could, with its points."""

    total: str
    """Such as "5 points". A score whose value is a risk may have points too."""

    @property
    def text(self) -> str:
        span = f" Range {self.span}." if self.span else ""
        return f"{self.value} {self.meaning}.{span} {self.doubt}".rstrip()

    @property
    def parts_line(self) -> str:
        """Such as "2 points: Age 65–74 +1; Diabetes +1."."""
        parts = "; ".join(f"{factor} {points}" for factor, points in self.parts)
        return parts and f"{self.total}: {parts}."


@dataclass(frozen=True)
class ScoreGroup:
    id: str
    title: str
    readings: list[Reading]
    left_out: dict[str, list[Score]]
    """The scores that do not apply, by reason."""
    withheld: list[Score]
    """The scores that give nothing but a rate, when no rate may be shown."""
    warning: str | None
    """Why no rate may be shown."""
    disagreements: list[str]

    @property
    def usual_outcome(self) -> str | None:
        """The outcome that several of the scores predict, if any, so that it is stated once."""
        counts = Counter(reading.score.outcome for reading in self.readings)
        return next((outcome for outcome, count in counts.most_common(1) if count > 1), None)


def score_groups(assessment: Assessment) -> list[ScoreGroup]:
    differences: dict[str, list[str]] = {}
    for topic in assessment.topics.values():
        differences.update(topic.disagreements(assessment) if topic.disagreements else {})
    return [_group(assessment, name, differences.get(name, [])) for name in OUTCOMES]


def _group(assessment: Assessment, name: str, disagreements: list[str]) -> ScoreGroup:
    readings, withheld, left_out, warning = [], [], defaultdict(list), None
    for score in assessment.scores.catalogue.values():
        if score.topic != name:
            continue
        if (result := assessment.scores[score.id]).status is Status.NOT_APPLICABLE:
            left_out[result.reason or ""].append(score)
            continue
        no_rate = assessment.rate_withheld(score)
        warning = warning or no_rate
        if no_rate and score.unit == "%":
            withheld.append(score)
        else:
            readings.append(_reading(assessment, score, with_rate=not no_rate))
    readings.sort(key=lambda reading: not reading.decides)
    return ScoreGroup(name, OUTCOMES[name], readings, left_out, withheld, warning, disagreements)


def _reading(assessment: Assessment, score: Score, with_rate: bool) -> Reading:
    chart, result = assessment.chart, assessment.scores[score.id]
    value = result_text(score, result, with_range=False)
    span = range_text(score, result.range) if result.range else value
    percent, band, points = None, None, None
    if score.unit == "%":
        percent = result.value
    elif (points := result.value) is not None and with_rate:
        rate = score.rate(points, with_af=bool(chart["atrial_fibrillation"].value))
        percent, band = rate.per_100_years if rate else None, score.band(points)
    standing = standing_of(assessment)
    return Reading(
        score,
        value,
        None if span == value else span,
        _meaning(assessment, score, with_rate, band),
        _doubt(assessment, score),
        bool(standing and not standing.overriding and standing.guideline.score == score.id),
        percent,
        band,
        points,
        [(c.factor, _points(c)) for c in breakdown(score, chart) if c.points or c.range],
        _total(result.points if score.unit == "%" else result.value),
    )


def _meaning(assessment: Assessment, score: Score, with_rate: bool, band: str | None) -> str:
    """Returns the words after the value: its unit, horizon and cohort, as a card gives them."""
    value, risk = assessment.scores[score.id].value, risk_text(assessment.scores, score)
    if score.unit == "%":
        return risk or f"chance of having it now ({score.cohort})"
    unit = "point" if value == 1 else "points"
    if score.id == "haroon_2015":
        return f"{unit}, against a cut-point of {CUT_POINT:g}"
    if not with_rate:
        return f"{unit}; its rates do not apply"
    if value is None:
        return f"{unit}; no rate without a single value"
    rate = f"{unit}, {risk}" if risk else f"{unit}; no published rate"
    return f"{rate}; {band} risk" if band else rate


def _total(points: float | None) -> str:
    return "Points" if points is None else f"{round(points, 2):g} point{'s' * (points != 1)}"


def _points(part: Contribution) -> str:
    """Such as "+2", or "0 (could be 0–1)" for a factor that rests on an assumption."""
    known = "unknown" if part.points is None else f"{part.points:+g}" if part.points else "0"
    return f"{known} (could be {part.range[0]:g}–{part.range[1]:g})" if part.range else known


def _doubt(assessment: Assessment, score: Score) -> str:
    result = assessment.scores[score.id]
    if not result.range:
        return ""
    if result.value is None and result.reason:
        return f"{result.reason}."
    names = [*dict.fromkeys(map(named, result.unsure))]
    if len(names) > _MOST_UNSURE + 1:
        names[_MOST_UNSURE:] = [f"{len(names) - _MOST_UNSURE} more"]
    return f"Not known: {listed(names)}."
