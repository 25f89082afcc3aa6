"""Observation searches, which are read back in time only as far as the predictors need."""

from collections.abc import Collection
from dataclasses import replace
from math import inf

from fhir_mapping.bundles import Resource
from fhir_mapping.client.limits import Feature
from fhir_mapping.client.transport import TIMED_OUT
from fhir_mapping.dates import When
from fhir_mapping.facts.model import Measurement
from fhir_mapping.facts.observation_fields import Observation
from fhir_mapping.predictors.model import Need
from fhir_mapping.sources.live.pages import Pages, sort_date
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.live.slices import (
    MOST_SLICES,
    bound_for,
    moment_of,
    read_back_to,
    slices_of,
)
from fhir_mapping.sources.plan import FULL_PAGE, Query, first_day, first_queries, needs_in
from fhir_mapping.sources.search_codes import codes_of, concepts_in


class ResultSearch:
    """Begins with the newest results of all its concepts, then asks only for what is still unmet.

    If that too is long, as it is from a server that does not sort, it is cut into slices of time.
    """

    def __init__(self, requester: Requester, search: str) -> None:
        self._requester = requester
        self._unmet = set(needs_in(search))
        self._panels = concepts_in(search) - {need.concept for need in self._unmet}
        builder = requester.builder
        keys = [key for key, each in builder.unanswered.items() if each == search]
        # One key's later pages are the rest of the search only if no other key is lacking.
        prefetched = builder.first_pages.get(keys[0]) if len(keys) == 1 else None
        (query,) = first_queries([search], requester.as_of)
        self._queries = [Pages(requester, query, prefetched)]
        self._replaced: list[Pages] = []
        self._usable: dict[str, list[When]] = {}

    def shortfall(self) -> str | None:
        """Returns why some need is unmet, or None if all are met."""
        failures = (pages.failure for pages in self._queries if pages.failure)
        return next(failures, TIMED_OUT) if self._unmet else None

    @property
    def skips_results(self) -> bool:
        """Whether it leaves results unread, among which may be some with no `effective` date."""
        first = self._queries[0]
        return not first.is_whole and (len(self._queries) > 1 or not self._unmet)

    def advance(self) -> bool:
        """Asks for whatever is needed next. Returns whether any page is awaited."""
        every = [*self._queries]
        if every[0].has_begun and not every[0].is_whole:
            self._usable = self._usable_dates()
        self._unmet = {need for need in self._unmet if not self._is_met(need, every)}
        for pages in every:
            if pages.has_more and pages not in self._replaced and (needs := self._unmet_in(pages)):
                self._go_on(pages, needs)
        if self._unmet and not self._is_waiting():
            # What replaced them has failed, so fall back on the wider queries.
            for pages in self._replaced:
                pages.ask_for_more()
        return self._is_waiting()

    def _is_waiting(self) -> bool:
        return any(p.is_waiting and self._unmet_in(p) for p in self._queries)

    def _unmet_in(self, pages: Pages) -> set[Need]:
        """Returns the needs that this query's further pages could help to meet."""
        query = pages.query
        return {
            need
            for need in self._unmet
            if need.concept in query.concepts
            and (not query.before or self._matters_from(need) < query.before)
        }

    def _go_on(self, pages: Pages, needs: set[Need]) -> None:
        """Follows a query's next page, unless a narrower query would be quicker."""
        if Feature.COMBO_CODE in pages.used and self._ignores_codes(pages):
            pages.ask_again_without(Feature.COMBO_CODE)
            return
        if pages.ends_with_next_page or self._has_undated():
            pages.ask_for_more()
            return
        narrower = self._query_for(needs)
        if pages.reached < inf:
            narrower = replace(narrower, before=bound_for(pages.reached))
        if len(self._queries) > 1:
            # A slice stays within its own bounds.
            since = max(narrower.since or 0, pages.query.since or 0) or None
            narrower = replace(narrower, since=since, before=narrower.before or pages.query.before)
        is_narrower = len(self._queries) == 1 or narrower.concepts < pages.query.concepts
        if is_narrower and pages.reached < inf:
            instead = [narrower]
        else:
            instead = slices_of(pages, narrower) or ([narrower] if is_narrower else [])
        if instead and len(self._queries) + len(instead) <= MOST_SLICES:
            self._replaced.append(pages)
            self._queries += [Pages(self._requester, query) for query in instead]
        else:
            pages.ask_for_more()

    def _query_for(self, needs: Collection[Need]) -> Query:
        return replace(
            self._queries[0].query,
            concepts=self._panels | {need.concept for need in needs},
            since=min(map(self._matters_from, needs)) or None,
            count=FULL_PAGE,
        )

    def _is_met(self, need: Need, every: list[Pages]) -> bool:
        reached = read_back_to([p for p in every if need.concept in p.query.concepts])
        if reached in (-inf, inf):
            return reached < 0
        if self._has_undated():
            return False
        if (since := first_day(need, self._requester.as_of)) and reached <= moment_of(since):
            return True
        enough = self._enough_since(need)
        return enough is not None and enough.start > reached

    def _matters_from(self, need: Need) -> int:
        """Returns the day before which no result can matter to this need, given those read."""
        enough = self._enough_since(need)
        return max(first_day(need, self._requester.as_of), enough.first - 1 if enough else 0)

    def _enough_since(self, need: Need) -> When | None:
        """Returns the date of the last result that a need wants, once that many have been read."""
        dates = self._usable.get(need.concept, [])
        return dates[need.latest - 1] if need.latest and need.latest <= len(dates) else None

    def _usable_dates(self) -> dict[str, list[When]]:
        """Returns the dates of the usable results of each unmet concept, newest first."""
        today, concepts = self._requester.as_of.toordinal(), {n.concept for n in self._unmet}
        results = {
            fact
            for fact in self._requester.builder.items()
            if type(fact) is Measurement
            and not (fact.problem or concepts.isdisjoint(fact.concepts))
        }
        dates: dict[str, list[When]] = {concept: [] for concept in concepts}
        for fact in results:
            if fact.when and fact.when.first <= today:
                for concept in concepts & fact.concepts:
                    dates[concept].append(fact.when)
        return {c: sorted(each, key=lambda when: -when.start) for c, each in dates.items()}

    def _has_undated(self) -> bool:
        """Whether this record dates results by `issued` alone, which no sort or bound can see."""
        return any(map(_is_dated_only_by_issue, self._queries[0].matches))

    def _ignores_codes(self, pages: Pages) -> bool:
        """A lenient server passes over `combo-code`, and sends results of every kind."""
        terminology = self._requester.builder.terminology
        asked = {code for _, code in codes_of(pages.query.concepts, terminology)}
        results = (found for found in pages.matches if isinstance(found, Observation))
        return any(asked.isdisjoint(_codes_in(found)) for found in results)


def _codes_in(found: Observation) -> set[str | None]:
    names = [found.code, *(component.code for component in found.component)]
    return {coding.code for name in names for coding in name.coding}


def _is_dated_only_by_issue(found: Resource) -> bool:
    if not isinstance(found, Observation) or found.effective_date_time:
        return False
    return bool(found.issued) and sort_date(found) is None
