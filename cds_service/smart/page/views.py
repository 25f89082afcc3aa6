"""The page, and the same page again after an edit."""

from typing import Any

from flask import Response, render_template

from cds_service.account.checks import checks
from cds_service.account.scores import score_groups
from cds_service.account.treatment import timelines
from cds_service.advice import RULES_VERSION
from cds_service.advice.edits import shown
from cds_service.advice.stroke_prevention.outlook import (
    TREATED_RELATIVE_RISK,
    TREATED_RELATIVE_RISK_RANGE,
    outlook_of,
)
from cds_service.advice.stroke_prevention.risk import UNSURE_VALVES
from cds_service.smart.addresses import runtime
from cds_service.smart.launch import Launch, launched
from cds_service.smart.methods.catalogue import address
from cds_service.smart.page import figures
from cds_service.smart.page.fields import groups
from cds_service.smart.page.handout import handout, plain_cause, plain_date
from cds_service.smart.page.note import note
from cds_service.smart.page.options import options
from cds_service.smart.page.state import State, Typed, posted, state_of
from cds_service.web.errors import json_response
from fhir_mapping.text import printable
from scores.catalogue import BY_ID


@launched
def patient_page(launch: Launch) -> str:
    return render_template(
        "smart/app.html", **_context(launch, state_of(launch, Typed(reload=True)))
    )


@launched
def reassess(launch: Launch) -> Response:
    state = state_of(launch, posted())
    return json_response(
        {
            "html": render_template("smart/page/page.html", **_context(launch, state)),
            "edited": [*state.edits.used, *state.entered.edited, *state.refused],
            "said": _announcement(state),
        }
    )


def _context(launch: Launch, state: State) -> dict[str, Any]:
    assessment, recorded, base = state.assessment, state.recorded.chart, runtime().base_url()
    person, outlook = recorded.record.person, outlook_of(assessment)
    meter = figures.meter(assessment)
    assert person
    return {
        "launch": launch,
        "name": printable(person.name or "Name not recorded"),
        "number": printable(person.identifier or person.id),
        "person": person,
        "age": recorded["age"].value,
        "sex": shown("female", recorded["female"]),
        "state": state,
        "assessment": assessment,
        "gaps": assessment.gaps(),
        "verdicts": {verdict.id: verdict for verdict in state.verdicts},
        "top_line": _top_line(state),
        "checks": checks(assessment),
        "options": options(state),
        "timelines": timelines(assessment.chart),
        "outlook": outlook,
        "no_bleeding_rate": assessment.rate_withheld(BY_ID[assessment.guideline.bleeding_score]),
        "crowds": figures.crowds(assessment),
        "relative_risk": (TREATED_RELATIVE_RISK, *TREATED_RELATIVE_RISK_RANGE),
        "unsure_valve": any(assessment.chart[name].value for name in UNSURE_VALVES),
        "score_was": _scores_without_edits(state),
        "curve": figures.curve(assessment),
        "meter": meter,
        # A topic that has a picture gives its risks beside it, and not under its advice.
        "pictures": {"anticoagulation": outlook, "copd": meter},
        "groups": groups(state),
        "note": note(state),
        "handout": handout(state),
        "plain_cause": plain_cause,
        "plain_date": plain_date,
        "method": lambda score: base + address(score),
        "rules_version": RULES_VERSION,
    }


def _top_line(state: State) -> str:
    """The most pressing thing on the page, to show where the advice is out of sight."""
    pressing = (finding.headline for _, finding in state.findings if finding.indicator)
    return next(pressing, state.verdicts[0].title)


def _scores_without_edits(state: State) -> dict[str, str]:
    """Returns, by id, what each score that the edits changed was before them."""
    if not state.changes:
        return {}
    before = {r.score.id: r.value for g in score_groups(state.recorded) for r in g.readings}
    return {
        name: f"was {before[name]}" if name in before else "was not given"
        for group in state.score_groups
        for reading in group.readings
        if before.get(name := reading.score.id) != reading.value
    }


def _announcement(state: State) -> str:
    """What a screen reader says after an edit."""
    lines = state.refusals
    count = len(state.changes)
    lines.append(f"Updated, with {count or 'no'} edited input{'s' * (count != 1)}.")
    lines += [f"{finding.headline}." for _, finding in state.findings]
    for verdict in state.verdicts:
        if verdict.summary:
            lines.append(f"{verdict.lead.removesuffix('.')}.")
            lines += map(str, verdict.summary.risks)
    return " ".join(lines)
