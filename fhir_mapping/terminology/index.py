"""The maps, indexed by code and by name."""

import csv
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fhir_mapping.terminology.names import Phrases, medicines_in, name_key, words
from fhir_mapping.terminology.systems import (
    HIERARCHICAL,
    NAME,
    URIS,
    code_key,
    is_medicine_code,
    is_standard_code,
    system_key,
)

MAPS = Path(__file__).with_name("maps")
OTHER_MEDICINE = "other_medicine"
"""Where a site maps its own code for a medicine that is in none of the drug maps."""
REMOVED = "removed_by_site"
"""What is left of a code that a site took out. Having matched, it is not tried by name."""

_NONE: frozenset[str] = frozenset()
_LONGEST_CATEGORY = 7

_Key = TypeVar("_Key", bound=str | None)
_Value = TypeVar("_Value")


class Entry(NamedTuple):
    """A row of a map. `system` is a short name, `name`, or the URI of a site's own system."""

    system: str
    code: str
    display: str


Maps = Mapping[str, Sequence[Entry]]
_Table = dict[str, frozenset[str]]


class _Memo(dict[_Key, _Value]):
    """A cache whose hit costs one subscript. It forgets everything when it is full."""

    MOST_KEYS = 20_000
    LONGEST_KEY = 300

    def __init__(self, compute: Callable[[_Key], _Value]) -> None:
        self._compute = compute

    def __missing__(self, key: _Key) -> _Value:
        value = self._compute(key)
        if len(self) >= self.MOST_KEYS:
            self.clear()
        if key is None or len(key) <= self.LONGEST_KEY:
            self[key] = value
        return value


