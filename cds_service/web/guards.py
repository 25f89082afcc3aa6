"""Keeps a service with no issuers to its own machine, and reads bodies within a limit."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

from flask import Flask, request
from flask_cors import CORS
from werkzeug.exceptions import ClientDisconnected

from cds_service.web.errors import CallError
from fhir_mapping.client.bases import is_loopback

_FORWARDING = frozenset(
    "HTTP_" + name.upper().replace("-", "_")
    for name in (
        "CF-Connecting-IP",
        "Forwarded",
        "True-Client-IP",
        "Via",
        "X-Forwarded-For",
        "X-Forwarded-Host",
        "X-Forwarded-Port",
        "X-Forwarded-Prefix",
        "X-Forwarded-Proto",
        "X-Forwarded-Server",
        "X-Original-Forwarded-For",
        "X-Real-IP",
    )
)
MEGABYTE = 1024 * 1024
MAX_BODY_MB = 32
REFUSAL = "riskcards.refusal"


def local_only(origins: Collection[str]) -> Callable[[], None]:
    """Returns a check for every route, which stops other machines and other sites' web pages."""

    def check() -> None:
        environ = request.environ
        host, origin = environ.get("HTTP_HOST", ""), environ.get("HTTP_ORIGIN")
        if not _is_local(host, environ.get("REMOTE_ADDR", "")):
            problem = "it answers only on localhost"
        elif not _FORWARDING.isdisjoint(environ):
            problem = "it refuses requests that came through a proxy"
        elif origin is None or origin in origins or _is_own_page(origin, host):
            return
        else:
            problem = "it refuses web pages whose origin is not in cors_origins"
        raise CallError(403, "forbidden", f"This service has no issuers configured, so {problem}.")

    return check


def url_of(address: str) -> str:
    return f"http://[{address}]" if ":" in address else f"http://{address}"


@lru_cache(maxsize=32)
def _is_local(host: str, peer: str) -> bool:
    only_a_host = not re.search("[/?#]", host)
    return only_a_host and is_loopback(f"http://{host}") and is_loopback(url_of(peer))


def _is_own_page(origin: str, host: str) -> bool:
    # Under Referrer-Policy: no-referrer, a page's own form is posted with Origin: null.
    same_origin = request.environ.get("HTTP_SEC_FETCH_SITE") == "same-origin"
    return same_origin or origin == f"{request.scheme}://{host}"


def allow_origins(app: Flask, origins: Collection[str]) -> None:
    CORS(
        app,
        resources=["/cds-services.*", "/openapi.json"],
        origins=[re.compile(re.escape(origin) + "$") for origin in origins],
        methods=["GET", "POST"],
        expose_headers=["X-Request-Id"],
        always_send=False,
        allow_private_network=True,
        max_age=600,
    )


def json_body(megabytes: int) -> bytes:
    """Returns the body, or refuses a long one. Flask's limit would cut a chunked body short."""
    if not request.is_json:
        raise CallError(415, "not-supported", "Send the body as Content-Type: application/json.")
    if request.environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity":
        raise CallError(415, "not-supported", "Send the body without a Content-Encoding.")
    room, chunks = megabytes * MEGABYTE, []
    at_once = request.content_length or MEGABYTE  # one piece needs no joining
    if at_once <= room:
        try:
            while room >= 0 and (chunk := request.stream.read(at_once)):
                chunks.append(chunk)
                room -= len(chunk)
        except (OSError, RuntimeError, ClientDisconnected):
            raise body_cut_short() from None
        if room >= 0:
            return b"".join(chunks)
    raise body_too_long(megabytes)


def body_cut_short() -> CallError:
    return CallError(400, "incomplete", "The body was cut short.")


def body_too_long(megabytes: int) -> CallError:
    return CallError(413, "too-long", f"The body is over the limit of {megabytes} MB.")


def raise_refusal() -> None:
    """A check for every route. It answers a request that the gateway has turned away."""
    if refusal := request.environ.get(REFUSAL):
        raise refusal
