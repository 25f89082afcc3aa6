"""Each topic's worklist as rows of cells, with the columns that say who the patient is."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cds_service.advice import TOPICS, Assessment
from cds_service.advice.topic import Worklist
from cds_service.cohort.cells import id_cell, joined_cell
from cds_service.spreadsheet import text_cell
from fhir_mapping.facts.model import Gap

_WHO = ("Identifier", "Name", "Date of birth", "Age", "Sex", "Record status")
_SEXES = {True: "female", False: "male", None: "unknown"}


@dataclass(frozen=True)
class PatientList:
    topic_id: str
    worklist: Worklist

    @property
    def file(self) -> str:
        return self.worklist.file

    @property
    def columns(self) -> tuple[str, ...]:
        return ("Rank", *_WHO, *self.worklist.columns, "Gaps in the record", "Patient id")

    def rows(
        self, assessment: Assessment, shared: Collection[Gap]
    ) -> Iterator[tuple[list[Any], Sequence[str]]]:
        """Gives what each row ranks by, and its cells but the rank.

        `shared` are the gaps that everybody's record has.
        """
        chart = assessment.chart
        person, key = chart.record.person, chart.record.patient_id
        if person and person.deceased:  # even after the as-of date: these people get letters
            return
        own_rows = self.worklist.rows(assessment, assessment.advice(self.topic_id), shared)
        for number, (rank, cells) in enumerate(own_rows):
            who = (
                id_cell((person and person.identifier) or key),
                text_cell((person and person.name) or ""),
                person.born.text if person and person.born else "",
                "" if chart["age"].value is None else str(chart["age"].value),
                _SEXES[chart["female"].value],
                "inactive" if person and person.inactive else "",
            )
            gaps = joined_cell(assessment.gaps())
            yield [*rank, key, number], (*who, *map(text_cell, cells), gaps, id_cell(key))


WORKLISTS = tuple(PatientList(t.id, t.worklist) for t in TOPICS.values() if t.worklist)
