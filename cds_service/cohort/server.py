"""A FHIR server as a source of a cohort: its export, and the Medications that it leaves out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from cds_service.advice.site import Site
from cds_service.cohort.pipeline import Cohort
from fhir_mapping.client import bulk
from fhir_mapping.client.bulk.folder import load_state
from fhir_mapping.client.manifest import FILE_PREFIX
from fhir_mapping.facts.organisations import DIRECTORY_TYPES
from fhir_mapping.needs import RESOURCE_TYPES
from fhir_mapping.searches import OPTIONAL_TYPES
from fhir_mapping.sources.type_filters import FilterBy, filters_for

_EXPORTED = (*dict.fromkeys((*RESOURCE_TYPES, *sorted(OPTIONAL_TYPES), *DIRECTORY_TYPES)),)
_OPTIONAL = ("Medication", *sorted(OPTIONAL_TYPES), *DIRECTORY_TYPES)


@dataclass(frozen=True)
class Server:
    base: str
    folder: Path
    """Where the export is downloaded."""
    keep: bool = False
    """Whether the download stays after the run, to be brought up to date by the next."""
    afresh: bool = False
    filter_by: FilterBy = "years"
    group: str | None = None
    system: bool = False
    credentials: bulk.BackendCredentials | None = None
    resume: bool = True
    say: Callable[[str], None] = lambda message: None

    @property
    def is_unfinished(self) -> bool:
        """Whether the folder holds an export that the next run would take up."""
        return load_state(self.folder) is not None

    def export(self, site: Site, as_of: date) -> bulk.Export:
        types = [name for name in _EXPORTED if name not in site.unsupported_resources]
        filters = filters_for(self.filter_by, site.terminology, as_of)
        return bulk.export(
            self.base,
            self.folder,
            types,
            group=self.group,
            system=self.system,
            credentials=self.credentials,
            progress=self.say,
            optional_types=_OPTIONAL,
            filters=filters if "Observation" in types else (),
            keep=self.keep,
            afresh=self.afresh,
            resume=self.resume,
        )

    def read_into(self, cohort: Cohort, name: str, export: bulk.Export) -> None:
        source = cohort.read([*export.files, *export.manifests], name)
        if missing := list(source.tables.missing_medications()):
            file = self.folder / f"{FILE_PREFIX}Medication.fetched.ndjson"
            bulk.fetch_medications(
                self.base, file, missing, credentials=self.credentials, progress=self.say
            )
            cohort.read([file], name)
