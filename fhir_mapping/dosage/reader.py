"""Settles a dose from everything that the directions and the product claim."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from fhir_mapping.dosage.model import Claims, Dose, Says, pooled
from fhir_mapping.dosage.product import read_product
from fhir_mapping.dosage.quantities import amount
from fhir_mapping.dosage.structured import read_dosages

# Our limits. A larger count is more likely a dose that has lost its unit: "5" for 5 mg.
MAX_ITEMS_A_DOSE = 4
MAX_DOSES_A_DAY = 24


def read_dose(
    dosage: msgspec.Raw | bytes, product_names: Sequence[str], strength_mg: float | None = None
) -> Dose:
    """Read the JSON of `dosageInstruction`, or a statement's `dosage`. Never raises.

    `strength_mg` is that of one tablet or syringe. Directions that say how often and give no
    amount mean one of them. Tapers, ranges, starter packs, alternate days, "as directed" and
    sources that contradict each other leave the dose unclear.
    """
    products = [read_product(name) for name in product_names]
    sources = [_together(read_dosages(dosage)), *(product.claims for product in products)]
    if strength_mg is not None and 0 < strength_mg < math.inf:
        sources.append(Claims(strengths=frozenset([amount(strength_mg, "mg")])))
    claims = pooled(sources)
    says = claims.says

    # Names that disagree, or a starter pack, leave the product itself in doubt.
    strengths = _agreed(claims.strengths)
    if any(Says.UNREAD in product.claims.says for product in products):
        strengths = None
    per_ml = _agreed(pair for product in products for pair in product.per_ml) or {}
    once = Says.ONCE in says
    clear = (
        not says & (Says.UNREAD | Says.VAGUE)
        and len(claims.per_day) + once <= 1
        and all(1 <= n <= MAX_DOSES_A_DAY and n % 1 == 0 for n in claims.per_day)
    )
    each = _each(claims, strengths, per_ml) if clear else None
    unread = each is None and bool(claims.amounts or claims.per_day or Says.UNREAD in says)
    each, strengths = each or {}, strengths or {}
    regular = clear and Says.AS_NEEDED not in says
    per_day = float(min(claims.per_day)) if regular and claims.per_day else None
    return Dose(
        strength_mg=strengths.get("mg"),
        strength_units=strengths.get("units"),
        each_mg=each.get("mg"),
        each_units=each.get("units"),
        relative=max(((each[u], u) for u in each if "/" in u), key=lambda p: p[1], default=None),
        per_day=per_day,
        items_per_day=each["item"] * per_day if per_day and "item" in each else None,
        as_needed=Says.AS_NEEDED in says,
        once=once and not claims.per_day and Says.UNREAD not in says,
        less_than_daily=Says.LESS_THAN_DAILY in says and not claims.per_day,
        topical=Says.TOPICAL in says and Says.SYSTEMIC not in says,
        flush=Says.FLUSH in says,
        unread=unread,
    )


def _together(dosages: list[Claims]) -> Claims:
    """Combine several Dosages, if each gives the same amount at its own time of day."""
    claims = pooled(dosages)
    parts = [d for d in dosages if d.amounts or d.per_day or Says.UNREAD in d.says]
    if len(parts) <= 1:
        return claims
    says = claims.says
    # A regular medicine with extra doses as needed is still taken regularly.
    for flag in (Says.AS_NEEDED, Says.ONCE):
        if not all(flag in part.says for part in parts):
            says &= ~flag
    if (
        says == claims.says
        and len(claims.times) == sum(len(part.times) for part in parts)
        and all(p.amounts == claims.amounts and p.per_day == {len(p.times)} for p in parts)
    ):
        return msgspec.structs.replace(claims, per_day=frozenset([len(claims.times)]))
    # Two doses that alternate are taken every day.
    return Claims(says=says & ~Says.LESS_THAN_DAILY | Says.UNREAD)


def _agreed(amounts: Iterable[tuple[float, str]]) -> dict[str, float] | None:
    """Return the value for each unit, or None if a unit has two."""
    values: dict[str, float] = {}
    for value, unit in amounts:
        if not 0 < value < 1e9 or values.setdefault(unit, value) != value:
            return None
    return values


def _each(
    claims: Claims, strengths: dict[str, float] | None, per_ml: dict[str, float]
) -> dict[str, float] | None:
    """Return one dose in every unit that can be worked out, or None if the sources disagree."""
    stated = _agreed(claims.amounts)
    if stated is None:
        return None
    if not stated and claims.per_day and strengths:
        if Says.STRANGE_WORDS in claims.says:
            return None
        stated = {"item": 1.0}
    count = stated.get("item")
    if count is not None and (count > MAX_ITEMS_A_DOSE or count % 0.25):
        return None
    measured = "mg" in stated or "units" in stated
    if strengths is None:
        return None if measured else stated
    if measured and not strengths and Says.NEEDS_STRENGTH in claims.says:
        return None

    derived = [(value, unit) for unit, value in stated.items()]
    if count is not None:
        derived += [amount(count * size, unit) for unit, size in strengths.items()]
    if "ml" in stated:
        derived += [(round(stated["ml"] * size, 2), unit) for unit, size in per_ml.items()]
    each = _agreed(derived)
    if each is None or count is not None:
        return each
    for unit in strengths.keys() & each.keys():
        items = round(each[unit] / strengths[unit], 6)
        if per_ml:
            items = math.ceil(items)  # what is left in a syringe is thrown away
        elif items % 0.5:
            return None  # 15 mg cannot be taken as 20 mg tablets
        each["item"] = float(items)
    return each
