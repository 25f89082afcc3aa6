"""Every predictor, by id."""

from fhir_mapping.predictors import (
    anticoagulated,
    before_treating,
    cautions,
    combined,
    diagnoses,
    events,
    liver,
    lungs,
    measurements,
    medicines,
    person,
    recorded_care,
    smoking,
    states,
)

_MODULES = (
    *(person, diagnoses, events, states, measurements, smoking, medicines, combined),
    *(before_treating, cautions, liver, lungs, recorded_care, anticoagulated),
)
PREDICTORS = {predictor.id: predictor for module in _MODULES for predictor in module.PREDICTORS}
