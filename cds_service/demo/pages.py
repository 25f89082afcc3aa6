"""The demo EHR's own pages: the patient list, a chart with its cards, and what they post."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from cds_service.advice import Assessment, assess, assess_live
from cds_service.advice.site import Site
from cds_service.demo import checks, display, drafts, roster, uploads
from cds_service.demo.drafts import Draft, DraftError
from cds_service.demo.summary import (
    ChartSummary,
    as_record,
    current_medicines,
    name_in,
    patient_alone,
)
from cds_service.demo.workstation import GUIDELINES, Shown, Workstation
from cds_service.fire import FireError
from cds_service.fire.ehr import Chart
from cds_service.fire.records import Json

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_DEFAULT = next(iter(GUIDELINES))
_ROOM_FOR_THE_FORM = 2**16
LONGEST_COMMENT = 500


def pages_blueprint(stations: Mapping[str, Workstation]) -> Blueprint:
    """`stations` are by guideline. Every link and form carries the one in use."""
    blueprint = Blueprint("pages", __name__)
    blueprint.add_url_rule("/", view_func=home)
    blueprint.add_url_rule("/patients", view_func=upload, methods=["POST"])
    blueprint.add_url_rule("/patients/<patient_id>", view_func=chart)
    blueprint.add_url_rule("/patients/<patient_id>/reset", view_func=reset, methods=["POST"])
    blueprint.add_url_rule("/patients/<patient_id>/app", view_func=open_app)
    blueprint.add_url_rule("/cards/<uuid>", view_func=answer, methods=["POST"])
    blueprint.add_url_rule("/cards/<uuid>/links/<int:index>", view_func=launch)
    for function in (display.markdown, display.redacted, display.pretty):
        blueprint.add_app_template_filter(function)
    blueprint.add_app_template_global(lambda: LONGEST_COMMENT, "longest_comment")

    @blueprint.before_request
    def choose_station() -> None:
        g.guideline = request.args.get("guideline", _DEFAULT)
        if g.guideline not in stations:
            g.guideline = _DEFAULT
            abort(404, f"The demo's guidelines are {', '.join(stations)}.")
        g.station = stations[g.guideline]

    @blueprint.url_defaults
    def keep_guideline(_: str, values: dict[str, Any]) -> None:
        if values.setdefault("guideline", g.get("guideline")) == _DEFAULT:
            del values["guideline"]

    @blueprint.after_app_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @blueprint.app_errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        page = render_template("demo/error.html", title=error.name, message=error.description)
        return page, error.code or 500

    @blueprint.errorhandler(FireError)
    def failed(error: FireError) -> ResponseReturnValue:
        return render_template("demo/error.html", title="The call failed", message=error), 502

    return blueprint


def _station() -> Workstation:
    station: Workstation = g.station
    return station


def _chart(patient_id: str) -> Chart:
    return _station().ehr.charts.get(patient_id) or abort(
        404, "This EHR has no such patient. A Bundle is kept only until the demo stops."
    )


def _shown(uuid: str) -> Shown:
    shown: Shown | None = _station().cards.get(uuid)
    return shown or abort(404, "This card is out of date. Open the chart again.")


def _banner(assessment: Assessment) -> Json:
    chart, person = assessment.chart, assessment.chart.record.person
    return {
        "id": chart.record.patient_id,
        "name": name_in(chart.record),
        "age": chart["age"].value,
        "sex": {True: "female", False: "male", None: "sex unknown"}[chart["female"].value],
        "born": person and person.born and person.born.text,
        "number": person and person.identifier,
        "deceased": person and person.deceased,
        "shows": roster.SHOWS.get(chart.record.patient_id),
    }


def home(problem: str | None = None) -> str:
    people = {
        patient_id: _banner(assess(patient_alone(chart.records, patient_id), date.today()))
        for patient_id, chart in list(_station().ehr.charts.items())
    }
    return render_template(
        "demo/home.html",
        groups={title: [people[each] for each in ids] for title, ids in roster.GROUPS.items()},
        own=[person for person in people.values() if not person["shows"]],
        largest_mb=uploads.LARGEST_MB,
        problem=problem,
    )


def upload() -> ResponseReturnValue:
    charts = _station().ehr.charts
    request.max_content_length = uploads.LARGEST_MB * 2**20 + _ROOM_FOR_THE_FORM
    try:
        file = request.files.get("bundle")
    except RequestEntityTooLarge:
        return home(f"The file was not opened. {uploads.TOO_LARGE}"), 413
    if not file:
        return home("Choose a file first."), 400
    try:
        found = uploads.read_upload(file.read(), charts, file.filename or "")
    except uploads.UploadError as error:
        return home(f"{file.filename} was not opened. {error}"), 400
    charts.update({patient_id: Chart(records) for patient_id, records in found.items()})
    if len(found) > 1:
        return redirect(url_for(".home", _anchor="own"), 303)
    return redirect(url_for(".chart", patient_id=next(iter(found))), 303)


def chart(patient_id: str) -> str:
    station, records = _station(), _chart(patient_id).records
    record = as_record((entry.resource for entry in records), patient_id)
    assessment = assess_live(record, date.today(), Site(guideline=g.guideline))
    current = current_medicines(assessment.chart)
    try:
        draft, problem = Draft.from_form(request.args, current), None
    except DraftError as error:
        draft, problem = None, str(error)
    visit = station.visit(patient_id)
    ordering = station.visit(patient_id, draft, draft.resource(current)) if draft else None
    return render_template(
        "demo/chart.html",
        person=_banner(assessment),
        today=assessment.chart.as_of,
        summary=ChartSummary(records, assessment.chart),
        visit=visit,
        missed=checks.missed_by_searches(visit, assessment),
        checked=checks.checked(visit, assessment),
        gaps=assessment.gaps(),
        draft=draft,
        draft_problem=problem,
        ordering=ordering,
        order_is_checked=ordering and checks.order_is_checked(ordering, assessment),
        current=current,
        form=drafts,
        answers=list(station.answers[patient_id]),
        titles={service["id"]: service["title"] for service in station.harness.services},
        guidelines=GUIDELINES,
        services_url=station.harness.url,
    )


def answer(uuid: str) -> ResponseReturnValue:
    shown, form = _shown(uuid), request.form
    suggestions = {each["uuid"]: each for each in shown.card.get("suggestions", ())}
    reasons = {each["code"]: each for each in shown.card.get("overrideReasons", ())}
    comment = " ".join(form.get("comment", "").split())
    if len(comment) > LONGEST_COMMENT:
        abort(400, f"A comment can have up to {LONGEST_COMMENT} characters.")
    if suggestion := suggestions.get(form.get("accept")):
        _station().accept(shown, suggestion)
    elif (reason := reasons.get(form.get("override"))) or form.get("override") == "other":
        _station().override(shown, reason, comment)
    else:
        abort(400, "Choose one of the card's suggestions or reasons.")
    place: Json = shown.draft.query | {"_anchor": "order"} if shown.draft else {}
    return redirect(url_for(".chart", patient_id=shown.patient_id, **place), 303)


def reset(patient_id: str) -> ResponseReturnValue:
    _chart(patient_id)
    _station().reset(patient_id)
    return redirect(url_for(".chart", patient_id=patient_id), 303)


def launch(uuid: str, index: int) -> ResponseReturnValue:
    """A launch works once and not for long, so it is made when the link is followed."""
    shown = _shown(uuid)
    link = dict(enumerate(shown.card.get("links", ()))).get(index) or abort(404)
    return redirect(_station().ehr.launch_url(link["url"], shown.patient_id))


def open_app(patient_id: str) -> ResponseReturnValue:
    """As from an EHR's list of apps, for a chart with no card to link from."""
    _chart(patient_id)
    station = _station()
    return redirect(station.ehr.launch_url(station.app_url, patient_id))
