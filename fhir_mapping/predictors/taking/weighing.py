"""A drug's entries set against each other. The newest evidence wins."""

from bisect import bisect_right
from collections.abc import Mapping

from fhir_mapping.drugs import (
    CLASSES,
    ORAL_ANTICOAGULANTS,
    UNIDENTIFIED,
    VITAMIN_K_ANTAGONISTS,
    drug_name,
)
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking.directions import dose_of, is_systemic
from fhir_mapping.predictors.taking.spans import LAST_FILL_DAYS, Says, Span, day_text, span_of
from fhir_mapping.timeline import Timeline

RECENT_HOLD_DAYS = 30
BETWEEN_SUPPLIES_DAYS = 45
"""Our limit. Another anticoagulant supplied this recently before is taken as well, not instead."""

_OPEN = (Says.RUNS, Says.MAYBE)
_ENDINGS = (Says.STOP, Says.HOLD)


def weighed(chart: Timeline, concept: str) -> list[Span]:
    """Returns a span for each of a drug's systemic entries, after applying stops and switches."""
    spans = [
        span
        for fact in chart.record.facts.get(concept, ())
        if type(fact) is Medicine and is_systemic(fact) and (span := span_of(chart, fact))
    ]
    if any(span.says in _OPEN for span in spans):
        _apply_stops(chart, concept, spans)
        if concept in ORAL_ANTICOAGULANTS:
            _apply_switches(chart, concept, spans)
            if ahead := [s for s in spans if s.says is Says.RUNS and s.first > chart.today]:
                _wait_their_turn(chart, ahead)
    return spans


def _wait_their_turn(chart: Timeline, ahead: list[Span]) -> None:
    """Puts an order that is about to start in doubt, if it follows one that is yet to end.

    So it is with a planned switch, and with the dose that follows a loading dose.
    """
    entries = (m for m in chart.facts(Medicine, ORAL_ANTICOAGULANTS) if m.status == "active")
    ends = [
        span.last
        for span in filter(None, (span_of(chart, entry) for entry in entries))
        if span.says is Says.RUNS and span.last and span.first <= chart.today
    ]
    soonest = min(ends, default=None)
    for span in ahead:
        if soonest and soonest <= span.first:
            span.saying(Says.MAYBE, f"to start on {day_text(span.first)}")


def _apply_stops(chart: Timeline, concept: str, spans: list[Span]) -> None:
    stops = sorted(
        (span for span in spans if span.says in _ENDINGS),
        key=lambda stop: (stop.noted, stop.first, stop.says is Says.STOP, stop.medicine.reference),
    )
    if not stops:
        return
    one_of_many = concept in CLASSES or concept == UNIDENTIFIED
    by_reference = {stop.medicine.reference: stop for stop in stops}
    newest: dict[str, dict[tuple[bool, bool], Span]] = {}
    for stop in stops:
        drug = stop.medicine.ingredient if one_of_many else concept
        if drug:
            newest.setdefault(drug, {})[stop.hospital, _is_hearsay(stop)] = stop
    for span in spans:
        if span.says not in _OPEN or span.medicine.kind == "draft":
            continue
        if own_stop := _own_stop(span, by_reference):
            _end(span, own_stop)
        drug = span.medicine.ingredient if one_of_many else concept
        for stop in newest.get(drug, {}).values():
            if span.says in _OPEN and (span.hospital or not stop.hospital):
                _weigh(chart, span, stop)


def _own_stop(span: Span, stops: Mapping[str, Span]) -> Span | None:
    """Returns a stopped version of this entry, or the stopped order it was supplied under."""
    medicine = span.medicine
    version = stops.get(medicine.reference) if "/" in medicine.reference else None
    if version and version.medicine.when == medicine.when:
        return version
    for order in medicine.based_on if span.is_supply else ():
        stop = stops.get(f"MedicationRequest/{order}")
        if stop and (stop.last is None or stop.last >= span.first):
            return stop
    return None


