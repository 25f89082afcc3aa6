"""One query's pages: rewording it when it is refused, and checking the order of what comes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from math import inf

from fhir_mapping.bundles import Bundle, Resource
from fhir_mapping.client import limits
from fhir_mapping.client.limits import Feature, Features
from fhir_mapping.client.rest import Page
from fhir_mapping.dates import When, parse_when
from fhir_mapping.decoding import decode
from fhir_mapping.resources import Clinical
from fhir_mapping.searches import OPTIONAL_TYPES
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.plan import Query
from fhir_mapping.sources.replies import (
    SHORT_OF_TOTAL,
    as_bundle,
    matches_in,
    without_notes_on_parameters,
)

_REFUSALS = (400, 422, 501)
_SORTED_AS_WRITTEN = ("Condition", "MedicationRequest", "ServiceRequest")
_STEPS_THAT_SHOW_ORDER = 3
"""Our limit. Fewer steps back in time than this could be chance, on a server that ignores _sort."""


def sort_date(found: Resource) -> When | None:
    """Returns the date by which a server sorts and bounds this resource."""
    if not isinstance(found, Clinical):
        return None
    written, happened = found.dates()
    return parse_when(written if type(found).__name__ in _SORTED_AS_WRITTEN else happened)


@dataclass
class _Chain:
    """The pages behind one URL."""

    trail: list[str] = field(default_factory=list)
    next_url: str | None = None
    waiting: bool = False
    matches: list[Resource] = field(default_factory=list)
    pages: int = 0
    total: int | None = None
    checked: int = 0
    """How many of the matches have had their order checked."""
    last: When | None = None
    steps_back: int = 0
    in_order: bool = True

    def reached(self) -> float:
        """Returns the moment after which it has every match, or infinity unless they are sorted."""
        for when in filter(None, map(sort_date, self.matches[self.checked :])):
            if self.last:
                self.in_order &= when.start <= self.last.end
                self.steps_back += when.end < self.last.start
            self.last = when
        self.checked = len(self.matches)
        shown = self.in_order and self.steps_back >= _STEPS_THAT_SHOW_ORDER
        return self.last.end if self.last and shown else inf


class Pages:
    """A query under way. It asks for its first page at once, and for more when told to.

    With `prefetched`, it carries on from that first page instead.
    """

    def __init__(
        self, requester: Requester, query: Query, prefetched: Bundle | None = None
    ) -> None:
        self.query = query
        self.today = requester.as_of.toordinal()
        self.failure: str | None = None
        self.status: int | None = None
        self.is_prefetched = prefetched is not None
        self.used: Features = frozenset()
        """The features of the query as it was last worded."""
        self._requester = requester
        self._blamed: Features = frozenset()
        self._guesses: list[Features] = []
        self._chains: list[_Chain] = []
        if prefetched:
            self._chains.append(_Chain(next_url=prefetched.next_url))
            self._count(self._chains[0], prefetched)
        else:
            self._ask()

    @property
    def is_waiting(self) -> bool:
        return not self.failure and any(chain.waiting for chain in self._chains)

    @property
    def has_more(self) -> bool:
        """Whether there is a further page, which has not been asked for."""
        return not self.failure and any(chain.next_url for chain in self._chains)

    @property
    def is_whole(self) -> bool:
        return not (self.failure or self.is_waiting or self.has_more)

    @property
    def has_begun(self) -> bool:
        return any(chain.pages for chain in self._chains)

    @property
    def matches(self) -> list[Resource]:
        return [found for chain in self._chains for found in chain.matches]

    @property
    def total(self) -> int | None:
        totals = [chain.total for chain in self._chains]
        return None if None in totals else sum(filter(None, totals))

    @property
    def page_size(self) -> int:
        return max((len(c.matches) // c.pages for c in self._chains if c.pages), default=0)

    @property
    def ends_with_next_page(self) -> bool:
        return self.total is not None and self.total - len(self.matches) <= self.page_size

    @property
    def reached(self) -> float:
        """The moment after which every match has been read. The order is checked, not assumed."""
        if self.is_whole:
            return -inf
        if Feature.SORT not in self.used or self.failure == SHORT_OF_TOTAL:
            return inf
        unfinished = (c for c in self._chains if self.failure or c.next_url or c.waiting)
        return max((chain.reached() for chain in unfinished), default=inf)

    def lacks(self, feature: Feature) -> bool:
        """Whether the server is known to lack it, in searches for this type."""
        return feature in self._requester.lacking(self.query.resource_type)

    def ask_for_more(self) -> None:
        for chain in self._chains:
            if chain.next_url and not self.failure:
                self._send(chain, chain.next_url)

    def ask_again_without(self, feature: Feature) -> None:
        """Starts again without a feature that the server has turned out to ignore."""
        self._remember({feature})
        self._blamed |= {feature}
        self._ask()

    def _given_up(self) -> Features:
        return self._blamed.union(*self._guesses[-1:])

    def _ask(self) -> None:
        builder = self._requester.builder
        lacking = self._requester.lacking(self.query.resource_type) | self._given_up()
        self.used = self.query.features() - lacking
        urls = self.query.urls(builder.patient_id, builder.terminology, lacking)
        self._chains = [_Chain() for _ in urls]
        for chain, url in zip(self._chains, urls, strict=True):
            self._send(chain, url)

    def _send(self, chain: _Chain, link: str) -> None:
        chain.next_url, chain.waiting = None, True
        self._requester.ask(link, chain.trail, partial(self._receive, chain))

    def _receive(self, chain: _Chain, page: Page) -> None:
        if not any(chain is each for each in self._chains):
            return  # the query has been reworded since
        chain.waiting = False
        self._requester.replies[self.query.search] += 1
        if not chain.pages and self._reword(page):
            self._ask()
            return
        fault = None
        if page.body:
            if not chain.pages and (given_up := self._given_up()):
                self._remember(given_up)
            reply = without_notes_on_parameters(as_bundle(self.query.search, decode(page.body)))
            fault = self._requester.builder.add_page(self.query.search, reply, not chain.pages)
            self._requester.looks_long |= page.next_url is not None
            chain.next_url = page.next_url
            if isinstance(reply, Bundle):
                self._count(chain, reply)
            if not chain.next_url and len(chain.matches) < (chain.total or 0):
                fault = fault or SHORT_OF_TOTAL
            if chain.next_url and chain.pages == 1 and self.query.is_bounded:
                self._note_if_bounds_are_ignored(chain)
            if chain.next_url and self.query.essential and self.lacks(self.query.essential):
                fault = fault or "the server ignores part of the search"
        if (page.failure or fault) and not self.failure:
            self.failure, self.status = page.failure or fault, page.status

    def _count(self, chain: _Chain, bundle: Bundle) -> None:
        chain.matches += matches_in(self.query.search, bundle)
        # Epic's total can be the size of the page, which says nothing of the pages to come.
        if not chain.pages and not (chain.next_url and (bundle.total or 0) <= len(chain.matches)):
            chain.total = bundle.total
        chain.pages += 1

    def _note_if_bounds_are_ignored(self, chain: _Chain) -> None:
        """Remembers a server that ignores dates, as it would send the whole list for each slice."""
        days = [when.first for when in map(sort_date, chain.matches) if when]
        # A few may be periods, which began before the bounds and ran on into them.
        if sum(map(self.query.could_find, days)) < len(days) / 2:
            self._remember({Feature.MISSING if self.query.missing else Feature.DATE})

    def _remember(self, features: Iterable[Feature]) -> None:
        self._requester.remember(self.query.resource_type, frozenset(features))

    def _reword(self, page: Page) -> bool:
        """Chooses what to leave out after a refusal. False if there is nothing more to try."""
        if page.status not in (*_REFUSALS, 403):
            return False
        if self.query.essential:
            self._remember({self.query.essential})
            return False
        if feature := limits.blamed(self.used, page.complaint):
            self._blamed |= {feature}
            return True
        if page.status not in _REFUSALS:
            return False
        if self.query.resource_type in OPTIONAL_TYPES:
            # It is likelier that the type is not offered, which the plainest query shows at once.
            self._remember(self.used)
            return bool(self.used)
        first_used = self.used.union(*self._guesses[-1:])
        if guess := limits.next_guess(first_used, self._guesses):
            self._guesses.append(guess)
        return bool(guess)
