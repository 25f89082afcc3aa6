"""Tries a site's live FHIR server before go-live, and works out the settings that suit it.

Its findings hold counts, times and codes. They never hold a result, a date, a name, a resource's
id or the server's own wording, which may quote any of those.
"""
