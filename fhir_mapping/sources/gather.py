"""One patient's record, from prefetch and from the FHIR server, with each search accounted for."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from fhir_mapping.bundles import Bundle, Entry, Resource
from fhir_mapping.decoding import decode
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.model import Gap, Medicine, Person, Product, RecordItem
from fhir_mapping.facts.notices import says_no_results, says_withheld
from fhir_mapping.facts.person import Patient
from fhir_mapping.reader import ALL_ABOUT_OTHERS, SOME_ABOUT_OTHERS, UNTOLD, Reader, joined
from fhir_mapping.record import Record
from fhir_mapping.resources import OperationOutcome, Unreadable
from fhir_mapping.searches import (
    ANY_CATEGORY,
    CONDITION_CATEGORIES,
    EVERYTHING,
    MEDICINES,
    ONLY,
    PATIENT_TOKEN,
    SEARCHES,
    described,
    templates,
)
from fhir_mapping.terminology import Terminology

if TYPE_CHECKING:
    from fhir_mapping.client.rest import Fetched, FhirClient

MOST_MEDICATIONS = 60
"""Our limit on the Medications fetched for one patient, most needed first."""

_MEDICATION = re.compile(
    r"(https?://[^?#]+/)?Medication/[\w-][\w.-]*(/_history/\w[\w.-]*)?", re.ASCII
)
_STATEMENTS = "medicationStatements"
_NOT_SUPPORTED = ("not-supported", "not-found")


@lru_cache(maxsize=64)
def _search_of_key(terminology: Terminology) -> dict[str, str]:
    return {key: search for search in SEARCHES for key in templates(search, terminology)}


class Gathering:
    """`unsupported` names the resource types that this EHR does not keep, and so has none of.

    `as_of` and `entry_dates` are as in `Reader`.
    """

    def __init__(
        self,
        patient_id: str,
        terminology: Terminology,
        unsupported: Iterable[str] = (),
        as_of: date | None = None,
        entry_dates: bool = False,
    ) -> None:
        self.patient_id = patient_id
        self._reader = Reader(terminology, as_of, entry_dates=entry_dates)
        self._search_of = _search_of_key(terminology)
        self._owed: dict[str, tuple[str, str | None]] = {
            key: (search, None)
            for key, search in self._search_of.items()
            if SEARCHES[search].resource_type not in unsupported and key != ANY_CATEGORY
        }
        """By key: its search, and the address of its next page if it has been begun."""
        self._failures: set[tuple[str, str]] = set()
        """Searches, each with a reason why it is not whole."""
        self._caveats: list[Gap] = []
        self._still_to_come: dict[str, int] = {}
        """By key: how many more matches its Bundle's `total` promised than have been read."""
        self._conditions_seen = self._conditions_withheld = False

    def take(self, prefetch: Mapping[str, Resource | None], aliases: Mapping[str, str]) -> None:
        """Resources under a key that is not ours are read too, but complete no search."""
        for given, value in prefetch.items():
            key = aliases.get(given, given)
            if search := self._search_of.get(key):
                self._owed.pop(key, None)
                if (link := self._read(key, search, value)) is not None:
                    self._owed[key] = (search, link)
            elif value is not None and not isinstance(value, OperationOutcome | Unreadable):
                self._reader.add(value, frozenset())

    @property
    def products(self) -> Mapping[str, Product]:
        return self._reader.products

    def owes(self, searches: frozenset[str]) -> bool:
        return any(search in searches for search, _ in self._owed.values())

    def fetch(self, client: "FhirClient", searches: frozenset[str]) -> None:
        """Whatever is absent or has more pages. A prefetch that failed is not tried again."""
        owed = {key: entry for key, entry in self._owed.items() if entry[0] in searches}
        urls = {
            key: link or self._url(templates(search, self._reader.terminology)[key])
            for key, (search, link) in owed.items()
        }
        # One search does for both categories, unless the server refuses it.
        merged = all(key in owed and not owed[key][1] for key in CONDITION_CATEGORIES)
        if merged:
            split = {key: urls.pop(key) for key in CONDITION_CATEGORIES}
            whole = templates("conditions", self._reader.terminology)[ANY_CATEGORY]
            urls[next(iter(split))] = self._url(whole)
        results = client.fetch(urls)
        if merged and results[next(iter(split))].status == 400:
            results |= client.fetch(split)
        for key, fetched in results.items():
            search, link = owed[key]
            self._read_fetched(key, search, fetched, begun=link is not None)
        for key in owed:
            del self._owed[key]

    def wanted_medications(self) -> list[str]:
        """References to Medications that have not been seen, most needed first."""
        medicines = [m for m in self._own() if isinstance(m, Medicine) and m.medication]
        medicines.sort(
            key=lambda m: (
                m.status != "active",
                UNIDENTIFIED not in m.concepts,
                -m.when.start if m.when else 0,
                m.medication,
            )
        )
        return list(dict.fromkeys(m.medication or "" for m in medicines))

    def fetch_medications(self, client: "FhirClient", links: list[str]) -> None:
        causes = set()
        links = [link for link in links if _MEDICATION.fullmatch(link)]
        if links[MOST_MEDICATIONS:]:
            links = links[:MOST_MEDICATIONS]
            causes.add(f"there are more than {MOST_MEDICATIONS}")
        for link, fetched in client.fetch({link: link for link in links}).items():
            found = decode(fetched.pages[0]) if fetched.pages else None
            if isinstance(found, Medication) and found.id in (id_in(link), None):
                self._reader.add(
                    Medication(id_in(link), found.identifier, found.code, found.ingredient)
                )
            else:
                causes.add(fetched.failure or "the reply was not that Medication")
        for cause in causes:
            text = f"Could not fetch the details of some medicines: {cause}."
            self._caveats.append(Gap("caveat", MEDICINES, text))

    def record(
        self, searches: frozenset[str] = EVERYTHING, unfetched: str = "they were not sent"
    ) -> Record:
        """Other searches than these are unknown. `unfetched` is why some of these were not made."""
        causes = self._failures | {
            (search, unfetched if link is None else "only the first page was sent")
            for search, link in self._owed.values()
        }
        if self._conditions_withheld and not self._conditions_seen:
            causes.add(("conditions", "the EHR withheld (suppressed) them"))
        by_cause: dict[str, set[str]] = {}
        for search, cause in causes:
            if search in searches:
                by_cause.setdefault(cause, set()).add(search)
        gaps = [_unread(frozenset(failed), cause) for cause, failed in by_cause.items()]
        if unasked := frozenset(search for search, _ in causes) - searches:
            gaps.append(_unread(unasked, "they were not asked for"))
        return Record(self.patient_id, [*self._own(), *self._strangers(), *self._caveats, *gaps])

    def _ids(self) -> set[str]:
        people = [i for i in self._reader.items.get(self.patient_id, ()) if type(i) is Person]
        return {self.patient_id, UNTOLD}.union(*(person.replaces for person in people))

    def _own(self) -> list[RecordItem]:
        """A search was for this patient, so a result that names nobody is theirs."""
        items, products = self._reader.items, self._reader.products
        own = [*items.get(self.patient_id, ())]
        if len(items) > (self.patient_id in items):
            for key in self._ids() - {self.patient_id}:
                own += [item for item in items.get(key, ()) if type(item) is not Person]
        return joined(own, products) if products else own

    def _strangers(self) -> list[Gap]:
        subjects = self._reader.subjects
        if subjects <= {self.patient_id} or subjects <= self._ids():
            return []
        if subjects.isdisjoint(self._ids()):
            return [ALL_ABOUT_OTHERS]
        return [SOME_ABOUT_OTHERS]

    def _url(self, template: str) -> str:
        return template.replace(PATIENT_TOKEN, quote(self.patient_id, safe=""))

    def _read_fetched(self, key: str, search: str, fetched: "Fetched", begun: bool) -> None:
        """`begun` means that the first page came with the prefetch."""
        for page in fetched.pages:
            self._read(key, search, decode(page), first=not begun)
            begun = True
        # Oracle and some Epic sites have no such resource; see `_fault_in`.
        none_kept = search == _STATEMENTS and fetched.status == 404 and not begun
        if fetched.failure and not none_kept:
            self._failures.add((search, fetched.failure))

    def _read(
        self, key: str, search: str, value: Resource | None, first: bool = True
    ) -> str | None:
        """Returns the address of the next page, if there is one."""
        if value is None or (
            type(value) is Bundle and not (value.entry or value.total or value.link)
        ):
            return None
        if type(value).__name__ == SEARCHES[search].resource_type:
            value = Bundle(entry=(Entry(None, value),))
        if fault := _fault_in(search, value, first) or self._wrong_patient(search, value):
            self._failures.add((search, fault))
        if not isinstance(value, Bundle):
            return None
        self._reader.add_entries(value.entry, ONLY[search], patient=self.patient_id)
        matches = sum(_is_a_match(search, entry) for entry in value.entry)
        promised = (value.total or 0) if first else self._still_to_come.get(key, 0)
        self._still_to_come[key] = promised - matches
        if value.next_url is None and promised > matches and not fault:
            self._failures.add((search, "fewer were sent than the search found"))
        if search == "conditions":
            for found in (entry.resource for entry in value.entry):
                if type(found) is OperationOutcome:
                    self._conditions_withheld |= says_withheld(found)
                    self._conditions_seen |= says_no_results(found)
                elif found is not None:
                    self._conditions_seen = True
        return value.next_url or None

    def _wrong_patient(self, search: str, value: Resource) -> str | None:
        if search == "patient" and isinstance(value, Bundle):
            ids = {e.resource.id for e in value.entry if isinstance(e.resource, Patient)}
            if ids and ids.isdisjoint((self.patient_id, None)):
                return "the Patient sent is not the one in the context"
        return None


