"""The strength of a product, from names in the styles of RxNorm, dm+d and EHR formularies."""

import re
from functools import lru_cache

import msgspec

from fhir_mapping.dosage.model import UNREAD, Claims, Says
from fhir_mapping.dosage.quantities import MAX_TEXT_LENGTH, NUMBER, amount, normalised
from fhir_mapping.dosage.text import mentions_frequency, read_text

_STRENGTH = re.compile(rf"({NUMBER}) ?(mg|mcg|g|units)\b\)?(?:/({NUMBER})? ?([a-z]+))?")
_VOLUME = re.compile(rf"(?<!/)({NUMBER}) ?ml\b")
_COMBINATION = re.compile(r"\d ?[-/+] ?[\d.]+ ?(?:mg|mcg)\b|\+|[a-z]{2}/(?!item)[a-z]{3}")
_STARTER_PACK = re.compile(r"\b(?:start(?:er)?|initiation|titration|dose ?pac?k)\b|\) pack\b")
_MANY_DOSES = re.compile(r"\b(?:oral|suspension|syrup|multi\w*|vials?|bags?|infusion|premix)\b")
_TOPICAL = re.compile(
    r"\b(?:topical|cutaneous|cream|ointment|gel|lotion|shampoo|foam|ophthalmic|otic|eye|ear)\b"
    r"|^[a-z ]+ [\d.]+ ?%$"  # "ketoconazole 2%"
)
_SWALLOWED = re.compile(r"\b(?:item|oral)\b")
_HALF = re.compile(r"(?<![\d.])0\.5 (?:an? )?item")
_FLUSH = re.compile(r"\b(?:flush\w*|(?:hep)?lock|hepflush|hepsal|patency)\b")


class Product(msgspec.Struct, frozen=True):
    claims: Claims
    per_ml: frozenset[tuple[float, str]] = frozenset()


@lru_cache(maxsize=2048)
def _read(name: str) -> Product:
    text = normalised(name)
    if _STARTER_PACK.search(text):
        return Product(UNREAD)
    says = Says.FLUSH if _FLUSH.search(text) else Says.NOTHING
    if _TOPICAL.search(text) and not _SWALLOWED.search(text):
        says |= Says.TOPICAL

    volumes = {float(volume) for volume in _VOLUME.findall(text)}
    strengths, per_ml = set(), set()
    for value, unit, volume, per in _STRENGTH.findall(text):
        if not float(value):
            return Product(UNREAD)
        if per in ("", "item"):
            strengths.add(amount(float(value), unit))
        elif per == "ml" and float(volume or 1):
            concentration = float(value) / float(volume or 1)
            per_ml.add(amount(concentration, unit))
            if "item" in text or not _MANY_DOSES.search(text):
                # RxNorm: "0.4 ML ... 100 MG/ML". dm+d: "40mg/0.4ml".
                sizes = volumes or ({float(volume)} if volume else set())
                strengths |= {amount(concentration * size, unit) for size in sizes}
    if _COMBINATION.search(text) and not per_ml:
        strengths.clear()

    if mentions_frequency(text) or _HALF.search(text):
        # A medicine typed by hand may carry its own directions: "Eliquis 5 mg BID".
        typed = read_text(name)
        return Product(msgspec.structs.replace(typed, says=typed.says | says), frozenset(per_ml))
    return Product(Claims(strengths=frozenset(strengths), says=says), frozenset(per_ml))


def read_product(name: str) -> Product:
    """Read a name's strength. A combination has none, and a starter pack counts as unread."""
    return _read(name) if len(name) <= MAX_TEXT_LENGTH else Product(UNREAD)
