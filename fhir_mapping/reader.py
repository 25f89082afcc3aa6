"""Resources in any order become each patient's facts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from fhir_mapping import resource_types
from fhir_mapping.bundles import Bundle, Entry, Resource, Unused
from fhir_mapping.decoding import MAX_BUNDLE_DEPTH
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.encounters import Encounter
from fhir_mapping.facts.entry_dates import Read, with_entry_dates
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.model import Gap, Medicine, Product, RecordItem
from fhir_mapping.facts.notices import modified, outcome_in_results, read_modified, skipped
from fhir_mapping.facts.person import Patient, read_patient
from fhir_mapping.facts.products import UNKNOWN_PRODUCT, read_medication, with_product
from fhir_mapping.pages import later_pages
from fhir_mapping.resources import OperationOutcome, Unreadable
from fhir_mapping.searches import EVERYTHING, PATIENT
from fhir_mapping.terminology import Terminology

UNOWNED = ""
"""Stands in for the patient's id when a resource does not say whose it is."""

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


class _Contents:
    """What one Bundle held, before its references have been resolved."""

    def __init__(self) -> None:
        self.by_subject: defaultdict[str | None, list[RecordItem]] = defaultdict(list)
        self.patient_ids: dict[str, str] = {}
        """The id of each Patient, by its `fullUrl`."""
        self.replaced_ids: set[str] = set()
        """The ids of records that were merged into those Patients."""
        self.products: dict[str, Product] = {}


class Reader:
    """Collects items by patient id, and products by Medication id. It keeps no resource.

    With `as_of`, the items will do for that date and later ones only. With `entry_dates`, they
    also say when each resource was written.
    """

    def __init__(
        self, terminology: Terminology, as_of: date | None = None, *, entry_dates: bool = False
    ) -> None:
        self.terminology = terminology
        self._readers = _readers(as_of, entry_dates)
        self.items: defaultdict[str, list[RecordItem]] = defaultdict(list)
        self._items_by_reference: dict[str, list[RecordItem]] = {}
        """The same lists, by each reference to their patient that has been met."""
        self.products: dict[str, Product] = {}
        self.subjects: set[str] = set()
        """The patients that bundled resources were about, whether or not they gave a fact."""

    def add_those_with_a_subject(self, resources: Iterable[Any]) -> list[int]:
        """Reads the resources that name their patient, as most lines of an export do.

        Returns the indexes of the rest, such as Patients, Bundles and unreadable lines, for the
        caller to deal with. Resources of types that are not read are passed over.
        """
        terminology, readers, known = self.terminology, self._readers, self._items_by_reference
        others = []
        for index, found in enumerate(resources):
            read = readers.get(type(found))
            if read and (subject := found.subject.reference or found.about):
                if (out := known.get(subject)) is None:
                    out = known[subject] = self.items[_patient_in(subject)]
                if found.modifier_extension:
                    read_modified(read, found, terminology, out)
                else:
                    read(found, terminology, out)
            elif not isinstance(found, Unused):
                others.append(index)
        return others

    def add(self, resource: Resource, sources: frozenset[str] = EVERYTHING) -> None:
        """Reads one resource or Bundle.

        `sources` are the searches that it answers, which a fault in it leaves incomplete.
        """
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
        """Reads the entries of one Bundle. If they answer a search, `patient` is whom it was for.

        When not `bundled`, the entries are together by chance, so one that names no patient is
        not taken to belong to the patient of the others.
        """
        terminology, readers, contents = self.terminology, self._readers, _Contents()
        by_subject = contents.by_subject
        for entry in entries:
            found: Any = entry.resource
            if not (read := readers.get(type(found))):
                self._add_other(entry, contents, sources, depth, patient)
                continue
            out = by_subject[found.subject.reference or found.about]
            if found.modifier_extension:
                read_modified(read, found, terminology, out)
                continue
            read(found, terminology, out)
            # Within a Bundle, an Encounter may be referred to by a `fullUrl` that is not its id.
            if type(found) is Encounter and (url := entry.full_url) and id_in(url) != found.id:
                read(replace(found, id=id_in(url)), terminology, out)
        if bundled:
            self._file_bundle(contents, patient)
        else:
            for subject, items in by_subject.items():
                self.items[_patient_in(subject) if subject else UNOWNED] += items
        for name, product in contents.products.items():
            add_product(self.products, name, product)

    def _add_other(
        self,
        entry: Entry,
        contents: _Contents,
        sources: frozenset[str],
        depth: int,
        patient: str | None,
    ) -> None:
        """Reads an entry that is not a clinical resource."""
        found, gap = entry.resource, None
        if isinstance(found, Unused):
            return
        if isinstance(found, Patient):
            self._add_patient(found, entry.full_url, contents, patient)
        elif isinstance(found, Medication):
            product = read_medication(found, self.terminology)
            for name in filter(None, (found.id, entry.full_url)):
                add_product(contents.products, id_in(name), product)
        elif isinstance(found, Unreadable) and found.type == "Patient" and found.id:
            contents.patient_ids[entry.full_url or found.id] = found.id
            self.items[found.id].append(skipped(found, sources))
        elif isinstance(found, Unreadable):
            contents.by_subject[found.subject.reference].append(skipped(found, sources))
        elif isinstance(found, Bundle) and depth + 1 < MAX_BUNDLE_DEPTH:
            self.add_entries(found.entry, sources, depth + 1, patient=patient)
            gap = later_pages(found, sources)
        elif isinstance(found, Bundle):
            cause = f"Bundles are nested more than {MAX_BUNDLE_DEPTH} deep"
            gap = skipped(Unreadable(cause=cause), sources)
        elif isinstance(found, OperationOutcome):
            gap = outcome_in_results(found, sources)
        elif found is None and entry.response and entry.response.failed:
            gap = skipped(Unreadable(cause="its request failed"), sources)
        if gap:
            contents.by_subject[None].append(gap)

    def _add_patient(
        self, found: Patient, full_url: str | None, contents: _Contents, patient: str | None
    ) -> None:
        key = found.id or id_in(full_url or "") or patient or "unidentified"
        contents.patient_ids[full_url or key] = key
        if found.modifier_extension:
            self.items[key].append(modified(found))
        else:
            contents.replaced_ids.update(found.linked("replaces"))
            read_patient(found, key, self.terminology, self.items[key])

    def _file_bundle(self, contents: _Contents, patient: str | None) -> None:
        """Puts a Bundle's items under their patients.

        References are resolved within the Bundle first, since ids such as "med1" may be local to
        it. If it is about one patient, an item that names nobody is theirs.
        """
        ids, products = contents.patient_ids, contents.products
        owners = {s: ids.get(s) or _patient_in(s) for s in contents.by_subject if s}
        patients = {patient} if patient else set(ids.values() or owners.values())
        only_patient = patients.pop() if len(patients) == 1 else UNOWNED
        self.subjects.update(owners.values())
        is_page_of_an_export = not ids and not patient
        for subject, items in contents.by_subject.items():
            # A page of an export shows that a patient exists, as a line does, even with no facts.
            if items or (subject and is_page_of_an_export):
                key = owners[subject] if subject else only_patient
                self.items[key] += joined(items, products) if products else items
        is_one_patients_file = ids and only_patient and not patient
        if is_one_patients_file and (gap := _about_others(contents, owners, only_patient)):
            self.items[only_patient].append(gap)


