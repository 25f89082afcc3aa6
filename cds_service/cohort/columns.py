"""The columns of every table, in a CSV and on a sheet. The names are a public contract."""

from dataclasses import dataclass

from cds_service.advice import TOPICS
from cds_service.advice.topic import Topic
from cds_service.advice.worklist import Worklist

RANK, PATIENT_ID, SOURCE, PRACTICE = "Rank", "Patient id", "Source", "Practice"
STATUS, NOTE, DECIDED_ON, LAPSES_ON = "Status", "Note", "Decided on", "Lapses on"
CHANGE, FIRST_LISTED, HISTORY = "Change", "First listed", "History"
GAPS, BORN = "Gaps in the record", "Date of birth"
INVITATIONS = ("First invitation", "Second invitation", "Third invitation")
FOR_STAFF = (STATUS, NOTE, *INVITATIONS, DECIDED_ON)
"""What staff may fill in, besides any column that they add."""

_WHO = ("Identifier", "Name", BORN, "Age", "Sex", "Record status")
_CONTACT = ("Phone", "Email", "Address")
_FOLLOW_UP = (*INVITATIONS, DECIDED_ON, LAPSES_ON, HISTORY, FIRST_LISTED)


@dataclass(frozen=True)
class Table:
    """A CSV file, and the sheet that is named after it."""

    file: str
    in_csv: tuple[str, ...]
    on_sheet: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.file.removesuffix(".csv")


@dataclass(frozen=True)
class PatientList(Table):
    """A table that staff work through, and whose rows are remembered."""

    topic: Topic
    worklist: Worklist


def _patient_list(topic: Topic, worklist: Worklist) -> PatientList:
    first = [column for column in worklist.columns if column not in worklist.added]
    in_csv = (
        *(RANK, *_WHO, *first, GAPS, PATIENT_ID, PRACTICE, "Clinician", CHANGE, STATUS, NOTE),
        *(*_FOLLOW_UP, *worklist.added, *_CONTACT, SOURCE),
    )
    on_sheet = (
        *(RANK, "Name", "Identifier", CHANGE, STATUS, NOTE, *worklist.columns, GAPS, *_FOLLOW_UP),
        *(*_WHO[2:], *_CONTACT, PRACTICE, "Clinician", SOURCE, PATIENT_ID),
    )
    return PatientList(worklist.file, in_csv, on_sheet, topic, worklist)


def _table(file: str, *columns: str) -> Table:
    return Table(file, columns, columns)


_ALL_LISTS = [
    *(_patient_list(topic, topic.worklist) for topic in TOPICS.values() if topic.worklist),
    *(_patient_list(topic, topic.register) for topic in TOPICS.values() if topic.register),
]
LISTS = {each.name: each for each in _ALL_LISTS}
RESOLVED = _table(
    "resolved.csv",
    *("List", "Name", "Identifier", "Reason", "Finding", "Left on", FIRST_LISTED, STATUS, NOTE),
    *(BORN, PRACTICE, "Clinician", SOURCE, PATIENT_ID, HISTORY),
)
MEASURES = _table(
    "measures.csv",
    *("Month", PRACTICE, "Measure", "Numerator", "Denominator", "Percent", "Excluded", "Unknown"),
    *("As of", "Run", "Title", "How ours differs"),
)
MEASURE_PATIENTS = _table(
    "measure-patients.csv",
    *("Measure", "Result", "Reason", "Name", "Identifier", PRACTICE, SOURCE, PATIENT_ID),
)
TABLES = {each.name: each for each in (*_ALL_LISTS, RESOLVED, MEASURES, MEASURE_PATIENTS)}
