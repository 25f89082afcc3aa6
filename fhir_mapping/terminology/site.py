"""The maps with a site's own codes added and removed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from fhir_mapping.terminology.changes import Change, csv_changes
from fhir_mapping.terminology.implications import with_narrower, with_wider
from fhir_mapping.terminology.index import (
    OTHER_MEDICINE,
    Entry,
    Terminology,
    default_maps,
    default_terminology,
    entry_key,
    is_drug,
)
from fhir_mapping.terminology.names import words
from fhir_mapping.terminology.systems import HIERARCHICAL, NAME, URIS, code_fault, system_key
from fhir_mapping.terminology.tables import SiteFileError

__all__ = ["SiteFileError", "load_terminology"]

_SCIENTIFIC = re.compile(r"\d[.,]\d+E\+?\d+|\dE\+\d+", re.IGNORECASE)
_Key = tuple[str, str]


def load_terminology(code_files: Sequence[Path], system_aliases: Mapping[str, str]) -> Terminology:
    """Applies CSV, ValueSet and ConceptMap files in order. Raises SiteFileError."""
    if not code_files and not system_aliases:
        return default_terminology()
    draft = _Draft({uri: _alias_target(uri, target) for uri, target in system_aliases.items()})
    for path in code_files:
        if path.suffix.lower() == ".json":
            from fhir_mapping.terminology.fhir_files import fhir_changes

            draft.apply(fhir_changes(path, draft.terminology()), typed_by_hand=False)
        else:
            draft.apply(csv_changes(path), typed_by_hand=True)
    return draft.terminology()


def _alias_target(uri: str, target: str) -> str:
    name = system_key(target)
    if name not in URIS or not system_key(uri):
        raise SiteFileError(
            f"system_aliases, {uri!r}",
            f"an alias maps a URI to one of {', '.join(URIS)} or its URI, not to {target!r}.",
        )
    return name


class _Draft:
    """The maps while they are being changed."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = {system_key(uri): name for uri, name in aliases.items()}
        self._maps = dict(default_maps())
        self._edited: dict[str, dict[_Key, Entry]] = {}
        self._excluded: dict[str, dict[_Key, Entry]] = {}

    def terminology(self) -> Terminology:
        edited = {concept: sorted(rows.values()) for concept, rows in self._edited.items()}
        excluded = {concept: sorted(rows.values()) for concept, rows in self._excluded.items()}
        return Terminology(self._maps | edited, excluded, self._aliases)

    def apply(self, changes: Iterable[Change], *, typed_by_hand: bool) -> None:
        """Applies one file. The wider code goes first, so the order of rows does not matter."""
        first_seen: dict[tuple[str, _Key], tuple[Change, Entry]] = {}
        for change in changes:
            concept, entry = self._concept(change), self._entry(change)
            earlier, _ = first_seen.setdefault((concept, entry_key(entry)), (change, entry))
            if earlier.remove != change.remove:
                raise SiteFileError(change.where, f"this undoes {earlier.where}.")
        for (concept, key), (change, entry) in sorted(first_seen.items(), key=_widest_first):
            if not change.remove:
                for each in with_wider(concept):
                    self._set(each, key, entry, remove=False)
                continue
            if typed_by_hand and not self._holds(concept, key) and not _named(concept, entry):
                raise SiteFileError(
                    change.where, f"{entry.code} is not in {concept}, so it cannot be removed."
                )
            for each in with_narrower((concept,)):
                self._set(each, key, entry, remove=True)

    def _rows(self, concept: str) -> dict[_Key, Entry]:
        if concept not in self._edited:
            self._edited[concept] = {entry_key(row): row for row in self._maps.get(concept, ())}
        return self._edited[concept]

    def _holds(self, concept: str, key: _Key) -> bool:
        rows = self._rows(concept)
        if key in rows or key in self._excluded.get(concept, ()):
            return True
        return key[0] in HIERARCHICAL and any(_covers(k, key) or _covers(key, k) for k in rows)

    def _set(self, concept: str, key: _Key, entry: Entry, *, remove: bool) -> None:
        listed, excluded = self._rows(concept), self._excluded.setdefault(concept, {})
        gains, loses = (excluded, listed) if remove else (listed, excluded)
        for covered in [k for k in loses if _covers(key, k)] if key[1].endswith("*") else ():
            del loses[covered]
        loses.pop(key, None)
        gains.setdefault(key, entry)

    def _concept(self, change: Change) -> str:
        concept = "_".join(change.concept.lower().replace("-", " ").split())
        if concept in self._maps or concept == OTHER_MEDICINE:
            return concept
        close = get_close_matches(concept, self._maps, n=1)
        hint = (
            f"Did you mean {close[0]}?" if close else "`riskcards terminology lookup` lists them."
        )
        raise SiteFileError(change.where, f"there is no concept {change.concept!r}. {hint}")

    def _entry(self, change: Change) -> Entry:
        where, _, uri, code, display, _ = change
        if not uri or not code:
            raise SiteFileError(where, f"the {'code' if uri else 'system'} is empty.")
        system = self._aliases.get(system_key(uri), system_key(uri))
        if system == NAME:
            if not words(code) and is_drug(self._concept(change)):
                raise SiteFileError(where, f"the medicine name {code!r} has no letters.")
            return Entry(NAME, code, "")
        if system not in URIS and ":" not in uri and not uri[0].isdigit():
            raise SiteFileError(
                where, f"the system {uri!r} is not a URI, nor one of {NAME}, {', '.join(URIS)}."
            )
        fault = "is in scientific notation" if _SCIENTIFIC.fullmatch(code) else None
        if fault := fault or code_fault(system, code):
            raise SiteFileError(
                where,
                f"the code {code!r} {fault}. A spreadsheet rounds long numbers and turns some "
                "codes into dates: format the column as text and enter the code again.",
            )
        if code.endswith("*") and system not in HIERARCHICAL:
            raise SiteFileError(where, "only ICD, OPCS-4 and ATC codes may end in *.")
        return Entry(system if system in URIS else uri, code, " ".join(display.split()))


def _named(concept: str, entry: Entry) -> bool:
    name = entry.code if entry.system == NAME else entry.display
    return concept in default_terminology().diagnosis_named(name)


def _widest_first(item: tuple[tuple[str, _Key], object]) -> tuple[int, bool]:
    code = item[0][1][1]
    return len(code.removesuffix("*")), not code.endswith("*")


def _covers(category: _Key, key: _Key) -> bool:
    return (
        category[0] == key[0] and category[1].endswith("*") and key[1].startswith(category[1][:-1])
    )
