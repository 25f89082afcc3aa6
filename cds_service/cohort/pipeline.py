"""Runs a function over every patient's record, from files of any size and in any order.

with start_workers(count) as workers, open_cohort(name, site, workers) as cohort:
    cohort.read(paths)
    for result in cohort.map(function):  # function(record, site), picklable
        ...
    problems = list(cohort.problems())
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, TypeVar

from cds_service.advice.site import Site
from cds_service.cohort import spill, tasks
from cds_service.cohort.members import Member, Origin
from cds_service.cohort.sending import send
from cds_service.cohort.source import Progress, Setting, Source
from cds_service.cohort.workers import Workers
from fhir_mapping.facts.model import Gap
from fhir_mapping.record import Record
from fhir_mapping.sources.losses import Problem

_BUCKETS_A_WORKER = 16

Result = TypeVar("Result")


def quietly(stage: str, done: int, total: int) -> None:
    pass


class Cohort:
    """The patients of one or more sources, spilled in `folder`. Read them all, and then map."""

    def __init__(
        self,
        name: str,
        site: Site,
        workers: Workers,
        folder: Path,
        progress: Progress = quietly,
        as_of: date | None = None,
    ) -> None:
        self.name = name
        """The name of the source that is read when no other is named."""
        self.site = site
        self.workers = workers
        self.folder = folder
        self.progress = progress
        self.sources: dict[str, Source] = {}
        self._setting = Setting(site, send(folder, site), workers, folder, progress, as_of)

    def close(self) -> None:
        for source in self.sources.values():
            source.tables.close()

    def read(self, paths: Sequence[Path], name: str | None = None) -> Source:
        """Read files and folders into the source of that name. Sources keep their ids apart."""
        name = name or self.name
        if name not in self.sources:
            self.sources[name] = Source(name, self._setting)
        self.sources[name].read(paths)
        return self.sources[name]

    def map(self, function: Callable[[Record, Site], Result]) -> Iterator[Result]:
        """Yield one result a patient, in an order that depends only on their sources and ids."""
        for results in self.map_buckets(partial(_each, function)):
            yield from results

    def map_buckets(self, function: Callable[[Iterable[Member], Site], Result]) -> Iterator[Result]:
        """Yield one result for each few thousand members, all of whom the function must read."""
        wanted = ceil(_BUCKETS_A_WORKER * self.workers.count / (len(self.sources) or 1))
        work: list[tuple[Source, Path, range]] = []
        for source in self.sources.values():
            source.strays, source.first_strays = 0, []
            buckets = source.buckets(wanted)
            assignment = send(self.folder, self._assignment(function, source, buckets))
            work += [(source, assignment, bucket) for bucket in buckets]
        self.progress("Assessing", 0, len(work))
        results = self.workers.map(_assess, [each[1:] for each in work], 4 * self.workers.count)
        for done, ((source, *_), (result, strays)) in enumerate(zip(work, results, strict=True), 1):
            source.note_strays(strays)
            self.progress("Assessing", done, len(work))
            yield result

    def _assignment(
        self,
        function: Callable[[Iterable[Member], Site], Result],
        source: Source,
        buckets: list[range],
    ) -> tasks.Assignment:
        shared = source.shared()
        gaps = [item for item in (*shared.for_everybody, *shared.lacking) if isinstance(item, Gap)]
        origin = Origin(source.name, len(self.sources) > 1, frozenset(gaps))
        replaced, files = source.merged(buckets)
        site_file, tables = self._setting.site_file, source.tables.path
        return tasks.Assignment(function, site_file, files, replaced, tables, shared, origin)

    @property
    def counts(self) -> Counter[str]:
        """The resources that were used, by type."""
        return sum((source.tally.counts for source in self.sources.values()), Counter())

    @property
    def strays(self) -> int:
        """How many patients have resources but no Patient. It is known once a map has finished."""
        return sum(source.strays for source in self.sources.values())

    @property
    def first_strays(self) -> list[str]:
        """The ids of the first few of them in each source."""
        return [key for source in self.sources.values() for key in source.first_strays]

    def unidentified_medications(self) -> int:
        return sum(source.unidentified_medications() for source in self.sources.values())

    def general_problems(self) -> list[Problem]:
        """Return those of each source as a whole. With several sources, a cause names its own."""
        if len(self.sources) == 1:
            return next(iter(self.sources.values())).general_problems()
        return [
            Problem(problem.path, 0, f"{problem.cause.removesuffix('.')}, in {source.name}.")
            for source in self.sources.values()
            for problem in source.general_problems()
        ]

    def skipped(self) -> Iterator[Problem]:
        """Yield each file or line that could not be used. There may be too many to hold."""
        for source in self.sources.values():
            yield from source.skipped()

    def problems(self) -> Iterator[Problem]:
        """With any at all, the run is incomplete. Ask once a map has finished."""
        yield from self.general_problems()
        yield from self.skipped()


def _assess(work: tuple[Path, range]) -> tuple[Any, list[str]]:
    return tasks.assess_bucket(*work)


def _each(
    function: Callable[[Record, Site], Result], members: Iterable[Member], site: Site
) -> list[Result]:
    return [function(member.record, site) for member in members]


@contextmanager
def open_cohort(
    name: str,
    site: Site,
    workers: Workers,
    scratch: Path | None = None,
    progress: Progress = quietly,
    as_of: date | None = None,
) -> Iterator[Cohort]:
    """Open an empty cohort that spills to a private folder under `scratch`, removed afterwards.

    A cluster's workers must share `scratch`. It is the system's temporary folder unless given.
    With `as_of`, only what counts on that date is kept. Without it, records are whole histories,
    which also say when each entry was made.
    """
    with (
        spill.private_folder(scratch) as folder,
        closing(Cohort(name, site, workers, folder, progress, as_of)) as cohort,
    ):
        yield cohort
