"""Follows each patient's rows from the last run to this one: new, continuing or resolved."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cds_service.cohort import columns
from cds_service.cohort.cells import Cells, Day
from cds_service.cohort.columns import LISTS, RESOLVED
from cds_service.cohort.memory import decisions
from cds_service.cohort.memory.file import Memory, NextMemory
from cds_service.cohort.memory.model import Edit, Entry, ThisRun, is_somebody_else
from cds_service.cohort.tables import Tables
from cds_service.cohort.worklists import Listed, RowKey, Seen

if TYPE_CHECKING:
    from cds_service.cohort.memory.cards import CardLink

KEPT_DAYS = 400
"""How long what staff entered is kept after its row has left, in case the patient comes back."""
ABSENT = "No longer in the export."
_UNREAD = "the record does not settle whether this still applies"
_OTHER_PERSON = "No longer in the export. Somebody else now has this patient id."


@dataclass
class Following:
    run: ThisRun
    memory: Memory
    next: NextMemory
    tables: Tables
    earlier_names: Mapping[str, str]
    """What each source was called in the last run."""
    shows_sources: bool
    cards: "CardLink | None"
    counts: Counter[str] = field(default_factory=Counter)
    """The rows that were `carried` over unassessed, and the edited ones that were `unmatched`."""
    carried_sources: set[str] = field(default_factory=set)

    def present(self, seen: Seen, practice: str) -> None:
        """Deal with a patient who was assessed."""
        source, patient = seen.source, seen.ids[0]
        entries: dict[RowKey, Entry] = {}
        edits: list[Edit] = []
        for key in reversed(seen.ids):  # The patient's own entries win over a merged record's.
            own, own_edits = self._recall(self.earlier_names[source], key)
            if key == patient and any(is_somebody_else(e.who, seen.who) for e in own.values()):
                self._close(source, f"{patient}\n{self.run.edition}", own, _OTHER_PERSON)
                continue
            entries |= {k: e for k, e in own.items() if e.fields or k not in entries}
            edits += own_edits
        for row, listed in seen.rows.items():
            entry = entries.get(row)
            if entry is None:
                entry = entries[row] = Entry(
                    self.run.as_of, left=self.run.as_of, only_from_gaps=True
                )
                decisions.apply_edits(entry, (e for e in edits if e.row == row), self.run)
            entry.only_from_gaps &= seen.has_gaps
            self._list(entry, listed)
            decisions.judge(entry, listed.grounds, seen.has_gaps, self.run)
        self.counts["unmatched"] += any(edit.row not in entries for edit in edits)
        if self.cards:
            self.cards.exchange(seen, entries)
        # This run's rows come first and in its order, which has the most pressing first.
        for row in dict.fromkeys([*seen.rows, *entries]):
            entry = entries[row]
            entry.practice, entry.who = practice, seen.who
            if row in seen.rows:
                self._show(source, row, entry)
                self.next.add(source, patient, row, entry)
            else:
                self._unlisted(source, patient, row, entry, seen.gone.get(row), _UNREAD)

    def absent(self, why_unread: Callable[[str, str, str], str | None]) -> None:
        """Deal with everybody who is remembered and was not assessed. Call it last.

        `why_unread` takes a source, a practice and an id, and returns None if the patient has gone.
        """
        present_names = {old: name for name, old in self.earlier_names.items()}
        for old_name, patient in self.memory.patients():
            if self.next.is_done(old_name, patient):
                continue
            source = present_names.get(old_name, old_name)
            entries, edits = self._recall(old_name, patient)
            self.counts["unmatched"] += bool(edits)
            for row, entry in entries.items():
                is_open = not entry.left and not self.run.is_backdated
                cause = why_unread(source, entry.practice, patient) if is_open else None
                self._unlisted(source, patient, row, entry, None if cause else ABSENT, cause or "")
        self.counts["unmatched"] += self.next.patients_with_edits_not_taken()

    def finish(self) -> Iterator[str]:
        """Write what is left to the store, and yield what the user should be told."""
        if self.cards:
            yield self.cards.finish()
        if carried := self.counts["carried"]:
            yield f"Note: {carried:,} row(s) could not be assessed again, and stay as they were."
        if unmatched := self.counts["unmatched"]:
            yield (
                f"Note: entries for {unmatched:,} patient(s) are on rows that no list has. They "
                "were not carried over, but their workbook is kept."
            )
        if self.run.is_backdated:
            yield "Note: this month is before the last run's, so nobody was resolved."

    def _recall(self, source: str, patient: str) -> tuple[dict[RowKey, Entry], list[Edit]]:
        """Return the entries with their edits applied, and the edits that are for no entry."""
        entries, edits = self.memory.entries(source, patient), self.next.take_edits(source, patient)
        for row, entry in entries.items() if edits else ():
            decisions.apply_edits(entry, (edit for edit in edits if edit.row == row), self.run)
        return entries, [edit for edit in edits if edit.row not in entries]

    def _close(self, source: str, patient: str, entries: dict[RowKey, Entry], why: str) -> None:
        for row, entry in entries.items():
            self._unlisted(source, patient, row, entry, why, "")

    def _list(self, entry: Entry, listed: Listed) -> None:
        """Put a row on its list. If a rerun brings it back, it counts as never having left."""
        run = self.run
        if entry.left and not run.is_backdated:
            if not run.is_this_round(entry.left):
                entry.since = run.as_of
                if entry.why != ABSENT:
                    decisions.end(entry, "lapsed, since the row was resolved and is back", run)
            entry.left, entry.why = None, ""
        entry.rank, entry.lines, entry.assessed = listed.rank, listed.lines, run.as_of
        if not entry.grounds or entry.grounds[-1][1] != listed.grounds:
            entry.grounds.append((run.edition, listed.grounds))

    def _unlisted(
        self, source: str, patient: str, row: RowKey, entry: Entry, why: str | None, cause: str
    ) -> None:
        """Resolve a row for the reason `why`. With none, keep it, marked with the `cause`."""
        run = self.run
        if not entry.left and not run.is_backdated:
            if why is None and row[0] in LISTS:
                warning = f"Shown as on {entry.assessed}, since {cause}."
                self._show(source, row, entry, warning)
                self.counts["carried"] += 1
                self.carried_sources.add(source)
            else:
                entry.left, entry.why = run.as_of, why or ABSENT
        if entry.left and not run.is_backdated:
            if entry.only_from_gaps and run.is_this_round(entry.since) and not entry.fields:
                return  # Only the incomplete run that this one replaces had listed it.
            if entry.why and run.is_this_round(entry.left):
                self._show_resolved(source, row, entry)
            elif not entry.fields or (run.as_of - entry.left).days > KEPT_DAYS:
                return
        self.next.add(source, patient, row, entry)

    def _cells(self, source: str, entry: Entry) -> Cells:
        cells = entry.who | decisions.staff_cells(entry, self.run)
        cells[columns.FIRST_LISTED] = Day(entry.since)
        cells[columns.PRACTICE] = entry.practice
        cells[columns.SOURCE] = source if self.shows_sources else None
        return cells

    def _show(self, source: str, row: RowKey, entry: Entry, warning: str = "") -> None:
        cells = self._cells(source, entry)
        is_new = self.run.is_this_round(entry.since) or entry.since > self.run.as_of
        cells[columns.CHANGE] = "new" if is_new else "continuing"
        if warning:
            cells[columns.GAPS] = f"{warning} {cells.get(columns.GAPS, '')}".rstrip()
        whose = [source, str(cells[columns.PATIENT_ID])]
        rank = [decisions.is_settled(entry, self.run), *entry.rank, *whose]
        for line in entry.lines:
            self.tables.add(row[0], rank, cells | line)

    def _show_resolved(self, source: str, row: RowKey, entry: Entry) -> None:
        name, item = row
        assert entry.left
        cells = self._cells(source, entry)
        cells |= {"List": name, "Finding": item, "Reason": entry.why, "Left on": Day(entry.left)}
        place = [*LISTS, name].index(name)
        self.tables.add(RESOLVED.name, [place, source, cells[columns.PATIENT_ID], item], cells)
