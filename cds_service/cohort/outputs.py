"""Assesses a cohort that has been read, and writes its files. They appear whole or not at all."""

import codecs
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from cds_service.cohort import report, run_json, score_table
from cds_service.cohort.assessing import RISK_ASSESSMENTS, SCORES, Assessing
from cds_service.cohort.cells import Cell, guarded_line, line
from cds_service.cohort.census import Census
from cds_service.cohort.columns import TABLES, Table
from cds_service.cohort.memory.file import MEMORY, NextMemory, remembered
from cds_service.cohort.memory.model import ThisRun
from cds_service.cohort.ordering import merged
from cds_service.cohort.out_folder import replace_results
from cds_service.cohort.pipeline import Cohort
from cds_service.cohort.programme import Choices, Joining, Month
from cds_service.cohort.tables import SortedTables
from cds_service.cohort.trends import Trends
from cds_service.cohort.workbook.about import instructions
from cds_service.cohort.workbook.files import WORKBOOK, Harvest, digest_of, workbook_names
from cds_service.cohort.workbook.writing import Book, write_workbook
from cds_service.spreadsheet import text_cell
from fhir_mapping.sources.earlier_results import RUN
from scores.catalogue import SCORES as PUBLISHED

REPORT = "report.html"
FILES = (
    *(table.file for table in TABLES.values()),
    WORKBOOK,
    SCORES,
    RISK_ASSESSMENTS,
    REPORT,
    RUN,
)
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Written:
    census: Census
    problems: int
    """With any, the run is incomplete."""
    missing: list[str]
    """Those of the problems that only an earlier run shows."""
    warnings: list[str]


def write_outputs(
    cohort: Cohort, assessing: Assessing, choices: Choices, notes: Mapping[str, Any]
) -> Written:
    """Assess everybody, and replace the last run's files. `notes` are added to run.json."""
    out, as_of = assessing.out, assessing.as_of
    runs: defaultdict[str, list[Path]] = defaultdict(list)
    census, seen_files = Census(), []
    for assessed in cohort.map_buckets(assessing):
        census.update(assessed.census)
        seen_files.append(assessed.seen)
        for name, path in assessed.runs.items():
            runs[name].append(path)
    general = [problem.cause for problem in cohort.general_problems()]
    skipped = sum(1 for _ in cohort.skipped())

    with remembered(out) as memory, closing(NextMemory(cohort.folder)) as next_memory:
        earlier = memory.programme()
        harvest = Harvest(out, earlier)
        harvest.read(memory, next_memory, earlier.sources or [*cohort.sources])
        run = ThisRun(
            as_of, max(int(time.time()), earlier.latest + 1), earlier, choices.silence_days
        )
        joining = Joining(cohort, run, memory, next_memory, choices)
        month = joining.month(seen_files, census, not (general or skipped))
        general += month.problems
        heading = report.Heading.of(cohort, as_of, choices.name, month.practices)
        books = _workbooks(cohort, month, run, heading.rows(is_complete=not (general or skipped)))
        month.programme.digests = {name: digest_of(path) for name, path in books.items()}
        next_memory.finish(month.programme)
    census.update({("rows", table.file): month.rows[name] for name, table in TABLES.items()})

    contents: dict[str, Iterable[bytes]] = {t.file: _csv(t, month.tables) for t in TABLES.values()}
    contents |= {name: _blocks(path) for name, path in books.items()}
    contents[SCORES] = chain([_scores_heading(cohort)], merged(runs[SCORES]))
    if assessing.risk_assessments:
        contents[RISK_ASSESSMENTS] = merged(runs[RISK_ASSESSMENTS])
    trends = Trends(month.programme.measures, f"{as_of:%Y-%m}", month.large_practices)
    shared = report.problems_to_share(cohort, has_lost_a_source=bool(month.problems))
    page = report.page(census, cohort.site, heading, trends, shared, skipped)
    contents[REPORT] = [page.encode()]
    contents[RUN] = run_json.lines(cohort, census, as_of, notes, general, skipped, [*contents, RUN])
    replace_results(out, contents, cohort.progress, partial(_remember, harvest, next_memory.path))
    warnings = [*harvest.warnings, *month.warnings]
    return Written(census, len(general) + skipped, month.problems, warnings)


def _remember(harvest: Harvest, memory: Path) -> None:
    """Put what staff entered in `earlier/` and in the memory, before any workbook is replaced."""
    harvest.keep()
    with memory.open("rb") as file:
        os.fsync(file.fileno())
    memory.replace(harvest.out / MEMORY)


def _workbooks(
    cohort: Cohort, month: Month, run: ThisRun, about: list[tuple[str, Cell]]
) -> dict[str, Path]:
    """Write the network's and, with several practices, each one's. Return them by their names."""
    own = workbook_names(month.practices) if len(month.practices) > 1 else {}
    books = {
        name: Book(
            month.tables,
            practice,
            [("Practice", practice or "All"), *about, *instructions(run.silence_days)],
            run.edition,
            month.shows_sources,
        )
        for practice, name in ((None, WORKBOOK), *own.items())
    }
    written = {}
    paths = cohort.workers.map(write_workbook, books.values(), len(books))
    for name, path in zip(books, paths, strict=True):
        written[name] = path
        cohort.progress("Making workbooks", len(written), len(books))
    return written


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")


def _csv(table: Table, tables: SortedTables) -> Iterator[bytes]:
    """Yield a table's lines, after the byte order mark without which Excel misreads UTF-8."""
    columns = [*table.in_csv, *tables.added(table.name)]
    yield codecs.BOM_UTF8 + line(map(text_cell, columns))
    for cells in tables.rows(table.name):
        yield guarded_line(columns, cells)


def _scores_heading(cohort: Cohort) -> bytes:
    columns = score_table.columns((*PUBLISHED, *cohort.site.local_models))
    return line(columns + ["source"] * (len(cohort.sources) > 1))
