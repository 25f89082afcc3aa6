"""The page as plain text, to paste into the chart."""

from collections.abc import Iterator

from cds_service.account.paragraphs import Paragraph, advice_paragraphs, score_paragraph
from cds_service.advice import RULES_VERSION
from cds_service.advice.wording import who
from cds_service.smart.page.state import State
from fhir_mapping.text import printable


def note(state: State) -> str:
    return "\n\n".join("\n".join(map(printable, lines)) for lines in _paragraphs(state))


def _paragraphs(state: State) -> Iterator[Paragraph]:
    recorded = state.recorded.chart
    mark = ", with the edits" if state.changes else ""
    yield [f"Stroke and COPD risk, as of {recorded.as_of}", who(recorded)]
    yield from state.edit_paragraphs
    yield from advice_paragraphs(state.assessment, mark)
    yield from (score_paragraph(group, mark) for group in state.score_groups if group.readings)
    yield [
        f"From riskcards (rules version {RULES_VERSION}), as support for a clinician's decision."
    ]
