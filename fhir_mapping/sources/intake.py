"""Files become items by patient: Bundles, NDJSON, single resources and saved hook requests."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

from fhir_mapping.bundles import Bundle, Entry, Resource
from fhir_mapping.decoding import decode, decode_each
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.model import Gap, Product, RecordItem
from fhir_mapping.facts.notices import outcome_in_results
from fhir_mapping.facts.person import Patient
from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.pages import later_pages
from fhir_mapping.reader import UNTOLD, Reader, is_a_patient
from fhir_mapping.resources import Clinical, OperationOutcome, Subject, Unreadable
from fhir_mapping.searches import EVERYTHING, PATIENT, searches_for_type
from fhir_mapping.sources.files import Batch, Document, is_ndjson
from fhir_mapping.sources.gather import Gathering
from fhir_mapping.sources.request import decode_request
from fhir_mapping.sources.tally import HOOK_REQUEST, Problem, Tally
from fhir_mapping.terminology import Terminology

_TYPE = re.compile(rb'"resourceType"\s*:\s*"(\w{1,40})"')
_SUBJECT = re.compile(
    rb'"(?:subject|patient)"\s*:\s*\{\s*"reference"\s*:\s*"([ !#-\[\]-~]{1,500})"'
)
_FILE_TYPE = re.compile(r"[A-Z][A-Za-z]+")
_NEED_NO_SUBJECT = frozenset({Patient, Medication})


@dataclass(frozen=True)
class Reading:
    """What some of the input held."""

    items: Mapping[str, list[RecordItem]]
    """By patient id."""
    untold: list[RecordItem]
    """From resources that name no patient."""
    products: Mapping[str, Product]
    problems: list[Problem]
    untold_problems: list[Problem]
    """They count unless the whole input is one patient's."""
    tally: Tally


