"""One run from start to finish, leaving nothing behind but its outputs however it ends."""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cds_service.advice.site import Site
from cds_service.cohort import spill
from cds_service.cohort.outputs import FILES, Written, write_outputs
from cds_service.cohort.pipeline import Cohort, CohortError, Workers, start_workers
from cds_service.cohort.progress import shown_progress
from cds_service.cohort.tasks import size_of
from fhir_mapping.sources.files import files_in

if TYPE_CHECKING:
    from cds_service.cohort.server import Server

DOWNLOAD = ".riskcards-download"
MOST_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Job:
    site: Site
    out: Path
    as_of: date | None = None
    workers: int | None = None
    scheduler: str | None = None
    risk_assessments: bool = False


@dataclass(frozen=True)
class Finished:
    written: Written
    first_problems: list[str]
    warnings: list[str]


def on_files(job: Job, source: Path) -> Finished:
    # The results may be in a folder beneath the source, and are no part of it.
    files = [
        file
        for file in files_in([source])
        if file.name not in FILES or file.parent.resolve() != job.out.resolve()
    ]
    with _started(job) as workers, _cohort(job, str(source), workers) as cohort:
        cohort.read(files)
        return _finish(job, cohort, {"source": str(source.absolute()), "files": _listed(files)}, [])


def on_server(job: Job, server: "Server", keep: bool) -> Finished:
    """Unless told to `keep` the download, it stays only while it could be resumed."""
    from fhir_mapping.sources.bulk import BulkError

    with _started(job) as workers:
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
            with _cohort(job, server.base, workers) as cohort:
                server.read_into(cohort, export)
                return _finish(job, cohort, inputs, [f"Note: {each}." for each in export.warnings])
        except BulkError as error:
            raise CohortError(str(error)) from None
        finally:
            if server.is_unfinished:
                server.say(f"The same command will resume the export, kept in {server.folder}.")
            elif not keep:
                shutil.rmtree(server.folder, ignore_errors=True)


def _listed(files: list[Path]) -> list[dict[str, Any]]:
    return [{"file": str(file.absolute()), "bytes": size_of(file)} for file in files]


@contextmanager
def _started(job: Job) -> Iterator[Workers]:
    job.out.mkdir(0o700, parents=True, exist_ok=True)
    for left_by_a_killed_run in job.out.glob(f"{spill.PREFIX}*"):
        spill.remove(left_by_a_killed_run)
    with ExitStack() as stack:
        workers = stack.enter_context(start_workers(job.workers, job.scheduler))
        if threading.current_thread() is threading.main_thread():
            for number in (s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")):
                if signal.getsignal(number) is signal.SIG_DFL:  # under nohup it is ignored
                    signal.signal(number, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield workers


@contextmanager
def _cohort(job: Job, name: str, workers: Workers) -> Iterator[Cohort]:
    with (
        shown_progress() as progress,
        spill.private_folder(job.out) as folder,
        closing(Cohort(name, job.site, workers, folder, progress)) as cohort,
    ):
        yield cohort


def _finish(job: Job, cohort: Cohort, inputs: dict[str, Any], warnings: list[str]) -> Finished:
    written = write_outputs(cohort, job.out, job.as_of, job.risk_assessments, inputs)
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
