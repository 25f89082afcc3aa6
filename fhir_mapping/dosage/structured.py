"""FHIR's Dosage, R4 or STU3, as claims."""

import re
from collections.abc import Iterator

import msgspec

from fhir_mapping.dosage.model import UNREAD, Claims, Says, pooled
from fhir_mapping.dosage.quantities import MAX_TEXT_LENGTH, amount, normalised
from fhir_mapping.dosage.text import read_text
from fhir_mapping.json_errors import NOT_JSON

_HOURS = {"min": 1 / 60, "h": 1.0, "d": 24.0, "wk": 168.0}
_PARTS_OF_DAY = {
    **dict.fromkeys(["MORN", "WAKE", "CM", "ACM", "PCM"], "morning"),
    **dict.fromkeys(["NOON", "AFT", "CD", "ACD", "PCD"], "noon"),
    **dict.fromkeys(["EVE", "CV", "ACV", "PCV"], "evening"),
    **dict.fromkeys(["NIGHT", "HS", "PHS"], "night"),
}
_TOPICAL_ROUTES = {"6064005", "54485002", "10547007"}  # SNOMED CT: topical, ophthalmic, otic
_TOPICAL_WORDS = {"topical", "cutaneous", "ophthalmic", "ocular", "otic", "auricular"}
_TOPICAL_WORDS |= {"eye", "eyes", "ear", "ears", "scalp", "vaginal", "top", "tp"}
_UNITS = {"item", "ml", "mg", "mcg", "g", "units", "mg/kg", "units/kg", "units/h", "units/kg/h"}
# A pharmacy system may fill the text with what it stocks: "5000 Units / mL- 1mL Vial".
_CONTAINER = re.compile(
    r"(?:[\d.,/() -]|units?|mg|ml){1,60}(?:premix )?(?:vial|syringe|bag|ampule|ampoule)", re.I
)


class _Element(msgspec.Struct, rename="camel", gc=False):
    pass


class _Coding(_Element):
    code: str | None = None
    display: str | None = None


class _Concept(_Element):
    coding: list[_Coding] | None = None
    text: str | None = None

    def words(self) -> list[str]:
        return [text for text in (self.text, *(c.display for c in self.coding or ())) if text]


class _Quantity(_Element):
    value: float | None = None
    comparator: str | None = None
    unit: str | None = None
    code: str | None = None


class _Range(_Element):
    low: _Quantity | None = None
    high: _Quantity | None = None


class _Amounts(_Element):
    dose: _Quantity | None = None  # an administration's
    dose_quantity: _Quantity | None = None
    dose_range: _Range | None = None
    rate_quantity: _Quantity | None = None


class _Period(_Element):
    start: str | None = None
    end: str | None = None


class _Repeat(_Element):
    bounds_period: _Period | None = None
    bounds_duration: _Quantity | None = None
    count: float | None = None
    frequency: float | None = None
    frequency_max: float | None = None
    period: float | None = None
    period_max: float | None = None
    period_unit: str | None = None
    day_of_week: list[str] | None = None
    time_of_day: list[str] | None = None
    when: list[str] | None = None


class _Timing(_Element):
    repeat: _Repeat | None = None
    code: _Concept | None = None


class Dosage(_Amounts):  # STU3 keeps the amounts here, and R4 in doseAndRate
    modifier_extension: list[msgspec.Raw] | None = None
    sequence: int | None = None
    text: str | None = None
    patient_instruction: str | None = None
    additional_instruction: list[_Concept] | None = None
    timing: _Timing | None = None
    as_needed_boolean: bool | None = None
    as_needed_codeable_concept: _Concept | None = None
    route: _Concept | None = None
    site: _Concept | None = None
    dose_and_rate: list[_Amounts] | None = None


_decode = msgspec.json.Decoder(list[Dosage] | Dosage | None, strict=False).decode


def decode_dosages(raw: msgspec.Raw | bytes) -> list[Dosage] | None:
    """Return the Dosages, or None if the JSON has the wrong shape."""
    try:
        decoded = _decode(raw) if len(raw) else None
    except NOT_JSON:
        return None
    return [decoded] if isinstance(decoded, Dosage) else decoded or []


def read_dosages(raw: msgspec.Raw | bytes) -> list[Claims]:
    """Return each Dosage's claims. Steps in a sequence, and malformed JSON, count as unread."""
    dosages = decode_dosages(raw)
    if dosages is None:
        return [UNREAD]
    steps = {dosage.sequence for dosage in dosages} - {None}
    extra = [UNREAD] if len(steps) > 1 else []
    return [pooled([claims_of(dosage), *extra]) for dosage in dosages]


