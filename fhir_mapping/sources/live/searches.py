"""How each search begins, given the prefetch, and when it has been read far enough."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from math import inf

from fhir_mapping.client.transport import TIMED_OUT, UNREACHABLE
from fhir_mapping.dates import months_before
from fhir_mapping.drugs import ANTICOAGULANTS
from fhir_mapping.facts.linking import turns_on_encounters
from fhir_mapping.facts.model import Diagnosis, Medicine
from fhir_mapping.predictors.events import RECENT_BLEED_DAYS
from fhir_mapping.record import Record
from fhir_mapping.searches import ONLY, SEARCHES, described
from fhir_mapping.sources.live.lists import WholeList
from fhir_mapping.sources.live.medications import unresolved
from fhir_mapping.sources.live.pages import Pages
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.live.slices import moment_of
from fhir_mapping.sources.plan import (
    CURRENT,
    RECENT_MEDICINES_MONTHS,
    RECENT_REQUESTS_MONTHS,
    Query,
    first_queries,
)
from fhir_mapping.sources.replies import may_not_be_kept
from fhir_mapping.sources.templates import ANY_CATEGORY, CONDITION_CATEGORIES, EVERY_STATUS

NOT_OFFERED = (400, 401, 403, 404, 405, 422, 501)


@dataclass
class Part:
    """One list that a search is made of."""

    found: WholeList
    since: Callable[[], float] | None = None
    """Gives the moment back to which it must be read. Unset, it must be read whole."""

    def advance(self) -> bool:
        """Asks for whatever is needed next. Returns whether any page is awaited."""
        return not self.is_enough and self.found.advance(self.since() if self.since else -inf)

    @property
    def is_enough(self) -> bool:
        return self.found.is_read_back_to(self.since()) if self.since else self.found.is_whole


class ListSearch:
    """A search other than for results. It is over when each of its parts has been read enough."""

    def __init__(self, requester: Requester, search: str, parts: list[Part]) -> None:
        self._requester, self._search = requester, search
        self.parts = parts

    @property
    def has_answered(self) -> bool:
        """Whether the first of its parts has had a page, or has failed."""
        pages = self.parts[0].found.ends[0]
        return pages.has_begun or not pages.is_waiting

    def advance(self) -> bool:
        """Asks for whatever is needed next. Returns whether any page is awaited."""
        waiting = [part.advance() for part in self.parts]
        return any(waiting)

    def shortfall(self) -> str | None:
        """Returns why the search is not whole, or None if it is as whole as it need be."""
        for part in self.parts:
            if not part.is_enough and not self._is_not_kept(part.found.ends[0]):
                return next((end.failure for end in part.found.ends if end.failure), TIMED_OUT)
        return None

    def _is_not_kept(self, pages: Pages) -> bool:
        if pages.has_begun or not may_not_be_kept(self._search):
            return False
        if not SEARCHES[self._search].optional:
            return pages.status == 404
        if pages.failure == UNREACHABLE:
            # Nothing shows that the server offers this type, and the prefetch is as good as ever.
            text = f"Could not look for {described(ONLY[self._search])}: {UNREACHABLE}."
            self._requester.builder.add_caveat(ONLY[self._search], text)
            return True
        return pages.status in NOT_OFFERED


def begin(requester: Requester, search: str) -> ListSearch:
    """Sends a search's first requests."""
    if search == "conditions":
        parts = _conditions(requester)
    elif search == "medicationRequests":
        parts = _medication_requests(requester)
    else:
        (query,) = first_queries([search], requester.as_of)
        part = Part(WholeList(requester, query, requester.builder.first_pages.get(search)))
        if search == "dispenses":
            part.since = lambda: _medicines_matter_from(requester)
        elif search == "serviceRequests":
            day = months_before(requester.as_of, RECENT_REQUESTS_MONTHS) - 1
            part.since = lambda: moment_of(day)
        parts = [part]
    return ListSearch(requester, search, parts)


def _conditions(requester: Requester) -> list[Part]:
    builder, every = requester.builder, Query("conditions")
    keys = {key for key, search in builder.unanswered.items() if search == "conditions"}
    for key in keys.intersection(builder.first_pages).difference(CONDITION_CATEGORIES):
        return [Part(WholeList(requester, every, builder.first_pages[key]))]
    if keys - {ANY_CATEGORY} <= builder.first_pages.keys() and ANY_CATEGORY not in keys:
        return [
            Part(WholeList(requester, _in_category(key), builder.first_pages[key]))
            for key in sorted(keys)
        ]
    if "problems" in keys:
        # The problem list is short, so it shows sooner than the rest that a patient is in scope.
        Pages(requester, _in_category("problems"))
    return [Part(WholeList(requester, every))]


def _in_category(key: str) -> Query:
    return Query("conditions", f"category={CONDITION_CATEGORIES[key]}")


def _medication_requests(requester: Requester) -> list[Part]:
    """Begins the current orders and then the rest, which `older_medicines` expects to be last."""
    search = "medicationRequests"
    prefetched = requester.builder.first_pages.get(search)
    # A prefetch's later pages would not include the Medications that they refer to, as ours do.
    if prefetched and not unresolved(requester.builder.items()):
        rest = WholeList(requester, Query(search, f"status={EVERY_STATUS}"), prefetched)
        if rest.ends[0].ends_with_next_page:
            return [Part(rest)]
        current = WholeList(requester, Query(search, CURRENT))
    else:
        current, rest = (WholeList(requester, q) for q in first_queries([search], requester.as_of))
    return [Part(current), Part(rest, lambda: _medicines_matter_from(requester))]


def older_medicines(requester: Requester, orders: ListSearch) -> ListSearch:
    """Carries on through the ended orders, from where the search for medicines stopped."""
    return ListSearch(requester, "olderMedicines", [Part(orders.parts[-1].found)])


def _medicines_matter_from(requester: Requester) -> float:
    """Returns the moment back to which ended orders and dispenses must be read.

    Any entry since an active one began may be what stopped it, however long ago that was.
    """
    days = [
        item.when.first
        for item in requester.builder.items()
        if type(item) is Medicine and item.when and item.concepts and item.status == "active"
    ]
    return moment_of(min([months_before(requester.as_of, RECENT_MEDICINES_MONTHS), *days]) - 1)


def encounters_that_matter(record: Record, as_of: date) -> set[str]:
    """Returns the ids of Encounters that could date a diagnosis, or end an order with a stay."""
    orders = (entry for drug in ANTICOAGULANTS for entry in record.facts.get(drug, ()))
    ids = {m.encounter for m in orders if isinstance(m, Medicine) and m.status == "active"}
    if turns_on_encounters(record.items, as_of.toordinal() - RECENT_BLEED_DAYS):
        ids |= {fact.encounter for fact in record.items if isinstance(fact, Diagnosis)}
    return set(filter(None, ids))


class EncounterSearch(ListSearch):
    """Asks for Encounters by id, as the entries that name them arrive."""

    def __init__(self, requester: Requester) -> None:
        super().__init__(requester, "encounters", [])
        self.asked: set[str] = set()

    def ask_for(self, ids: set[str]) -> None:
        self.asked |= ids
        query = Query("encounters", ids=tuple(sorted(ids)))
        self.parts.append(Part(WholeList(self._requester, query)))
