"""An assessment as a person reads it in a terminal."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from cds_service.advice import TOPICS, Assessment
from cds_service.advice.concerns import concerns_of
from cds_service.advice.explanation import checklist, factor_text
from cds_service.advice.model import Advice, Factor, Prescribing, Summary
from cds_service.advice.services import SERVICES
from cds_service.advice.topic import Topic
from cds_service.advice.wording import score_text, who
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


def _heading(words: str) -> list[RenderableType]:
    return ["", _text(words, "bold")] if words else [""]


def _factors(heading: str, factors: Sequence[Factor]) -> list[RenderableType]:
    grid = Table.grid(padding=(0, 1))
    for factor in factors:
        grid.add_row(f"{factor.points:+g}" if factor.points else "•", _text(factor_text(factor)))
    return [*_heading(heading), grid] if factors else []


def _prescribing(prescribing: Prescribing) -> list[RenderableType]:
    return [
        *_heading(prescribing.heading),
        *([_text(prescribing.note)] if prescribing.note else []),
        _bullets(map(str, prescribing.lines)),
        *(_text(str(line)) for line in prescribing.results),
    ]


def _advice(title: str, advice: Advice, summary: Summary | None) -> Group:
    if summary is None:
        return _section(title, advice.outcome, None, [*map(_text, advice.reasons)])
    assumed = (
        [f"Assumed, as not recorded: {'; '.join(summary.assumed)}."] if summary.assumed else []
    )
    body: list[RenderableType] = [
        _text(advice.headline, "bold"),
        *(_text(str(line)) for line in summary.cautions),
        *_factors(summary.factors_heading, summary.factors),
        *(_heading(summary.risks_heading) if summary.risks else ()),
        *(_text(str(line)) for line in summary.risks),
        *(_prescribing(summary.prescribing) if summary.prescribing else ()),
        "",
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
            withheld = assessment.rate_withheld(score)
            table.add_row(_text(score.name), score_text(results, score, withheld), result.status)
            notices += filter(None, [withheld or score.notice])
    notes = [f"Not applicable: {', '.join(names)}. {why}." for why, names in left_out.items()]
    shown: list[RenderableType] = [table, ""] if table.rows else []
    return Group(*shown, *(_text(n, "dim") for n in dict.fromkeys(notices + notes)))


def _topic(assessment: Assessment, topic: Topic) -> Iterator[Group]:
    advice = assessment.advice(topic.id)
    if topic.explain:
        summary = assessment.summary(topic.id) if advice.indicator else None
        yield _advice(topic.title, advice, summary)
    for finding in advice.findings:
        body: list[RenderableType] = [_text(finding.headline, "bold"), _bullets(finding.details)]
        yield _section(topic.title, finding.id, finding.indicator or "info", body)
    if lines := checklist(advice):
        yield _section(topic.title, "checks", None, [_bullets(map(str, lines))])


def _most_pressing_first(assessment: Assessment, topics: Collection[Topic]) -> list[Topic]:
    """Orders them as a card does, so that "treated" never stands above a hazard."""
    pressing = (concern.topic for concern in concerns_of(assessment, topics))
    return list(dict.fromkeys([*pressing, *topics]))


def _show(assessment: Assessment, console: Console) -> None:
    title = f"{who(assessment.chart)}, as of {assessment.chart.as_of}"
    parts: list[RenderableType] = [Rule(_text(title, "bold"), align="left")]
    for topic in _most_pressing_first(assessment, TOPICS.values()):
        parts += _topic(assessment, topic)
    if gaps := assessment.gaps():
        parts.append(_section("Gaps in the record", str(len(gaps)), "info", [_bullets(gaps)]))
    console.print(Group(*parts, _scores(assessment), ""))


def _overview_cell(assessment: Assessment, topics: Collection[Topic]) -> Text:
    lines = []
    for topic in _most_pressing_first(assessment, topics):
        advice = assessment.advice(topic.id)
        if topic.explain:
            style = _STYLES[advice.indicator] if advice.indicator else "dim"
            lines.append(_text(advice.outcome, style))
        lines += [_text(f.id, _STYLES[f.indicator or "info"]) for f in advice.findings]
    return Text("\n").join(lines)


def show_all(assessments: Iterable[Assessment], console: Console) -> None:
    """Prints each assessment in full and then, for several patients, an overview."""
    overview = Table(box=None, pad_edge=False)
    overview.add_column("Patient", overflow="fold")
    columns = [service.topics for service in SERVICES.values() if not service.checks_orders]
    for topics in columns:
        overview.add_column(topics[0].title, no_wrap=True)
    for assessment in assessments:
        _show(assessment, console)
        cells = (_overview_cell(assessment, topics) for topics in columns)
        overview.add_row(_text(who(assessment.chart)), *cells)
    if overview.row_count > 1:
        console.print(Rule(f"{overview.row_count} patients", align="left"), overview)
