"""What a server's search cannot do. It is learnt from refusals, and remembered for a while."""

import re
import threading
from collections.abc import Collection
from enum import StrEnum

from cachetools import TTLCache

REMEMBERED_SECONDS = 3600
_MOST_REMEMBERED = 4096


class Feature(StrEnum):
    """Something that a search does unless the server lacks it."""

    SORT = "_sort"
    COUNT = "_count"
    DATE = "date"
    INCLUDE = "_include"
    IDS = "_id"
    COMBO_CODE = "combo-code"
    """Without it, a component is found only in a panel whose own code is asked for."""
    BARE_CODES = "bare-codes"
    """Codes with no system, which match however the record spells the system."""
    MISSING = ":missing"
    NO_INTENT = "no-intent"
    """A search for MedicationRequests that does not name their intents."""
    NO_CATEGORY = "no-category"
    """A search for Conditions or Observations that names no category or code."""


Features = frozenset[Feature]

_NAMED_AS = {
    Feature.SORT: r"_sort\b",
    Feature.COUNT: r"_count\b",
    Feature.DATE: r"(?<![\w=-])(date|effective-time)\b",
    Feature.INCLUDE: r"_include\b",
    Feature.IDS: r"\b_id\b",
    Feature.COMBO_CODE: "combo-code",
    Feature.MISSING: ":missing|value-quantity",
    Feature.NO_INTENT: r"\bintent\b",
    Feature.NO_CATEGORY: r"\bcategory\b",
}
# HAPI ends its complaint with a list of the parameters that it does take.
_LIST_OF_VALID = re.compile(r"\b(valid|allowed|supported) (search )?param\w*( for| are|:)", re.I)
_OFTEN_LACKING = (Feature.COMBO_CODE, Feature.SORT, Feature.INCLUDE)

_lacking: TTLCache[tuple[str, str], Features] = TTLCache(_MOST_REMEMBERED, REMEMBERED_SECONDS)
_lock = threading.Lock()


def lacking(base: str, resource_type: str) -> Features:
    """What this server has lately been found to lack, in searches for this type."""
    with _lock:
        return _lacking.get((base, resource_type), frozenset())


def remember(base: str, resource_type: str, features: Features) -> None:
    with _lock:
        known = _lacking.get((base, resource_type), frozenset())
        if not features <= known:
            _lacking[base, resource_type] = known | features


def blamed(used: Features, complaint: str) -> Feature | None:
    """Returns the feature that a refusal names, if it names just one of those used."""
    complaint = _LIST_OF_VALID.split(complaint)[0]
    named = {f for f in used if f in _NAMED_AS and re.search(_NAMED_AS[f], complaint)}
    if named == {Feature.SORT, Feature.DATE}:
        return Feature.SORT  # as in "cannot _sort by date"
    return named.pop() if len(named) == 1 else None


def next_guess(used: Features, tried: Collection[Features]) -> Features | None:
    """Returns what to leave out next when a refusal names nothing, or None if all has been tried.

    The likeliest come first, and as little as possible is given up.
    """
    often = used.intersection(_OFTEN_LACKING)
    demands = used & {Feature.NO_INTENT, Feature.NO_CATEGORY}
    guesses = [
        demands,
        *(frozenset({feature}) for feature in _OFTEN_LACKING if feature in used),
        often,
        often | demands,
        *(frozenset({feature}) for feature in Feature if feature in used),
        used - {Feature.BARE_CODES, Feature.NO_CATEGORY},
        used,
    ]
    return next((guess for guess in guesses if guess and guess not in tried), None)
