"""The OpenAPI 3.1 description. Cards are described from the types that encode them."""

from importlib.metadata import version
from typing import Any

import msgspec

from cds_service.advice.services import SERVICES
from cds_service.hooks.model import Card

Json = dict[str, Any]

_TEXT: Json = {"type": "string", "minLength": 1}
_ANY_OBJECT: Json = {"type": "object"}
_ERRORS = {
    400: "The request is malformed; the diagnostics say how.",
    403: "With no issuers: a foreign Host or Origin, or a forwarding header.",
    404: "There is no such service, or it is switched off.",
    408: "The body stalled, or came too slowly.",
    412: "Data that decides whether the patient is in scope is missing and could not be fetched.",
    413: "The body or the batch is too large.",
    415: "The body is not plain application/json.",
    500: "An internal error.",
    501: "The store is switched off.",
    503: "The service is overloaded or, for feedback, the store is down. Send it again.",
}


def _object(required: Json, **optional: Json) -> Json:
    return {"type": "object", "required": list(required), "properties": required | optional}


def _list(item: Json) -> Json:
    return {"type": "array", "items": item}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


_OUTCOME = _object(
    {
        "resourceType": {"const": "OperationOutcome"},
        "issue": _list(_object({"severity": _TEXT, "code": _TEXT, "diagnostics": _TEXT})),
    }
)
_OUTCOME_REF = {"$ref": "#/components/schemas/OperationOutcome"}
_DISCOVERY = _object(
    {
        "services": _list(
            _object(
                {"id": _TEXT, "hook": _TEXT, "description": _TEXT},
                title=_TEXT,
                prefetch={"type": "object", "additionalProperties": _TEXT},
            )
        )
    }
)
_FEEDBACK = _object(
    {
        "feedback": _list(
            _object(
                {"card": _TEXT, "outcome": {"enum": ["accepted", "overridden"]}},
                outcomeTimestamp={"type": "string", "format": "date-time"},
                acceptedSuggestions=_list(_object({"id": _TEXT})),
                overrideReason=_object({}, reason=_object({}, code=_TEXT), userComment=_TEXT),
            )
        )
    }
)


def _call(hooks: list[str]) -> Json:
    context = _object(
        {"patientId": _TEXT},
        userId=_TEXT,
        encounterId=_TEXT,
        selections=_list(_TEXT),
        draftOrders=_ANY_OBJECT,
    )
    return _object(
        {"hook": {"enum": hooks}, "hookInstance": _TEXT, "context": context},
        fhirServer={"type": "string", "format": "uri"},
        fhirAuthorization=_object({"access_token": _TEXT}),
        prefetch={"type": "object", "additionalProperties": {"type": ["object", "null"]}},
    )


def _operation(
    summary: str, reply: Json, *errors: int, body: Json | None = None, token: str | None = None
) -> Json:
    responses = {"200": {"description": summary, **_content(reply)}}
    for status in sorted({403, 500, 503, *errors, *((400, 404, 408, 413, 415) if body else ())}):
        responses[str(status)] = {"description": _ERRORS[status], **_content(_OUTCOME_REF)}
    operation: Json = {"summary": summary, "responses": responses}
    if body:
        operation["requestBody"] = {"required": True, **_content(body)}
    if token:
        operation["security"] = [{token: []}]
        responses["401"] = {"description": "The token is missing or was refused. No body."}
    return operation


def description(base_url: str, signed: bool) -> Json:
    (card,), schemas = msgspec.json.schema_components(
        [Card], ref_template="#/components/schemas/{name}"
    )
    token = "client" if signed else None
    metrics = _operation("Prometheus metrics", _TEXT, 404, token="metrics")
    metrics["responses"]["200"]["content"] = {"text/plain": {"schema": _TEXT}}
    paths = {"/cds-services": {"get": _operation("The services", _DISCOVERY, token=token)}}
    for service in SERVICES.values():
        cards, call = _object({"cards": _list(card)}), _call(list(service.hooks))
        paths[f"/cds-services/{service.id}"] = {
            "post": _operation(service.listing.title, cards, 412, body=call, token=token)
        }
        paths[f"/cds-services/{service.id}/feedback"] = {
            "post": _operation("Feedback", _OUTCOME_REF, 501, body=_FEEDBACK, token=token)
        }
    readiness = _object({"status": _TEXT, "store": {"enum": ["up", "down", "off"]}})
    paths |= {
        "/healthz": {"get": _operation("Liveness", _object({"status": _TEXT}))},
        "/readyz": {"get": _operation("Readiness", readiness)},
        "/metrics": {"get": metrics},
        "/openapi.json": {"get": _operation("This description", _ANY_OBJECT)},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "riskcards", "version": version("riskcards")},
        "servers": [{"url": base_url}],
        "paths": paths,
        "components": {
            "schemas": schemas | {"OperationOutcome": _OUTCOME},
            "securitySchemes": {
                "client": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
                "metrics": {"type": "http", "scheme": "bearer"},
            },
        },
    }
