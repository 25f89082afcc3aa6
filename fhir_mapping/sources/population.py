"""Files become records, all in memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from fhir_mapping.facts.merges import survivors
from fhir_mapping.record import Record
from fhir_mapping.sources.assembly import Shared, is_stray, record_from
from fhir_mapping.sources.copies import copies_in
from fhir_mapping.sources.files import Piece, batches
from fhir_mapping.sources.intake import Intake, Reading
from fhir_mapping.sources.listing import Listing
from fhir_mapping.sources.losses import Loss, Problem, lost_pages
from fhir_mapping.sources.tally import has_a_patient
from fhir_mapping.sources.versions import Ruling, Verdict, verdicts_on
from fhir_mapping.terminology import Terminology


@dataclass(frozen=True)
class Population:
    records: list[Record]
    problems: list[Problem]
    strays: int
    """How many patients have resources but no Patient. They are not assessed."""


def read_population(
    paths: Iterable[Path],
    terminology: Terminology,
    aliases: Mapping[str, str] | None = None,
    unsupported: frozenset[str] = frozenset(),
    as_of: date | None = None,
) -> Population:
    """Read everybody in these files and folders, which are one source, in order of id.

    With `as_of`, the records will do for that date and later ones only.
    """
    paths = list(paths)
    listing = Listing(paths)
    new_intake = partial(Intake, terminology, aliases or {}, unsupported, as_of)
    found = _read(listing, new_intake(), [])
    has_repeats = len(set(found.fingerprints)) < len(found.fingerprints)
    if (has_repeats or found.tally.needs_versions_compared) and (verdicts := _verdicts(listing)):
        found = _read(listing, new_intake(), verdicts)

    tally, items = found.tally, defaultdict(list, found.items)
    losses = list(listing.losses(tally.in_files, as_of or date.today()))
    for owner, problem, gap in lost_pages(found.pages):
        losses.append(Loss(problem, None if owner else gap))
        if owner:
            items[owner].append(gap)
    known = {new for _, new in found.merges if has_a_patient(items.get(new, ()))}
    for old, new in survivors(found.merges, known).items():
        items[new] += items.pop(old, ())
    gaps = [loss.gap for loss in losses if loss.gap]
    shared = Shared([*tally.for_everybody(found.unowned), *gaps], tally.lacking(unsupported))
    problems = [
        *found.problems,
        *([] if tally.is_one_patient else found.unowned_problems),
        *(loss.problem for loss in losses),
        *(Problem(str(paths[0]), 0, gap.text) for gap in shared.lacking),
    ]
    made = {key: record_from(key, items[key], shared, found.products) for key in sorted(items)}
    strays = sum(is_stray(key, items[key]) for key, record in made.items() if not record)
    return Population([record for record in made.values() if record], problems, strays)


def _read(listing: Listing, intake: Intake, verdicts: list[Verdict]) -> Reading:
    by_line: defaultdict[tuple[int, int], list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_line[verdict.place.piece, verdict.place.line].append(verdict)
    for number, file in enumerate(listing.files):
        for batch in batches(Piece(file)):
            lines = batch.lines if verdicts else ()
            intake.add(batch, [each for line in lines for each in by_line.get((number, line), ())])
    return intake.finish()


def _verdicts(listing: Listing) -> list[Verdict]:
    copies = [
        copy
        for number, file in enumerate(listing.files)
        for batch in batches(Piece(file))
        for copy in copies_in(batch, number, listing.manifest_of.get(file))
    ]
    verdicts = list(verdicts_on(copies))
    if any(verdict.ruling is Ruling.SHARED_ID for verdict in verdicts):
        return list(verdicts_on(copies, ids_clash=True))
    return verdicts
