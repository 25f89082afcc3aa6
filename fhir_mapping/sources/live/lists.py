"""Searches that are read as one list, such as Conditions. A long one is read in several places."""

from dataclasses import replace
from math import inf

from fhir_mapping.bundles import Bundle
from fhir_mapping.client.limits import Feature
from fhir_mapping.sources.live.pages import Pages
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.live.slices import MOST_SLICES, moment_of, read_back_to, slices_of
from fhir_mapping.sources.plan import Query


class WholeList:
    """Pages come one after another, so a second query starts from the far end, or slices do.

    The list is whole when either end gets to its last page, or when all the queries between them
    hold as many resources as its `total`. So nothing undated can be lost to a slice.
    """

    def __init__(
        self, requester: Requester, query: Query, prefetched: Bundle | None = None
    ) -> None:
        self._requester = requester
        self.ends = [Pages(requester, query, prefetched)]
        self._slices: list[Pages] = []
        self._sliced: list[Pages] = []

    @property
    def is_whole(self) -> bool:
        first, *others = every = [*self.ends, *self._slices]
        if first.is_whole or not others:
            return first.is_whole
        total = max(end.total or 0 for end in self.ends)
        if any(end.is_whole and len(end.matches) >= total for end in self.ends):
            return True
        ids = {found.id for pages in every for found in pages.matches} - {None}
        return all(end.total for end in self.ends) and len(ids) >= total

    def is_read_back_to(self, moment: float) -> bool:
        """Whether every resource dated since then has been read."""
        unfinished = [end for end in self.ends if not end.is_whole]
        return self.is_whole or read_back_to([*unfinished, *self._slices]) <= moment

    def advance(self, back_to: float = -inf) -> bool:
        """Asks for the next pages, of what is dated since then. Returns whether any is awaited."""
        if self.is_whole:
            return False
        # Without a total, nothing could show that slices hold all of a list.
        can_slice = back_to > -inf or self.ends[-1].total
        for pages in (*self.ends, *self._slices_since(back_to)):
            if can_slice and pages.has_more and pages not in self._sliced:
                self._slice(pages)
        if not self._slices and self._ends_are_about_to_meet():
            return True
        first = self.ends[0]
        alone = len(self.ends) == 1 and not self._slices
        if alone and first.has_more and not first.ends_with_next_page:
            self._start_far_end(first)
        # The ends carry on beside their slices, which not every server can answer.
        uncut = [pages for pages in self._slices_since(back_to) if pages not in self._sliced]
        reading = [*self._distinct_ends(), *uncut]
        for pages in reading:
            pages.ask_for_more()
        return any(pages.is_waiting for pages in reading)

    def _ends_are_about_to_meet(self) -> bool:
        """Whether the pages that are on their way should make up the total."""
        first, ends = self.ends[0], self._distinct_ends()
        coming = first.page_size * sum(end.is_waiting for end in ends)
        read = sum(len(end.matches) for end in ends)
        return bool(coming and first.total and read + coming >= first.total)

    def _slices_since(self, moment: float) -> list[Pages]:
        return [p for p in self._slices if not p.query.before or moment_of(p.query.before) > moment]

    def _distinct_ends(self) -> list[Pages]:
        """Returns the ends worth reading. If the server ignored `_sort`, one of them will do."""
        starts = {
            end.matches[0].id if end.matches and not end.failure else None for end in self.ends
        }
        if len(starts) == 1 and None not in starts:
            return [max(self.ends, key=lambda end: (end.page_size, len(end.matches)))]
        return self.ends

    def _slice(self, pages: Pages) -> None:
        queries = slices_of(pages, pages.query)
        if queries and len(self._slices) + len(queries) <= MOST_SLICES:
            self._sliced.append(pages)
            self._slices += [Pages(self._requester, query) for query in queries]

    def _start_far_end(self, first: Pages) -> None:
        far_end = replace(first.query, newest_first=not first.query.newest_first)
        features = far_end.features() | first.query.features()
        can_sort = Feature.SORT in features and not first.lacks(Feature.SORT)
        if first.query.newest_first and first.reached == inf:
            can_sort = False
        # Only a total can show that the ends have met. A prefetch has smaller pages than ours.
        if (can_sort and first.total) or first.is_prefetched:
            self.ends.append(Pages(self._requester, far_end))
