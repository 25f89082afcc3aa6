"""Builds one patient's record from replies to searches, and says which searches are not whole."""

from collections.abc import Iterable, Mapping
from datetime import date
from itertools import chain

from fhir_mapping.bundles import Bundle, Resource
from fhir_mapping.client.limits import Features
from fhir_mapping.facts.model import Gap, Person, Product, RecordItem
from fhir_mapping.facts.notices import says_no_results, says_withheld
from fhir_mapping.reader import ALL_ABOUT_OTHERS, SOME_ABOUT_OTHERS, UNOWNED, Reader, joined
from fhir_mapping.record import Record
from fhir_mapping.resources import OperationOutcome, Unreadable
from fhir_mapping.searches import (
    CODED_OBSERVATIONS,
    CONDITIONS,
    EVERYTHING,
    ONLY,
    OPTIONAL,
    SEARCHES,
    described,
)
from fhir_mapping.sources.replies import (
    SHORT_OF_TOTAL,
    as_bundle,
    blames_the_query,
    counts_as_left_out,
    fault_in,
    matches_in,
)
from fhir_mapping.sources.templates import (
    CONDITION_CATEGORIES,
    EARLIER_KEYS,
    EVERY_CONDITION,
    expected_keys,
    keys_answered_by,
    search_of,
)
from fhir_mapping.terminology import Terminology


