"""Assesses a cohort that has been read, and writes its files. They appear whole or not at all."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

from cds_service.advice.site import Site
from cds_service.cohort import manifest, report, score_table
from cds_service.cohort.assessing import RISK_ASSESSMENTS, SCORES, Assessing
from cds_service.cohort.cells import line
from cds_service.cohort.census import Census
from cds_service.cohort.ordering import merged
from cds_service.cohort.out_folder import replace_results
from cds_service.cohort.pipeline import Cohort
from cds_service.cohort.worklists import WORKLISTS
from fhir_mapping.sources.earlier_results import RUN
from scores.catalogue import SCORES as PUBLISHED

REPORT = "report.html"
FILES = (*(worklist.file for worklist in WORKLISTS), SCORES, RISK_ASSESSMENTS, REPORT, RUN)


@dataclass(frozen=True)
class Written:
    census: Census
    problems: int
    """With any, the run is incomplete."""


def write_outputs(
    cohort: Cohort,
    out: Path,
    as_of: date,
    now: float | None,
    risk_assessments: bool,
    notes: Mapping[str, Any],
) -> Written:
    """`notes` are added to run.json."""
    assessing = Assessing(as_of, now, risk_assessments, cohort.folder)
    runs: defaultdict[str, list[Path]] = defaultdict(list)
    census = Census()
    for own_runs, own_census in cohort.map_buckets(assessing):
        census.update(own_census)
        for name, path in own_runs.items():
            runs[name].append(path)

    general = [problem.cause for problem in cohort.general_problems()]
    skipped = sum(1 for _ in cohort.skipped())
    contents = _tables(runs, cohort.site, len(cohort.sources) > 1)
    if risk_assessments:
        contents[RISK_ASSESSMENTS] = merged(runs[RISK_ASSESSMENTS])
    contents[REPORT] = [report.page(census, cohort.site, as_of, general, skipped).encode()]
    contents[RUN] = manifest.lines(cohort, census, as_of, notes, general, skipped, [*contents, RUN])
    replace_results(out, contents, cohort.progress)
    return Written(census, len(general) + skipped)


def _tables(
    runs: Mapping[str, list[Path]], site: Site, several_sources: bool
) -> dict[str, Iterable[bytes]]:
    """Excel takes a file for UTF-8 only with a byte order mark."""
    tables: dict[str, Iterable[bytes]] = {
        each.file: chain([codecs.BOM_UTF8, line(each.columns)], _ranked(runs[each.file]))
        for each in WORKLISTS
    }
    heading = line(
        score_table.columns((*PUBLISHED, *site.local_models)) + ["source"] * several_sources
    )
    return tables | {SCORES: chain([heading], merged(runs[SCORES]))}


def _ranked(runs: list[Path]) -> Iterator[bytes]:
    return (b"%d,%b" % numbered for numbered in enumerate(merged(runs), 1))
