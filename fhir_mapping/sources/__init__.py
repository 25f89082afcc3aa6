"""Where resources come from: files, prefetch, FHIR servers and Bulk Data exports."""
