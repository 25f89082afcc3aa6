"""The maps, indexed by code and by name."""

import csv
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fhir_mapping.terminology.equivalents import equivalents, system_named_in
from fhir_mapping.terminology.mentions import Mentions
from fhir_mapping.terminology.names import Phrases, medicines_in, name_key, words
from fhir_mapping.terminology.systems import (
    HIERARCHICAL,
    NAME,
    NATIONAL_ICD10,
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
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 32_768, 300

_Value = TypeVar("_Value")


class Entry(NamedTuple):
    """A row of a map. `system` is a short name, `name`, or the URI of a site's own system."""

    system: str
    code: str
    display: str


Maps = Mapping[str, Sequence[Entry]]
_Table = dict[str, frozenset[str]]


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

        self._listed, self._displays = _tables(maps)
        self._unlisted, _ = _tables(self._excluded)
        self._system = _by_text(self._resolve)
        self.concepts = self._by_coding(self._find)
        """The concepts of a system and code, spelt as the record has them."""
        self.identifies_medicine = self._by_coding(self._identifies)
        """Whether a medicine with this coding and no drug concept is none of our drugs."""
        self.is_standard = self._by_coding(_is_standard)
        """Whether a code in no map shows that this is none of our concepts, whatever its text."""
        self.is_covered = self._by_coding(self._is_covered)
        """Whether the code is standard, or the site has mapped its system."""
        self.diagnosis_named = _by_text(lambda text: self._whole_names.get(name_key(text), _NONE))
        """The concepts, other than drugs, that have the whole of this text as a name."""
        self.diagnosis_mentioned = _by_text(lambda text: self._mentions.find(text))
        """The diagnoses named within this text, with no negation, doubt or relative beside them."""
        self.is_plain_english = _by_text(self._is_plain_english)
        """Whether most of this text's words occur in the maps' names, which are English."""
        self.medicine_named = _by_text(lambda text: medicines_in(text, self._medicine_names))
        """The drugs whose ingredient or brand is a word of this text, unless applied locally."""

    def _by_coding(self, find: Callable[[str, str], _Value]) -> Callable[[str | None, str], _Value]:
        """Remembers answers by system URI and code, whose lengths the decoder has limited."""
        known = {*URIS, *self._listed, *self._unlisted}

        @lru_cache(maxsize=_MOST_REMEMBERED)
        def remembered(uri: str | None, code: str) -> _Value:
            system = self._system(uri or "")
            return find(system if system in known else system_named_in(system) or "", code)

        return remembered

    def __reduce__(self) -> tuple[Any, ...]:
        return Terminology, (self._maps, self._excluded, self._aliases)

    def system_name(self, system: str | None) -> str | None:
        """The short name of a standard system, whether or not a map covers it."""
        name = self._system(system or "")
        return name if name in URIS else None

    def knows_system(self, system: str | None) -> bool:
        """Whether any map, ours or the site's, has codes of this system."""
        name = _table_name(self._system(system or ""))
        return name in self._listed or name in self._unlisted or bool(system_named_in(name))

    def is_classification(self, system: str | None) -> bool:
        """Whether it is ICD or the like, whose categories the maps list whole."""
        name = self._system(system or "")
        name = system_named_in(name) or name
        return name in HIERARCHICAL or name == NATIONAL_ICD10

    def display(self, system: str | None, code: str) -> str | None:
        """The listed name of a code, or of the nearest category. WHO's systems have none."""
        given = self._system(system or "")
        for name, each in ((given, code), *equivalents(given, code)):
            displays = self._displays.get(_table_name(name), {})
            for key in reversed(_keys(name, each)):
                if key in displays:
                    return displays[key]
        return None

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

    def _resolve(self, system: str) -> str:
        key = system_key(system)
        return self._aliases.get(key, key)

    def _find(self, system: str, code: str) -> frozenset[str]:
        others = (self._as_listed(*each) for each in equivalents(system, code))
        return self._as_listed(system, code) or _NONE.union(*others)

    def _as_listed(self, system: str, code: str) -> frozenset[str]:
        found = self._in_table(system, code)
        # Oracle sends ICD-10-CM under WHO's URI. WHO's own codes stop at four characters, and
        # the maps list no shorter ICD-10-CM code that means something else to WHO.
        if system == "icd10" and (not found or len(code_key(system, code)) > 4):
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

    def _is_covered(self, system: str, code: str) -> bool:
        return (system not in URIS and system in self._listed) or _is_standard(system, code)

    def _identifies(self, system: str, code: str) -> bool:
        return any(is_medicine_code(*each) for each in equivalents(system, code)) or any(
            concept == OTHER_MEDICINE or is_drug(concept) for concept in self._find(system, code)
        )

    def _own_maps(self, *, drugs: bool) -> Iterator[tuple[str, Sequence[Entry]]]:
        for concept, entries in self._maps.items():
            if is_drug(concept) == drugs and concept != OTHER_MEDICINE:
                yield concept, entries

    @cached_property
    def _whole_names(self) -> _Table:
        names: _Table = {}
        for concept, entries in self._own_maps(drugs=False):
            only = frozenset({concept})
            texts = {code if system == NAME else display for system, code, display in entries}
            for key in filter(None, map(name_key, texts)):
                names[key] = names[key] | only if key in names else only
        for concept, entries in self._excluded.items():
            for key in (name_key(entry.code) for entry in entries if entry.system == NAME):
                names[key] = names.get(key, _NONE) - {concept}
        return names

    def _is_plain_english(self, text: str) -> bool:
        known = [word in self._vocabulary for word in words(name_key(text))]
        return 2 * sum(known) > len(known)

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(words(" ".join(self._whole_names)))

    @cached_property
    def _mentions(self) -> Mentions:
        usual = (name for concept, _ in self._own_maps(drugs=False) for name in self.names(concept))
        return Mentions(self._whole_names, usual)

    @cached_property
    def _medicine_names(self) -> Phrases:
        names: dict[tuple[str, ...], frozenset[str]] = {}
        for concept, _ in self._own_maps(drugs=True):
            for key in map(words, self.names(concept)):
                names[key] = names.get(key, _NONE) | {concept}
        return Phrases(names)


def _is_standard(system: str, code: str) -> bool:
    return any(is_standard_code(*each) for each in equivalents(system, code))


def _by_text(find: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """Remembers answers, except for long texts, which seldom recur and would fill memory."""
    remembered = lru_cache(maxsize=_MOST_REMEMBERED)(find)
    return lambda text: remembered(text) if len(text) <= _LONGEST_REMEMBERED else find(text)


def is_drug(concept: str) -> bool:
    return concept.startswith("drug_")


def entry_key(entry: Entry) -> tuple[str, str]:
    """Returns a key that is the same for any two rows that stand for one code or name."""
    system, code, _ = entry
    if system == NAME:
        return NAME, name_key(code)
    system = _short_name(system)
    return _table_name(system), code_key(system, code)


def _short_name(system: str) -> str:
    return system if system in URIS else system_key(system)


def _table_name(system: str) -> str:
    """dm+d ids are SNOMED CT ids, and CPT is part of HCPCS. Servers send either URI for both."""
    return {"dmd": "snomed", "hcpcs": "cpt"}.get(system, system)


def _tables(maps: Maps) -> tuple[dict[str, _Table], dict[str, dict[str, str]]]:
    """The concepts of each code, and its name, by system."""
    tables: dict[str, _Table] = {}
    displays: dict[str, dict[str, str]] = {}
    for concept, entries in maps.items():
        only = frozenset({concept})
        for given, rows in groupby(entries, itemgetter(0)):
            if given == NAME:
                continue
            system = _short_name(given)
            table = tables.setdefault(_table_name(system), {})
            names = displays.setdefault(_table_name(system), {})
            for _, code, display in rows:
                key = code_key(system, code)
                table[key] = table[key] | only if key in table else only
                if display:
                    names[key] = display
    return tables, displays


def _keys(system: str, code: str) -> list[str]:
    """Returns the keys that a code may be listed under, from its widest category to itself."""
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