class RecordBuilder:
    """Takes the prefetch, then any pages that are fetched, and gives the record so far.

    `unsupported` names the resource types that this EHR does not keep, and so has none of.
    `as_of` and `entry_dates` are as in `Reader`, and `lacking` as in `templates`.
    """

    def __init__(
        self,
        patient_id: str,
        terminology: Terminology,
        unsupported: Iterable[str] = (),
        as_of: date | None = None,
        entry_dates: bool = False,
        lacking: Features = frozenset(),
    ) -> None:
        self.patient_id = patient_id
        self.terminology = terminology
        self.unsupported = frozenset(unsupported)
        self.reader = Reader(terminology, as_of, entry_dates=entry_dates)
        self.unanswered = {
            key: search
            for key, search in expected_keys(terminology, lacking).items()
            if SEARCHES[search].resource_type not in self.unsupported
        }
        """The prefetch keys that have no whole answer, each with its search."""
        self.first_pages: dict[str, Bundle] = {}
        """By key, the prefetched Bundles that have more pages."""
        self.unasked = set(OPTIONAL)
        """The optional searches that the prefetch did not make. Their absence is no gap."""
        self._why_unanswered: dict[str, str] = {}
        self._failures: set[tuple[str, str]] = set()
        self._caveats: list[Gap] = []
        self._conditions_seen = self._conditions_withheld = False

    @property
    def products(self) -> Mapping[str, Product]:
        return self.reader.products

    def add_prefetch(
        self, prefetch: Mapping[str, Resource | None], aliases: Mapping[str, str]
    ) -> None:
        """Resources under a key that is not ours are read too, but complete no search."""
        replies = [
            (key, reply)
            for given, reply in prefetch.items()
            for key in keys_answered_by(aliases.get(given, given))
        ]
        keys = {key for key, _ in replies}
        if EVERY_CONDITION in keys:
            for key in CONDITION_CATEGORIES.keys() - keys:
                self.unanswered.pop(key, None)
        if keys.intersection(EARLIER_KEYS) - self.unanswered.keys():
            # The site has the earlier templates, which cover a search only when all are sent.
            self.unanswered |= {key: search_of(key) or key for key in EARLIER_KEYS}
        for key, reply in replies:
            if (search := search_of(key)) and not counts_as_left_out(search, reply):
                self.unanswered.pop(key, None)
                self.unasked.discard(search)
                self._add_prefetched(key, search, reply)
            elif reply is not None and not isinstance(reply, OperationOutcome | Unreadable):
                self.reader.add(reply, frozenset())

    def _add_prefetched(self, key: str, search: str, reply: Resource | None) -> None:
        if reply is None or (
            type(reply) is Bundle and not (reply.entry or reply.total or reply.link)
        ):
            return
        reply = as_bundle(search, reply)
        fault = self.add_page(search, reply, first=True)
        if fault and not blames_the_query(reply):
            self.fail(search, fault)
            return
        if isinstance(reply, Bundle) and reply.next_url:
            self.first_pages[key] = reply
            fault = "only the first page was sent"
        elif isinstance(reply, Bundle) and reply.total:
            fault = SHORT_OF_TOTAL if len(matches_in(search, reply)) < reply.total else None
        if fault:
            self.unanswered[key] = search
            self._why_unanswered[key] = fault

    def add_page(self, search: str, reply: Resource, first: bool) -> str | None:
        """Reads what the reply holds. Returns why it is no answer to the search, if it is none."""
        if isinstance(reply, Bundle):
            self.reader.add_entries(reply.entry, _sources(search), patient=self.patient_id)
            if search == "conditions":
                self._note_if_withheld(reply)
        return fault_in(search, reply, self.patient_id, first)

    def _note_if_withheld(self, conditions: Bundle) -> None:
        for entry in conditions.entry:
            if type(found := entry.resource) is OperationOutcome:
                self._conditions_withheld |= says_withheld(found)
                self._conditions_seen |= says_no_results(found)
            elif found is not None:
                self._conditions_seen = True

    def finish(self, search: str) -> None:
        """The search has been fetched as far as it will be, so its prefetch keys are not missed."""
        self.unanswered = {key: each for key, each in self.unanswered.items() if each != search}

    def fail(self, search: str, cause: str) -> None:
        self._failures.add((search, cause))

    def add_caveat(self, sources: frozenset[str], text: str) -> None:
        self._caveats.append(Gap("caveat", sources, text))

    def items(self) -> list[RecordItem]:
        """Returns this patient's items, including any that a search gave with no subject."""
        items, products = self.reader.items, self.reader.products
        own = [*items.get(self.patient_id, ())]
        if len(items) > (self.patient_id in items):
            for key in self._own_ids() - {self.patient_id}:
                own += [item for item in items.get(key, ()) if not self._is_other_person(item)]
        return joined(own, products) if products else own

    def record(
        self, searches: frozenset[str] = EVERYTHING, unfetched: str = "they were not sent"
    ) -> Record:
        """Returns the record so far, for a service that reads these searches.

        `unfetched` is why some of them have no answer. Any other search without one is unknown
        too, but has a gap of its own, which the service need not show.
        """
        causes = self._failures | {
            (search, self._why_unanswered.get(key, unfetched))
            for key, search in self.unanswered.items()
        }
        if self._conditions_withheld and not self._conditions_seen:
            causes.add(("conditions", "the EHR withheld (suppressed) them"))
        by_cause: dict[str, set[str]] = {}
        for search, cause in causes:
            read = not searches.isdisjoint(_sources(search))
            by_cause.setdefault(cause if read else "they were not asked for", set()).add(search)
        gaps = [_unread(frozenset(failed), cause) for cause, failed in by_cause.items()]
        return Record(self.patient_id, [*self.items(), *self._strangers(), *self._caveats, *gaps])

    def _is_other_person(self, item: RecordItem) -> bool:
        """Whether it is another Patient.

        Asked for a replaced one, a server may send its successor.
        """
        return type(item) is Person and self.patient_id not in (item.id, *item.replaces)

    def _own_ids(self) -> set[str]:
        """Returns the patient's id, and those of the records that have been merged with theirs."""
        ids = {self.patient_id, UNOWNED}
        for item in chain.from_iterable(self.reader.items.values()):
            if type(item) is Person and not self._is_other_person(item):
                ids.update((item.id, *item.replaces))
        return ids

    def _strangers(self) -> list[Gap]:
        """Returns the gap to report if replies held resources about other patients."""
        subjects = self.reader.subjects
        if subjects <= {self.patient_id} or subjects <= self._own_ids():
            return []
        if subjects.isdisjoint(self._own_ids()):
            return [ALL_ABOUT_OTHERS]
        return [SOME_ABOUT_OTHERS]


def _sources(search: str) -> frozenset[str]:
    """Returns the searches that a fault in this one leaves incomplete."""
    return ONLY[search] | CONDITIONS if search in CODED_OBSERVATIONS else ONLY[search]


def _unread(searches: frozenset[str], cause: str) -> Gap:
    sources = frozenset().union(*map(_sources, searches))
    return Gap("unread", sources, f"Could not read the {described(searches)}: {cause}.")
