"""What is known of a source as a whole, and what follows from that for everybody in it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import Fact, Gap, Medicine, Person, RecordItem
from fhir_mapping.searches import (
    CONDITIONS,
    EVERYTHING,
    MEDICINES,
    OBSERVATIONS,
    PATIENT,
    described,
    searches_for_type,
)

HOOK_REQUEST = "hook request"
"""Saved hook requests are counted under this name, beside the resource types."""

_LOST_FILE = Gap(
    "unread", EVERYTHING - PATIENT, "A file that may hold part of this record could not be read."
)
_NO_ORDERS = Gap(
    "unread",
    MEDICINES,
    "The export holds some medication statements and no orders. "
    "Export the orders too or, if the EHR keeps none, run cohort once with --accept-counts.",
)


@dataclass
class Tally:
    """Counts of what was read. They stay small, and the tallies of a source's parts add up.

    A *whole record* is a Bundle or hook request that holds a Patient with their resources. All
    else is *loose*: NDJSON lines, single resources, and Bundles of one type of resource.
    """

    counts: Counter[str] = field(default_factory=Counter)
    """The resources that were used, by type."""
    loose: Counter[str] = field(default_factory=Counter)
    """The same counts, of the resources that were not in a whole record."""
    in_files: defaultdict[Path, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """The lines of each NDJSON file by type, including any that were superseded."""
    whole_records: int = 0
    superseded: int = 0
    """How many copies were left out for a newer one, or because they were deleted."""
    deletions: int = 0
    has_a_history: bool = False
    """Whether a whole record repeats an id within itself."""
    lost_a_json_file: bool = False
    may_state_an_anticoagulant: bool = False
    """Whether a medication statement names one, or names its drug only by reference."""
    keeps_no_orders: bool = False
    """Whether the user has said that the statements are all that the source has."""
    unowned_gaps: set[Gap] = field(default_factory=set)
    """What is left unknown by the resources that name no patient."""
    mentioned: set[str] = field(default_factory=set)
    """Two patient ids at most, which is enough to tell one patient from several."""
    known: set[str] = field(default_factory=set)
    """Two ids at most, of those that have a Patient."""

    def note_patients(self, mentioned: Iterable[str], known: Iterable[str]) -> None:
        """Note the ids that any resource named, and those that have a Patient."""
        for seen, more in ((self.mentioned, mentioned), (self.known, known)):
            for key in more:
                if len(seen) == 2:
                    break
                seen.add(key)

    def note_unowned(self, items: Iterable[RecordItem]) -> None:
        self.unowned_gaps |= {
            item if isinstance(item, Gap) else _whose_unknown(item)
            for item in items
            if isinstance(item, Gap | Fact | Person)
        }

    def note_statements(self, items: Iterable[object]) -> None:
        self.may_state_an_anticoagulant |= any(
            type(item) is Medicine
            and item.kind == "statement"
            and (item.medication or not item.concepts.isdisjoint(ORAL_ANTICOAGULANTS))
            for item in items
        )

    def add(self, other: "Tally") -> None:
        self.counts += other.counts
        self.loose += other.loose
        for path, counts in other.in_files.items():
            self.in_files[path] += counts
        self.whole_records += other.whole_records
        self.superseded += other.superseded
        self.deletions += other.deletions
        self.has_a_history |= other.has_a_history
        self.lost_a_json_file |= other.lost_a_json_file
        self.may_state_an_anticoagulant |= other.may_state_an_anticoagulant
        self.unowned_gaps |= other.unowned_gaps
        self.note_patients(other.mentioned, other.known)

    @property
    def is_one_patient(self) -> bool:
        """Whether the source is about one patient, who then owns any resource that names nobody."""
        return len(self.mentioned) == len(self.known) == 1

    @property
    def has_loose_records(self) -> bool:
        """Whether anything about patients was found outside the whole records."""
        return any(searches_for_type(kind) or kind == "Unreadable" for kind in self.loose)

    @property
    def needs_versions_compared(self) -> bool:
        """Whether copies may compete although no fingerprint is repeated.

        The resources inside a whole record have none, since their ids may be local to it.
        """
        has_others = self.has_loose_records or self.deletions > 0
        return self.has_a_history or (self.whole_records > 0 and has_others)

    def lacking(self, unsupported: Collection[str]) -> list[Gap]:
        """Return a gap for each main type of resource that an export lacks altogether.

        This is the one statement of what an input with no medicines means. A whole record with
        none is of somebody who takes none, as are a few JSON files about one patient. An export
        with none has lost a file, and so has one with no diagnoses or no results.
        """
        is_ndjson = any(counts["Patient"] for counts in self.in_files.values())
        is_in_pages = self.loose["Patient"] > 1 and len(self.known) > 1
        if not is_ndjson and not is_in_pages:
            return []
        present = frozenset().union(*map(searches_for_type, self.loose.keys() - {"Bundle"}))
        never_kept = frozenset().union(*map(searches_for_type, unsupported))
        gaps = [
            Gap("unread", kind, f"The export holds no {described(kind)} at all.")
            for kind in (CONDITIONS, OBSERVATIONS, MEDICINES)
            if kind.isdisjoint(present) and not kind <= never_kept
        ]
        if self.has_only_statements and not (self.keeps_no_orders or self._statements_look_whole):
            gaps.append(_NO_ORDERS)
        return gaps

    @property
    def has_only_statements(self) -> bool:
        return self.loose["MedicationStatement"] > 0 and not self.loose["MedicationRequest"]

    @property
    def _statements_look_whole(self) -> bool:
        """Our rule. Where they are an EHR's whole list, they are many and hold prescribed drugs."""
        are_many = self.loose["MedicationStatement"] >= self.loose["Patient"]
        return are_many and (self.may_state_an_anticoagulant or self.is_one_patient)

    def for_everybody(self, unowned: Iterable[RecordItem]) -> list[RecordItem]:
        """Return what goes into every record. `unowned` is read only if there is one patient."""
        items = [*(unowned if self.is_one_patient else self.unowned_gaps)]
        # In a folder with a file for each patient, a lost file is some other patient's.
        is_a_file_each = self.whole_records > 1 and not self.has_loose_records
        return [*items, _LOST_FILE] if self.lost_a_json_file and not is_a_file_each else items


def _whose_unknown(item: Fact | Person) -> Gap:
    sources = (
        searches_for_type(item.reference.partition("/")[0]) if isinstance(item, Fact) else PATIENT
    )
    return Gap("skipped", sources, f"Some {described(sources)} do not say whose they are.")


def has_a_patient(items: Collection[object]) -> bool:
    """Whether these items include a Patient, or the gap left by one that could not be read."""
    kinds = set(map(type, items))
    if Person in kinds:
        return True
    return Gap in kinds and any(type(item) is Gap and _stands_for_a_patient(item) for item in items)


def _stands_for_a_patient(gap: Gap) -> bool:
    if gap.kind == "skipped":
        return gap.sources == PATIENT
    return gap.kind == "unread" and gap.sources >= PATIENT
