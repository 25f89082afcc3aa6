"""The assessment as plain text, to paste into the chart."""

from collections.abc import Iterator

from cds_service.advice import RULES_VERSION
from cds_service.advice.wording import who
from cds_service.smart.page.score_table import Topic
from cds_service.smart.page.state import State
from cds_service.smart.page.verdicts import Verdict, without_edits
from fhir_mapping.chart import Chart
from fhir_mapping.text import printable


def note(state: State, verdicts: list[Verdict], topics: list[Topic]) -> str:
    blocks = ("\n".join(map(printable, lines)) for lines in _blocks(state, verdicts, topics))
    return "\n\n".join(blocks)


def _blocks(state: State, verdicts: list[Verdict], topics: list[Topic]) -> Iterator[list[str]]:
    assessment = state.assessment
    # Each part is marked, as a part is often pasted alone.
    mark = ", with the edits" if state.changes else ""
    yield [f"Stroke and COPD risk, as of {assessment.chart.as_of}", who(assessment.chart)]
    if state.changes:
        yield ["EDITED INPUTS, not from the record:", *(f"- {line}" for line in state.changes)]
    if overturned := without_edits(state, verdicts):
        yield ["Without the edits, the record gives:", *(f"- {line}" for line in overturned)]
    if gaps := assessment.gaps():
        yield ["Gaps in the record:", *(f"- {gap}" for gap in gaps)]
    for finding in assessment.findings:
        yield [f"Safety{mark}: {finding.headline}", *(f"- {line}" for line in finding.details)]
    for verdict in verdicts:
        yield [*_advice(verdict, assessment.chart, mark)]
    for topic in topics:
        if topic.rows:
            yield [
                f"{topic.title} scores{mark}:",
                *filter(None, [topic.warning]),
                *(f"- {row.line}" for row in topic.rows),
                *(row.score.notice for row in topic.rows if row.score.notice),
            ]
    yield [
        f"From riskcards (rules version {RULES_VERSION}), as support for a clinician's decision."
    ]


def _advice(verdict: Verdict, chart: Chart, mark: str) -> Iterator[str]:
    lead = verdict.lead if verdict.summary else f"{verdict.title}. {verdict.lead}"
    yield f"{verdict.topic}{mark}: {lead}"
    if verdict.in_full and (summary := verdict.summary):
        yield from verdict.cautions
        yield from (f"- {factor}" for factor in verdict.factors(chart))
        yield from map(str, summary.risks)
        yield from summary.doubts
        if summary.assumed:
            yield f"Assumed, as not recorded: {'; '.join(summary.assumed)}."
        yield summary.basis
