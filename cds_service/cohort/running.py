"""One run from start to finish, leaving nothing behind but its outputs however it ends."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cds_service.advice.site import Site
from cds_service.cohort.assessing import RISK_ASSESSMENTS, Assessing
from cds_service.cohort.baselines import compare_counts
from cds_service.cohort.memory.file import remembered
from cds_service.cohort.memory.model import Programme
from cds_service.cohort.names import earlier_names
from cds_service.cohort.out_folder import check_free, claimed, locked, own_files
from cds_service.cohort.outputs import FILES, Written, write_outputs
from cds_service.cohort.pipeline import Cohort, open_cohort
from cds_service.cohort.programme import Choices
from cds_service.cohort.progress import shown_progress
from cds_service.cohort.shares import size_of
from cds_service.cohort.source import Source
from cds_service.cohort.workbook.files import check_readable
from cds_service.cohort.workers import CohortError, start_workers
from fhir_mapping.text import printable

if TYPE_CHECKING:
    from cds_service.cohort.server import Server
    from fhir_mapping.client.bulk import Export

DOWNLOAD = ".riskcards-download"
MOST_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Job:
    site: Site
    out: Path
    as_of: date
    now: float | None
    """As for `assess`. It is taken with the date, since a run may go past midnight."""
    choices: Choices
    workers: int | None = None
    scheduler: str | None = None
    risk_assessments: bool = False


@dataclass(frozen=True)
class Finished:
    written: Written
    first_problems: list[str]
    warnings: list[str]


def run(job: Job, places: Mapping[str, "Path | Server"]) -> Finished:
    """Assess everybody in these sources, which are given by name, and write the results."""
    servers = {name: place for name, place in places.items() if not isinstance(place, Path)}
    with (
        start_workers(job.workers, job.scheduler) as workers,
        _claimed(job) as earlier,
        _downloaded(job, servers) as exports,
        shown_progress() as progress,
        open_cohort("", job.site, workers, job.out, progress, job.as_of) as cohort,
    ):
        inputs = []
        for name, place in places.items():
            if isinstance(place, Path):
                cohort.read([place], name)
            else:
                place.read_into(cohort, name, exports[name])
            inputs.append(_described(cohort.sources[name], place, exports.get(name)))
        _refuse_to_replace_lists_with_nobody(job, cohort)
        baselines = compare_counts(cohort.sources, job.out, job.choices.accept_counts)
        described = inputs[0] if len(inputs) == 1 else {"sources": inputs}
        notes = {"inputs": described, "baselines": baselines}
        assessing = Assessing(
            job.as_of,
            job.now,
            job.risk_assessments,
            cohort.folder,
            job.out.absolute(),
            earlier_names(places, earlier.sources),
            with_cards=job.choices.store is not None,
        )
        written = write_outputs(cohort, assessing, job.choices, notes)
        first = [str(problem) for problem in islice(cohort.problems(), MOST_PROBLEMS_SHOWN)]
        warnings = [f"Note: {text}." for export in exports.values() for text in export.warnings]
        return Finished(
            written, [*written.missing, *first], [*warnings, *_warnings(cohort, written)]
        )


@contextmanager
def _claimed(job: Job) -> Iterator[Programme]:
    """Refuse a folder with somebody else's files in the way now, rather than after hours."""
    with claimed(job.out):
        check_free(job.out, (f for f in FILES if job.risk_assessments or f != RISK_ASSESSMENTS))
        with remembered(job.out) as memory:
            earlier = memory.programme()
        check_readable(job.out, earlier)
        yield earlier


@contextmanager
def _downloaded(job: Job, servers: Mapping[str, "Server"]) -> Iterator[dict[str, "Export"]]:
    """Export from each server. A download that is not to be kept stays only to be resumed."""
    if not servers:
        yield {}
        return
    from fhir_mapping.client.bulk import BulkError

    try:
        with ExitStack() as locks:
            for server in servers.values():
                if server.keep and server.folder.resolve() != job.out.resolve():
                    locks.enter_context(locked(server.folder))
            yield {name: server.export(job.site, job.as_of) for name, server in servers.items()}
    except BulkError as error:
        raise CohortError(str(error)) from None
    finally:
        for server in servers.values():
            if server.is_unfinished:
                server.say(f"The same command will resume the export, kept in {server.folder}.")
            elif not server.keep:
                shutil.rmtree(server.folder, ignore_errors=True)
        with suppress(OSError):
            (job.out / DOWNLOAD).rmdir()


def _described(source: Source, place: "Path | Server", export: "Export | None") -> dict[str, Any]:
    """Return what run.json says of a source."""
    found: dict[str, Any] = {
        "name": source.name,
        "source": printable(str(place.absolute()) if isinstance(place, Path) else place.base),
        "transaction_time": source.exported,
        "files": [{"file": printable(str(file)), "bytes": size_of(file)} for file in source.files],
        "superseded_or_deleted": source.tally.superseded,
    }
    if export and not isinstance(place, Path):
        found["group"] = place.group
        found |= {"server_warnings": export.warnings, "server_errors": export.messages}
    return found


def _refuse_to_replace_lists_with_nobody(job: Job, cohort: Cohort) -> None:
    empty = [source.name for source in cohort.sources.values() if not source.tally.known]
    if empty and own_files(job.out):
        causes = islice(cohort.problems(), MOST_PROBLEMS_SHOWN)
        summary = f"nobody was read from {', '.join(empty)}, so the results in {job.out} were kept."
        raise CohortError("\n".join(map(printable, [summary, *map(str, causes)])))


def _warnings(cohort: Cohort, written: Written) -> Iterator[str]:
    yield from written.warnings
    if unread := written.census["read in part",]:
        yield f"Note: {unread:,} record(s) could not be read in full. The report says why."
    if missing := cohort.unidentified_medications():
        yield (
            f"Note: {missing:,} referenced Medication(s) could not be found, so treatment is "
            "unknown for those who take them."
        )
    if doubtful := written.census["with caveats",]:
        yield (
            f"Note: {doubtful:,} record(s) carry a warning, such as a date that is not written "
            "YYYY-MM-DD. See the gaps column of scores.csv."
        )
