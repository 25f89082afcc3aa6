"""What could not be read, as the report says it: the cause and the cure, with nobody's name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fhir_mapping.chart import Chart
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.model import Gap
from fhir_mapping.predictors.taking import current
from fhir_mapping.searches import described

_ABOUT_ONE_RESOURCE = re.compile(r"[A-Z][A-Za-z]+/|One \w+ could not be read")
_FIND_THEM = "The gaps column of scores.csv says whose."


class Unread(NamedTuple):
    cause: str
    cure: str


_UNIDENTIFIED = Unread(
    "A medicine could not be identified, so treatment may be unknown.",
    "Export the Medication resources too, or map the site's drug codes in code_files.",
)
_NO_AGE = Unread(
    "The age is unknown. They are counted as adults, and their scores are ranges.",
    "Give each Patient a birthDate written YYYY-MM-DD. scores.csv shows them with no age.",
)


def unread_in(chart: Chart) -> Iterator[Unread]:
    yield from {_explained(gap) for gap in chart.record.gaps if gap.kind != "caveat"}
    if current(chart, (UNIDENTIFIED,)):
        yield _UNIDENTIFIED
    if chart["age"].value is None and not chart["deceased"].value:
        yield _NO_AGE


def _explained(gap: Gap) -> Unread:
    """Put a gap in words that name no resource. Of several sentences, the last is the cure."""
    if _ABOUT_ONE_RESOURCE.match(gap.text):
        cause = f"An entry among the {described(gap.sources)} is damaged."
        return Unread(cause, f"Correct it and export again. {_FIND_THEM}")
    cause, _, cure = gap.text.rpartition(". ")
    if cause:
        return Unread(f"{cause}.", cure)
    return Unread(gap.text, f"Mend the export and run it again. {_FIND_THEM}")
