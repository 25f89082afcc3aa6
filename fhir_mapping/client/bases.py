"""Which URLs lie within a FHIR base, and so may be contacted and sent its token.

A URL that two parsers could read differently (credentials, a backslash, a dot segment, an encoded
host) is within no base, so what is checked here is what the HTTP library and the server see.
"""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote

_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(?::(?P<port>\d{0,5}))?"
    r"(?P<path>/[^?#\\\x00-\x1f\x7f]*)?(?P<rest>[?#][^\x00-\x1f\x7f]*)?",
    re.ASCII | re.IGNORECASE,
)
# Some servers decode twice, take a backslash for a slash, or drop ";parameters" from a segment.
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?\s*(?:[/\\;\x00]|$)")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class _Address(NamedTuple):
    scheme: str
    host: str
    port: int
    segments: list[str]
    query_or_fragment: str


def is_allowed(url: str, bases: Sequence[str]) -> bool:
    """Whether `url` is within one of `bases`. With no bases, only this machine is allowed."""
    if bases:
        return any(is_within(url, base) for base in bases)
    return is_loopback(url)


def is_within(url: str, base: str) -> bool:
    """Whether `url` is `base`, or below it by whole path segments, with any query."""
    address, root = _parse(url), _parse(base)
    return (
        address is not None
        and root is not None
        and not root.query_or_fragment
        and (address.scheme, address.host, address.port) == (root.scheme, root.host, root.port)
        and address.segments[: len(root.segments)] == root.segments
    )


def is_same_origin(url: str, other: str) -> bool:
    """Whether two URLs share a scheme, host and port."""
    first, second = _parse(url), _parse(other)
    return first is not None and second is not None and first[:3] == second[:3]


def is_loopback(url: str) -> bool:
    """Whether `url` names this machine. No name is looked up: only `localhost` counts."""
    address = _parse(url)
    if address is None:
        return False
    try:
        return ip_address(address.host.strip("[]")).is_loopback
    except ValueError:
        return address.host == "localhost"


def _parse(url: str) -> _Address | None:
    match = _URL.fullmatch(url)
    if match is None:
        return None
    scheme, path = match["scheme"].lower(), match["path"] or ""
    port = int(match["port"] or _DEFAULT_PORTS[scheme])
    if not 0 < port < 65536 or _DOT_SEGMENT.search(unquote(unquote(path))):
        return None
    segments = [unquote(segment) for segment in path.rstrip("/").split("/")]
    return _Address(scheme, match["host"].lower(), port, segments, match["rest"] or "")