def claims_of(dosage: Dosage) -> Claims:
    return pooled(_claims(dosage))


def _claims(dosage: Dosage) -> Iterator[Claims]:
    if dosage.modifier_extension:
        yield UNREAD
    if dosage.as_needed_boolean or dosage.as_needed_codeable_concept:
        yield Claims(says=Says.AS_NEEDED)
    names_a_container = dosage.dose_and_rate and _CONTAINER.fullmatch(dosage.text or "")
    texts = [None if names_a_container else dosage.text, dosage.patient_instruction]
    for instruction in dosage.additional_instruction or ():
        texts += instruction.words()
    if dosage.timing and (code := dosage.timing.code):
        # The abbreviations that FHIR uses as codes (BID, Q6H, AM, QOD) read as text does.
        codes = [c.code for c in code.coding or () if c.code and c.code[0].isalpha()]
        texts += code.words() or [{"WK": "weekly", "MO": "monthly"}.get(c, c) for c in codes]
    yield from (read_text(text) for text in texts if text)
    if dosage.timing and dosage.timing.repeat:
        yield _repeat(dosage.timing.repeat)
    if place := dosage.route or dosage.site:
        yield _route(place)
    for amounts in (dosage, *(dosage.dose_and_rate or ())):
        if dose := amounts.dose_quantity or amounts.dose:
            yield _quantity(dose)
        if span := amounts.dose_range:
            yield _quantity(span.low) if span.low and span.low == span.high else UNREAD
        # A rate in mL an hour says how fast a dose runs in, not how large it is.
        if amounts.rate_quantity and _unit(amounts.rate_quantity) in ("units/h", "units/kg/h"):
            yield _quantity(amounts.rate_quantity)


def _route(route: _Concept) -> Claims:
    texts = [*route.words(), *(coding.code or "" for coding in route.coding or ())]
    words = {word for text in texts for word in text.lower().replace(",", " ").split()}
    if words & _TOPICAL_WORDS or any(c.code in _TOPICAL_ROUTES for c in route.coding or ()):
        return Claims(says=Says.TOPICAL)
    if words & {"intracatheter", "flush"}:
        return Claims(says=Says.FLUSH)
    return Claims(says=Says.SYSTEMIC if words & {"oral", "subcutaneous"} else Says.NOTHING)


def _unit(quantity: _Quantity) -> str | None:
    spellings = [text for text in (quantity.unit, quantity.code) if text and text != "1"]
    if not spellings:
        return "item"
    known = (normalised(text) for text in spellings if len(text) <= MAX_TEXT_LENGTH)
    return next((unit for unit in known if unit in _UNITS), None)


def _quantity(quantity: _Quantity) -> Claims:
    if quantity.value is None:
        return Claims()
    unit = _unit(quantity)
    if unit is None or quantity.comparator or not 0 < quantity.value < 1e9:
        return UNREAD
    return Claims(amounts=frozenset([amount(quantity.value, unit)]))


def _repeat(repeat: _Repeat) -> Claims:
    if (
        repeat.frequency_max not in (None, repeat.frequency)
        or repeat.period_max not in (None, repeat.period)
        or len(set(repeat.day_of_week or ())) not in (0, 7)
    ):
        return UNREAD
    # Some systems write "one a day" as a count of 1 with a period unit.
    if repeat.count == 1 and not repeat.period_unit:
        return Claims(says=Says.ONCE)
    events = (event.partition(".")[0] for event in repeat.when or ())  # MORN.early
    times = frozenset(_PARTS_OF_DAY[event] for event in events if event in _PARTS_OF_DAY)
    per_day: set[float] = {len(named) for named in (times, set(repeat.time_of_day or ())) if named}
    if repeat.period is not None:
        hours = repeat.period * _HOURS.get(repeat.period_unit or "", 0)
        # A period of over a week is more likely the length of the supply.
        if 24 * (repeat.frequency or 1) < hours <= _HOURS["wk"] and per_day <= {1}:
            return Claims(says=Says.UNREAD | Says.LESS_THAN_DAILY)
        if not 0 < hours <= 24 or repeat.count == 1:
            return UNREAD
        if repeat.frequency is not None or hours != 24 or not per_day:
            per_day.add((1 if repeat.frequency is None else repeat.frequency) * 24 / hours)
    elif repeat.frequency not in (None, 1, *per_day):
        return UNREAD
    return Claims(per_day=frozenset(per_day), times=times)