class Terminology:
    """Answers which concepts a code or a name stands for. Safe to share between threads.

    `excluded` holds what a site removed, which a listed category may still cover. `aliases`
    gives the short name of the standard system that a local URI stands for.
    """

    def __init__(
        self, maps: Maps, excluded: Maps | None = None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self._maps = maps
        self._excluded = excluded or {}
        self._aliases = {system_key(uri): name for uri, name in (aliases or {}).items()}
        self.concept_ids = frozenset(maps)

        self._listed = _tables(maps)
        self._unlisted = _tables(self._excluded)
        self._system = _Memo[str | None, str](self._resolve)
        self.by_system = self._by_coding(self._find)
        """`by_system[system][code]` is `concepts(system, code)` without the cost of a call."""
        self._diagnoses = _Memo[str, frozenset[str]](
            lambda text: self._whole_names.get(name_key(text), _NONE)
        )
        self._medicines = _Memo[str, frozenset[str]](
            lambda text: medicines_in(text, self._medicine_names)
        )
        self._identified = self._by_coding(self._identifies)
        self._standard = self._by_coding(is_standard_code)

    def _by_coding(
        self, compute: Callable[[str, str], _Value]
    ) -> _Memo[str | None, _Memo[str, _Value]]:
        """Remembers answers by system, then code. Unknown systems share one table."""
        systems = {*URIS, *self._listed, *self._unlisted, ""}
        tables = {system: _Memo[str, _Value](partial(compute, system)) for system in systems}
        return _Memo(lambda uri: tables.get(self._system[uri], tables[""]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Terminology, (self._maps, self._excluded, self._aliases)

    def concepts(self, system: str | None, code: str) -> frozenset[str]:
        """The concepts of a coding, with its system and code spelt as the record has them."""
        return self.by_system[system][code]

    def diagnosis_named(self, text: str) -> frozenset[str]:
        """The concepts, other than drugs, that have the whole of this text as a name."""
        return self._diagnoses[text]

    def medicine_named(self, text: str) -> frozenset[str]:
        """The drugs whose ingredient or brand is a word of this text, unless applied locally."""
        return self._medicines[text]

    def identifies_medicine(self, system: str | None, code: str) -> bool:
        """Whether a medicine with this coding and no drug concept is none of our drugs."""
        return self._identified[system][code]

    def is_standard(self, system: str | None, code: str) -> bool:
        """Whether a code in no map shows that this is none of our concepts, whatever its text."""
        return self._standard[system][code]

    def system_name(self, system: str | None) -> str | None:
        """The short name of a standard system, whether or not a map covers it."""
        name = self._system[system]
        return name if name in URIS else None

    def knows_system(self, system: str | None) -> bool:
        """Whether any map, ours or the site's, has codes of this system."""
        name = _table_name(self._system[system])
        return name in self._listed or name in self._unlisted

    def display(self, system: str | None, code: str) -> str | None:
        """The listed name of a code, or of the nearest category. WHO's systems have none."""
        name = self._system[system]
        keys = reversed(_keys(name, code))
        return next(filter(None, (self._displays.get((_table_name(name), k)) for k in keys)), None)

    def codes(self, concept: str) -> Sequence[Entry]:
        """A map's codes, without its names. A code that ends in `*` is a whole category."""
        return [entry for entry in self._maps[concept] if entry.system != NAME]

    def names(self, concept: str) -> Sequence[str]:
        """A map's usual names and abbreviations, or its ingredient and brand words."""
        return [entry.code for entry in self._maps[concept] if entry.system == NAME]

    def excluded(self, concept: str) -> Sequence[Entry]:
        """The codes that the site has taken out of a map."""
        return self._excluded.get(concept, ())

    @staticmethod
    def uri(short_name: str) -> str:
        """The canonical URI of an entry's system. A site's own system is a URI already."""
        return URIS.get(short_name, short_name)

    @cached_property
    def version(self) -> str:
        """A hash of the maps, with the site's changes and aliases."""
        digest = hashlib.sha256(repr(sorted(self._aliases.items())).encode())
        for sign, maps in (("+", self._maps), ("-", self._excluded)):
            for concept in sorted(maps):
                rows = sorted(map("\t".join, maps[concept]))
                digest.update("\n".join([sign + concept, *rows, ""]).encode())
        return digest.hexdigest()[:12]

    def _resolve(self, system: str | None) -> str:
        key = system_key(system or "")
        return self._aliases.get(key, key)

    def _find(self, system: str, code: str) -> frozenset[str]:
        found = self._in_table(system, code)
        if system != "icd10":
            return found
        # Oracle sends ICD-10-CM under WHO's URI. WHO's own codes stop at four characters, and
        # the maps list no shorter ICD-10-CM code that means something else to WHO.
        if not found or len(code_key(system, code)) > 4:
            return self._in_table("icd10cm", code) or found
        return found

    def _in_table(self, system: str, code: str) -> frozenset[str]:
        listed = self._listed.get(_table_name(system), {})
        unlisted = self._unlisted.get(_table_name(system), {})
        found, removed = _NONE, False
        for key in _keys(system, code):
            if key in listed:
                found |= listed[key]
            if key in unlisted:
                found, removed = found - unlisted[key], True
        return frozenset({REMOVED}) if removed and not found else found

    def _identifies(self, system: str, code: str) -> bool:
        return is_medicine_code(system, code) or any(
            concept == OTHER_MEDICINE or is_drug(concept) for concept in self._find(system, code)
        )

    def _rows(self, *, drugs: bool) -> Iterator[tuple[str, Entry]]:
        for concept, entries in self._maps.items():
            if is_drug(concept) == drugs and concept != OTHER_MEDICINE:
                for entry in entries:
                    yield concept, entry

    @cached_property
    def _whole_names(self) -> _Table:
        names: _Table = {}
        for concept, entry in self._rows(drugs=False):
            if key := name_key(entry.code if entry.system == NAME else entry.display):
                names[key] = names.get(key, _NONE) | {concept}
        for concept, entries in self._excluded.items():
            for key in (name_key(entry.code) for entry in entries if entry.system == NAME):
                names[key] = names.get(key, _NONE) - {concept}
        return names

    @cached_property
    def _medicine_names(self) -> Phrases:
        names: dict[tuple[str, ...], frozenset[str]] = {}
        for concept, entry in self._rows(drugs=True):
            if entry.system == NAME:
                key = words(entry.code)
                names[key] = names.get(key, _NONE) | {concept}
        return Phrases(names)

    @cached_property
    def _displays(self) -> dict[tuple[str, str], str]:
        return {
            entry_key(entry): entry.display
            for entries in self._maps.values()
            for entry in entries
            if entry.display
        }


def is_drug(concept: str) -> bool:
    return concept.startswith("drug_")


def entry_key(entry: Entry) -> tuple[str, str]:
    """The same for any two rows that stand for the same code or name."""
    system, code, _ = entry
    if system == NAME:
        return NAME, name_key(code)
    if system not in URIS:
        system = system_key(system)
    return _table_name(system), code_key(system, code)


def _table_name(system: str) -> str:
    """dm+d ids are SNOMED CT ids, and UK servers send them under either URI."""
    return "snomed" if system == "dmd" else system


def _tables(maps: Maps) -> dict[str, _Table]:
    tables: dict[str, _Table] = {}
    for concept, entries in maps.items():
        only = frozenset({concept})
        for entry in entries:
            if entry.system != NAME:
                system, key = entry_key(entry)
                table = tables.setdefault(system, {})
                table[key] = table[key] | only if key in table else only
    return tables


def _keys(system: str, code: str) -> list[str]:
    """The keys that a code may be listed under, from its widest category to itself."""
    key = code_key(system, code)
    if system not in HIERARCHICAL:
        return [key]
    key = key.removesuffix("*")
    return [*(key[:end] + "*" for end in range(3, min(len(key), _LONGEST_CATEGORY) + 1)), key]


@cache
def default_maps() -> Maps:
    maps = {}
    for path in sorted(MAPS.glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            maps[path.stem] = tuple(map(Entry._make, csv.reader(file)))[1:]
    return maps


@cache
def default_terminology() -> Terminology:
    """The maps as shipped, loaded once."""
    return Terminology(default_maps())
