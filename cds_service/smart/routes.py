"""The app's routes, and the headers and error pages that all of them share."""

from flask import Blueprint, Response, make_response, render_template, request
from werkzeug.exceptions import HTTPException, NotFound

from cds_service.smart import signin
from cds_service.smart.addresses import path_to
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.headers import protection
from cds_service.smart.oauth import signer_for
from cds_service.smart.page import saving, views
from cds_service.store.database import StoreDown
from cds_service.web.access import log_fields
from cds_service.web.errors import CallError, json_response
from cds_service.web.logs import describe, request_id
from cds_service.web.runtime import Runtime

_LARGEST_BODY = 2**20


def smart_blueprint(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint(
        "smart", __name__, url_prefix="/smart", template_folder="templates", static_folder="static"
    )
    blueprint.add_url_rule("/launch", "launch", signin.begin)
    blueprint.add_url_rule("/callback", "callback", signin.finish)
    blueprint.add_url_rule("/app/<launch_id>/", "app", views.patient_page)
    for step in (views.reassess, saving.review, saving.save):
        rule = f"/app/<launch_id>/{step.__name__}"
        blueprint.add_url_rule(rule, step.__name__, step, methods=["POST"])

    signers = list(filter(None, map(signer_for, runtime.settings.smart.servers)))
    keys = {key["kid"]: key for signer in signers for key in signer.jwks()["keys"]}

    @blueprint.get("/jwks.json")
    def jwks() -> Response:
        response = json_response({"keys": list(keys.values())})
        response.headers["Cache-Control"] = "public, max-age=300"
        return response

    @blueprint.route("/", methods=["GET", "POST"])
    @blueprint.route("/<path:_rest>", methods=["GET", "POST"])
    def unknown(_rest: str = "") -> Response:
        raise NotFound

    @blueprint.before_request
    def limit_body() -> None:
        request.max_content_length = _LARGEST_BODY

    blueprint.after_request(protection(runtime.settings))
    blueprint.context_processor(lambda: {"path_to": path_to})
    blueprint.register_error_handler(Exception, _error_page)
    return blueprint


def _error_page(raised: Exception) -> Response:
    """A page or, for a script that asks for JSON, the same words as JSON."""
    status = None
    if isinstance(raised, LaunchError):
        error = raised
    elif isinstance(raised, StoreDown):
        error = LaunchError(Failure.STORE, "The store is down")
    elif isinstance(raised, HTTPException):
        error, status = LaunchError(Failure.REQUEST, raised.name), raised.code
    elif isinstance(raised, CallError):
        kind = {403: Failure.REFUSED, 503: Failure.BUSY}.get(raised.status, Failure.REQUEST)
        error, status = LaunchError(kind, str(raised)), raised.status
    else:
        error = LaunchError(Failure.INTERNAL)
        log_fields().update(describe(raised))
    failure = error.failure
    log_fields()["issue"] = failure.name.lower()
    words = {
        "title": failure.title,
        "happened": failure.happened,
        "remedy": failure.remedy,
        "detail": error.detail,
        "restart": error.restart,
        "reference": None if failure is Failure.NOT_A_CLINICIAN else request_id.get(),
    }
    if request.accept_mimetypes.best == "application/json":
        return json_response(words, status or failure.status)
    return make_response(render_template("smart/error.html", **words), status or failure.status)
