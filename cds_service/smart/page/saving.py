"""Saving a RiskAssessment in two steps: what was reviewed is what is written, and only once."""

import re
from hashlib import sha256
from typing import Any

import msgspec
from flask import Response, render_template, request

from cds_service.risk_assessment import risk_assessment
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.launch import Launch, launched
from cds_service.smart.page.state import State, posted, state_of
from cds_service.smart.page.verdicts import verdicts, without_edits
from cds_service.web.errors import json_response
from fhir_mapping.text import printable

_PERFORMERS = ("Practitioner/", "PractitionerRole/")
_TICKET = re.compile("[0-9a-f]{32}")
_SAVED, _UNCERTAIN = b"saved", b"uncertain"


@launched
def review(launch: Launch) -> Response:
    """Holds the resource under a ticket, which is the same whenever the resource is."""
    _check_allowed(launch)
    state = state_of(launch, posted())
    if state.edits.refused:
        return _reply("invalid")
    performer = launch.user if (launch.user or "").startswith(_PERFORMERS) else None
    resource = risk_assessment(state.assessment, performer=performer)
    if "prediction" not in resource:
        return _reply("empty")
    if state.changes:
        _mark_as_edited(resource, state)
    body = msgspec.json.encode(resource)
    ticket = sha256(body).hexdigest()[:32]
    if earlier := launch.kept(f"sent/{ticket}"):
        return _repeated(earlier)
    launch.keep(f"reviewed/{ticket}", body)
    return _reply("review", ticket=ticket, resource=resource, state=state)


@launched
def save(launch: Launch) -> Response:
    _check_allowed(launch)
    ticket = request.form.get("ticket", "")
    if not _TICKET.fullmatch(ticket) or request.form.get("confirmed") != "yes":
        raise LaunchError(Failure.REQUEST, "A save must be reviewed and confirmed first")
    client, sent = launch.client(), f"sent/{ticket}"
    body = launch.take(f"reviewed/{ticket}")
    if (earlier := launch.kept(sent)) or not body:
        return _repeated(earlier)
    # Marked first, so that a worker that dies while writing leaves no way to write again.
    launch.keep(sent, _UNCERTAIN)
    created = client.create("RiskAssessment", body)
    if not created.failure:
        launch.keep(sent, _SAVED)
        return _reply("saved")
    if created.uncertain:
        return _reply("uncertain", detail=created.failure)
    launch.take(sent)
    return _reply("failed", detail=created.failure)


def _mark_as_edited(resource: dict[str, Any], state: State) -> None:
    """A note lists the edits, but a chart may show only the title or the advice."""
    resource["code"]["text"] += ", with edited inputs"
    if "mitigation" in resource:
        resource["mitigation"] = f"With edited inputs: {resource['mitigation']}"
    resource["note"] += [
        {"text": printable(f"From the record without the edits. {line}.")}
        for line in without_edits(state, verdicts(state))
    ]


def _check_allowed(launch: Launch) -> None:
    if not launch.can_save:
        raise LaunchError(Failure.READ_ONLY)


def _repeated(earlier: bytes | None) -> Response:
    return _reply("already" if earlier == _SAVED else "uncertain")


def _reply(step: str, **context: object) -> Response:
    html = render_template("smart/page/save.html", step=step, **context)
    return json_response({"step": step, "html": html})
