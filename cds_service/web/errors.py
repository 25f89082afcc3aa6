"""Every failure becomes an OperationOutcome, except a refused token, which is a bare 401."""

from collections.abc import Iterable

import msgspec
from flask import Flask, Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from cds_service.web.access import log_fields
from cds_service.web.logs import describe, request_id

_ISSUE_CODES = {403: "forbidden", 404: "not-found", 405: "not-supported", 413: "too-long"}


class CallError(Exception):
    """A call that cannot be answered. The message names the cause and holds no patient data."""

    def __init__(self, status: int, issue_code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.issue_code = issue_code


def overloaded() -> CallError:
    return CallError(503, "throttled", "The service is overloaded, and nothing was assessed.")


def json_response(
    content: object, status: int = 200, content_type: str = "application/json"
) -> Response:
    headers = [("Cache-Control", "no-store")]
    return Response(msgspec.json.encode(content), status, headers, content_type=content_type)


def outcome(status: int, issues: Iterable[tuple[str, str, str]]) -> Response:
    """Each issue is a severity, a code and a message."""
    listed = [dict(zip(("severity", "code", "diagnostics"), each, strict=True)) for each in issues]
    return json_response({"resourceType": "OperationOutcome", "issue": listed}, status)


def bare_401() -> Response:
    return Response(status=401, headers={"WWW-Authenticate": "Bearer"})


def handle_errors(app: Flask) -> None:
    @app.errorhandler(CallError)
    def refused(error: CallError) -> Response:
        log_fields()["issue"] = error.issue_code
        response = outcome(error.status, [("error", error.issue_code, str(error))])
        if error.status == 503:
            response.headers["Retry-After"] = "1"
        return response

    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> Response:
        status = error.code or 500
        message = error.description or error.name
        if status == 404:
            message = "There is no such route. GET /cds-services lists the services."
        response = outcome(status, [("error", _ISSUE_CODES.get(status, "invalid"), message)])
        if isinstance(error, MethodNotAllowed):
            response.allow.update(error.valid_methods or ())
        return response

    @app.errorhandler(Exception)
    def internal_error(error: Exception) -> Response:
        log_fields().update(describe(error))
        message = f"An internal error; nothing was assessed. Request id {request_id.get()}."
        return outcome(500, [("fatal", "exception", message)])
