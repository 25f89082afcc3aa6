"""One run from start to finish, leaving nothing behind but its outputs however it ends."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cds_service.advice.site import Site
from cds_service.cohort.assessing import RISK_ASSESSMENTS
from cds_service.cohort.out_folder import check_free, claimed, locked, own_files
from cds_service.cohort.outputs import FILES, Written, write_outputs
from cds_service.cohort.pipeline import Cohort, open_cohort
from cds_service.cohort.progress import shown_progress
from cds_service.cohort.tasks import size_of
from cds_service.cohort.workers import CohortError, start_workers
from fhir_mapping.sources.files import files_in

if TYPE_CHECKING:
    from cds_service.cohort.server import Server

DOWNLOAD = ".riskcards-download"
MOST_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Job:
    site: Site
    out: Path
    as_of: date
    now: float | None
    """As for `assess`. It is taken with the date, since a run may go past midnight."""
    workers: int | None = None
    scheduler: str | None = None
    risk_assessments: bool = False


@dataclass(frozen=True)
class Finished:
    written: Written
    first_problems: list[str]
    warnings: list[str]


def on_files(job: Job, source: Path) -> Finished:
    files = files_in([source])
    with (
        start_workers(job.workers, job.scheduler) as workers,
        _claimed(job),
        shown_progress() as progress,
        open_cohort(str(source), job.site, workers, job.out, progress, job.as_of) as cohort,
    ):
        cohort.read(files)
        return _finish(job, cohort, {"source": str(source.absolute()), "files": _listed(files)}, [])


def on_server(job: Job, server: "Server", keep: bool) -> Finished:
    """Unless told to `keep` the download, it stays only while it could be resumed."""
    from fhir_mapping.client.bulk import BulkError

    with start_workers(job.workers, job.scheduler) as workers, _claimed(job), ExitStack() as stack:
        if keep and server.folder.resolve() != job.out.resolve():
            stack.enter_context(locked(server.folder))
        try:
            export = server.export(job.site.unsupported_resources)
            inputs = {
                "source": server.base,
                "group": server.group,
                "transaction_time": export.transaction_time,
                "files": _listed(export.files),
                "server_warnings": export.warnings,
                "server_errors": export.messages,
            }
            with (
                shown_progress() as progress,
                open_cohort(server.base, job.site, workers, job.out, progress, job.as_of) as cohort,
            ):
                server.read_into(cohort, export)
                return _finish(job, cohort, inputs, [f"Note: {each}." for each in export.warnings])
        except BulkError as error:
            raise CohortError(str(error)) from None
        finally:
            if server.is_unfinished:
                server.say(f"The same command will resume the export, kept in {server.folder}.")
            elif not keep:
                shutil.rmtree(server.folder, ignore_errors=True)


@contextmanager
def _claimed(job: Job) -> Iterator[None]:
    """Refuse a folder with somebody else's files in the way now, rather than after hours."""
    with claimed(job.out):
        check_free(job.out, (f for f in FILES if job.risk_assessments or f != RISK_ASSESSMENTS))
        yield


def _listed(files: list[Path]) -> list[dict[str, Any]]:
    return [{"file": str(file.absolute()), "bytes": size_of(file)} for file in files]


def _finish(job: Job, cohort: Cohort, inputs: dict[str, Any], warnings: list[str]) -> Finished:
    if not cohort.tally.known and own_files(job.out):
        causes = "".join(f"\n{each}" for each in islice(cohort.problems(), MOST_PROBLEMS_SHOWN))
        raise CohortError(f"nobody was read, so the results in {job.out} were kept.{causes}")
    written = write_outputs(cohort, job.out, job.as_of, job.now, job.risk_assessments, inputs)
    if missing := cohort.unidentified_medications():
        warnings.append(
            f"Note: {missing:,} referenced Medication(s) could not be found, so treatment is "
            "unknown for those who take them."
        )
    if doubtful := written.census["with caveats",]:
        warnings.append(
            f"Note: {doubtful:,} record(s) carry a warning, such as a date that is not written "
            "YYYY-MM-DD. See the gaps column of scores.csv."
        )
    first = [str(problem) for problem in islice(cohort.problems(), MOST_PROBLEMS_SHOWN)]
    return Finished(written, first, warnings)
