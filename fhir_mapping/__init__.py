"""FHIR resources in, predictors with their evidence out."""
