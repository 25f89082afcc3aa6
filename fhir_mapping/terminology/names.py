"""Matching by name, for entries whose codes say nothing."""

import re
from collections.abc import Iterator, Mapping

_SEMANTIC_TAG = re.compile(
    r" \((?:disorder|finding|situation|procedure|observable entity|regime/therapy|event"
    r"|physical object|qualifier value|ethnic group|morphologic abnormality)\)$"
)
_HYPHEN_IN_WORD = re.compile(r"-(?<=[a-z]-)(?=[a-z])")


def name_key(text: str) -> str:
    """Returns a name without its case, spacing, SNOMED tag, or British ae and oe."""
    name = " ".join(text.casefold().split())
    name = _SEMANTIC_TAG.sub("", name) if ")" in name else name
    name = _HYPHEN_IN_WORD.sub(" ", name) if "-" in name else name
    return name.removesuffix(".").replace("ae", "e").replace("oe", "e").replace("’", "'")


_WORD = re.compile(r"[^\W\d_]+")


def words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


_LOCAL_FORM = re.compile(
    r"\b(?:eyes?|ears?|ophth\w*|ocular|intraocular|otic|topical\w*|top|cutaneous|scalp|creams?"
    r"|gel|emulgel|ointments?|oint|lotion|foam|shampoo|swabs?|pads?|pledgets?|plasters?"
    r"|mouthwash|lozenges?|oromucosal|periodontal|vaginal|flush\w*|lock|heplock)\b"
)
# "Amoxicillin capsules for ear infection", "ibuprofen liquid gel caps".
_SWALLOWED = re.compile(
    r"\b(?:tab(?:let)?s?|cap(?:sule|let)?s?|oral su\w+|oral sol\w+|liqui gel)\b"
)
_WITHOUT = re.compile(r"\bnon aspirin\b|\b(?:aspirin|heparin) free\b")
# These have no local form, so a stray "eye" or "flush" in the text must not hide them.
_ALWAYS_SYSTEMIC = frozenset(
    f"drug_{name}"
    for name in (
        *("warfarin", "acenocoumarol", "phenindione", "phenprocoumon", "lmwh", "fondaparinux"),
        *("apixaban", "rivaroxaban", "edoxaban", "dabigatran"),
        *("aspirin", "antiplatelet_other", "salbutamol", "miconazole_oral"),
    )
)


class Phrases:
    """Finds names, of one word or several, among the words of a text."""

    def __init__(self, concepts: Mapping[tuple[str, ...], frozenset[str]]) -> None:
        self._concepts = dict(concepts)
        self._longest: dict[str, int] = {}
        for name in filter(None, concepts):
            self._longest[name[0]] = max(len(name), self._longest.get(name[0], 0))

    def spans(self, text: tuple[str, ...]) -> Iterator[tuple[int, int, frozenset[str]]]:
        """Where each name starts and ends, with its concepts.

        The longest name wins, so "low molecular weight heparin" is not also "heparin".
        """
        matched_to = 0
        for start, word in enumerate(text):
            if start < matched_to:
                continue
            for length in range(min(self._longest.get(word, 0), len(text) - start), 0, -1):
                if (concepts := self._concepts.get(text[start : start + length])) is not None:
                    matched_to = start + length
                    yield start, matched_to, concepts
                    break

    def find(self, text: tuple[str, ...]) -> frozenset[str]:
        return frozenset().union(*(concepts for _, _, concepts in self.spans(text)))


def medicines_in(text: str, names: Phrases) -> frozenset[str]:
    """Returns the drugs that a medicine's text names, unless its form acts only locally."""
    plain = _WITHOUT.sub("", " ".join(words(text)))
    found = names.find(tuple(plain.split()))
    if found and _LOCAL_FORM.search(plain) and not _SWALLOWED.search(plain):
        return found & _ALWAYS_SYSTEMIC
    # An NSAID patch acts locally; a clonidine patch does not.
    return found - {"drug_nsaid"} if "patch" in plain else found
