"""Files become records: Bundles, NDJSON, single resources and saved hook requests."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from fhir_mapping.decoding import NOT_JSON, decode
from fhir_mapping.facts.model import Fact, Gap, Person, RecordItem
from fhir_mapping.reader import UNTOLD, Reader, joined, later_pages
from fhir_mapping.record import Record
from fhir_mapping.resources import Bundle, Clinical, Entry, Patient, Resource, Subject, Unreadable
from fhir_mapping.searches import (
    CONDITIONS,
    EVERYTHING,
    MEDICINES,
    OBSERVATIONS,
    PATIENT,
    described,
    searches_for_type,
)
from fhir_mapping.sources.files import Document, documents, files_in, is_ndjson
from fhir_mapping.sources.gather import Gathering
from fhir_mapping.sources.request import decode_request
from fhir_mapping.terminology import Terminology

_BATCH = 1000
_TYPE = re.compile(rb'"resourceType"\s*:\s*"(\w{1,40})"')
_SUBJECT = re.compile(rb'"(?:subject|patient)"\s*:\s*\{\s*"reference"\s*:\s*"([^"\\]{1,500})"')
_FILE_TYPE = re.compile(r"[A-Z][A-Za-z]+")


@dataclass(frozen=True, order=True)
class Problem:
    """Something that was skipped. It holds no chart content."""

    path: str
    line: int
    """0 for a whole file."""
    cause: str

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.cause}"


@dataclass
class Tally:
    """What is known of the input as a whole."""

    counts: Counter[str] = field(default_factory=Counter)
    """Resources by type."""
    problems: list[Problem] = field(default_factory=list)
    untold: list[Problem] = field(default_factory=list)
    """Resources that name no patient. They are problems unless there is only one."""
    lost: set[Gap] = field(default_factory=set)
    """Whole JSON files that could not be read."""
    whole_records: int = 0
    """Files that each hold a Patient with their resources."""
    parts: int = 0
    """All other documents."""

    def absent_kinds(self) -> list[Gap]:
        """An export with no medicines at all has lost a file: not everybody is untreated."""
        present = frozenset().union(*map(searches_for_type, self.counts.keys() - {"Bundle"}))
        return [
            Gap("unread", kind, f"The export holds no {described(kind)} at all.")
            for kind in (CONDITIONS, OBSERVATIONS, MEDICINES)
            if kind.isdisjoint(present)
        ]

    def shared_gaps(self, untold: Iterable[RecordItem]) -> list[Gap]:
        """The gaps that could be anybody's, given the items that name no patient."""
        gaps = {item if isinstance(item, Gap) else _whose_unknown(item) for item in untold}
        # In a folder with a file for each patient, a lost file is some other patient's.
        if self.parts or self.whole_records < 2:
            gaps |= self.lost
        return list(gaps)


def _whose_unknown(item: RecordItem) -> Gap:
    sources = (
        searches_for_type(item.reference.partition("/")[0]) if isinstance(item, Fact) else PATIENT
    )
    return Gap("skipped", sources, f"Some {described(sources)} do not say whose they are.")


