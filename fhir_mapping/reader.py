"""Resources in any order become each patient's facts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

from fhir_mapping import resource_types
from fhir_mapping.bundles import Bundle, Entry, Resource, Unused
from fhir_mapping.decoding import MAX_BUNDLE_DEPTH
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.entry_dates import Read, with_entry_dates
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.medicines import (
    UNKNOWN_PRODUCT,
    read_medication,
    with_product,
)
from fhir_mapping.facts.model import Gap, Medicine, Product, RecordItem
from fhir_mapping.facts.notices import outcome_in_results, skipped
from fhir_mapping.facts.person import Patient, read_patient
from fhir_mapping.memo import Memo
from fhir_mapping.resources import OperationOutcome, Unreadable
from fhir_mapping.searches import EVERYTHING, PATIENT, described, searches_for_type
from fhir_mapping.terminology import Terminology

UNTOLD = ""
"""Stands for the patient when a resource does not say whose it is."""

_LONGEST_REFERENCE = 2000

ALL_ABOUT_OTHERS = Gap(
    "unread",
    EVERYTHING - PATIENT,
    "Every resource refers to some other patient id, so none was used.",
)
SOME_ABOUT_OTHERS = Gap("caveat", EVERYTHING, "Resources about another patient were left out.")


@lru_cache(maxsize=8)
def _readers(as_of: date | None, entry_dates: bool) -> Mapping[type, Read]:
    found = resource_types.readers(as_of)
    return {kind: with_entry_dates(read) if entry_dates else read for kind, read in found.items()}


class Reader:
    """Collects items by patient id, and products by Medication id. It keeps no resource.

    With `as_of`, the items will do for that date and later ones only.
    """

    def __init__(
        self, terminology: Terminology, as_of: date | None = None, *, entry_dates: bool = False
    ) -> None:
        self.terminology = terminology
        self._readers = _readers(as_of, entry_dates)
        items: defaultdict[str, list[RecordItem]] = defaultdict(list)
        self.items = items
        self._items_about = Memo[str, list[RecordItem]](lambda subject: items[_patient_in(subject)])
        self.products: dict[str, Product] = {}
        self.subjects: set[str] = set()
        """The patients that bundled resources were about, whether or not they gave a fact."""

    def add_those_with_a_subject(self, resources: Iterable[Any]) -> list[int]:
        """Of resources that stand alone, as lines do. Gives the places of others that matter."""
        terminology, readers, items_about = self.terminology, self._readers, self._items_about
        others = []
        for place, found in enumerate(resources):
            read = readers.get(type(found))
            if read and (subject := found.subject.reference or found.about):
                read(found, terminology, items_about[subject])
            elif not isinstance(found, Unused):
                others.append(place)
        return others

    def add(self, resource: Resource, sources: frozenset[str] = EVERYTHING) -> None:
        """`sources` are the searches that this answers, and that a fault in it would affect."""
        if isinstance(resource, Bundle):
            self.add_entries(resource.entry, sources)
        else:
            self.add_entries((Entry(None, resource),), sources)

    def add_entries(
        self,
        entries: Iterable[Entry],
        sources: frozenset[str] = EVERYTHING,
        depth: int = 0,
        *,
        bundled: bool = True,
        patient: str | None = None,
    ) -> None:
        """Unless `bundled`, the entries are neighbours by chance and say nothing of each other.

        `patient` is whom they were asked for about, if they answer a search.
        """
        terminology, readers = self.terminology, self._readers
        by_subject: defaultdict[str | None, list[RecordItem]] = defaultdict(list)
        ids: dict[str, str] = {}
        products: dict[str, Product] = {}
        for entry in entries:
            found: Any = entry.resource
            if read := readers.get(type(found)):
                read(found, terminology, by_subject[found.subject.reference or found.about])
            elif isinstance(found, Patient):
                key = found.id or id_in(entry.full_url or "") or patient or "unidentified"
                ids[entry.full_url or key] = key
                read_patient(found, key, terminology, self.items[key])
            elif isinstance(found, Medication):
                product = read_medication(found, terminology)
                for name in filter(None, (found.id, entry.full_url)):
                    add_product(products, id_in(name), product)
            elif isinstance(found, Bundle):
                self._add_nested(found, sources, depth, patient, by_subject[None])
            elif isinstance(found, Unreadable) and found.type == "Patient" and found.id:
                ids[entry.full_url or found.id] = found.id
                self.items[found.id].append(skipped(found, sources))
            elif isinstance(found, Unreadable):
                by_subject[found.subject.reference].append(skipped(found, sources))
            elif isinstance(found, OperationOutcome):
                by_subject[None] += filter(None, [outcome_in_results(found, sources)])
            elif found is None and entry.response and entry.response.failed:
                failed = Unreadable(cause="its request failed")
                by_subject[None].append(skipped(failed, sources))
        if bundled:
            self._file(by_subject, ids, products, patient)
        else:
            for subject, items in by_subject.items():
                (self._items_about[subject] if subject else self.items[UNTOLD]).extend(items)
        for name, product in products.items():
            add_product(self.products, name, product)

    def _add_nested(
        self,
        bundle: Bundle,
        sources: frozenset[str],
        depth: int,
        patient: str | None,
        out: list[RecordItem],
    ) -> None:
        if depth + 1 < MAX_BUNDLE_DEPTH:
            self.add_entries(bundle.entry, sources, depth + 1, patient=patient)
            out += filter(None, [later_pages(bundle, sources)])
        else:
            cause = f"Bundles are nested more than {MAX_BUNDLE_DEPTH} deep"
            out.append(skipped(Unreadable(cause=cause), sources))

    def _file(
        self,
        by_subject: Mapping[str | None, list[RecordItem]],
        ids: Mapping[str, str],
        products: Mapping[str, Product],
        patient: str | None,
    ) -> None:
        """References are resolved within their Bundle first, where ids such as "med1" are local."""
        owners = {s: ids.get(s) or _patient_in(s) for s in by_subject if s}
        patients = {patient} if patient else set(ids.values() or owners.values())
        only = patients.pop() if len(patients) == 1 else UNTOLD
        self.subjects.update(owners.values())
        for subject, items in by_subject.items():
            # A page of an export shows that a patient exists, as a line does, even with no facts.
            if items or (subject and not ids and not patient):
                key = owners[subject] if subject else only
                self.items[key] += joined(items, products) if products else items
        if ids and only and not patient and owners:
            if only not in owners.values():
                self.items[only].append(ALL_ABOUT_OTHERS)
            elif any(k != only and (is_a_patient(k) or by_subject[s]) for s, k in owners.items()):
                self.items[only].append(SOME_ABOUT_OTHERS)


@lru_cache(maxsize=16384)
def _patient_in(reference: str) -> str:
    """A subject that is a Group or a Device keeps its type, so that it matches no patient."""
    if len(reference) > _LONGEST_REFERENCE:
        _patient_in.cache_clear()  # so that it never holds more than one huge key
    key = id_in(reference)
    kind = reference.partition("/_history/")[0].removesuffix(f"/{key}").rpartition("/")[2]
    return f"{kind}/{key}" if kind in ("Group", "Device", "Location") else key


def is_a_patient(key: str) -> bool:
    """Whether what is filed under this key is about somebody, rather than a Group or a Device."""
    return "/" not in key


def add_product(products: dict[str, Product], name: str, product: Product) -> None:
    """Two different Medications with one id could each be the one meant."""
    if products.setdefault(name, product) != product:
        products[name] = UNKNOWN_PRODUCT


def joined(items: list[RecordItem], products: Mapping[str, Product]) -> list[RecordItem]:
    """With each referenced medicine that is among the products filled in."""
    return [
        with_product(item, product)
        if type(item) is Medicine
        and item.medication
        and (product := products.get(id_in(item.medication)))
        else item
        for item in items
    ]


def later_pages(bundle: Bundle, sources: frozenset[str] = EVERYTHING) -> Gap | None:
    """The gap that a `next` link leaves when it is not followed."""
    if bundle.next_url is None:
        return None
    if sources == EVERYTHING:
        kinds = {type(e.resource).__name__ for e in bundle.entry} - {
            "Medication",
            "OperationOutcome",
        }
        sources = (searches_for_type(kinds.pop()) if len(kinds) == 1 else None) or sources - PATIENT
    return Gap("unread", sources, f"Only the first page of the {described(sources)} was read.")
