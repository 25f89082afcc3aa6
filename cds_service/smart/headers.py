"""The headers that every page for a browser carries."""

from collections.abc import Callable

from flask import Response

from cds_service.settings.schema import Settings

_LOCAL_PAGES = ("http://localhost:*", "http://127.0.0.1:*")


def protection(settings: Settings) -> Callable[[Response], Response]:
    """Returns a function for a blueprint's `after_request`, which adds the headers."""
    ancestors = settings.smart.frame_ancestors or (
        _LOCAL_PAGES if settings.is_local else ["'none'"]
    )
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; "
        f"frame-ancestors {' '.join(ancestors)}"
    )

    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return protect
