"""What a worker makes of a bucket of patients: a sorted run for each output, and their census."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import msgspec

from cds_service.advice import assess
from cds_service.advice.site import Site
from cds_service.cohort import score_table
from cds_service.cohort.cells import line
from cds_service.cohort.census import Census, count
from cds_service.cohort.ordering import Line, save_run
from cds_service.cohort.worklists import WORKLISTS
from cds_service.risk_assessment import risk_assessment
from fhir_mapping.facts.model import Gap
from fhir_mapping.record import Record

SCORES = "scores.csv"
RISK_ASSESSMENTS = "RiskAssessment.ndjson"


@dataclass(frozen=True)
class Assessing:
    as_of: date
    now: float | None
    risk_assessments: bool
    folder: Path
    shared_gaps: frozenset[Gap]

    def __call__(self, records: Iterable[Record], site: Site) -> tuple[dict[str, Path], Census]:
        lines: defaultdict[str, list[Line]] = defaultdict(list)
        census = Census()
        for record in records:
            assessment = assess(record, self.as_of, site, now=self.now)
            count(assessment, census)
            lines[SCORES].append((record.patient_id, line(score_table.row(assessment))))
            for worklist in WORKLISTS:
                for rank, cells in worklist.rows(assessment, self.shared_gaps):
                    lines[worklist.file].append((rank, line(cells)))
            if self.risk_assessments and not assessment.chart["deceased"].value:
                resource = risk_assessment(assessment)
                if "prediction" in resource:
                    # The same each time, so that importing a rerun replaces the earlier one.
                    key = uuid5(NAMESPACE_URL, f"riskcards:{record.patient_id}:{self.as_of}")
                    encoded = msgspec.json.encode(resource | {"id": key}) + b"\n"
                    lines[RISK_ASSESSMENTS].append((record.patient_id, encoded))
        census.update({("rows", name): len(own) for name, own in lines.items()})
        return {name: save_run(self.folder, own) for name, own in lines.items()}, census
