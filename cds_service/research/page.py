"""A report as one HTML page that needs no other file, script or network."""

from math import isfinite

from cds_service.cohort.pages import templates
from cds_service.research import plots
from cds_service.research.resampling import Estimate
from cds_service.research.results import Report


def number(value: float, places: int = 0, signed: bool = False) -> str:
    if not isfinite(value):
        return "–"
    return f"{value:{'+' if signed else ''}z,.{places}f}".replace("-", "−")


def interval(estimate: Estimate, places: int) -> str:
    if not (isfinite(estimate.low) or isfinite(estimate.high)):
        return ""
    high = number(estimate.high, places) if isfinite(estimate.high) else "∞"
    return f"{number(estimate.low, places)} to {high}"


def render(report: Report) -> str:
    pages = templates("cds_service.research")
    pages.filters.update(number=number, interval=interval)
    pages.globals["plots"] = plots
    return pages.get_template("report.html").render(report=report)
