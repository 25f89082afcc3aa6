"""A FHIR server as the source of a cohort: its export, and the Medications that it leaves out."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from cds_service.cohort.pipeline import Cohort
from fhir_mapping.client import bulk
from fhir_mapping.client.bulk.folder import FILE_PREFIX, load_state
from fhir_mapping.facts.model import Gap
from fhir_mapping.needs import RESOURCE_TYPES
from fhir_mapping.searches import EVERYTHING, PATIENT, described, searches_for_type

_IF_NONE_KEPT = " (if it keeps none, list that type under unsupported_resources)"


@dataclass(frozen=True)
class Server:
    base: str
    folder: Path
    """Where the export is downloaded."""
    group: str | None = None
    system: bool = False
    credentials: bulk.BackendCredentials | None = None
    resume: bool = True
    say: Callable[[str], None] = lambda message: None

    @property
    def is_unfinished(self) -> bool:
        """Whether the folder holds an export that the next run would take up."""
        return load_state(self.folder) is not None

    def export(self, unsupported: Collection[str]) -> bulk.Export:
        return bulk.export(
            self.base,
            self.folder,
            [name for name in RESOURCE_TYPES if name not in unsupported],
            group=self.group,
            system=self.system,
            credentials=self.credentials,
            progress=self.say,
            resume=self.resume,
        )

    def read_into(self, cohort: Cohort, export: bulk.Export) -> None:
        for text, kind, refused in export.problems:
            hint = _IF_NONE_KEPT if refused and kind != "Patient" else ""
            cohort.add_problem(f"{text[0].upper()}{text[1:]}{hint}.", _gap(kind))
        cohort.read(export.files)
        if missing := list(cohort.products.missing()):
            file = self.folder / f"{FILE_PREFIX}Medication.fetched.ndjson"
            bulk.fetch_medications(
                self.base, file, missing, credentials=self.credentials, progress=self.say
            )
            cohort.read([file])


def _gap(kind: str | None) -> Gap | None:
    """A loss of no known type could have cost anybody anything."""
    sources = (searches_for_type(kind) if kind in RESOURCE_TYPES else EVERYTHING) - PATIENT
    if not sources:
        return None  # a missing Patient or Medication shows for itself
    return Gap("unread", sources, f"The server's export of {described(sources)} was incomplete.")
