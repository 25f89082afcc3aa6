"""Notices a type of resource whose count has fallen sharply since the last run into a folder.

Records mostly grow, so a sharp fall means a lost file or a changed export. A count that has fallen
does not become the new baseline until somebody accepts it, or a second run would hide the loss.
"""

from collections.abc import Mapping
from pathlib import Path

from cds_service.cohort.names import earlier_names
from cds_service.cohort.source import Source
from fhir_mapping.searches import searches_for_type
from fhir_mapping.sources.earlier_results import Baseline, earlier_run
from fhir_mapping.sources.losses import loss_of

SHARP_FALL = 0.2
"""Our choice: the share that must have gone, beyond what the loss of patients explains."""
FEWEST_LOST = 5
"""Our choice: fewer than this may be ordinary corrections in a small source."""


def compare_counts(sources: Mapping[str, Source], out: Path, accept: bool) -> dict[str, Baseline]:
    """Add a loss to each source for each sharp fall, and return the baselines for the next run.

    To `accept` also says, for later runs too, that a source with only statements keeps no orders.
    """
    earlier = {} if accept else _earlier(out)
    called, baselines = earlier_names(sources, earlier), {}
    for name, source in sources.items():
        before, tally = earlier.get(called[name]), source.tally
        baselines[name] = _compare(source, before)
        if tally.has_only_statements and (accept or (before and before.keeps_no_orders)):
            tally.keeps_no_orders = baselines[name].keeps_no_orders = True
    return baselines


def _earlier(out: Path) -> dict[str, Baseline]:
    if not (run := earlier_run(out)):
        return {}
    return {"": Baseline(run.counts.resources)} if run.baselines is None else run.baselines


def _compare(source: Source, before: Baseline | None) -> Baseline:
    counts = {kind: count for kind, count in source.tally.counts.items() if _is_watched(kind)}
    notes = source.manifest.riskcards if source.manifest else None
    now = Baseline(dict(sorted(counts.items())), notes.filter.name if notes else "none")
    if before is None:
        return now
    patients_left = min(counts.get("Patient", 0) / (before.counts.get("Patient") or 1), 1)
    for kind, then in before.counts.items():
        is_filtered_anew = kind == "Observation" and before.filter_name != now.filter_name
        if not _is_watched(kind) or is_filtered_anew:
            continue
        expected = then if kind == "Patient" else then * patients_left
        lost = expected - counts.get(kind, 0)
        if lost >= max(FEWEST_LOST, SHARP_FALL * expected):
            cause = (
                f"The number of {kind} resources has fallen from {then:,} to "
                f"{counts.get(kind, 0):,} since an earlier run (if that is right, run once with "
                "--accept-counts)."
            )
            source.losses.append(loss_of(kind, source.name, cause))
            now.counts[kind] = then
    if now.counts.get("Patient", 0) > counts.get("Patient", 0):
        return before  # the other counts are expected in proportion to the patients
    return now


def _is_watched(kind: str) -> bool:
    return kind != "Bundle" and bool(searches_for_type(kind))
