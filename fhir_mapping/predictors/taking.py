"""Which medicines a patient is taking on the as-of date, and at what dose."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

import msgspec

from fhir_mapping.dates import When, parse_when
from fhir_mapping.dosage import Dose, heparin_intensity, read_dose
from fhir_mapping.drugs import HEPARINS, ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.resources import NO_PERIOD, Element, Period
from fhir_mapping.timeline import Timeline, newest_first

LAPSED_AFTER_DAYS = 90
SHORTEST_SUPPLY_DAYS = 7
LONGEST_SUPPLY_DAYS = 366
SUPPLY_GRACE_DAYS = 30
VASCULAR_RIVAROXABAN_MG = 2.5


class _Repeat(Element, frozen=True):
    bounds_period: Period = NO_PERIOD


class _Timing(Element, frozen=True):
    repeat: _Repeat = _Repeat()


class _Dosage(Element, frozen=True):
    timing: _Timing = _Timing()


_dosages = msgspec.json.Decoder(tuple[_Dosage, ...]).decode


_LONGEST_REMEMBERED = 4000
_remembered_dose = lru_cache(maxsize=512)(read_dose)


def dose_of(medicine: Medicine) -> Dose:
    """Renewals repeat their directions, and several rules ask about each."""
    short = len(medicine.dosage) + sum(map(len, medicine.names)) <= _LONGEST_REMEMBERED
    read = _remembered_dose if short else read_dose
    return read(medicine.dosage, medicine.names, medicine.strength_mg)


def stated_end(medicine: Medicine) -> When | None:
    """The latest end that it gives, in its own period or in that of its directions."""
    ends = [medicine.ends]
    if b"boundsPeriod" in medicine.dosage:
        try:
            bounds = [
                parse_when(d.timing.repeat.bounds_period.end) for d in _dosages(medicine.dosage)
            ]
        except (msgspec.DecodeError, UnicodeDecodeError):
            bounds = []
        ends += bounds if all(bounds) else []
    return max(filter(None, ends), default=None)


def last_dated(chart: Timeline, medicine: Medicine) -> When | None:
    """Its end if that has passed, else when it was ordered or last stated."""
    end = stated_end(medicine)
    if end and chart.has_happened(end):
        return max(end, medicine.when or end)
    return chart.last_noted(medicine)


def _is_running(chart: Timeline, medicine: Medicine) -> bool:
    end = stated_end(medicine)
    return not end or end.last >= chart.today - (0 if medicine.inpatient else LAPSED_AFTER_DAYS)


def issued_on(chart: Timeline, medicine: Medicine) -> int | None:
    """The day of a completed community supply that is not too old to matter."""
    when = medicine.supply_starts or medicine.when
    if medicine.status != "completed" or not medicine.is_order or medicine.inpatient or not when:
        return None
    longest = (medicine.supply_days or LONGEST_SUPPLY_DAYS) + SUPPLY_GRACE_DAYS
    return when.last if when.last + longest >= chart.today else None


def supply_days(medicine: Medicine) -> float | None:
    if medicine.supply_days or not medicine.quantity:
        return medicine.supply_days
    a_day = dose_of(medicine).items_per_day
    return medicine.quantity / a_day if a_day else None


def covers_today(chart: Timeline, issued: int, days: float) -> bool:
    return days >= SHORTEST_SUPPLY_DAYS and issued + days + SUPPLY_GRACE_DAYS >= chart.today


def not_since_ended(chart: Timeline, concept: str, supplies: list[Medicine]) -> list[Medicine]:
    """Without those ended by a stop or hold, or by a later, different oral anticoagulant."""
    if not supplies:
        return supplies
    stops = [m for m in chart.facts(Medicine, (concept,)) if m.status in ("stopped", "held")]
    stopped_plans = {m.reference.partition("/")[2] for m in stops}
    ended = max((when.last for m in stops if (when := last_dated(chart, m))), default=0)
    if concept in ORAL_ANTICOAGULANTS:
        others = chart.facts(Medicine, [drug for drug in ORAL_ANTICOAGULANTS if drug != concept])
        started = (
            m.when.first - 1 for m in others if m.when and m.status in ("active", "completed")
        )
        ended = max([ended, *started])
    return [
        m
        for m in supplies
        if (issued_on(chart, m) or 0) > ended and stopped_plans.isdisjoint(m.based_on)
    ]


def current(chart: Timeline, concepts: Iterable[str]) -> tuple[Medicine, ...]:
    """Active medicines, and completed supplies (UK issues) that still cover the date."""
    found: list[Medicine] = []
    for concept in concepts:
        if concept not in chart.record.facts:
            continue
        supplies = []
        for medicine in chart.facts(Medicine, (concept,)):
            if medicine.status == "active":
                if _is_running(chart, medicine):
                    found.append(medicine)
            elif (issued := issued_on(chart, medicine)) and covers_today(
                chart, issued, supply_days(medicine) or 0
            ):
                supplies.append(medicine)
        found += not_since_ended(chart, concept, supplies)
    return newest_first(found)


def intensity(
    chart: Timeline, medicine: Medicine
) -> Literal["treatment", "prophylaxis", "unclear"]:
    """Whether an anticoagulant is at a dose that protects in AF."""
    for heparin in HEPARINS:
        if heparin in medicine.concepts:
            weight = chart["weight"].value
            return heparin_intensity(heparin, medicine.names, dose_of(medicine), weight)
    if "drug_rivaroxaban" in medicine.concepts:
        dose = dose_of(medicine)
        if (dose.each_mg or dose.strength_mg) == VASCULAR_RIVAROXABAN_MG:
            return "prophylaxis"
    return "treatment"
