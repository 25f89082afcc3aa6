"""Slices of time. Pages come one after another, but slices can all be asked for at once."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from itertools import pairwise
from math import ceil, inf

from fhir_mapping.client.limits import Feature
from fhir_mapping.dates import EPOCH, SECONDS_A_DAY
from fhir_mapping.sources.live.pages import Pages, sort_date
from fhir_mapping.sources.plan import FULL_PAGE, Query

MOST_SLICES = 160
"""Our limit for one search."""
_MOST_AT_ONCE = 24
_FILL = 0.75
"""The share of a page to aim at, so that a slice that proves denser still fits one."""
_SHOWS_DENSITY = 50
"""Fewer resources than this may all be from one or two visits."""
_PAGES_SUPPOSED = 2
"""How many are taken to remain, when the server gives no total."""
_TEN_YEARS = 3650


def moment_of(day: int) -> float:
    return float((day - EPOCH) * SECONDS_A_DAY)


def bound_for(moment: float) -> int:
    """Returns a day that begins after this moment in any time zone."""
    return EPOCH + int(moment // SECONDS_A_DAY) + 2


def slices_of(pages: Pages, query: Query) -> list[Query]:
    """Cuts up what these pages have not reached, or gives nothing if paging will do.

    `query` is their own, or a narrower one.
    """
    days = sorted(when.first for when in map(sort_date, pages.matches) if when)
    if pages.is_prefetched or pages.lacks(Feature.DATE) or len(days) < len(pages.matches):
        return []  # A bound would miss any that have no date.
    # A server that sent fewer than it was asked for will not send more.
    page = FULL_PAGE if pages.page_size >= pages.query.count else pages.page_size
    remaining = pages.total - len(days) if pages.total else _PAGES_SUPPOSED * page
    if not days or remaining <= page:
        return []
    before, is_sorted = query.before, pages.reached < inf
    if is_sorted:
        before = min(bound_for(pages.reached), before or date.max.toordinal())
    newest, middle = before or pages.today, days[len(days) // 2]
    number = ceil(remaining / (page * _FILL))
    if is_sorted and len(days) >= _SHOWS_DENSITY:
        # What comes next is likely to be as dense as what came last, as in a hospital stay.
        number = min(number, _MOST_AT_ONCE)
        width = (middle - days[0]) * page * _FILL / (len(days) / 2)
    else:
        # Nothing shows where the rest lie, so cut evenly, and twice as fine.
        number = min(2 * number, _MOST_AT_ONCE)
        oldest = middle if len(days) >= _SHOWS_DENSITY else min(days[0], newest - _TEN_YEARS)
        width = (newest - max(oldest, query.since or 0)) / number
    cuts = [newest - max(ceil(width), 1) * step for step in range(1, number)]
    bounds = [before, *(cut for cut in cuts if cut > (query.since or 1)), query.since]
    if len(bounds) == 2:
        return []
    query = replace(query, count=FULL_PAGE, essential=Feature.DATE)
    return [replace(query, before=before, since=since) for before, since in pairwise(bounds)]


def read_back_to(queries: Iterable[Pages]) -> float:
    """Returns the moment back to which these queries have, together, read everything dated."""
    spans = [
        (
            moment_of(pages.query.before) if pages.query.before else inf,
            max(pages.reached, moment_of(pages.query.since) if pages.query.since else -inf),
        )
        for pages in queries
    ]
    reached = inf
    for newest, oldest in sorted(spans, reverse=True):
        if newest >= reached:
            reached = min(reached, oldest)
    return reached
