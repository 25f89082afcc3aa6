"""A FHIR Bulk Data client: run `$export` and bring the files into a private folder."""

from fhir_mapping.client.bulk.account import Export
from fhir_mapping.client.bulk.credentials import BackendCredentials
from fhir_mapping.client.bulk.errors import BulkError
from fhir_mapping.client.bulk.exporting import export
from fhir_mapping.client.bulk.medications import fetch_medications

__all__ = ["BackendCredentials", "BulkError", "Export", "export", "fetch_medications"]
