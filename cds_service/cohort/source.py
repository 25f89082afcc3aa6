"""One source of a cohort. Its ids, its Medications and its losses are no other source's."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cds_service.advice.site import Site
from cds_service.cohort import repeats, spill, tasks
from cds_service.cohort.merging import merge_patients
from cds_service.cohort.referents import ReferentTables
from cds_service.cohort.shares import Share, shares_of, size_of
from cds_service.cohort.workers import Workers
from fhir_mapping.client.manifest import Manifest
from fhir_mapping.facts.merges import Merge
from fhir_mapping.facts.model import Gap
from fhir_mapping.sources.assembly import Shared
from fhir_mapping.sources.listing import Listing
from fhir_mapping.sources.losses import Loss, Problem, SavedPage, lost_pages
from fhir_mapping.sources.tally import Tally

BUCKET_PATIENTS, BUCKET_BYTES = 5000, 16 * 2**20
"""An assessing task is given about this much at most, which bounds a worker's memory."""
_STRAYS_NAMED = 100

Progress = Callable[[str, int, int], None]
"""Takes the stage, how much of it is done, and its total."""


class Setting(NamedTuple):
    """What all the sources of a run share."""

    site: Site
    site_file: Path
    workers: Workers
    folder: Path
    progress: Progress
    as_of: date | None


class _Noted(NamedTuple):
    first_file: str
    lines_before: int
    notes: Path


