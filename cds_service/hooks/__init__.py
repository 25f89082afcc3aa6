"""The CDS Hooks services."""
