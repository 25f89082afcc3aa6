"""Every predictor, by id."""

from fhir_mapping.predictors import (
    combined,
    diagnoses,
    events,
    measurements,
    medicines,
    person,
    smoking,
)

PREDICTORS = {
    predictor.id: predictor
    for module in (person, diagnoses, events, measurements, smoking, medicines, combined)
    for predictor in module.PREDICTORS
}