class Source:
    """A practice's or a server's records, spilled to disk."""

    def __init__(self, name: str, setting: Setting) -> None:
        self.name = name
        self.tally = Tally()
        self.files: list[Path] = []
        self.item_files: list[Path] = []
        self.tables = ReferentTables(spill.save(setting.folder, []))
        self.losses: list[Loss] = []
        self.manifest: Manifest | None = None
        """That of its latest export, if it came with any."""
        self.strays = 0
        """How many patients have resources but no Patient. It is known once they are assessed."""
        self.first_strays: list[str] = []
        self._setting = setting
        self._notes: list[_Noted] = []
        self._merges: set[Merge] = set()
        self._lost_pages: list[tuple[str | None, Problem, Gap]] = []

    @property
    def exported(self) -> str | None:
        """The `transactionTime` of its latest export."""
        return self.manifest.transaction_time if self.manifest else None

    def read(self, paths: Sequence[Path]) -> None:
        """Read files and folders. Versions are compared among those of one call."""
        _, _, workers, folder, progress, as_of = self._setting
        listing = Listing(map(Path.absolute, paths))
        shares = shares_of(listing.files, listing.manifest_of, workers.count)
        results = self._read_shares(shares, None, "Reading")
        tally = _total(results)
        found = None if tally.needs_versions_compared else _repeats_among(results, workers)
        if found is None or found.fingerprints:
            progress("Comparing versions", 0, 0)
            verdicts = repeats.compare_versions(shares, found, folder, workers)
            again = [at for at, share in enumerate(shares) if repeats.has_verdicts(verdicts, share)]
            reread = self._read_shares([shares[at] for at in again], verdicts, "Reading the newest")
            for at, result in zip(again, reread, strict=True):
                for path in (*results[at].items, *results[at].fingerprints):
                    path.unlink()
                results[at] = result
            tally = _total(results)
        self._keep(shares, results)
        self.tally.add(tally)
        self.files += listing.files
        self.losses += listing.losses(tally.in_files, as_of)
        self.manifest = self.manifest or listing.newest

    def _read_shares(
        self, shares: list[Share], verdicts: Path | None, stage: str
    ) -> list[tasks.Spilled]:
        _, site_file, workers, _, progress, as_of = self._setting
        task = partial(tasks.read_share, site_file, as_of, verdicts)
        results, done, total = [], 0, sum(share.weight for share in shares)
        progress(stage, done, total)
        for share, result in zip(shares, workers.map(task, shares, len(shares)), strict=True):
            results.append(result)
            done += share.weight
            progress(stage, done, total)
        return results

    def _keep(self, shares: list[Share], results: list[tasks.Spilled]) -> None:
        lines = 0
        pages: list[SavedPage] = []
        for share, result in zip(shares, results, strict=True):
            first = share.parts[0].piece
            # A task that began within a file numbered its lines from there.
            lines_before = lines if first.start else 0
            lines = lines_before + result.lines
            self.item_files += result.items
            for path in result.fingerprints:
                path.unlink()
            for path in result.notes:
                notes = tasks.notes_in(path)
                self.tables.add(notes.referents)
                self._merges.update(notes.merges)
                pages += [replace(p, line=p.line and p.line + lines_before) for p in notes.pages]
                if notes.unowned or notes.problems or notes.unowned_problems:
                    self._notes.append(_Noted(str(first.path), lines_before, path))
        lost = list(lost_pages(pages))
        self._lost_pages += lost
        if owned := [(owner, [gap]) for owner, _, gap in lost if owner]:
            owners = [owner for owner, _ in owned]
            self.item_files.append(spill.by_key(self._setting.folder, owners, owned))

    def merged(self, buckets: list[range]) -> tuple[frozenset[str], list[Path]]:
        """Return the ids that were merged into others, and the spill files to assess."""
        workers = self._setting.workers
        replaced, moved = merge_patients(self._merges, self.item_files, buckets, workers)
        return replaced, [*self.item_files, *moved]

    def shared(self) -> Shared:
        """Return what goes into each of its records."""
        unowned = (item for noted in self._notes for item in tasks.notes_in(noted.notes).unowned)
        gaps = [loss.gap for loss in self.losses if loss.gap]
        gaps += {gap for owner, _, gap in self._lost_pages if not owner}
        lacking = self.tally.lacking(self._setting.site.unsupported_resources)
        return Shared([*self.tally.for_everybody(unowned), *gaps], lacking)

    def buckets(self, wanted: int) -> list[range]:
        """Divide its patients into about `wanted` buckets, or more if those would be too large."""
        patients = max(self.tally.counts["Patient"], self.tally.whole_records, 1)
        by_size = ceil(sum(map(size_of, self.item_files)) / BUCKET_BYTES)
        return spill.buckets(max(min(patients, wanted), ceil(patients / BUCKET_PATIENTS), by_size))

    def note_strays(self, ids: list[str]) -> None:
        self.strays += len(ids)
        self.first_strays += ids[: _STRAYS_NAMED - len(self.first_strays)]

    def unidentified_medications(self) -> int:
        """Count the absent Medications that are referred to with no name beside the reference."""
        return sum(1 for _ in self.tables.missing_medications(needed_only=True))

    def general_problems(self) -> list[Problem]:
        """Return the problems of the source as a whole. Ask once its patients are assessed."""
        causes = [gap.text for gap in self.tally.lacking(self._setting.site.unsupported_resources)]
        if not self.tally.known:
            causes.insert(0, "The export holds no Patients at all.")
        if self.strays:
            who = "patient has" if self.strays == 1 else "patients have"
            causes.append(f"{self.strays:,} {who} resources but no Patient, so went unassessed.")
        if not self.tally.counts["Medication"] and self.unidentified_medications():
            causes.append("Medicines refer to Medication resources, and the export holds none.")
        found = [*dict.fromkeys(loss.problem for loss in self.losses)]
        return [*found, *(Problem(self.name, 0, cause) for cause in causes)]

    def skipped(self) -> Iterator[Problem]:
        """Yield each file or line that could not be used. There may be too many to hold."""
        for _, lines_before, path in sorted(self._notes, key=lambda noted: noted[:2]):
            notes = tasks.notes_in(path)
            found = notes.problems + ([] if self.tally.is_one_patient else notes.unowned_problems)
            for each in sorted(found):
                yield Problem(each.path, each.line and each.line + lines_before, each.cause)
        yield from sorted(problem for _, problem, _ in self._lost_pages)


def _repeats_among(results: list[tasks.Spilled], workers: Workers) -> repeats.Repeats | None:
    """Return None if any resource may be a repeat, for all that the fingerprints can tell."""
    schemes = {result.fingerprint_scheme for result in results}
    if len(schemes) > 1:
        return None
    found = repeats.repeated_in([file for each in results for file in each.fingerprints], workers)
    return None if found is None else repeats.Repeats(found, min(schemes, default=0))


def _total(results: list[tasks.Spilled]) -> Tally:
    tally = Tally()
    for result in results:
        tally.add(result.tally)
    return tally
