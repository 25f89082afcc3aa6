"""A patient as the assessing step receives them: their record, and where they belong."""

from dataclasses import dataclass

from fhir_mapping.facts.model import Gap
from fhir_mapping.record import Record
from fhir_mapping.sources.directory import Directory, practice_and_clinician


@dataclass(frozen=True)
class Origin:
    """What all the members of one source have in common."""

    name: str
    is_one_of_several: bool
    shared_gaps: frozenset[Gap]
    """The gaps that come from the source as a whole, rather than from one patient's resources."""


@dataclass(slots=True)
class Member:
    record: Record
    """Its `patient_id` is the source's own, which another source may use for somebody else."""
    origin: Origin
    practice: str
    """The name of the source, if the record names none."""
    clinician: str
    """Empty if the record names none."""

    @property
    def key(self) -> str:
        """An id that is unique in the run: the patient's, after their source's name if need be."""
        origin, patient_id = self.origin, self.record.patient_id
        return f"{origin.name}/{patient_id}" if origin.is_one_of_several else patient_id


def member_of(record: Record, origin: Origin, directory: Directory) -> Member:
    practice, clinician = practice_and_clinician(record.person, directory)
    return Member(record, origin, practice or origin.name, clinician)
