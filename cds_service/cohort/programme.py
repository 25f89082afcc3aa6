"""Joins what the workers found to what is remembered, and gives this month's tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import msgpack
from msgspec.structs import replace

from cds_service.cohort import columns
from cds_service.cohort.census import Census
from cds_service.cohort.columns import MEASURE_PATIENTS, MEASURES
from cds_service.cohort.figures import FEW
from cds_service.cohort.measures import MEASURES as BY_ID
from cds_service.cohort.measures.counting import Counts, described, with_this_month
from cds_service.cohort.measures.model import Result
from cds_service.cohort.memory.file import Memory, NextMemory
from cds_service.cohort.memory.following import Following
from cds_service.cohort.memory.model import Programme, ThisRun
from cds_service.cohort.names import earlier_names
from cds_service.cohort.pipeline import Cohort
from cds_service.cohort.practices import Absences, practice_names
from cds_service.cohort.tables import SortedTables, Tables
from cds_service.cohort.worklists import Seen

if TYPE_CHECKING:
    from cds_service.cohort.memory.cards import SharedStore

_decode_seen = msgpack.Decoder(list[Seen]).decode
_MEASURE_ORDER = {name: place for place, name in enumerate((*BY_ID, *Result))}


@dataclass(frozen=True)
class Choices:
    """What the user has said about the programme."""

    silence_days: Mapping[str, float]
    name: str = ""
    accept_counts: bool = False
    """Whether to take the export as whole, however much has gone from it since the last run."""
    store: "SharedStore | None" = None


@dataclass(frozen=True)
class Month:
    """What a run has to write."""

    tables: SortedTables
    rows: Counter[str]
    """How many each table has."""
    programme: Programme
    """What the next run is to remember, apart from the patients."""
    practices: list[str]
    large_practices: set[str]
    """Those that the report may name. A tiny source may be one patient's file, and named so."""
    shows_sources: bool
    problems: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Joining:
    """Joins this run's findings to the last run's `memory`, and fills the `next`."""

    cohort: Cohort
    run: ThisRun
    memory: Memory
    next: NextMemory
    choices: Choices

    def month(self, seen_files: Sequence[Path], census: Census, is_complete: bool) -> Month:
        """Return what is to be written. The workbooks' edits must have been read into `next`."""
        run, tables = self.run, Tables(self.cohort.folder)
        renamed = earlier_names(self.cohort.sources, run.earlier.sources)
        is_several = len({*renamed.values(), *run.earlier.sources}) > 1
        found = [key[1:] for key in census if key[0] == "practice"]
        names = practice_names(found, None if is_several else self.choices.name)
        cards = self.choices.store and self.choices.store.link(self.cohort.site, run)
        following = Following(run, self.memory, self.next, tables, renamed, is_several, cards)
        for path in seen_files:
            for seen in _decode_seen(path.read_bytes()):
                practice = names[seen.source, seen.practice]
                following.present(seen, practice)
                _add_measured(seen, practice, seen.source * is_several, tables)
        present = ((source, name) for (source, _), name in names.items())
        absences = Absences(self.cohort, present, self.choices.accept_counts)
        following.absent(absences.why_unread)
        practices = sorted({*names.values(), *tables.practices} - {""})

        counts = _measure_counts(census, names)
        is_complete = is_complete and not absences.problems
        measures = with_this_month(
            run.earlier.measures, counts, {*names.values()}, run.as_of, is_complete
        )
        for row in measures:
            tables.add(MEASURES.name, [], described(row))
        editions = run.earlier.editions | {run.edition: run.as_of}
        sources = sorted({*renamed, *following.carried_sources})
        return Month(
            tables.sorted(),
            tables.counts,
            replace(run.earlier, editions=editions, sources=sources, measures=measures),
            practices,
            {name for key, name in names.items() if census["practice", *key] > FEW},
            is_several,
            [*absences.problems],
            [*following.finish()],
        )


def _measure_counts(census: Census, names: Mapping[tuple[str, str], str]) -> Counts:
    counts: Counter[tuple[str, str, str]] = Counter()
    for (heading, *key), people in census.items():
        if heading == "measure":
            source, practice, measure, result = key
            counts[names[source, practice], measure, result] += people
    return counts


def _add_measured(seen: Seen, practice: str, source: str, tables: Tables) -> None:
    who = {name: seen.who.get(name) for name in ("Name", "Identifier", columns.PATIENT_ID)}
    who |= {columns.PRACTICE: practice, columns.SOURCE: source}
    for measure, result, reason in seen.measured:
        rank = [_MEASURE_ORDER[measure], _MEASURE_ORDER[result], practice, source, seen.ids[0]]
        cells = who | {"Measure": measure, "Result": result, "Reason": reason}
        tables.add(MEASURE_PATIENTS.name, rank, cells)
