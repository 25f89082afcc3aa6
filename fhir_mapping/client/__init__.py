"""Talking to FHIR servers: the transport, REST searches, Bulk Data, discovery and OAuth."""
