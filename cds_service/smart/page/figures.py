"""Geometry and captions for the page's pictures. The numbers come from the engine."""

from dataclasses import dataclass
from math import ceil

from cds_service.advice import Assessment
from cds_service.advice.copd import decision as copd
from cds_service.advice.copd.comparison import copd_drivers
from cds_service.advice.explanation import factor_text
from cds_service.advice.stroke_prevention.comparison import qstroke_curve
from cds_service.advice.stroke_prevention.outlook import Risk, outlook_of
from cds_service.advice.wording import (
    figure,
    in_100,
    result_text,
    whole_in_100,
)
from scores.catalogue import BY_ID

_LEAST_VISIBLE = 0.15


@dataclass(frozen=True)
class Crowd:
    """A risk over one year, drawn as 100 people."""

    percent: float
    qualifier: str
    source: str

    @property
    def words(self) -> str:
        return in_100(self.percent)

    @property
    def filled(self) -> int:
        return whole_in_100(self.percent)

    @property
    def part(self) -> float:
        """How much of the first figure to fill, when the risk is under 1 in 100."""
        return 0 if self.filled or not self.percent else max(self.percent, _LEAST_VISIBLE)

    @property
    def rarer(self) -> str:
        """A rare risk in words, such as "3 in 1,000", rounded as the card's percentage is."""
        places, people = (1, 1000) if self.percent >= 0.1 else (2, 10_000)
        return f"{round(self.percent, places) * people / 100:.0f} in {people:,}"


def crowds(assessment: Assessment) -> dict[str, Crowd]:
    """Returns whichever of the `stroke`, `treated` and `bleeding` pictures may be shown."""
    outlook, found = outlook_of(assessment), {}
    if outlook and outlook.stroke:
        found["stroke"] = stroke = _crowd(assessment, outlook.stroke)
        if outlook.treated is not None:
            found["treated"] = Crowd(outlook.treated, stroke.qualifier, stroke.source)
    if outlook and outlook.bleeding:
        found["bleeding"] = _crowd(assessment, outlook.bleeding)
    return found


def _crowd(assessment: Assessment, risk: Risk) -> Crowd:
    source = risk.source(assessment.scores)
    return Crowd(risk.percent, "at least" if risk.at_least else "about", source)


@dataclass(frozen=True)
class Point:
    """Positions are percentages of the plot, from its top left."""

    year: int
    x: float
    y: float
    low: float
    high: float
    value: str
    text: str


@dataclass(frozen=True)
class Curve:
    points: list[Point]
    ticks: list[tuple[float, str]]

    @property
    def has_range(self) -> bool:
        return any(point.low != point.high for point in self.points)


def curve(assessment: Assessment) -> Curve | None:
    score, results = BY_ID["qstroke"], qstroke_curve(assessment)
    if not results or assessment.rate_withheld(score):
        return None
    values = {year: result.value or 0 for year, result in results.items()}
    spans = {year: result.range or (values[year],) * 2 for year, result in results.items()}
    highest = max(high for _, high in spans.values())
    step = next(step for step in (0.25, 0.5, 1, 2, 5, 10, 20, 25) if highest <= 4 * step)
    steps = max(ceil(highest / step), 1)

    def y(percent: float) -> float:
        return round(100 - 100 * percent / (steps * step), 2)

    points = [
        Point(
            year,
            100 * year / len(results),
            y(value),
            y(spans[year][0]),
            y(spans[year][1]),
            str(figure(score, value)),
            result_text(score, results[year]),
        )
        for year, value in values.items()
    ]
    return Curve(points, [(y(n * step), f"{n * step:g}%") for n in range(steps + 1)])


@dataclass(frozen=True)
class Meter:
    """TargetCOPD on a scale that ends where its data do. Positions are percentages of the scale."""

    text: str
    value: float | None
    span: tuple[float, float] | None
    cut: float
    top: str
    cut_point: str
    decides: bool
    """Whether the advice follows from the score, and not from symptoms or a test."""
    drivers: list[tuple[str, str]]
    """Each factor, with the risk of someone who never had it."""

    @property
    def over_cut(self) -> float:
        return 100 - self.cut


def meter(assessment: Assessment) -> Meter | None:
    result, cut_point = assessment.scores[copd.SCORE.id], assessment.site.copd_cut_point
    if not assessment.copd.applies or result.ends is None:
        return None
    outcome = copd.Outcome.CASE_FIND if result.ends[0] >= cut_point else copd.Outcome.LOW_RISK
    top = max(copd.SCORE.ceiling_percent or 0, cut_point)

    def x(percent: float) -> float:
        return round(100 * min(percent / top, 1), 2)

    return Meter(
        result_text(copd.SCORE, result, cut_point=cut_point),
        None if result.value is None else x(result.value),
        result.range and (x(result.range[0]), x(result.range[1])),
        x(cut_point),
        f"{top:g}%+",
        f"{cut_point:g}%",
        assessment.copd.outcome == outcome,
        [
            (factor_text(each.factor), result_text(copd.SCORE, each.without, with_range=False))
            for each in copd_drivers(assessment)
        ],
    )
