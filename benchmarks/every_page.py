"""The baseline for fetching: every page of every type, with the types in parallel, as peers do.

Only the fetching is timed. Nothing is mapped, scored or shown.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from cds_service.fire import fhir_server

TYPES = (
    *("Condition", "Observation", "Procedure", "AllergyIntolerance", "FamilyMemberHistory"),
    *("MedicationRequest", "MedicationStatement", "MedicationDispense", "MedicationAdministration"),
    *("Encounter", "Device", "ServiceRequest"),
)
_OPENER = build_opener(ProxyHandler({}))


def seconds(chart, server, *, count=None, prefetched=False):
    """How long the whole chart takes, or None if the server refuses a search of a type it holds.

    With `prefetched`, the first page of each type is already in hand.
    """
    query = f"?patient={chart[0]['id']}" + (f"&_count={count}" if count else "")
    with fhir_server(chart, server) as running, ThreadPoolExecutor(len(TYPES)) as pool:
        urls = [f"{running.url}/{kind}{query}" for kind in TYPES]
        try:
            if prefetched:
                urls = list(pool.map(_next_link, urls))
            started = time.perf_counter()
            list(pool.map(_read_to_the_end, urls))
        except HTTPError:
            return None
        return time.perf_counter() - started


def _read_to_the_end(url):
    while url:
        url = _next_link(url)


def _next_link(url):
    try:
        with _OPENER.open(url) as response:
            links = json.load(response).get("link", ())
    except HTTPError as error:
        if error.code == 404:
            return None
        raise
    return next((link["url"] for link in links if link["relation"] == "next"), None)
