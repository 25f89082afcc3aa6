"""What is known of an input as a whole, and what follows from that for everybody in it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from msgspec import Struct

from fhir_mapping.facts.model import Fact, Gap, Person, RecordItem
from fhir_mapping.searches import (
    CONDITIONS,
    MEDICINES,
    OBSERVATIONS,
    PATIENT,
    described,
    searches_for_type,
)

HOOK_REQUEST = "hook request"
"""Counted beside the resource types."""


class Problem(Struct, frozen=True, order=True, gc=False):
    """Something that was skipped. It holds no chart content."""

    path: str
    line: int
    """0 for a whole file."""
    cause: str

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.cause}"


@dataclass
class Tally:
    """It stays small however large the input, and the tallies of its parts add up."""

    counts: Counter[str] = field(default_factory=Counter)
    """Resources by type."""
    lost: set[Gap] = field(default_factory=set)
    """Whole JSON files that could not be read."""
    untold: set[Gap] = field(default_factory=set)
    """What the resources that name no patient leave unknown."""
    whole_records: int = 0
    """Files that each hold a Patient with their resources."""
    parts: int = 0
    """All other documents."""
    mentioned: set[str] = field(default_factory=set)
    """Two patient ids at most: enough to tell one patient from several."""
    known: set[str] = field(default_factory=set)
    """The same, of the ids that have a Patient."""

    def note(
        self,
        items: Mapping[str, list[RecordItem]],
        untold: Iterable[RecordItem],
        subjects: Iterable[str],
    ) -> None:
        """`subjects` are patients who were mentioned, and who may have no items."""
        self._meet(
            {*islice(items, 2), *islice(subjects, 2)},
            (key for key in items if is_known(items[key])),
        )
        self.untold |= {
            item if isinstance(item, Gap) else _whose_unknown(item)
            for item in untold
            if isinstance(item, Gap | Fact | Person)
        }

    def add(self, other: "Tally") -> None:
        self.counts += other.counts
        self.lost |= other.lost
        self.untold |= other.untold
        self.whole_records += other.whole_records
        self.parts += other.parts
        self._meet(other.mentioned, other.known)

    def _meet(self, mentioned: Iterable[str], known: Iterable[str]) -> None:
        self.mentioned = {*islice({*self.mentioned, *islice(mentioned, 2)}, 2)}
        self.known = {*islice({*self.known, *islice(known, 2)}, 2)}

    @property
    def is_one_patient(self) -> bool:
        """Then whatever names no patient is theirs, and is no problem."""
        return len(self.mentioned) == len(self.known) == 1

    def absent_kinds(self, unsupported: Iterable[str] = ()) -> list[Gap]:
        """An export with no medicines at all has lost a file: not everybody is untreated."""
        if self.counts[HOOK_REQUEST] and not self.parts:
            return []  # each says for itself which searches were answered
        present = frozenset().union(*map(searches_for_type, self.counts.keys() - {"Bundle"}))
        never_kept = frozenset().union(*map(searches_for_type, unsupported))
        return [
            Gap("unread", kind, f"The export holds no {described(kind)} at all.")
            for kind in (CONDITIONS, OBSERVATIONS, MEDICINES)
            if kind.isdisjoint(present) and not kind <= never_kept
        ]

    def shared(self, untold: Iterable[RecordItem]) -> list[RecordItem]:
        """What goes into everybody's record. `untold` is read only if there is one patient."""
        # In a folder with a file for each patient, a lost file is some other patient's.
        lost = self.lost if self.parts or self.whole_records < 2 else ()
        return [*(untold if self.is_one_patient else self.untold), *lost]


def _whose_unknown(item: Fact | Person) -> Gap:
    sources = (
        searches_for_type(item.reference.partition("/")[0]) if isinstance(item, Fact) else PATIENT
    )
    return Gap("skipped", sources, f"Some {described(sources)} do not say whose they are.")


def is_known(items: Collection[RecordItem]) -> bool:
    """Whether there is a patient here, rather than stray resources that mention one."""
    kinds = set(map(type, items))
    return Person in kinds or (
        Gap in kinds
        and any(type(i) is Gap and i.kind != "caveat" and _of_patient(i) for i in items)
    )


def _of_patient(gap: Gap) -> bool:
    return gap.sources >= PATIENT and (gap.kind == "unread" or gap.sources == PATIENT)
