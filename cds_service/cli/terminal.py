"""An assessment as a person reads it in a terminal."""

from collections.abc import Iterable

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from cds_service.advice import Assessment
from cds_service.advice.model import Advice
from cds_service.advice.summary import (
    Summary,
    anticoagulation_summary,
    copd_summary,
    factor_text,
    score_text,
)
from cds_service.advice.wording import who
from fhir_mapping.text import printable
from scores.model import Status

_STYLES = {
    "critical": "bold red",
    "warning": "bold yellow",
    "info": "bold cyan",
    None: "bold green",
}


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def _bullets(lines: Iterable[str]) -> Table:
    grid = Table.grid(padding=(0, 1))
    for line in lines:
        grid.add_row("•", _text(line))
    return grid


def _section(title: str, outcome: str, indicator: str | None, body: list[RenderableType]) -> Group:
    heading = Text.assemble((f"{title}: ", "bold"), (outcome, _STYLES[indicator]))
    return Group(heading, Padding(Group(*body), (0, 0, 1, 2), expand=False))


def _advice(title: str, advice: Advice, summary: Summary | None) -> Group:
    if summary is None:
        return _section(title, advice.outcome, None, [*map(_text, advice.reasons)])
    assumed = (
        [f"Assumed, as not recorded: {'; '.join(summary.assumed)}."] if summary.assumed else []
    )
    body: list[RenderableType] = [
        _text(advice.headline, "bold"),
        *map(_text, summary.cautions),
        _bullets(map(factor_text, summary.factors)),
        *(_text(f"{heading}: {line}") for heading, line in summary.risks),
        *(_text(line, "dim") for line in (*summary.doubts, *assumed, summary.basis)),
    ]
    return _section(title, advice.outcome, advice.indicator, body)


def _scores(assessment: Assessment) -> Group:
    results = assessment.scores
    table = Table("Score", "Result", "Status", box=None, pad_edge=False)
    notices: list[str] = []
    left_out: dict[str, list[str]] = {}
    for score in results.catalogue.values():
        result = results[score.id]
        if result.status is Status.NOT_APPLICABLE:
            left_out.setdefault(result.reason or "", []).append(score.name)
        else:
            table.add_row(_text(score.name), score_text(results, score), result.status)
            notices += filter(None, [score.notice])
    notes = [f"Not applicable: {', '.join(names)}. {why}." for why, names in left_out.items()]
    shown: list[RenderableType] = [table, ""] if table.rows else []
    return Group(*shown, *(_text(n, "dim") for n in notes + notices))


def _show(assessment: Assessment, console: Console) -> None:
    stroke, lungs = assessment.anticoagulation, assessment.copd
    parts: list[RenderableType] = [
        Rule(
            _text(f"{who(assessment.chart)}, as of {assessment.chart.as_of}", "bold"), align="left"
        ),
        _advice(
            "Anticoagulation",
            stroke,
            anticoagulation_summary(assessment) if stroke.indicator else None,
        ),
        *(
            _section(
                "Safety",
                f.id,
                f.indicator or "info",
                [_text(f.headline, "bold"), _bullets(f.details)],
            )
            for f in assessment.findings
        ),
        _advice("COPD", lungs, copd_summary(assessment) if lungs.indicator else None),
    ]
    if gaps := assessment.gaps():
        parts.append(_section("Gaps in the record", str(len(gaps)), "info", [_bullets(gaps)]))
    console.print(Group(*parts, _scores(assessment), ""))


def _overview_row(assessment: Assessment) -> list[Text]:
    stroke, lungs, findings = assessment.anticoagulation, assessment.copd, assessment.findings
    outcome = _text(stroke.outcome, _STYLES[stroke.indicator] if stroke.indicator else "dim")
    return [
        _text(who(assessment.chart)),
        Text("\n").join(
            [outcome, *(_text(f.id, _STYLES[f.indicator or "info"]) for f in findings)]
        ),
        _text(lungs.outcome, _STYLES[lungs.indicator] if lungs.indicator else "dim"),
    ]


def show_all(assessments: Iterable[Assessment], console: Console) -> None:
    """Each in full and then, for several patients, one line each."""
    overview = Table(box=None, pad_edge=False)
    overview.add_column("Patient", overflow="fold")
    for topic in ("Anticoagulation", "COPD"):
        overview.add_column(topic, no_wrap=True)
    for assessment in assessments:
        _show(assessment, console)
        overview.add_row(*_overview_row(assessment))
    if overview.row_count > 1:
        console.print(Rule(f"{overview.row_count} patients", align="left"), overview)
