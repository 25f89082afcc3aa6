"""The demo EHR on loopback: FHIR REST under /fhir, and SMART authorisation under /oauth."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from flask import Blueprint, Flask, Response, abort, request

from cds_service.demo.authorisation import authorisation_blueprint, configuration
from cds_service.demo.ehr import Access, DemoEhr
from cds_service.fire.records import Json, at
from cds_service.fire.server import answer, fhir_error, fhir_response, serving
from cds_service.smart.scopes import Scopes


def ehr_app(ehr: DemoEhr) -> Flask:
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=["localhost", "127.0.0.1"], MAX_CONTENT_LENGTH=32 * 2**20)
    app.register_blueprint(authorisation_blueprint(ehr))
    app.register_blueprint(_fhir_blueprint(ehr))
    return app


@contextmanager
def running(ehr: DemoEhr, app: Flask | None = None) -> Iterator[DemoEhr]:
    """Serve it as `localhost`, which a browser takes for another site than 127.0.0.1.

    `app` is an `ehr_app` that has been given more pages.
    """
    with serving(app or ehr_app(ehr)) as bound:
        ehr.origin = f"http://localhost:{bound}"
        yield ehr


def _fhir_blueprint(ehr: DemoEhr) -> Blueprint:
    blueprint = Blueprint("fhir", __name__, url_prefix="/fhir")

    def authorised(kind: str, permission: str) -> Access:
        bearer = request.authorization
        access: Access | None = ehr.tokens.get(bearer.token or "") if bearer else None
        if access is None:
            abort(fhir_error(401, "login", "The access token is missing or has expired."))
        if not Scopes(access.scope).allows(kind, permission):
            abort(fhir_error(403, "forbidden", "The access token's scopes do not allow this."))
        return access

    @blueprint.get("/.well-known/smart-configuration")
    def smart_configuration() -> Json:
        return configuration(ehr)

    @blueprint.get("/metadata")
    def metadata() -> Response:
        statement = {"status": "active", "date": "2026-01-01", "kind": "instance"}
        return fhir_response(
            {
                "resourceType": "CapabilityStatement",
                **statement,
                "implementation": {"description": "The riskcards demo EHR", "url": ehr.fhir_base},
                "fhirVersion": "4.0.1",
                "format": ["json"],
                "rest": [{"mode": "server"}],
            }
        )

    @blueprint.post("/_services/smart/Launch")
    def create_launch() -> Response | Json:
        """The route by which the CDS Hooks Sandbox prepares a card's link."""
        patient = at(request.json, "parameters", "patient")
        if not patient or str(patient[0]) not in ehr.charts:
            return fhir_error(400, "invalid", "parameters.patient must be a patient's id.")
        return {"launch_id": ehr.new_launch(str(patient[0]))}

    @blueprint.post("/RiskAssessment")
    def create() -> Response:
        from cds_service.fire.validity import check_resource  # Slow to import.

        access, resource = authorised("RiskAssessment", "c"), request.get_json(silent=True)
        if not isinstance(resource, dict) or resource.get("resourceType") != "RiskAssessment":
            return fhir_error(400, "structure", "The body must be a RiskAssessment in JSON.")
        if problems := check_resource(resource, "RiskAssessment"):
            return fhir_error(422, "invalid", "; ".join(problems))
        if at(resource, "subject", "reference") != [f"Patient/{access.patient_id}"]:
            return fhir_error(403, "forbidden", "The subject is not this token's patient.")
        resource = {**resource, "id": str(uuid4())}
        ehr.charts[access.patient_id].records.add(resource)
        ehr.saved.append(resource)
        response = fhir_response(resource, 201)
        response.location = f"{ehr.fhir_base}/RiskAssessment/{resource['id']}"
        return response

    @blueprint.get("/<path:path>")
    @blueprint.post("/<string:path>/_search")
    def read(path: str) -> Response:
        """A token opens one patient's chart and no other."""
        kind, _, resource_id = path.partition("/")
        access = authorised(kind, "r" if resource_id else "s")
        if "_include" in request.values:
            authorised("Medication", "r")
        return answer(ehr.charts[access.patient_id], path, ehr.fhir_base)

    return blueprint