def _is_a_match(search: str, entry: Entry) -> bool:
    """A Bundle's `total` leaves out included resources and notices."""
    return type(entry.resource).__name__ in (SEARCHES[search].resource_type, "Unreadable")


def _fault_in(search: str, value: Resource, first: bool) -> str | None:
    """Why this reply, or this page of it, is no answer to the search."""
    wanted = SEARCHES[search].resource_type
    if isinstance(value, OperationOutcome):
        # An EHR that has no MedicationStatement keeps home medicines as MedicationRequests.
        none_kept = search == _STATEMENTS and any(i.code in _NOT_SUPPORTED for i in value.issue)
        empty = says_no_results(value) and len(value.issue) == 1 and wanted != "Patient"
        return None if none_kept or empty else "the EHR reported an error"
    if isinstance(value, Unreadable):
        return f"the reply was malformed ({value.cause[:120]})"
    if not isinstance(value, Bundle):
        return f"the reply held no {wanted}"
    if (link := value.next_url) is not None:
        return None if link else "there are more pages, with no link to them"
    others = False
    for entry in value.entry:
        kind = type(entry.resource).__name__
        if kind in (wanted, "Unreadable", "Bundle"):
            return None
        others |= kind not in ("OperationOutcome", "NoneType")
    # A key that was given the wrong template, or a count without the resources that it counts.
    if first and (others or (value.total and not any(e.resource for e in value.entry))):
        return f"the reply held no {wanted}"
    return None


def _unread(searches: frozenset[str], cause: str) -> Gap:
    return Gap("unread", searches, f"Could not read the {described(searches)}: {cause}.")
