"""Files become items by patient: Bundles, NDJSON, single resources and saved hook requests."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, repeat
from typing import Any

from fhir_mapping.bundles import Bundle, Entry, Resource
from fhir_mapping.decoding import decode, decode_each
from fhir_mapping.facts.merges import Merge, merges_in
from fhir_mapping.facts.model import Gap, Link, Person, Product, RecordItem
from fhir_mapping.facts.notices import outcome_in_results
from fhir_mapping.facts.organisations import DIRECTORY_TYPES
from fhir_mapping.facts.person import Patient
from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.pages import page_of
from fhir_mapping.reader import UNOWNED, Reader, is_a_patient
from fhir_mapping.resources import Clinical, OperationOutcome, Unreadable
from fhir_mapping.searches import EVERYTHING, searches_for_type
from fhir_mapping.sources.assembly import DELETED, SHARED_ID, WHOLE_RECORD, Filed
from fhir_mapping.sources.copies import deletions_in, unreadable_deletions
from fhir_mapping.sources.damage import remains_of
from fhir_mapping.sources.directory import directory_entries, with_names
from fhir_mapping.sources.files import Batch, Document, is_ndjson
from fhir_mapping.sources.fingerprints import fingerprints_of
from fhir_mapping.sources.gather import RecordBuilder
from fhir_mapping.sources.losses import Problem, SavedPage
from fhir_mapping.sources.request import decode_request
from fhir_mapping.sources.tally import HOOK_REQUEST, Tally, has_a_patient
from fhir_mapping.sources.versions import Ruling, Verdict, revised
from fhir_mapping.terminology import Terminology

_TWO_PEOPLE = "somebody else has this Patient's id. Give each system's files as a SOURCE of its own"
_IN_DOUBT = (
    "another {} has this id, and nothing shows that one replaces the other. Keep each export's "
    "manifest.json beside its files, and give each system's files as a SOURCE of its own"
)


@dataclass(frozen=True)
class Reading:
    """What some of the input held."""

    items: Mapping[str, list[Filed]]
    """The items by patient id."""
    unowned: list[RecordItem]
    """The items from resources that name no patient."""
    products: Mapping[str, Product]
    problems: list[Problem]
    unowned_problems: list[Problem]
    """These are no problem if the whole source turns out to be about one patient."""
    tally: Tally
    fingerprints: Sequence[int]
    """One for each loose resource, Patient and deletion. A repeat means comparing versions."""
    pages: list[SavedPage]
    merges: list[Merge]
    directory: list[tuple[str, tuple[Link, ...]]]
    """The names of the organisations and practitioners that were not in a whole record."""


class Intake:
    """Reads batches of documents one after another, and keeps only their items.

    `aliases` and `unsupported` apply to saved hook requests. `as_of` and `entry_dates` are passed
    to the `Reader`.
    """

    def __init__(
        self,
        terminology: Terminology,
        aliases: Mapping[str, str],
        unsupported: frozenset[str],
        as_of: date | None,
        entry_dates: bool = False,
    ) -> None:
        self._aliases = aliases
        self._reader = Reader(terminology, as_of, entry_dates=entry_dates)
        self._items: dict[str, list[Any]] = self._reader.items
        self._new_builder = partial(
            RecordBuilder,
            terminology=terminology,
            unsupported=unsupported,
            as_of=as_of,
            entry_dates=entry_dates,
        )
        self._tally = Tally()
        self._fingerprints = array("q")
        self._pages: list[SavedPage] = []
        self._directory: list[tuple[str, tuple[Link, ...]]] = []
        self._problems: list[Problem] = []
        self._unowned_problems: list[Problem] = []

    def add(self, batch: Batch, verdicts: Sequence[Verdict] = ()) -> None:
        """Read a batch, given the verdicts on any of its resources that have other copies."""
        if verdicts:
            batch = revised(batch, verdicts)
        resources = decode_each(batch.data)
        # Nearly every line names its patient, and is read at once. The rest need a closer look.
        if rest := self._reader.add_those_with_a_subject(resources):
            loose = [each for at in rest for each in self._look_closer(batch, at, resources[at])]
            self._add_loose(loose)
            looked_at = set(rest)
            resources = [each for at, each in enumerate(resources) if at not in looked_at] + loose
        counts = self._count_loose(resources)
        if is_ndjson(batch.path):
            self._tally.in_files[batch.path].update(counts)
        for verdict in verdicts:
            self._follow(batch, verdict)

    def held(self) -> int:
        """Return about how many items' worth of memory is in use."""
        filed = len(self._items) + sum(map(len, self._items.values()))
        problems = len(self._problems) + len(self._unowned_problems)
        referents = len(self._reader.products) + len(self._directory)
        return filed + problems + referents + len(self._fingerprints) // 8

    def finish(self) -> Reading:
        unowned = [*dict.fromkeys(self._items.pop(UNOWNED, ()))]
        # Most of an export's files hold no Patient, and then their items need not be searched.
        has_patients = not self._tally.counts.keys().isdisjoint(("Patient", HOOK_REQUEST))
        searched = self._items if has_patients else {}
        subjects = filter(is_a_patient, self._reader.subjects)
        known = (key for key, items in searched.items() if has_a_patient(items))
        self._tally.note_patients(chain(self._items, subjects), known)
        self._tally.note_unowned(unowned)
        if self._tally.loose["MedicationStatement"]:
            self._tally.note_statements(chain.from_iterable(self._items.values()))
        self._tally.counts, self._tally.loose = +self._tally.counts, +self._tally.loose
        return Reading(
            self._items,
            unowned,
            self._reader.products,
            self._problems,
            self._unowned_problems,
            self._tally,
            self._fingerprints,
            self._pages,
            list(merges_in(chain.from_iterable(searched.values()))),
            self._directory,
        )

    def _follow(self, batch: Batch, verdict: Verdict) -> None:
        """Note what a verdict means for the counts, the patient and the list of problems."""
        kind, tally = verdict.resource_type, self._tally
        if verdict.removes:
            tally.counts[kind if verdict.replacement else "Unused"] -= 1
            tally.superseded += 1
            if is_ndjson(batch.path) and not verdict.place.entry:
                tally.in_files[batch.path].update({kind: 1, "Unused": -1})
        problem = partial(Problem, str(batch.path), verdict.place.line)
        if verdict.ruling is Ruling.DELETED and kind == "Patient":
            self._items[verdict.owner].append(DELETED)
        elif verdict.ruling is Ruling.SHARED_ID:
            self._items[verdict.owner].append(SHARED_ID)
            self._problems.append(problem(_TWO_PEOPLE))
        elif verdict.ruling is Ruling.IN_DOUBT:
            text = f"One {kind} comes in two versions, and it is not known which is current."
            tally.loose[kind] += 1  # the export does not lack this type
            self._items[verdict.owner].append(Gap("skipped", searches_for_type(kind), text))
            self._problems.append(problem(_IN_DOUBT.format(kind)))

    def _add_loose(self, resources: Iterable[Resource]) -> None:
        self._reader.add_entries(map(Entry, repeat(None), resources), bundled=False)

    def _count_loose(self, resources: list[Any]) -> Counter[str]:
        counts = _counted(resources)
        self._tally.counts.update(counts)
        self._tally.loose.update(counts)
        self._fingerprints.fromlist(fingerprints_of(resources))
        if not counts.keys().isdisjoint(DIRECTORY_TYPES):
            self._directory += directory_entries(map(Entry, repeat(None), resources))
        return counts

    def _look_closer(self, batch: Batch, index: int, resource: Resource) -> Sequence[Resource]:
        """Read a Bundle or hook request, note any problem, and return what is still to be read."""
        if not isinstance(resource, Clinical | Bundle | OperationOutcome):
            return (resource,)  # it is of a type that has no subject, such as Patient
        if not (document := batch.document(index)):
            return ()
        if document.fault:
            resource = Unreadable(cause=document.fault)
        elif len(document.data) < len(batch.data[index]):  # it had a byte order mark
            resource = decode(document.data)
        if type(resource) is Bundle:
            self._add_bundle(document, resource)
            return ()
        if type(resource) is Unreadable and not resource.type:
            return () if self._add_request(document) else self._add_damaged(document, resource)
        self._note_problem(document, resource, is_owned=False)
        if type(resource) is OperationOutcome:
            gap = outcome_in_results(resource, EVERYTHING)
            if gap and gap.kind != "caveat":
                self._problems.append(_problem(document, "it is an error from the server"))
        return (resource,)

    def _note_problem(self, document: Document, resource: Resource | None, is_owned: bool) -> None:
        if type(resource) is Unreadable:
            cause = f"skipped one {resource.type or 'entry'}: {resource.cause[:200]}"
            self._problems.append(_problem(document, cause))
        elif not is_owned and isinstance(resource, Clinical) and resource.lacks_its_patient:
            cause = f"one {type(resource).__name__} does not say whose it is"
            self._unowned_problems.append(_problem(document, cause))

    def _add_bundle(self, document: Document, bundle: Bundle) -> None:
        resources = _resources_in(bundle)
        patients = [resource for resource in resources if type(resource) is Patient]
        is_whole = bool(patients) and any(isinstance(each, Clinical) for each in resources)
        self._reader.add(bundle)
        if is_whole:
            self._note_whole_record(bundle, resources, patients)
        else:
            self._count_loose(resources)
        if any(entry.resource is None for entry in bundle.entry):
            self._note_deletions(document)
        if is_ndjson(document.path):
            self._tally.in_files[document.path]["Bundle"] += 1
        for entry in bundle.entry:
            self._note_problem(document, entry.resource, is_owned=len(patients) == 1)
        if page := page_of(bundle):
            owner = patients[0].id if is_whole and len(patients) == 1 else None
            self._pages.append(SavedPage(page, str(document.path), document.line or 0, owner))

    def _note_deletions(self, document: Document) -> None:
        deleted = deletions_in(document.data)
        self._fingerprints.fromlist(deleted)
        self._tally.deletions += len(deleted)
        for lost in unreadable_deletions(document.data):
            self._note_problem(document, lost, is_owned=False)
            self._add_loose([lost])

    def _note_whole_record(
        self, bundle: Bundle, resources: list[Resource], patients: list[Patient]
    ) -> None:
        """Count a whole record. Only its Patients' ids are sure to mean anything outside it."""
        own = fingerprints_of(resources)
        self._tally.has_a_history |= len(set(own)) < len(own)
        self._tally.whole_records += 1
        self._tally.counts.update(_counted(resources))
        self._fingerprints.fromlist(fingerprints_of(patients))
        directory = dict(directory_entries(bundle.entry))
        for key in {patient.id for patient in patients if patient.id}:
            items = self._items[key]
            if directory:
                items[:] = [with_names(i, directory) if type(i) is Person else i for i in items]
            items.append(WHOLE_RECORD)

    def _add_request(self, document: Document) -> bool:
        """Read the document as a saved hook request. Return False if it is not one."""
        try:
            request = decode_request(document.data)
        except NOT_JSON:
            return False
        if not (request.hook and request.patient_id):
            return False
        builder = self._new_builder(request.patient_id)
        builder.add_prefetch(request.prefetch or {}, self._aliases)
        for value in (request.prefetch or {}).values():
            for entry in value.entry if type(value) is Bundle else (Entry(None, value),):
                self._note_problem(document, entry.resource, is_owned=True)
        record = builder.record()
        self._items[request.patient_id] += [*record.items, *record.gaps, WHOLE_RECORD]
        self._tally.whole_records += 1
        self._tally.counts[HOOK_REQUEST] += 1
        return True

    def _add_damaged(self, document: Document, found: Unreadable) -> Sequence[Unreadable]:
        cause = document.why_unreadable(found.cause)
        self._problems.append(_problem(document, f"could not be read: {cause[:200]}"))
        remains = remains_of(document, cause)
        if is_ndjson(document.path):
            return remains
        # They are not returned, since they would then be counted as parts of an export.
        self._add_loose(remains)
        self._tally.lost_a_json_file = True
        return ()


def _problem(document: Document, cause: str) -> Problem:
    return Problem(str(document.path), document.line or 0, cause)


def _resources_in(bundle: Bundle) -> list[Resource]:
    """Return the resources in a Bundle, with those of an inner Bundle in its place."""
    found = [entry.resource for entry in bundle.entry if entry.resource]
    for resource in found:  # the list grows as it is walked, so no depth can overflow the stack
        if type(resource) is Bundle:
            found += [entry.resource for entry in resource.entry if entry.resource]
    return [resource for resource in found if type(resource) is not Bundle]


def _counted(resources: list[Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    kinds = list(map(type, resources))
    for kind in set(kinds):
        if kind is Unreadable:
            counts.update(r.type or "Unreadable" for r in resources if type(r) is Unreadable)
        else:
            counts[kind.__name__] += kinds.count(kind)
    return counts
