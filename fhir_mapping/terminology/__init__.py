"""Which codes and names stand for which clinical concepts. The maps are the files in `maps/`."""

from fhir_mapping.terminology.index import Entry, Terminology, default_terminology

__all__ = ["Entry", "Terminology", "default_terminology"]
