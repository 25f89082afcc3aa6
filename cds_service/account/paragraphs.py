"""The account in plain text, for the note and for a RiskAssessment's notes."""

from collections.abc import Iterator

from cds_service.account.checks import checks
from cds_service.account.scores import ScoreGroup
from cds_service.account.treatment import options_for, timelines
from cds_service.account.verdicts import Verdict, findings, verdicts
from cds_service.advice import Assessment

Paragraph = list[str]
"""A paragraph, as its lines."""


def bulleted(heading: str, lines: list[str]) -> Paragraph:
    return [heading, *(f"- {line}" for line in lines)]


def advice_paragraphs(assessment: Assessment, mark: str = "") -> Iterator[Paragraph]:
    """Yields all but the scores. `mark` follows each heading, as one is often read alone."""
    if gaps := assessment.gaps():
        yield bulleted("Gaps in the record:", gaps)
    for topic, finding in findings(assessment):
        heading = f"{topic.title} ({finding.indicator or 'routine'}){mark}: {finding.headline}"
        yield bulleted(heading, [*finding.details, *filter(None, [finding.caveat])])
    for verdict in verdicts(assessment):
        yield [*_advice(verdict, mark)]
    if choices := options_for(assessment):
        lines = (choices.note, *choices.lines, *choices.results)
        yield bulleted(f"{choices.heading}{mark}:", [str(line) for line in lines if line])
    if drugs := timelines(assessment.chart):
        yield bulleted("Anticoagulant history:", [drug.line for drug in drugs])
    for each in checks(assessment):
        heading = f"{each.topic.title} checks{mark}: {each.tally}."
        yield bulleted(heading, [str(line) for line in (*each.not_checked, *each.settled)])


def _advice(verdict: Verdict, mark: str) -> Iterator[str]:
    lead = verdict.lead if verdict.summary else f"{verdict.title}. {verdict.lead}"
    yield f"{verdict.topic}{mark}: {lead}"
    yield from verdict.cautions
    if verdict.in_full and (summary := verdict.summary):
        yield from (f"- {factor}" for factor in verdict.factors)
        yield from map(str, summary.risks)
        if verdict.caveat:
            yield verdict.caveat
        if verdict.advice.next_step:
            yield f"Next step: {verdict.advice.next_step}"
        if summary.assumed:
            yield f"Assumed, as not recorded: {'; '.join(summary.assumed)}."
        yield summary.basis


def score_paragraph(group: ScoreGroup, mark: str = "") -> Paragraph:
    """Returns a group's scores. The one that the advice follows comes with its points."""
    lines = [
        f"{each.score.name}: {each.text} {each.parts_line * each.decides}".rstrip()
        for each in group.readings
    ]
    notices = [each.score.notice for each in group.readings]
    return [
        *bulleted(f"{group.title} scores{mark}:", lines),
        *filter(None, [group.warning, *group.disagreements, *notices]),
    ]
