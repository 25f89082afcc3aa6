"""Fetches what a record lacks. Each search starts as soon as it is known to be needed.

The Patient, the diagnoses and the medicines come first, as they show who is in scope. The rest
start at the first sign of an anticoagulant or a reason for one, such as AF. All stop when the
advice cannot turn on them.
"""

from collections.abc import Callable
from datetime import date

from fhir_mapping.chart import Chart
from fhir_mapping.client.limits import Feature
from fhir_mapping.client.rest import FhirClient
from fhir_mapping.client.transport import TIMED_OUT
from fhir_mapping.drugs import ANTICOAGULANTS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.record import Record
from fhir_mapping.searches import (
    BY_CODE,
    CODED_OBSERVATIONS,
    CONDITIONS,
    HISTORY_ANSWERS,
    MEDICINES,
    OLDER_MEDICINES,
    ONLY,
    PATIENT,
    SEARCHES,
    SUPPLIES,
)
from fhir_mapping.sources.gather import RecordBuilder
from fhir_mapping.sources.live.medications import MedicationReads, unresolved
from fhir_mapping.sources.live.merged import MergedRecords
from fhir_mapping.sources.live.miscoded import EXPECTED, MiscodedResults
from fhir_mapping.sources.live.pages import Pages
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.live.results import ResultSearch
from fhir_mapping.sources.live.searches import (
    EncounterSearch,
    ListSearch,
    begin,
    encounters_that_matter,
    older_medicines,
)
from fhir_mapping.sources.plan import UNDATED_RESULTS, Source

_FIRST = PATIENT | CONDITIONS | CODED_OBSERVATIONS | MEDICINES
_FOR_ANTICOAGULATION = SUPPLIES | ONLY["devices"] | OLDER_MEDICINES
_ENCOUNTERS = ONLY["encounters"]
_FOR_THE_UNTREATED = ONLY["administrations"] | OLDER_MEDICINES
_BEAR_ON_THE_PLAN = (
    _FIRST | HISTORY_ANSWERS | _ENCOUNTERS | SUPPLIES | {"medications", "procedures"}
)
"""Only these can change what else is needed, so only their replies are worth a new plan."""
_REASONS_TO_ANTICOAGULATE = frozenset(
    concept
    for name in ("atrial_fibrillation", "prosthetic_valve", "venous_thrombosis")
    for concept in PREDICTORS[name].concepts
)

Wanted = Callable[[Record], frozenset[str]]
"""Gives the searches that the advice can still turn on, from the record so far."""


