"""An order that a card offers, as a CDS Hooks suggestion."""

from datetime import date
from functools import cache
from typing import Any
from uuid import uuid4

import msgspec

from cds_service.advice.model import Order
from cds_service.advice.site import Site
from cds_service.hooks.model import Action, Suggestion


@cache
def service_request(order: Order, local: tuple[str, str] | None) -> dict[str, Any]:
    """Returns an order's ServiceRequest, validated once. Each card adds its subject and date."""
    from fhir.resources.R4B.servicerequest import ServiceRequest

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


def suggestion(order: Order, patient_id: str, today: date, site: Site) -> Suggestion:
    """Returns an order as a suggestion with one action, since Epic takes no more."""
    resource = service_request(order, site.order_codes.get(order.id))
    own = {"subject": {"reference": f"Patient/{patient_id}"}, "authoredOn": today}
    encoded = msgspec.json.encode(resource | own)
    action = Action("create", order.description, msgspec.Raw(encoded))
    return Suggestion(order.label, str(uuid4()), [action])
