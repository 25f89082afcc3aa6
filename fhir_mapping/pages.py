"""Searches that were saved as files, a page to a file, and whether every page is there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from msgspec import Struct

from fhir_mapping.bundles import Bundle
from fhir_mapping.facts.model import Gap
from fhir_mapping.searches import EVERYTHING, PATIENT, described, searches_for_type

_NOTICES = ("OperationOutcome", "NoneType")


class Page(Struct, frozen=True, gc=False, array_like=True):
    """What one Bundle says of its place in a search. It can be serialised."""

    url: str | None
    previous: str | None
    next: str | None
    """Empty if there is a further page but no address for it."""
    total: int
    results: int
    sources: frozenset[str]
    """The searches that are incomplete if a page is missing."""


def page_of(bundle: Bundle, sources: frozenset[str] = EVERYTHING) -> Page | None:
    """Returns a Bundle's place in a search, or None if it is whole and no page could name it."""
    total = bundle.total or 0
    if not bundle.link and not total:
        return None
    links = {(link.relation or "").lower(): _address(link.url or "") for link in bundle.link}
    kinds = [type(entry.resource).__name__ for entry in bundle.entry]
    kinds = [kind for kind in kinds if kind not in _NOTICES]
    # Medications and the Patient are often included beside the matches, and are not counted.
    matches = [kind for kind in kinds if kind not in ("Medication", "Patient")]
    one_type = len(set(matches)) == 1 and searches_for_type(matches[0])
    is_whole_record = "Patient" in kinds
    results = len(kinds if is_whole_record or not matches else matches)
    if sources == EVERYTHING:
        sources = one_type if one_type and not is_whole_record else EVERYTHING - PATIENT
    previous = links.get("previous") or links.get("prev")
    page = Page(links.get("self") or None, previous, links.get("next"), total, results, sources)
    return page if page.url or previous or page.next is not None or total > results else None


def _address(url: str) -> str:
    """A server may write one page's parameters in two orders."""
    path, mark, query = unquote(url).partition("?")
    return path + mark + "&".join(sorted(query.split("&")))


def missing_pages(pages: Sequence[Page]) -> Iterator[tuple[int, Gap]]:
    """Yields the index of the first page, and the gap, of each search that is not all here."""
    broken = [(at, chain, gap) for at, chain in _chains(pages) if (gap := _gap_in(chain))]
    by_total: defaultdict[int, set[Page]] = defaultdict(set)
    for _, chain, _ in broken:
        by_total[chain[0].total].update(chain)
    whole = {total for total, alike in by_total.items() if _add_up(alike, total)}
    return ((at, gap) for at, chain, gap in broken if chain[0].total not in whole)


def _add_up(pages: set[Page], total: int) -> bool:
    """Whether pages that do not link up still have one last page, and exactly their total."""
    last_pages = [page for page in pages if page.next is None]
    return total > 0 and len(last_pages) == 1 and sum(page.results for page in pages) == total


def _chains(pages: Sequence[Page]) -> Iterator[tuple[int, list[Page]]]:
    """Yields each run of linked pages, with the index of its first."""
    by_url = {page.url: page for page in pages if page.url}
    by_previous = {page.previous: page for page in pages if page.previous}

    def after(page: Page) -> Page | None:
        found = by_url.get(page.next or "") or by_previous.get(page.url or "")
        return found if page.next is not None else None

    reached = {found for page in pages if (found := after(page)) and found != page}
    walked: set[Page] = set()
    # A page that no other leads to begins a search. Any left over are linked in a circle.
    for at in sorted(range(len(pages)), key=lambda at: pages[at] in reached):
        if pages[at] in reached and pages[at] in walked:
            continue
        chain = {(last := pages[at]): None}
        while (following := after(last)) and following not in chain:
            chain[last := following] = None
        walked.update(chain)
        yield at, [*chain]


def _gap_in(chain: list[Page]) -> Gap | None:
    first, last = chain[0], chain[-1]
    sources = frozenset().union(*(page.sources for page in chain))
    what = described(sources)
    if first.previous:
        return Gap("unread", sources, f"The first page of the {what} is missing.")
    if last.next is not None:
        read = "page" if len(chain) == 1 else f"{len(chain)} pages"
        verb = "was" if len(chain) == 1 else "were"
        return Gap("unread", sources, f"Only the first {read} of the {what} {verb} read.")
    if first.total > sum(page.results for page in chain):
        return Gap("unread", sources, f"The search for {what} found more than was saved.")
    return None


def later_pages(bundle: Bundle, sources: frozenset[str] = EVERYTHING) -> Gap | None:
    """Returns the gap that a Bundle leaves if no other page of its search is read."""
    page = page_of(bundle, sources)
    return _gap_in([page]) if page else None
