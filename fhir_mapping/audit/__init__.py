"""Finds what the maps would miss in a site's records, by the functions that an assessment uses."""

from fhir_mapping.audit.counting import Audit
from fhir_mapping.audit.files import audit_files
from fhir_mapping.audit.findings import FINDINGS, Finding

__all__ = ["FINDINGS", "Audit", "Finding", "audit_files"]