class Fetcher:
    """Completes one patient's record from one server, by the client's deadline.

    If `thorough`, it also reads the history that only a page or a terminal has room to show.
    """

    def __init__(
        self,
        client: FhirClient,
        builder: RecordBuilder,
        source: Source,
        as_of: date,
        thorough: bool = False,
    ) -> None:
        self._thorough = thorough
        self._builder, self._source, self._as_of = builder, source, as_of
        self._requester = Requester(client, builder, as_of, source.unsupported_parameters)
        self._medications = MedicationReads(self._requester)
        self._encounters = EncounterSearch(self._requester)
        self._miscoded = MiscodedResults(self._requester)
        self._merged = MergedRecords(self._requester)
        self._checks_doses = False
        self._undated: Pages | None = None
        self._begun: dict[str, ListSearch | ResultSearch] = {}
        self._replies_seen: dict[str, int] = {}
        self._over: set[str] = set()
        self._wanted: frozenset[str] = frozenset()
        self._needed: frozenset[str] = frozenset()
        """The searches that are wanted, lacking, and worth making now."""

    def fetch_medications(self, links: list[str]) -> None:
        try:
            self._medications.ask_for(links)
            while self._medications.awaited and self._requester.deliver():
                pass
        finally:
            self._requester.stop()
        self._medications.give_up()

    def complete(self, wanted: Wanted, in_scope: bool = False) -> frozenset[str]:
        """Fetches what is `wanted`, and returns the searches that were wanted at the end.

        With `in_scope`, no search waits to learn whether the patient is in scope.
        """
        try:
            self._fetch_until_settled(wanted, in_scope)
        finally:
            self._requester.stop()
        if self._reads_medicines:
            self._medications.give_up()
        for search in self._needed.intersection(self._begun) - self._over:
            self._finish(search)
        self._miscoded.finish()
        self._merged.finish()
        return self._wanted

    def _fetch_until_settled(self, wanted: Wanted, in_scope: bool) -> None:
        planned_for = None
        while True:
            waiting = self._advance()
            replies = sum(self._requester.replies[name] for name in _BEAR_ON_THE_PLAN)
            state = replies, self._over & _BEAR_ON_THE_PLAN
            if state != planned_for:
                planned_for = state
                self._plan(wanted, in_scope)
            elif not (waiting and self._requester.deliver()):
                break

    def _plan(self, wanted: Wanted, in_scope: bool) -> None:
        """Works out what is needed now, and begins whatever has not begun."""
        record = self._builder.record()
        needed = self._wanted = wanted(record)
        if needed >= CONDITIONS and ("conditions" in self._begun or self._is_lacking("conditions")):
            # They seldom put a patient in scope, so are not worth a round of their own for that.
            needed |= HISTORY_ANSWERS
        if self._source.coded_observations and needed >= CONDITIONS:
            needed |= CODED_OBSERVATIONS
        if record.person and record.person.replaces:
            self._merged.ask_for(record.person.replaces, needed)
        needed = frozenset(filter(self._is_lacking, needed))
        first = self._first_among(needed)
        self._begin(first)
        if self._reads_medicines:
            self._medications.ask_for(unresolved(record.items), bool(first & MEDICINES))
        self._checks_doses = in_scope or _may_be_anticoagulated(record)
        concerned = self._checks_doses or (
            _has_a_reason_to_anticoagulate(record) and not self._may_prove_treated(first)
        )
        if concerned or not (first or self._medications.awaited):
            self._needed = needed - self._cannot_matter(record, needed, concerned) - _ENCOUNTERS
            self._begin(self._needed)
            if self._wanted >= _ENCOUNTERS or (concerned and self._reads_medicines):
                self._ask_for_encounters(record)
        else:
            self._needed = first

    def _first_among(self, needed: frozenset[str]) -> frozenset[str]:
        """Returns the searches that do not wait to learn whether the patient is in scope."""
        first = needed & _FIRST
        if first & MEDICINES or "dispenses" in (*self._begun, *self._builder.unanswered):
            # Without a sign of an anticoagulant, dispenses are not worth a round of their own.
            first |= needed & ONLY["dispenses"]
        if first & CONDITIONS or "conditions" in self._begun:
            first |= needed & HISTORY_ANSWERS
        return first

    def _may_prove_treated(self, first: frozenset[str]) -> bool:
        """Whether to wait for the current orders, as much less is needed for a treated patient.

        The wait ends with the search for diagnoses, so that slow orders hold up little else. After
        a prefetch, too little is left to fetch for it to be worth while.
        """
        orders = self._begun.get("medicationRequests")
        is_early = first >= CONDITIONS and not self._builder.first_pages
        return is_early and isinstance(orders, ListSearch) and not orders.has_answered

    @property
    def _reads_medicines(self) -> bool:
        return not self._wanted.isdisjoint(MEDICINES)

    def _is_lacking(self, search: str) -> bool:
        if search in self._over or SEARCHES[search].resource_type in self._builder.unsupported:
            return False
        if search in OLDER_MEDICINES:
            return "medicationRequests" in self._begun or self._is_lacking("medicationRequests")
        return search in self._builder.unasked or search in self._builder.unanswered.values()

    def _cannot_matter(
        self, record: Record, needed: frozenset[str], concerned: bool
    ) -> frozenset[str]:
        """Returns the optional searches that would, so far, add nothing to the advice."""
        if not concerned:
            return _FOR_ANTICOAGULATION
        if self._thorough or needed.isdisjoint(_FOR_THE_UNTREATED):
            return frozenset()
        is_treated = Chart(record, self._as_of)["anticoagulant"].value
        return _FOR_THE_UNTREATED if is_treated else frozenset()

    def _ask_for_encounters(self, record: Record) -> None:
        if "Encounter" in self._builder.unsupported:
            return
        if ids := encounters_that_matter(record, self._as_of) - self._encounters.asked:
            self._encounters.ask_for(ids)
            self._over.discard("encounters")
            self._begun["encounters"] = self._encounters
        self._needed |= _ENCOUNTERS

    def _begin(self, searches: frozenset[str]) -> None:
        for search in sorted(searches.difference(self._begun)):
            if search in BY_CODE:
                self._begun[search] = ResultSearch(self._requester, search)
            elif search not in OLDER_MEDICINES:
                self._begun[search] = begin(self._requester, search)
            elif "medicationRequests" in self._over:
                orders = self._begun["medicationRequests"]
                if isinstance(orders, ListSearch) and not orders.shortfall():
                    self._begun[search] = older_medicines(self._requester, orders)

    def _advance(self) -> bool:
        """Moves each needed search on. Returns whether any reply that matters is awaited."""
        waiting = self._reads_medicines and bool(self._medications.awaited)
        for search in sorted(self._needed.intersection(self._begun) - self._over):
            replies = self._requester.replies[
                "medicationRequests" if search in OLDER_MEDICINES else search
            ]
            has_news = self._replies_seen.get(search) != replies
            self._replies_seen[search] = replies
            if not has_news or self._begun[search].advance():
                waiting = True
            else:
                self._finish(search)
        for search in sorted(EXPECTED.keys() & self._wanted):
            was_prefetched = search not in self._begun and not self._is_lacking(search)
            if search in self._over or (was_prefetched and self._checks_doses):
                self._miscoded.consider(search)
        follow_ups = (
            self._miscoded.advance(),
            self._merged.advance(),
            self._awaits_undated_results(),
        )
        return waiting or any(follow_ups)

    def _awaits_undated_results(self) -> bool:
        """Asks for results with no `effective` date, and returns whether they are awaited.

        They are asked for as soon as the record looks long, but awaited only if it proves so.
        """
        if Feature.MISSING in self._requester.lacking("Observation"):
            return False
        searches = [each for each in self._begun.values() if isinstance(each, ResultSearch)]
        is_skipping = any(each.skips_results for each in searches)
        if not self._undated and (is_skipping or (searches and self._requester.looks_long)):
            self._undated = Pages(self._requester, UNDATED_RESULTS)
        if not (is_skipping and self._undated):
            return False
        self._undated.ask_for_more()
        return self._undated.is_waiting

    def _finish(self, search: str) -> None:
        self._over.add(search)
        self._builder.finish(search)
        if cause := self._begun[search].shortfall():
            self._builder.fail(search, cause)


def _has_a_reason_to_anticoagulate(record: Record) -> bool:
    return record.person is not None and not _REASONS_TO_ANTICOAGULATE.isdisjoint(record.facts)


def _may_be_anticoagulated(record: Record) -> bool:
    entries = (entry for drug in ANTICOAGULANTS for entry in record.facts.get(drug, ()))
    return record.person is not None and any(
        isinstance(entry, Medicine) and entry.status != "stopped" for entry in entries
    )


def fetch_record(client: FhirClient, patient_id: str, source: Source, as_of: date) -> Record:
    """Fetches all that any predictor reads. If the Patient cannot be had, it stops there."""
    builder = RecordBuilder(patient_id, source.terminology, source.unsupported_resources)
    everything = searches_for(PREDICTORS)

    def wanted(record: Record) -> frozenset[str]:
        if record.person:
            return everything
        return _FIRST - CODED_OBSERVATIONS if "patient" in builder.unanswered else frozenset()

    Fetcher(client, builder, source, as_of, thorough=True).complete(wanted, in_scope=True)
    record = builder.record(unfetched=TIMED_OUT)
    if record.person is None:
        return Record(patient_id, [gap for gap in record.gaps if gap.sources >= PATIENT])
    return record