def _about_others(contents: _Contents, owners: Mapping[str, str], patient: str) -> Gap | None:
    """Returns the gap left in one patient's Bundle by resources about somebody else."""
    own_ids = {patient, *contents.replaced_ids}
    others = {subject: key for subject, key in owners.items() if key not in own_ids}
    if others and len(others) == len(owners):
        return ALL_ABOUT_OTHERS
    if any(is_a_patient(key) or contents.by_subject[subject] for subject, key in others.items()):
        return SOME_ABOUT_OTHERS
    return None


def _patient_in(reference: str) -> str:
    """Returns the patient id in a reference.

    A Group, Device or Location keeps its type, so that it matches no patient.
    """
    key = id_in(reference)
    kind = reference.partition("/_history/")[0].removesuffix(f"/{key}").rpartition("/")[2]
    return f"{kind}/{key}" if kind in ("Group", "Device", "Location") else key


def is_a_patient(key: str) -> bool:
    """Whether what is filed under this key is about somebody, rather than a Group or a Device."""
    return "/" not in key


def add_product(products: dict[str, Product], name: str, product: Product) -> None:
    """Files a Medication. If a different one has its id, neither can be trusted."""
    if products.setdefault(name, product) != product:
        products[name] = UNKNOWN_PRODUCT


def joined(items: list[RecordItem], products: Mapping[str, Product]) -> list[RecordItem]:
    """Returns the items, with each medicine's Medication filled in if it is in `products`."""
    return [
        with_product(item, product, products)
        if type(item) is Medicine
        and item.medication
        and (product := products.get(id_in(item.medication)))
        else item
        for item in items
    ]
