"""The report's charts, each an SVG image in a data URI. They draw results and compute nothing."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import wraps
from io import BytesIO
from itertools import cycle
from math import inf, isfinite, nan
from typing import Any, Concatenate

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cds_service.research.decisions import Curve
from cds_service.research.resampling import Estimate
from cds_service.research.results import Calibration, RateRow, ScoreResult

_BLUE, _ORANGE, _GREY = "#0b5cad", "#b8520a", "#66707a"
_FEWEST_YEARS_TO_SCALE = 25
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "riskcards",
    "text.parse_math": False,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebee",
    "legend.fontsize": 7.5,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
}


def _chart(draw: Callable[Concatenate[Axes, ...], None]) -> Callable[..., str]:
    @wraps(draw)
    def image(*results: Any) -> str:
        with matplotlib.rc_context(_STYLE):
            figure, svg = Figure(figsize=(3.1, 2.9)), BytesIO()
            draw(figure.add_axes((0.175, 0.15, 0.78, 0.82)), *results)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()

    return image


def _intervals(axes: Axes, x: Sequence[float], estimates: Sequence[Estimate], label: str) -> None:
    axes.vlines(x, [e.low for e in estimates], [e.high for e in estimates], _BLUE, linewidth=1)
    axes.plot(x, [e.value for e in estimates], "o", color=_BLUE, label=label, clip_on=False)


def _curves(axes: Axes, curves: Sequence[Curve], name: str) -> None:
    """The score's own lines are blue and the reference's orange. No two have the same dashes."""
    for curve, dashes in zip(curves, cycle(["-", "--", "-.", (0, (1, 1))]), strict=False):
        colour = _BLUE if curve.name.partition(" ≥")[0] == name else _ORANGE
        axes.plot(curve.x, curve.y, linestyle=dashes, color=colour, label=curve.name)


@_chart
def concordance(axes: Axes, scores: Sequence[ScoreResult]) -> None:
    height = 0.6 + 0.27 * len(scores)
    axes.figure.set_size_inches(6, height)  # type: ignore[union-attr]
    axes.set_position((0.38, 0.5 / height, 0.59, 1 - 0.55 / height))
    rows, c = range(len(scores)), [score.overall.harrell_c for score in scores]
    axes.hlines(rows, [e.low for e in c], [e.high for e in c], _BLUE)
    axes.plot([e.value for e in c], rows, "o", color=_BLUE, clip_on=False)
    axes.axvline(0.5, color=_GREY, linestyle=":", linewidth=1)
    axes.set_yticks(rows, [f"{s.name} ({s.overall.patients:,})" for s in scores])
    axes.set(xlabel="Harrell’s C (0.5 is chance)", ylim=(len(scores) - 0.5, -0.5))
    axes.set_xlim(min(0.48, axes.get_xlim()[0]), 1)


@_chart
def rates(axes: Axes, rows: Sequence[RateRow], unit: str) -> None:
    x = range(len(rows))
    _intervals(axes, x, [row.rate for row in rows], "Here")
    cohorts = dict.fromkeys(cohort for row in rows for cohort in row.published)
    for cohort, marker in zip(cohorts, cycle("Ds^"), strict=False):
        published = [row.published.get(cohort, nan) for row in rows]
        axes.plot(x, published, marker, color=_ORANGE, fillstyle="none", label=cohort)
    crowded = sum(len(row.label) for row in rows) > 12
    axes.set_xticks(
        x,
        [r.label.partition("–")[0] + "+" * ("–" in r.label) if crowded else r.label for r in rows],
        fontsize=7.5,
    )
    axes.set(xlabel=unit.capitalize(), ylabel="Events per 100 person-years")
    axes.set_xlim(-0.5, len(rows) - 0.5)
    # One event in a handful of patients can be a hundred times any other rate, and would flatten
    # the rest. Such a rate is drawn as an arrowhead at the top.
    sound = [row for row in rows if row.person_years >= _FEWEST_YEARS_TO_SCALE] or rows
    shown = [row.rate.value for row in sound] + [v for row in rows for v in row.published.values()]
    highest = max(filter(isfinite, shown), default=0)
    top = min(axes.get_ylim()[1] * 1.15, 2 * highest or inf)
    if over := [at for at in x if rows[at].rate.value > top]:
        axes.plot(over, [top] * len(over), "^", color=_BLUE, clip_on=False, label="Off the scale")
    axes.lines[0].set_ydata([row.rate.value if row.rate.value <= top else nan for row in rows])
    axes.set_ylim(0, top)
    axes.legend(loc="upper left")


@_chart
def calibration(axes: Axes, result: Calibration) -> None:
    tenths = result.tenths
    _intervals(axes, [t.predicted for t in tenths], [t.observed for t in tenths], "Tenths of risk")
    top = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([0, top], [0, top], ":", color=_GREY, linewidth=1, label="Agreement")
    axes.set(xlabel="Predicted risk (%)", ylabel="Observed risk (%)", xlim=(0, top), ylim=(0, top))
    axes.legend(loc="best")


@_chart
def roc(axes: Axes, curves: Sequence[Curve], name: str) -> None:
    _curves(axes, curves, name)
    axes.plot([0, 100], [0, 100], ":", color=_GREY, linewidth=1)
    axes.set(xlabel="100 − specificity (%)", ylabel="Sensitivity (%)", xlim=(0, 100), ylim=(0, 101))
    axes.legend(loc="lower right")


@_chart
def net_benefit(axes: Axes, curves: Sequence[Curve], name: str) -> None:
    *strategies, everyone = curves
    _curves(axes, strategies, name)
    axes.plot(everyone.x, everyone.y, color=_GREY, linewidth=1, label=everyone.name)
    axes.axhline(0, color=_GREY, linestyle=":", linewidth=1, label="No one")
    top = 1.1 * max(max(curve.y) for curve in curves)
    axes.set(xlabel="Threshold risk (%)", ylabel="Net benefit per 100 patients")
    axes.set(xlim=(0, everyone.x[-1]), ylim=(-0.15 * top, top) if top > 0 else (-1, 1))
    axes.legend(loc="upper right")


@_chart
def lift(axes: Axes, curves: Sequence[Curve], name: str) -> None:
    _curves(axes, curves, name)
    axes.axhline(1, color=_GREY, linestyle=":", linewidth=1)
    axes.set(xlabel="Highest scorers targeted (%)", ylabel="Cumulative lift", xlim=(0, 100))
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper right")
