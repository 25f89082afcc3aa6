"""A FHIR server as the source of a cohort: its export, and the Medications that it leaves out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from cds_service.cohort.pipeline import Cohort
from fhir_mapping.facts.model import Gap
from fhir_mapping.needs import RESOURCE_TYPES
from fhir_mapping.searches import EVERYTHING, PATIENT, described, searches_for_type
from fhir_mapping.sources import bulk
from fhir_mapping.sources.bulk.folder import FILE_PREFIX, load_state

_TYPE = re.compile(rf"\b(?:{'|'.join(RESOURCE_TYPES)})\b")
_REFUSED = ".riskcards-refused"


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

    def export(self, unsupported: Iterable[str]) -> bulk.Export:
        """A type that the server refuses by name is given up, and becomes a problem."""
        # Remembered, because only the very same request can be resumed.
        memory = self.folder / _REFUSED
        refused = set(memory.read_text().split() if self.is_unfinished and memory.exists() else ())
        while True:
            types = [name for name in RESOURCE_TYPES if name not in {*unsupported, *refused}]
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            memory.write_text(" ".join(sorted(refused)))
            try:
                result = bulk.export(
                    self.base,
                    self.folder,
                    types,
                    group=self.group,
                    system=self.system,
                    credentials=self.credentials,
                    progress=self.say,
                    resume=self.resume,
                )
            except bulk.BulkError as error:
                named = set(_TYPE.findall(str(error))) & set(types)
                if not (named and str(error).startswith("the export was refused")) or (
                    "Patient" in named
                ):
                    raise
                refused |= named
            else:
                result.problems += [
                    f"the server refused to export {name} (if it keeps none, list that type under "
                    "unsupported_resources)"
                    for name in sorted(refused - {"Medication"})
                ]
                return result

    def read_into(self, cohort: Cohort, export: bulk.Export) -> None:
        for problem in export.problems:
            cohort.add_problem(f"{problem[0].upper()}{problem[1:]}.", _gap(problem))
        cohort.read(export.files)
        if missing := list(cohort.products.missing()):
            file = self.folder / f"{FILE_PREFIX}Medication.fetched.ndjson"
            bulk.fetch_medications(
                self.base, file, missing, credentials=self.credentials, progress=self.say
            )
            cohort.read([file])


def _gap(problem: str) -> Gap | None:
    """In the type that it names. An error that names none could have cost anybody anything."""
    named = _TYPE.search(problem)
    sources = (searches_for_type(named[0]) if named else EVERYTHING) - PATIENT
    if not sources:
        return None  # a missing Patient or Medication shows for itself
    return Gap("unread", sources, f"The server's export of {described(sources)} was incomplete.")
