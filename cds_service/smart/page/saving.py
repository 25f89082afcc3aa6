"""Saving a RiskAssessment in two steps: what was reviewed is what is written, and only once."""

import re

import msgspec
from flask import Response, render_template, request

from cds_service.risk_assessment import risk_assessment
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.launch import Launch, launched
from cds_service.smart.page.note import note
from cds_service.smart.page.receipts import Receipt, Sent, ticket_for
from cds_service.smart.page.state import posted, state_of
from cds_service.web.errors import json_response

_PERFORMERS = ("Practitioner/", "PractitionerRole/")
_TICKET = re.compile("[0-9a-f]{32}")


@launched
def review(launch: Launch) -> Response:
    """Holds the resource under a ticket, which is the same whenever the assessment is.

    A save that an earlier launch never saw confirmed may be sent again, after a warning.
    """
    _check_allowed(launch)
    state = state_of(launch, posted())
    if state.refused:
        return _reply("invalid")
    # Neither who saves it nor the units that they typed in make it another assessment.
    plain = risk_assessment(state.assessment)
    if "prediction" not in plain:
        return _reply("empty")
    ticket = ticket_for(launch.fhir_base, msgspec.json.encode([plain, state.entered.regimen]))
    if repeated := _repeated(launch, ticket):
        return repeated
    performer = launch.user if (launch.user or "").startswith(_PERFORMERS) else None
    resource = risk_assessment(state.assessment, performer=performer, edits=state.edit_paragraphs)
    launch.keep(f"reviewed/{ticket}", msgspec.json.encode(resource))
    may_exist = Receipt(ticket).read() is Sent.UNCERTAIN
    return _reply("review", ticket=ticket, state=state, note=note(state), may_exist=may_exist)


@launched
def save(launch: Launch) -> Response:
    _check_allowed(launch)
    ticket = request.form.get("ticket", "")
    if not _TICKET.fullmatch(ticket) or request.form.get("confirmed") != "yes":
        raise LaunchError(Failure.REQUEST, "A save must be reviewed and confirmed first")
    client, receipt = launch.client(), Receipt(ticket)
    body = launch.take(f"reviewed/{ticket}")
    if (repeated := _repeated(launch, ticket)) or not body:
        return repeated or _reply("uncertain")
    # Marked first, so that a worker that dies while writing leaves no way to write again unwarned.
    earlier = receipt.read()
    launch.keep(f"sent/{ticket}", b"yes")
    receipt.write(Sent.UNCERTAIN)
    created = client.create("RiskAssessment", body)
    if not created.failure:
        receipt.write(Sent.SAVED)
        return _reply("saved")
    if created.uncertain:
        return _reply("uncertain", detail=created.failure)
    launch.take(f"sent/{ticket}")
    if not earlier:
        receipt.remove()
    return _reply("failed", detail=created.failure)


def _check_allowed(launch: Launch) -> None:
    if not launch.can_save:
        raise LaunchError(Failure.READ_ONLY)


def _repeated(launch: Launch, ticket: str) -> Response | None:
    """The reply for an assessment that any launch has saved, or that this one has sent."""
    if Receipt(ticket).read() is Sent.SAVED:
        return _reply("already")
    return _reply("uncertain") if launch.kept(f"sent/{ticket}") else None


def _reply(step: str, **context: object) -> Response:
    html = render_template("smart/page/save.html", step=step, **context)
    return json_response({"step": step, "html": html})
