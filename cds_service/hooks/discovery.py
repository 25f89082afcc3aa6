"""The reply to discovery."""

from collections.abc import Iterable
from typing import Any

from cds_service.advice.services import Service
from cds_service.advice.site import Site


def discovery(services: Iterable[Service], site: Site) -> dict[str, Any]:
    return {
        "services": [
            {
                "hook": service.listing.hook,
                "id": service.id,
                "title": service.listing.title,
                "description": service.listing.description,
                "prefetch": service.prefetch(site),
            }
            for service in services
        ]
    }
