"""Runs a function over every patient's record, from files of any size and in any order.

with start_workers(count) as workers, open_cohort(name, site, workers) as cohort:
    cohort.read(files)
    for result in cohort.map(function):  # function(record, site), picklable
        ...
    problems = list(cohort.problems())
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple, TypeVar

from cds_service.advice.site import Site
from cds_service.cohort import spill, tasks
from cds_service.cohort.products import ProductTable
from cds_service.cohort.workers import Workers
from fhir_mapping.facts.model import Gap, RecordItem
from fhir_mapping.record import Record
from fhir_mapping.sources.tally import Problem, Tally

BUCKET_PATIENTS, BUCKET_BYTES = 5000, 16 * 2**20
"""These two bound an assessing worker's memory."""
_BUCKETS_A_WORKER = 16
_STRAYS_NAMED = 100

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Takes the stage, how much of it is done, and its total."""


def quietly(stage: str, done: int, total: int) -> None:
    pass


class _Noted(NamedTuple):
    first_file: str
    lines_before: int
    notes: Path


class Cohort:
    """A population whose facts are spilled in `folder`. Read all of it, and then map over it."""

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
        """Stands for the path in a problem with the input as a whole."""
        self.site = site
        self.workers = workers
        self.folder = folder
        self.progress = progress
        self.tally = Tally()
        self.products = ProductTable(folder / "products.sqlite")
        self.strays = 0
        """How many patients have resources but no Patient. Known once a map has finished."""
        self.first_strays: list[str] = []
        """The ids of the first few of them."""
        self._site_file = tasks.sent(folder, site)
        self._spill = partial(tasks.spill_share, self._site_file, as_of)
        self._files: list[Path] = []
        self._notes: list[_Noted] = []
        self._gaps: list[Gap] = []
        self._problems: list[Problem] = []

    def close(self) -> None:
        self.products.close()

    def read(self, files: Sequence[Path]) -> None:
        shares = tasks.shares(sorted(map(Path.absolute, files), key=str), self.workers.count)
        total, done, lines = sum(share.weight for share in shares), 0, 0
        self.progress("Reading", done, total)
        results = self.workers.map(self._spill, shares, len(shares))
        for share, result in zip(shares, results, strict=True):
            first = share.pieces[0]
            lines_before = lines if first.start else 0
            lines = lines_before + result.lines
            self.tally.add(result.tally)
            self._files += result.files
            for path in result.notes:
                notes = tasks.notes_in(path)
                self.products.add(notes.links)
                if notes.untold or notes.problems or notes.untold_problems:
                    self._notes.append(_Noted(str(first.path), lines_before, path))
            done += share.weight
            self.progress("Reading", done, total)

    def add_problem(self, cause: str, gap: Gap | None = None) -> None:
        """For what is known to be missing from the files. The gap goes into every record."""
        self._problems.append(Problem(self.name, 0, cause))
        self._gaps += [gap] if gap else []

    def map(self, function: Callable[[Record, Site], Result]) -> Iterator[Result]:
        """One result a patient, in an order that depends on their ids alone."""
        for results in self.map_buckets(partial(_each, function)):
            yield from results

    def map_buckets(self, function: Callable[[Iterable[Record], Site], Result]) -> Iterator[Result]:
        """One result for each few thousand records, all of which the function must read."""
        reduction = tasks.Reduction(
            function, self._site_file, self._files, self.products.path, self.shared()
        )
        task = partial(tasks.reduce_bucket, tasks.sent(self.folder, reduction))
        buckets = spill.buckets(self._bucket_count())
        self.strays, self.first_strays = 0, []
        self.progress("Assessing", 0, len(buckets))
        results = self.workers.map(task, buckets, 4 * self.workers.count)
        for done, (result, strays) in enumerate(results, 1):
            self.strays += len(strays)
            self.first_strays += strays[: _STRAYS_NAMED - len(self.first_strays)]
            self.progress("Assessing", done, len(buckets))
            yield result

    def shared(self) -> list[RecordItem]:
        """What goes into everybody's record."""
        untold = (item for noted in self._notes for item in tasks.notes_in(noted.notes).untold)
        return [*self.tally.shared(untold), *self._absent(), *self._gaps]

    def _bucket_count(self) -> int:
        patients = max(self.tally.counts["Patient"], self.tally.whole_records, 1)
        return max(
            min(patients, _BUCKETS_A_WORKER * self.workers.count),
            ceil(patients / BUCKET_PATIENTS),
            ceil(sum(map(tasks.size_of, self._files)) / BUCKET_BYTES),
        )

    def _absent(self) -> list[Gap]:
        return self.tally.absent_kinds(self.site.unsupported_resources)

    def unidentified_medications(self) -> int:
        """How many are referred to, with no name beside the reference, and are absent."""
        return sum(1 for _ in self.products.missing(needed_only=True))

    def general_problems(self) -> list[Problem]:
        """Those of the input as a whole. Ask once a map has finished."""
        causes = [gap.text for gap in self._absent()]
        if not self.tally.known:
            causes.insert(0, "The export holds no Patients at all.")
        if self.strays:
            who = "patient has" if self.strays == 1 else "patients have"
            causes.append(f"{self.strays:,} {who} resources but no Patient, so went unassessed.")
        if not self.tally.counts["Medication"] and self.unidentified_medications():
            causes.append("Medicines refer to Medication resources, and the export holds none.")
        return [*self._problems, *(Problem(self.name, 0, cause) for cause in causes)]

    def skipped(self) -> Iterator[Problem]:
        """Each file or line that could not be used. There may be too many to hold in memory."""
        for _, lines_before, path in sorted(self._notes, key=lambda noted: noted[:2]):
            notes = tasks.notes_in(path)
            found = notes.problems + ([] if self.tally.is_one_patient else notes.untold_problems)
            for each in sorted(found):
                yield Problem(each.path, each.line and each.line + lines_before, each.cause)

    def problems(self) -> Iterator[Problem]:
        """With any at all, the run is incomplete. Ask once a map has finished."""
        yield from self.general_problems()
        yield from self.skipped()


def _each(
    function: Callable[[Record, Site], Result], records: Iterable[Record], site: Site
) -> list[Result]:
    return [function(record, site) for record in records]


@contextmanager
def open_cohort(
    name: str,
    site: Site,
    workers: Workers,
    scratch: Path | None = None,
    progress: Progress = quietly,
    as_of: date | None = None,
) -> Iterator[Cohort]:
    """An empty cohort that spills to a private folder under `scratch`, removed afterwards.

    A cluster's workers must share `scratch`. It is the system's temporary folder unless given.
    With `as_of`, only what counts on that date is kept. Without it, records are whole histories,
    which also say when each entry was made.
    """
    with (
        spill.private_folder(scratch) as folder,
        closing(Cohort(name, site, workers, folder, progress, as_of)) as cohort,
    ):
        yield cohort
