"""A CDS Hooks request, decoded."""

import codecs
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw

from fhir_mapping.bundles import Resource, Response
from fhir_mapping.decoding import NULL, decode
from fhir_mapping.resources import Element, Unreadable

R = TypeVar("R")


class Authorization(msgspec.Struct, frozen=True):
    access_token: str | None = None

    def __repr__(self) -> str:
        return "Authorization(…)"


class Context(Element, frozen=True):
    patient_id: str | None = None
    user_id: str | None = None
    selections: tuple[str, ...] | None = None
    draft_orders: Raw = Raw()


class Request(msgspec.Struct, Generic[R], frozen=True, rename="camel"):
    hook: str | None = None
    hook_instance: str | None = None
    fhir_server: str | None = None
    fhir_authorization: Authorization | None = None
    context: Context | None = None
    prefetch: dict[str, R] | None = None

    @property
    def patient_id(self) -> str:
        """The patient's id, or "". Some clients send a reference in place of the bare id."""
        return ((self.context and self.context.patient_id) or "").strip().removeprefix("Patient/")


HookRequest = Request[Resource | None]


class _Wrapped(Element, frozen=True):
    """A prefetch value in the form of a Bundle entry, as drafts of the specification had it."""

    response: Response | None = None
    resource: Raw = Raw()


_sound = msgspec.json.Decoder(HookRequest, strict=False).decode
_raw = msgspec.json.Decoder(Request[Raw]).decode
_wrapped = msgspec.json.Decoder(_Wrapped).decode


def decode_request(body: bytes) -> HookRequest:
    """Decodes a request. Only a fault outside the prefetch raises, with one of `NOT_JSON`."""
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        return _sound(body)
    except (msgspec.ValidationError, UnicodeDecodeError):
        request: Any = _raw(body)
    prefetch = {key: _value(raw) for key, raw in (request.prefetch or {}).items()}
    salvaged: HookRequest = msgspec.structs.replace(request, prefetch=prefetch)
    return salvaged


def _value(raw: Raw) -> Resource | None:
    if raw == NULL:
        return None
    resource = decode(raw)
    if not isinstance(resource, Unreadable) or resource.type:
        return resource
    try:
        wrapped = _wrapped(raw)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Unreadable(cause="it is not a FHIR resource")
    if wrapped.response and wrapped.response.failed:
        return Unreadable(cause="its response has an error status")
    return decode(wrapped.resource) if wrapped.resource else resource
