"""What a worker makes of a bucket of patients: their scores, their rows and their census."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from uuid import NAMESPACE_URL, UUID, uuid5

import msgspec

from cds_service.advice import Assessment, assess
from cds_service.advice.site import Site
from cds_service.cohort import score_table, spill
from cds_service.cohort.cells import line
from cds_service.cohort.census import Census, count
from cds_service.cohort.measures import measured
from cds_service.cohort.members import Member
from cds_service.cohort.memory.file import Memory, remembered
from cds_service.cohort.ordering import Line, save_run
from cds_service.cohort.worklists import Seen, cards_of, ids_of, rows_of, who_is, why_gone
from cds_service.risk_assessment import risk_assessment
from cds_service.spreadsheet import text_cell

SCORES = "scores.csv"
RISK_ASSESSMENTS = "RiskAssessment.ndjson"


class Assessed(NamedTuple):
    runs: dict[str, Path]
    """Sorted lines, by the file that they are for."""
    seen: Path
    """Holds everybody who is on a list, was on one, or counts in a measure."""
    census: Census


@dataclass(frozen=True)
class Assessing:
    as_of: date
    now: float | None
    risk_assessments: bool
    folder: Path
    out: Path
    earlier_names: Mapping[str, str]
    """What the memory in `out` calls each source."""
    with_cards: bool

    def __call__(self, members: Iterable[Member], site: Site) -> Assessed:
        lines: defaultdict[str, list[Line]] = defaultdict(list)
        census, everybody_seen = Census(), []
        with remembered(self.out) as memory:
            for member in members:
                assessment = assess(member.record, self.as_of, site, now=self.now)
                count(assessment, census)
                if seen := self._seen(assessment, member, memory, census):
                    everybody_seen.append(msgspec.Raw(msgspec.msgpack.encode(seen)))
                scores = score_table.row(assessment)
                if member.origin.is_one_of_several:
                    scores.append(text_cell(member.origin.name))
                lines[SCORES].append((member.key, line(scores)))
                if self.risk_assessments and (resource := self._resource(assessment, member)):
                    lines[RISK_ASSESSMENTS].append((member.key, resource))
        census.update({("rows", name): len(own) for name, own in lines.items()})
        runs = {name: save_run(self.folder, own) for name, own in lines.items()}
        return Assessed(
            runs, spill.save(self.folder, [msgspec.msgpack.encode(everybody_seen)]), census
        )

    def _seen(
        self, assessment: Assessment, member: Member, memory: Memory, census: Census
    ) -> Seen | None:
        source, ids, results = member.origin.name, ids_of(member), measured(assessment)
        census["practice", source, member.practice] += 1
        for each in results:
            census["measure", source, member.practice, each.measure, each.result] += 1
        listed = [each for each in results if each.reason]
        rows = rows_of(assessment, member.origin.shared_gaps)
        earlier = [row for key in ids for row in memory.keys(self.earlier_names[source], key)]
        if not (rows or earlier or listed):
            return None
        return Seen(
            source=source,
            ids=ids,
            practice=member.practice,
            who=who_is(assessment, member),
            has_gaps=bool(member.record.incomplete),
            rows=rows,
            gone=why_gone(assessment, (row for row in earlier if row not in rows)),
            measured=listed,
            cards=[*cards_of(assessment)] if self.with_cards and rows else [],
        )

    def _resource(self, assessment: Assessment, member: Member) -> bytes | None:
        if assessment.chart["deceased"].value:
            return None
        resource = risk_assessment(assessment)
        if "prediction" not in resource:
            return None
        # The same each time, so that importing a rerun replaces the earlier one.
        key = uuid5(NAMESPACE_URL, f"riskcards:{member.key}:{self.as_of}")
        return msgspec.json.encode(resource | _identity(member, key)) + b"\n"


def _identity(member: Member, key: UUID) -> dict[str, object]:
    """With several sources, `meta.source` says whose patient id the subject is."""
    if not member.origin.is_one_of_several:
        return {"id": key}
    return {"id": key, "meta": {"source": f"urn:riskcards:source:{quote(member.origin.name)}"}}
