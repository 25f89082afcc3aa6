"""What a worker makes of a bucket of patients: a sorted run for each output, and their census."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import quote
from uuid import NAMESPACE_URL, UUID, uuid5

import msgspec

from cds_service.advice import assess
from cds_service.advice.site import Site
from cds_service.cohort import score_table
from cds_service.cohort.cells import line
from cds_service.cohort.census import Census, count
from cds_service.cohort.members import Member
from cds_service.cohort.ordering import Line, save_run
from cds_service.cohort.worklists import WORKLISTS
from cds_service.risk_assessment import risk_assessment
from cds_service.spreadsheet import text_cell

SCORES = "scores.csv"
RISK_ASSESSMENTS = "RiskAssessment.ndjson"


@dataclass(frozen=True)
class Assessing:
    as_of: date
    now: float | None
    risk_assessments: bool
    folder: Path

    def __call__(self, members: Iterable[Member], site: Site) -> tuple[dict[str, Path], Census]:
        lines: defaultdict[str, list[Line]] = defaultdict(list)
        census = Census()
        for member in members:
            assessment = assess(member.record, self.as_of, site, now=self.now)
            count(assessment, census)
            scores = score_table.row(assessment)
            if member.origin.is_one_of_several:
                scores.append(text_cell(member.origin.name))
            lines[SCORES].append((member.key, line(scores)))
            for worklist in WORKLISTS:
                for rank, cells in worklist.rows(assessment, member.origin.shared_gaps):
                    lines[worklist.file].append((rank, line(cells)))
            if self.risk_assessments and not assessment.chart["deceased"].value:
                resource = risk_assessment(assessment)
                if "prediction" in resource:
                    # The same each time, so that importing a rerun replaces the earlier one.
                    key = uuid5(NAMESPACE_URL, f"riskcards:{member.key}:{self.as_of}")
                    encoded = msgspec.json.encode(resource | _identity(member, key)) + b"\n"
                    lines[RISK_ASSESSMENTS].append((member.key, encoded))
        census.update({("rows", name): len(own) for name, own in lines.items()})
        return {name: save_run(self.folder, own) for name, own in lines.items()}, census


def _identity(member: Member, key: UUID) -> dict[str, object]:
    """With several sources, `meta.source` says whose patient id the subject is."""
    if not member.origin.is_one_of_several:
        return {"id": key}
    return {"id": key, "meta": {"source": f"urn:riskcards:source:{quote(member.origin.name)}"}}
