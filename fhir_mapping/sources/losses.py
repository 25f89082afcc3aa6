"""What could not be read: the problem that is reported, and the gap that it leaves in records."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from fhir_mapping.facts.model import Gap
from fhir_mapping.pages import Page, missing_pages
from fhir_mapping.searches import EVERYTHING, MEDICINES, PATIENT, described, searches_for_type

_ABOUT_ANY_TYPE = (None, "Resource", "Bundle", "OperationOutcome")


class Problem(Struct, frozen=True, order=True, gc=False):
    """Something that was skipped or is missing. It holds no chart content."""

    path: str
    line: int
    """0 for a whole file."""
    cause: str

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.cause}"


class Loss(NamedTuple):
    """A problem with a source as a whole. Any gap goes into every record from that source."""

    problem: Problem
    gap: Gap | None = None


class SavedPage(Struct, gc=False, array_like=True):
    """A Bundle that is one page of a search, and where it was found."""

    page: Page
    path: str
    line: int
    owner: str | None
    """The id of its patient, if it begins one patient's whole record."""


def lost_pages(saved: Sequence[SavedPage]) -> Iterator[tuple[str | None, Problem, Gap]]:
    """Yield a problem for each search that is not all here, with its gap and whose that is."""
    for index, gap in missing_pages([each.page for each in saved]):
        first = saved[index]
        cause = "it is one page of several, and the others are not all here"
        yield first.owner, Problem(first.path, first.line, cause), gap


def loss_of(resource_type: str | None, where: Path | str, cause: str) -> Loss:
    """Describe the loss of some resources of one type, or of any type if that is None."""
    problem = Problem(str(where), 0, cause)
    is_known = resource_type not in _ABOUT_ANY_TYPE
    sources = (searches_for_type(resource_type) if is_known else EVERYTHING) - PATIENT
    if not sources:
        return Loss(problem)  # a missing Patient or Medication shows for itself
    words = described(MEDICINES if sources <= MEDICINES else sources)
    return Loss(problem, Gap("unread", sources, f"The export of {words} was incomplete."))