class Intake:
    """`aliases` and `unsupported` are as in `Gathering`, and the last two as in `Reader`."""

    def __init__(
        self,
        terminology: Terminology,
        aliases: Mapping[str, str],
        unsupported: frozenset[str],
        as_of: date | None,
        entry_dates: bool = False,
    ) -> None:
        self.aliases = aliases
        self.reader = Reader(terminology, as_of, entry_dates=entry_dates)
        self.gathering = partial(
            Gathering,
            terminology=terminology,
            unsupported=unsupported,
            as_of=as_of,
            entry_dates=entry_dates,
        )
        self.tally = Tally()
        self.problems: list[Problem] = []
        self.untold: list[Problem] = []

    def add(self, batch: Batch) -> None:
        resources = decode_each(batch.data)
        if others := self.reader.add_those_with_a_subject(resources):
            singles = [each for at in others for each in self._singles(batch, at, resources[at])]
            self._add_loose(singles)
            unread = set(others)
            resources = [each for at, each in enumerate(resources) if at not in unread] + singles
        self.tally.parts += len(resources)
        self._count(resources)

    def held(self) -> int:
        """How many patients, items, products and problems are in memory."""
        items, problems = self.reader.items, len(self.problems) + len(self.untold)
        return len(items) + sum(map(len, items.values())) + len(self.reader.products) + problems

    def finish(self) -> Reading:
        items, products = self.reader.items, self.reader.products
        untold = [*dict.fromkeys(items.pop(UNTOLD, ()))]
        self.tally.note(items, untold, filter(is_a_patient, self.reader.subjects))
        return Reading(items, untold, products, self.problems, self.untold, self.tally)

    def _add_loose(self, resources: Iterable[Resource]) -> None:
        self.reader.add_entries(map(Entry, repeat(None), resources), bundled=False)

    def _singles(self, batch: Batch, index: int, resource: Resource) -> Iterable[Resource]:
        """Reads what is whole in itself, such as a Bundle, and gives back anything else."""
        if type(resource) in _NEED_NO_SUBJECT:
            return (resource,)
        if not (document := batch.document(index)):
            return ()
        if document.fault:
            resource = Unreadable(cause=document.fault)
        elif len(document.data) < len(batch.data[index]):  # it had a byte order mark
            resource = decode(document.data)
        return self._looked_at(document, resource)

    def _count(self, resources: list[Any]) -> None:
        counts = self.tally.counts
        kinds = list(map(type, resources))
        for kind in set(kinds):
            if kind is Unreadable:
                counts.update(r.type or "Unreadable" for r in resources if type(r) is Unreadable)
            else:
                counts[kind.__name__] += kinds.count(kind)

    def _looked_at(self, document: Document, resource: Resource) -> Iterator[Resource]:
        if type(resource) is Bundle:
            self._add_bundle(document, resource)
        elif type(resource) is Unreadable and not resource.type:
            if not self._add_request(document):
                yield from self._add_broken(document, resource)
        else:
            self._note(document, resource)
            if type(resource) is OperationOutcome:
                gap = outcome_in_results(resource, EVERYTHING)
                if gap and gap.kind != "caveat":
                    self.problems.append(_problem(document, "it is an error from the server"))
            yield resource

    def _note(self, document: Document, resource: Resource | None, owned: bool = False) -> None:
        if type(resource) is Unreadable:
            cause = f"skipped one {resource.type or 'entry'}: {resource.cause[:200]}"
            self.problems.append(_problem(document, cause))
        elif not owned and isinstance(resource, Clinical) and resource.lacks_its_patient:
            cause = f"one {type(resource).__name__} does not say whose it is"
            self.untold.append(_problem(document, cause))

    def _add_bundle(self, document: Document, bundle: Bundle) -> None:
        resources = [entry.resource for entry in bundle.entry if entry.resource]
        own = [resource.id for resource in resources if type(resource) is Patient]
        if len(own) == 1 and len(resources) > 1:
            self.tally.whole_records += 1
        else:
            self.tally.parts += 1
        self._count(resources)
        for resource in resources:
            self._note(document, resource, owned=len(own) == 1)
        self.reader.add(bundle)
        if gap := later_pages(bundle):
            self.problems.append(_problem(document, "it is one page of several"))
            self.reader.items[(own[0] if len(own) == 1 else None) or UNTOLD].append(gap)

    def _add_request(self, document: Document) -> bool:
        try:
            request = decode_request(document.data)
        except NOT_JSON:
            return False
        if not (request.hook and request.patient_id):
            return False
        gathering = self.gathering(request.patient_id)
        gathering.take(request.prefetch or {}, self.aliases)
        for value in (request.prefetch or {}).values():
            for entry in value.entry if type(value) is Bundle else (Entry(None, value),):
                self._note(document, entry.resource, owned=True)
        record = gathering.record()
        self.reader.items[request.patient_id] += [*record.items, *record.gaps]
        self.tally.whole_records += 1
        self.tally.counts[HOOK_REQUEST] += 1
        return True

    def _add_broken(self, document: Document, found: Unreadable) -> Iterator[Unreadable]:
        """What can still be made out of it decides whose record, and which part, has a gap."""
        cause = document.why_unreadable(found.cause)
        by_line = is_ndjson(document.path)
        if by_line and (document.fault or not document.data.endswith(b"\n")):
            # The lines that should have followed could have been anybody's.
            yield Unreadable(type=_kind_named(document.path), cause=cause)
        self.problems.append(_problem(document, f"could not be read: {cause[:200]}"))
        subjects = {subject.decode() for subject in _SUBJECT.findall(document.data)}
        if not by_line:
            # Not yielded, since that would count them as parts of an export.
            self._add_loose(Unreadable(subject=Subject(each), cause=cause) for each in subjects)
            text = "A file that may hold part of this record could not be read."
            self.tally.lost.add(Gap("unread", EVERYTHING - PATIENT, text))
        elif document.data.endswith(b"\n"):
            own = _TYPE.search(document.data)
            kind = own[1].decode() if own else _kind_named(document.path)
            for subject in subjects or [None]:
                yield Unreadable(subject=Subject(subject), type=kind, cause=cause)


def _problem(document: Document, cause: str) -> Problem:
    return Problem(str(document.path), document.line or 0, cause)


def _kind_named(path: Path) -> str | None:
    """By a file name such as Condition.000.ndjson."""
    named = [word for word in _FILE_TYPE.findall(path.name) if searches_for_type(word)]
    return named[0] if len(named) == 1 else None
