"""The resource types that are read. Decoding and reading follow from this one table."""

from datetime import date

from fhir_mapping.facts import (
    devices,
    diagnoses,
    encounters,
    history,
    medicine_fields,
    medicines,
    notices,
    service_requests,
)
from fhir_mapping.facts.entry_dates import Read
from fhir_mapping.facts.observation_fields import Observation
from fhir_mapping.facts.observations import observation_reader
from fhir_mapping.resources import Clinical


def readers(as_of: date | None = None) -> dict[type[Clinical], Read]:
    """Each type of resource about a patient, with the function that turns one into facts.

    Given a date, a reader may leave out what is by then too old to count.
    """
    return {
        diagnoses.Condition: diagnoses.read_condition,
        diagnoses.Procedure: diagnoses.read_procedure,
        Observation: observation_reader(as_of),
        medicine_fields.MedicationRequest: medicines.read_request,
        medicine_fields.MedicationStatement: medicines.read_statement,
        medicine_fields.MedicationDispense: medicines.read_dispense,
        medicine_fields.MedicationAdministration: medicines.read_administration,
        history.AllergyIntolerance: history.read_allergy,
        history.FamilyMemberHistory: history.read_family_history,
        encounters.Encounter: encounters.read_encounter,
        devices.Device: devices.read_device,
        service_requests.ServiceRequest: service_requests.read_service_request,
        notices.List: notices.read_list,
        notices.Composition: notices.read_composition,
    }
