"""A drug's state on the as-of date, and the dates that the safety rules ask about."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

from msgspec.structs import replace

from fhir_mapping.dates import When, parse_when
from fhir_mapping.dosage import Dose
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking.directions import dose_of
from fhir_mapping.predictors.taking.spans import GRACE_DAYS, YEAR_DAYS, Says, Span, day_text
from fhir_mapping.predictors.taking.weighing import weighed
from fhir_mapping.timeline import Timeline, latest, newest_first

BREAK_DAYS = 7
"""Our limit. A longer gap between one entry's end and the next one's start is a new start."""


class State(StrEnum):
    TAKING = "taking"
    IN_DOUBT = "in-doubt"
    """The entries conflict, or do not say whether it goes on."""
    HELD = "held"
    STOPPED = "stopped"
    LAPSED = "lapsed"
    """Its last course, supply or order ran out, and nobody recorded a stop."""
    NEVER = "never"


class DrugHistory:
    """One drug's timeline, in systemic forms only. A class is being taken if any member is."""

    def __init__(self, today: int, spans: list[Span]) -> None:
        self._today, self._spans = today, spans
        self._running = [span for span in spans if span.says is Says.RUNS]
        self._deciding = self._running or [span for span in spans if span.says is Says.MAYBE]
        if self._deciding:
            self.state = State.TAKING if self._running else State.IN_DOUBT
        elif spans:
            last = max(spans, key=_last_word)
            self._deciding = [last]
            self.state = {Says.STOP: State.STOPPED, Says.HOLD: State.HELD}.get(
                last.says, State.LAPSED
            )
        else:
            self.state = State.NEVER

    @cached_property
    def entries(self) -> tuple[Medicine, ...]:
        """The entries that the state rests on, newest first."""
        entries = [_shown(span) for span in self._deciding]
        return newest_first(_with_directions(entries) if self._running else entries)

    def other_entries(self, most: int) -> tuple[Medicine, ...]:
        """Returns the newest entries that the state does not rest on, each noting how it ended."""
        deciding = {span.medicine for span in self._deciding}
        past = {span.medicine: span for span in self._spans if span.medicine not in deciding}
        return tuple(_shown(past[entry]) for entry in newest_first([*past])[:most])

    @property
    def last_noted(self) -> int:
        """The last day on which an entry that the state rests on was written, or 0."""
        return max((span.noted for span in self._deciding), default=0)

    @property
    def last_stopped(self) -> int:
        """The day of the latest stop before the present spell began, or 0."""
        began = self.began.first if self.began else 0
        stops = (s.noted for s in self._spans if s.says is Says.STOP and not s.hospital)
        return max((day for day in stops if day < began), default=0)

    @property
    def dose(self) -> Dose | None:
        """The dose in the newest entries being taken, or None if they give none or disagree."""
        doses = [dose_of(entry) for entry in latest(self.entries)] if self._running else []
        amounts = {dose.daily_mg for dose in doses} - {None}
        strengths = {dose.strength_mg for dose in doses} - {None}
        if len(amounts) != 1 or len(strengths) > 1:
            return None
        return next(dose for dose in doses if dose.daily_mg)

    @property
    def began(self) -> When | None:
        """When the present unbroken spell began, as far back as the record goes.

        A renewal or a change of dose is not a new start. None unless it is being taken.
        """
        spell = self._spell()
        return _day(spell[-1].first) if spell else None

    @property
    def dose_began(self) -> When | None:
        """When the present amount and frequency began. None if the dose is unclear."""
        present, began = self.dose, 0
        for span in self._spell() if present else ():
            dose = dose_of(span.medicine)
            if present and (dose.each_mg, dose.per_day) == (present.each_mg, present.per_day):
                began = span.first
            elif dose.daily_mg and began and span.first < began:
                break
        return _day(began)

    @property
    def last_supply(self) -> Medicine | None:
        """The latest issue or dispense."""
        supplies = newest_first([span.medicine for span in self._spans if span.is_supply])
        return supplies[0] if supplies else None

    @property
    def supply_ran_out(self) -> int | None:
        """The day on which the supplies ran out, or will. None if that cannot be told.

        An order written since the last issue is itself a supply, of unknown length. One that
        has never been dispensed, where others were, counts from the day it was written.
        """
        supplies = [span for span in self._spans if span.is_supply]
        dispenses = [span for span in supplies if span.medicine.kind == "dispense"]
        if not supplies:
            return None
        newest = max(supplies, key=lambda span: (span.first, span.last is None))
        if newest.last is None:
            return None
        since = [s for s in self._running if not s.is_supply and s.first > newest.first]
        if not dispenses and any(span.medicine.kind != "plan" for span in since):
            return None
        return max([span.last or 0 for span in supplies] + [span.first for span in since])

    def _spell(self) -> list[Span]:
        """Returns the entries of the present unbroken spell, latest start first."""
        began = min((span.first for span in self._running if span.first), default=0)
        if not began:
            return []
        used = [s for s in self._spans if s.first and s.medicine.status != "not-taken"]
        for span in sorted(used, key=_reach, reverse=True):
            if span.first < began <= _reach(span):
                began = span.first
        spell = [
            span for span in used if began <= span.first <= self._today or span.says is Says.RUNS
        ]
        return sorted(spell, key=lambda span: span.first, reverse=True)


