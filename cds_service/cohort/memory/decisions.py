"""What staff entered on a row: which entry wins, and when a decision lapses."""

from collections.abc import Iterable
from datetime import date, timedelta
from math import ceil

from cds_service.advice.concerns import Grounds
from cds_service.cohort.cells import Cell, Cells, Day
from cds_service.cohort.columns import DECIDED_ON, HISTORY, LAPSES_ON, NOTE, STATUS
from cds_service.cohort.memory.model import Decision, Edit, Entry, ThisRun
from cds_service.cohort.memory.statuses import REASONS, standard
from fhir_mapping.dates import SECONDS_A_DAY

MOST_HISTORY_SHOWN = 5


def apply_edits(entry: Entry, edits: Iterable[Edit], run: ThisRun) -> None:
    """Take what staff changed. Where they changed one cell in two workbooks, nothing is lost.

    Both notes are kept. For another column, the newer edition wins, then a practice's workbook over
    the network's, and then the later save. What lost goes into the row's history.
    """
    changed: dict[str, Edit] = {}
    for edit in sorted(edits, key=lambda edit: (edit.edition, edit.is_a_practices, edit.saved)):
        column, value = edit.column, edit.value
        if column == STATUS and value is not None:
            value = standard(str(value))
        if any(at > edit.edition and value == v for at, v in entry.fields.get(column, ())):
            continue  # It was taken from this or another workbook already.
        rival = entry.value(column)
        is_contested = rival is not None and rival != entry.value(column, edit.edition)
        if is_contested and value is None:
            continue
        entry.record(column, value, run.edition)
        if is_contested and column == NOTE:
            entry.record(NOTE, _both(rival, value), run.edition)
        elif is_contested and (column != STATUS or STATUS in changed):
            entry.history.append(f"Another workbook had {column}: {rival}.")
        changed[column] = edit
    if last := changed.get(STATUS) or changed.get(DECIDED_ON):
        _decide(entry, last, entry.value(DECIDED_ON) if DECIDED_ON in changed else None, run)


def _both(first: Cell, second: Cell) -> Cell:
    return second if str(first) in str(second) else f"{first} | {second}"


def _decide(entry: Entry, edit: Edit, typed_day: Cell, run: ThisRun) -> None:
    status, day, given = str(entry.value(STATUS) or ""), run.day_saved(edit), edit.saved
    if isinstance(typed_day, Day) and typed_day.date <= run.as_of:
        given -= max((day - typed_day.date).days, 0) * SECONDS_A_DAY
        day = typed_day.date
    elif typed_day is not None:
        entry.history.append(f"{DECIDED_ON} was not a date that has come: {typed_day}.")
        if edit.column != STATUS:
            return
    if status or edit.column == STATUS:
        decision = Decision(status, day, given, entry.grounds_in(edit.edition))
        replace_decision(entry, decision, "changed" if status else "withdrawn", run)


def replace_decision(entry: Entry, decision: Decision | None, fate: str, run: ThisRun) -> None:
    """Move the earlier decision to the history, with its `fate` unless it had run out already."""
    if (old := entry.decision) and old.status:
        entry.history.append(_ran_out(old, run) or f"{_described(old)}: {fate}.")
    entry.decision = decision


def days_of(decision: Decision, run: ThisRun) -> float:
    """Return how long it holds. A status in staff's own words lasts as long as "Reviewed"."""
    reason = REASONS.get(decision.status, REASONS["Reviewed"])
    return decision.card_days or run.silence_days[reason]


def _lapses_on(decision: Decision, run: ThisRun) -> date:
    return decision.day + timedelta(ceil(days_of(decision, run)))


def _described(decision: Decision) -> str:
    return f"{decision.status} ({'on a card, ' * bool(decision.card)}{decision.day})"


def _ran_out(decision: Decision, run: ThisRun) -> str | None:
    day = _lapses_on(decision, run)
    return f"{_described(decision)}: lapsed on {day}." if day <= run.as_of else None


def what_is_new(decision: Decision, now: Grounds) -> str | None:
    """Say what the row holds that whoever decided had not seen, if anything."""
    if decision.grounds is None or decision.grounds.covers(now):
        return None
    new = ", ".join(sorted(now.factors - decision.grounds.factors)).replace("_", " ")
    return f"lapsed, since something is new ({new or 'it is more pressing'})"


def judge(entry: Entry, now: Grounds, has_gaps: bool, run: ThisRun) -> None:
    """End the decision for good if the row holds something new, as a card's silence ends.

    A row made from part of the record may seem new only because of what was not read.
    """
    if not (decision := entry.decision) or not decision.status:
        return
    decision.grounds = decision.grounds or now
    if (fate := what_is_new(decision, now)) and not has_gaps and not run.is_backdated:
        end(entry, fate, run)


def end(entry: Entry, fate: str, run: ThisRun) -> None:
    """End any decision for good, and with it the silence of the row's card."""
    if (decision := entry.decision) and decision.status:
        replace_decision(entry, Decision("", run.as_of, decision.given), fate, run)


def standing(entry: Entry, run: ThisRun) -> Decision | None:
    """Return the decision, if it holds for the row as it now is."""
    decision = entry.decision
    return decision if decision and decision.status and not _lapse(entry, run) else None


def _lapse(entry: Entry, run: ThisRun) -> str | None:
    if not (decision := entry.decision) or not decision.status:
        return None
    new = entry.grounds and what_is_new(decision, entry.grounds[-1][1])
    return _ran_out(decision, run) or (f"{_described(decision)}: {new}." if new else None)


def is_settled(entry: Entry, run: ThisRun) -> bool:
    """Whether the row can go to the foot of its list. A critical finding never does."""
    decision = standing(entry, run)
    is_known = bool(decision and (decision.card or decision.status in REASONS))
    return is_known and entry.grounds[-1][1].silenceable


def staff_cells(entry: Entry, run: ThisRun) -> Cells:
    """Return the cells for staff, and note them as what this edition shows."""
    if not (entry.fields or entry.decision):
        return {}
    decision = standing(entry, run)
    entry.record(STATUS, decision.status if decision else None, run.edition)
    entry.record(DECIDED_ON, Day(decision.day) if decision else None, run.edition)
    cells = {column: entry.value(column) for column in entry.fields}
    history = [*entry.history, *filter(None, [_lapse(entry, run)])]
    if decision:
        cells[LAPSES_ON] = Day(_lapses_on(decision, run))
        history += [f"{_described(decision)}."] * bool(decision.card)
    cells[HISTORY] = " ".join(reversed(history[-MOST_HISTORY_SHOWN:])) or None
    return {column: cell for column, cell in cells.items() if cell is not None}
