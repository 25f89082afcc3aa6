"""A report as one HTML page that needs no other file, script or network."""

from math import isfinite

from jinja2 import Environment

from cds_service.cohort.pages import templates
from cds_service.research import plots
from cds_service.research.conclusions import SMALL_DIFFERENCE_IN_C
from cds_service.research.resampling import Estimate
from cds_service.research.results import Report
from scores.catalogue import SCORES
from scores.local.score import FEWEST_EVENTS


def number(value: float, places: int = 0, signed: bool = False) -> str:
    if not isfinite(value):
        return "–"
    return f"{value:{'+' if signed else ''}z,.{places}f}".replace("-", "−")


def interval(estimate: Estimate, places: int) -> str:
    if not (isfinite(estimate.low) or isfinite(estimate.high)):
        return ""
    high = number(estimate.high, places) if isfinite(estimate.high) else "∞"
    return f"{number(estimate.low, places)} to {high}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many or one + 's'}"


def environment() -> Environment:
    pages = templates("cds_service.research")
    pages.filters.update(number=number, interval=interval)
    pages.globals.update(
        plots=plots,
        notices={score.id: score.notice for score in SCORES},
        counted=counted,
        fewest_events=FEWEST_EVENTS,
        small_c=SMALL_DIFFERENCE_IN_C,
    )
    return pages


def render(report: Report) -> str:
    return environment().get_template("report.html").render(report=report)
