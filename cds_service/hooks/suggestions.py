"""What a card offers to order: a review or a test, and never a drug."""

from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import uuid4

import msgspec

from cds_service.advice.site import Site
from cds_service.hooks.model import Action, Suggestion, SuggestionKind

_SNOMED, _LOINC = "http://snomed.info/sct", "http://loinc.org"


@dataclass(frozen=True)
class Order:
    kind: SuggestionKind
    label: str
    description: str
    """Epic shows this in place of the label."""
    coding: tuple[str, str, str] | None


ORDERS = {
    "review": Order(
        "review",
        "Anticoagulation review",
        "Book an anticoagulation review",
        (_SNOMED, "182836005", "Review of medication"),
    ),
    "copd_review": Order(
        "review", "Respiratory review", "Book a review of symptoms and spirometry for COPD", None
    ),
    "spirometry": Order(
        "spirometry",
        "Post-bronchodilator spirometry",
        "Order post-bronchodilator spirometry",
        (_SNOMED, "127783003", "Spirometry"),
    ),
    "creatinine": Order(
        "test",
        "Creatinine",
        "Order creatinine: none in the last 12 months",
        (_LOINC, "2160-0", "Creatinine [Mass/volume] in Serum or Plasma"),
    ),
    "haemoglobin": Order(
        "test",
        "Haemoglobin",
        "Order haemoglobin: none in the last 12 months",
        (_LOINC, "718-7", "Hemoglobin [Mass/volume] in Blood"),
    ),
    "urine_acr": Order(
        "test",
        "Urine albumin/creatinine ratio",
        "Order a urine albumin/creatinine ratio: no urine protein test on record",
        (_LOINC, "9318-7", "Albumin/Creatinine [Mass Ratio] in Urine"),
    ),
}


@cache
def service_request(order_id: str, local: tuple[str, str] | None) -> dict[str, Any]:
    """Validated once. Each card adds only its subject."""
    from fhir.resources.R4B.servicerequest import ServiceRequest

    order = ORDERS[order_id]
    codings = [
        dict(zip(("system", "code", "display"), each, strict=False))
        for each in (local, order.coding)
        if each
    ]
    request = ServiceRequest.model_validate(
        {
            "status": "draft",
            "intent": "proposal",
            "code": {"coding": codings or None, "text": order.label},
            "subject": {"reference": "Patient/id"},
        }
    )
    resource: dict[str, Any] = request.model_dump(mode="json", exclude_none=True)
    return resource


def suggestion(order_id: str, patient_id: str, site: Site) -> Suggestion:
    """One action each, as Epic requires."""
    order = ORDERS[order_id]
    resource = service_request(order_id, site.order_codes.get(order_id))
    encoded = msgspec.json.encode(resource | {"subject": {"reference": f"Patient/{patient_id}"}})
    action = Action("create", order.description, msgspec.Raw(encoded))
    return Suggestion(order.label, str(uuid4()), [action])
