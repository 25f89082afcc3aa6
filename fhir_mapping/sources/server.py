"""Fetching what a record still lacks, in rounds, stopping as soon as the rest cannot matter."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from fhir_mapping.record import Record
from fhir_mapping.searches import CONDITIONS, EVERYTHING, PATIENT
from fhir_mapping.sources.gather import Gathering
from fhir_mapping.terminology import Terminology

if TYPE_CHECKING:
    from fhir_mapping.client.rest import FhirClient


def complete(
    gathering: Gathering,
    client: "FhirClient",
    searches: frozenset[str],
    is_settled: Callable[[Record], bool],
) -> None:
    """`is_settled` says whether the patient is known to be out of scope."""
    for wanted in (searches & (PATIENT | CONDITIONS), searches):
        if gathering.owes(wanted):
            if is_settled(gathering.record(searches)):
                return
            gathering.fetch(client, wanted)
    if (links := gathering.wanted_medications()) and not is_settled(gathering.record(searches)):
        gathering.fetch_medications(client, links)


def fetch_record(
    client: "FhirClient", patient_id: str, terminology: Terminology, unsupported: Iterable[str] = ()
) -> Record:
    """Everything that any predictor reads. If the Patient cannot be had, no more is asked for."""
    gathering = Gathering(patient_id, terminology, unsupported)
    gathering.fetch(client, PATIENT | CONDITIONS)
    if (first := gathering.record(PATIENT)).person is None:
        return first
    complete(gathering, client, EVERYTHING, lambda record: False)
    return gathering.record()