def _is_hearsay(stop: Span) -> bool:
    """Whether the stop is only a statement by the patient, which the prescriber may not know."""
    return stop.medicine.kind == "statement" and not stop.medicine.based_on


def _weigh(chart: Timeline, span: Span, stop: Span) -> None:
    """Applies a stop or hold to another entry for the same drug, which it may end or doubt."""
    medicine = span.medicine
    if stop.noted < span.noted or not stop.noted:
        return
    standing = medicine.status in ("active", "stopped")
    if stop.noted == span.noted:
        # On the day of a dose change, the old entry stops and the new one starts.
        if not standing and not _strengths_differ(span, stop) and not span.hospital:
            _end(span, stop)
        return
    # An order is often stopped some time after the one that replaces it was written.
    replaced_it = stop.first < span.first and stop.last is not None
    if standing and replaced_it and stop.noted - span.first <= LAST_FILL_DAYS:
        return
    prescribed = standing and medicine.kind != "statement"
    fresh_hold = stop.says is Says.HOLD and stop.noted > chart.today - RECENT_HOLD_DAYS
    # Warfarin is taken as tablets of several strengths, and stopping one changes only the dose.
    is_warfarin_like = not medicine.concepts.isdisjoint(VITAMIN_K_ANTAGONISTS)
    of_another_strength = is_warfarin_like and _strengths_differ(span, stop)
    may_not_apply = (
        (prescribed and (_is_hearsay(stop) or replaced_it))
        or (standing and of_another_strength)
        or not span.noted
    )
    if fresh_hold or not may_not_apply:
        _end(span, stop)
    elif span.says is Says.RUNS:
        span.saying(Says.MAYBE, f"but {_told(stop)}")


def _strengths_differ(span: Span, stop: Span) -> bool:
    strengths = {dose_of(each.medicine).strength_mg for each in (span, stop)}
    return len(strengths) == 2 and None not in strengths


def _told(stop: Span) -> str:
    what = {"held": "on hold", "not-taken": "not taken"}.get(stop.medicine.status, "stopped")
    return f"recorded as {what} on {day_text(stop.noted)}" if stop.noted else f"since {what}"


def _end(span: Span, stop: Span) -> None:
    span.last, span.noted = max(stop.noted, span.first), min(stop.noted, span.noted)
    span.saying(Says.OVER, f"then {_told(stop)}")


def _apply_switches(chart: Timeline, concept: str, spans: list[Span]) -> None:
    """Starting another oral anticoagulant ends this one's supplies, and its finished orders.

    It does not end an order that still stands: that is a duplicate, which must be seen.
    """
    last_supplied = max((span.first for span in spans if span.is_supply), default=0)
    for other in ORAL_ANTICOAGULANTS:
        if other == concept or other not in chart.record.facts:
            continue
        started = sorted(
            entry.when.first
            for entry in chart.facts(Medicine, (other,))
            if entry.when and entry.kind != "draft" and _was_started(entry)
        )
        for span in spans:
            if not _yields_to_a_switch(chart, span):
                continue
            day = last_supplied if span.is_supply else span.first
            next_one = bisect_right(started, day)
            alongside = next_one and started[next_one - 1] > day - BETWEEN_SUPPLIES_DAYS
            if next_one < len(started) and not (alongside and span.says is Says.RUNS):
                span.last = started[next_one]
                span.saying(Says.OVER, f"then {drug_name(other)} from {day_text(span.last)}")


def _yields_to_a_switch(chart: Timeline, span: Span) -> bool:
    if span.says not in _OPEN or not span.first:
        return False
    at_its_end = span.last is not None and span.last <= chart.today
    in_doubt = span.says is Says.MAYBE and span.medicine.status != "active"
    return span.is_supply or at_its_end or in_doubt


def _was_started(entry: Medicine) -> bool:
    dated_stop = entry.status == "stopped" and entry.starts and entry.ends
    return entry.status in ("active", "completed") or bool(dated_stop)