class Intake:
    """Reads documents into `reader`, and keeps the `tally`."""

    def __init__(
        self,
        terminology: Terminology,
        aliases: Mapping[str, str] | None = None,
        unsupported: frozenset[str] = frozenset(),
        entry_dates: bool = False,
    ) -> None:
        """`aliases` and `unsupported` are for saved hook requests, as in `Gathering`."""
        self.unsupported = unsupported
        self.aliases = aliases or {}
        self.entry_dates = entry_dates
        self.reader = Reader(terminology, entry_dates=entry_dates)
        self.tally = Tally()

    def add(self, found: Iterable[Document]) -> None:
        remaining = iter(found)
        while (first := next(remaining, None)) is not None:
            entries = [*self._loose([first]), *self._loose(islice(remaining, _BATCH))]
            self._count(entries)
            self.reader.add_entries(entries, bundled=False)

    def _count(self, entries: Iterable[Entry]) -> None:
        self.tally.counts.update(
            (entry.resource.type or "Unreadable")
            if type(entry.resource) is Unreadable
            else type(entry.resource).__name__
            for entry in entries
        )

    def _loose(self, found: Iterable[Document]) -> Iterator[Entry]:
        """Reads what stands by itself, and gives back the single resources."""
        for document in found:
            resource = Unreadable(cause=document.fault) if document.fault else decode(document.data)
            if type(resource) is Bundle:
                self._add_bundle(document, resource)
            elif type(resource) is Unreadable and not resource.type:
                if not self._add_request(document):
                    yield from self._add_broken(document, resource)
            else:
                self.tally.parts += 1
                self._note(document, resource)
                yield Entry(None, resource)

    def _problem(self, document: Document, cause: str) -> Problem:
        return Problem(str(document.path), document.line or 0, cause)

    def _note(self, document: Document, resource: Resource | None, owned: bool = False) -> None:
        if type(resource) is Unreadable:
            cause = f"skipped one {resource.type or 'entry'}: {resource.cause[:200]}"
            self.tally.problems.append(self._problem(document, cause))
        elif not owned and isinstance(resource, Clinical) and not resource.about:
            cause = f"one {type(resource).__name__} does not say whose it is"
            self.tally.untold.append(self._problem(document, cause))

    def _add_bundle(self, document: Document, bundle: Bundle) -> None:
        patients = sum(type(entry.resource) is Patient for entry in bundle.entry)
        if patients == 1 and len(bundle.entry) > 1:
            self.tally.whole_records += 1
        else:
            self.tally.parts += 1
        self._count(bundle.entry)
        for entry in bundle.entry:
            self._note(document, entry.resource, owned=patients == 1)
        self.reader.add(bundle)
        if gap := later_pages(bundle):
            self.tally.problems.append(self._problem(document, "it is one page of several"))
            own = [e.resource.id for e in bundle.entry if type(e.resource) is Patient]
            self.reader.items[(own[0] if patients == 1 else None) or UNTOLD].append(gap)

    def _add_request(self, document: Document) -> bool:
        try:
            request = decode_request(document.data)
        except NOT_JSON:
            return False
        if not (request.hook and request.patient_id):
            return False
        gathering = Gathering(
            request.patient_id, self.reader.terminology, self.unsupported, self.entry_dates
        )
        gathering.take(request.prefetch or {}, self.aliases)
        record = gathering.record()
        self.reader.items[request.patient_id] += [*record.items, *record.gaps]
        self.tally.whole_records += 1
        return True

    def _add_broken(self, document: Document, found: Unreadable) -> Iterator[Entry]:
        """What can still be made out of it decides whose record, and which part, has a gap."""
        cause = found.cause.replace("Object missing required field resourceType", "it is not FHIR")
        self.tally.problems.append(self._problem(document, f"could not be read: {cause[:200]}"))
        subjects = {subject.decode(errors="replace") for subject in _SUBJECT.findall(document.data)}
        if is_ndjson(document.path):
            kind = _kind_of(document)
            for subject in subjects or [None]:
                yield Entry(None, Unreadable(subject=Subject(subject), type=kind, cause=cause))
            return
        for subject in subjects:
            yield Entry(None, Unreadable(subject=Subject(subject), cause=cause))
        text = "A file that may hold part of this record could not be read."
        self.tally.lost.add(Gap("unread", EVERYTHING - PATIENT, text))


def _kind_of(document: Document) -> str | None:
    """By its own first words, else by a file name such as Condition.000.ndjson."""
    if own := _TYPE.search(document.data):
        return own[1].decode()
    named = [word for word in _FILE_TYPE.findall(document.path.name) if searches_for_type(word)]
    return named[0] if len(named) == 1 else None


def is_known(items: Iterable[RecordItem]) -> bool:
    """Whether there is a patient here, rather than stray resources that mention one."""
    return any(
        type(i) is Person or (type(i) is Gap and i.kind != "caveat" and _of_patient(i))
        for i in items
    )


def _of_patient(gap: Gap) -> bool:
    return gap.sources >= PATIENT and (gap.kind == "unread" or gap.sources == PATIENT)


@dataclass(frozen=True)
class Population:
    records: list[Record]
    problems: list[Problem]
    strays: int
    """How many patients have resources but no Patient. They are not assessed."""


def read_population(
    paths: Iterable[Path],
    terminology: Terminology,
    aliases: Mapping[str, str] | None = None,
    unsupported: frozenset[str] = frozenset(),
) -> Population:
    """Everybody in these files and folders, in order of id. All their facts are held in memory."""
    paths = list(paths)
    intake = Intake(terminology, aliases, unsupported)
    intake.add(documents(paths))
    items, tally = intake.reader.items, intake.tally
    untold = items.pop(UNTOLD, [])
    known = sorted(key for key in items if is_known(items[key]))
    problems = list(tally.problems)
    if len(known) == 1 and len(items) == 1:
        shared: list[RecordItem] = [*untold, *tally.shared_gaps(())]
    else:
        shared = [*tally.shared_gaps(untold)]
        problems += tally.untold
    if len(known) > 1 and any(map(is_ndjson, files_in(paths))):
        shared += (absent := tally.absent_kinds())
        problems += [Problem(str(paths[0]), 0, gap.text) for gap in absent]
    products = intake.reader.products
    records = [Record(key, joined([*items[key], *shared], products)) for key in known]
    return Population(records, problems, len(items) - len(known))
