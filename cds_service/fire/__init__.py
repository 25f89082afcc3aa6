"""A stand-in EHR for testing any CDS Hooks service, from the command line or from pytest."""

from cds_service.fire.behaviour import SERVERS, Behaviour
from cds_service.fire.calls import Call
from cds_service.fire.checks import check_discovery, check_reply
from cds_service.fire.client import Harness
from cds_service.fire.files import Case, read_cases
from cds_service.fire.records import FireError, Records
from cds_service.fire.request import build_request
from cds_service.fire.rest import fhir_server
from cds_service.fire.signing import new_key, read_key
from fhir_mapping.client.signing import Signer

__all__ = [
    "SERVERS",
    "Behaviour",
    "Call",
    "Case",
    "FireError",
    "Harness",
    "Records",
    "Signer",
    "build_request",
    "check_discovery",
    "check_reply",
    "fhir_server",
    "new_key",
    "read_cases",
    "read_key",
]