def _reach(span: Span) -> int:
    """Returns the last day on which another entry could start and still continue this one."""
    if span.last is not None:
        return span.last + (GRACE_DAYS if span.is_supply else BREAK_DAYS)
    if span.hospital:
        return span.first + BREAK_DAYS
    # With no recorded end, it is taken to have run until its renewal, which is due yearly.
    lasts = span.medicine.quantity or YEAR_DAYS if span.is_supply else YEAR_DAYS
    return max(span.first, span.noted) + int(min(lasts, YEAR_DAYS)) + GRACE_DAYS


def _last_word(span: Span) -> tuple[int, bool, bool, str]:
    """Orders the entries of a drug that is not being taken. On one day, a stop comes last."""
    ending = span.says in (Says.STOP, Says.HOLD)
    day = span.noted if ending or span.last is None else min(span.noted, span.last)
    return day, ending, span.says is Says.STOP, span.medicine.reference


def _with_directions(entries: list[Medicine]) -> list[Medicine]:
    """Leaves out the doses given, and bare dispenses, where an order says the same and more."""
    ordered = [entry for entry in entries if entry.kind not in ("dispense", "administration")]
    if not ordered or len(ordered) == len(entries):
        return entries
    products = {(entry.ingredient, dose_of(entry).strength_mg) for entry in ordered}

    def adds_something(entry: Medicine) -> bool:
        dose = dose_of(entry)
        if entry.kind == "administration" or not dose.strength_mg:
            return all(ingredient != entry.ingredient for ingredient, _ in products)
        return bool(dose.per_day) or (entry.ingredient, dose.strength_mg) not in products

    supplied = (entry for entry in entries if entry.kind in ("dispense", "administration"))
    return ordered + [entry for entry in supplied if adds_something(entry)]


def _shown(span: Span) -> Medicine:
    """Returns the entry as evidence. One in doubt gets the status `unknown`, whatever it had."""
    medicine = span.medicine
    remark = span.remark
    if remark and medicine.status == "active":
        remark = f"listed as active, {remark}"
    if span.says is Says.MAYBE and medicine.status != "unknown":
        plain = replace(medicine, by_name=False).note
        return replace(medicine, status="unknown", remark=remark or plain)
    return replace(medicine, remark=remark) if remark else medicine


def _day(ordinal: int) -> When | None:
    return parse_when(day_text(ordinal)) if ordinal else None


_NEVER = DrugHistory(0, [])


def history(chart: Timeline, concept: str) -> DrugHistory:
    """Returns the timeline of one drug, or of one class such as `drug_nsaid`."""
    if concept not in chart.record.facts:
        return _NEVER
    if concept not in chart.drugs:
        chart.drugs[concept] = DrugHistory(chart.today, weighed(chart, concept))
    found: DrugHistory = chart.drugs[concept]
    return found


def current(chart: Timeline, concepts: Iterable[str]) -> tuple[Medicine, ...]:
    """Returns the entries for those of these drugs that are being taken, newest first."""
    found: list[Medicine] = []
    for concept in concepts:
        if concept in chart.record.facts:
            drug = history(chart, concept)
            found += drug.entries if drug.state is State.TAKING else ()
    return newest_first(found)
