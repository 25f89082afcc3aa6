"""The page, and the same page again after an edit."""

from typing import Any

from flask import Response, render_template

from cds_service.advice import RULES_VERSION
from cds_service.advice.copd.comparison import copd_drivers
from cds_service.advice.edits import label, shown
from cds_service.advice.explanation import checklist, factor_text
from cds_service.advice.stroke_prevention.outlook import (
    TREATED_RELATIVE_RISK,
    TREATED_RELATIVE_RISK_RANGE,
    outlook_of,
)
from cds_service.advice.stroke_prevention.risk import UNSURE_VALVES
from cds_service.advice.wording import result_text
from cds_service.smart.addresses import runtime
from cds_service.smart.launch import Launch, launched
from cds_service.smart.methods.catalogue import address
from cds_service.smart.page import figures
from cds_service.smart.page.fields import groups
from cds_service.smart.page.note import note
from cds_service.smart.page.score_table import topics
from cds_service.smart.page.state import State, Typed, posted, state_of
from cds_service.smart.page.verdicts import Verdict, verdicts
from cds_service.web.errors import json_response
from fhir_mapping.text import printable


@launched
def patient_page(launch: Launch) -> str:
    return render_template(
        "smart/app.html", **_context(launch, state_of(launch, Typed(reload=True)))
    )


@launched
def reassess(launch: Launch) -> Response:
    state = state_of(launch, posted())
    context = _context(launch, state)
    return json_response(
        {
            "html": render_template("smart/page/page.html", **context),
            "edited": [*state.edits.used, *state.edits.refused],
            "said": _announcement(state, context["verdicts"]),
        }
    )


def _context(launch: Launch, state: State) -> dict[str, Any]:
    assessment, chart, base = state.assessment, state.recorded.chart, runtime().base_url()
    advice, scores, meter = verdicts(state), topics(state), figures.meter(assessment)
    person, target = chart.record.person, assessment.scores.catalogue["targetcopd"]
    assert person
    return {
        "launch": launch,
        "name": printable(person.name or "Name not recorded"),
        "person": person,
        "age": chart["age"].value,
        "sex": shown("female", chart["female"]),
        "state": state,
        "assessment": assessment,
        "gaps": assessment.gaps(),
        "verdicts": advice,
        "crowds": figures.crowds(assessment),
        "relative_risk": (TREATED_RELATIVE_RISK, *TREATED_RELATIVE_RISK_RANGE),
        "unsure_valve": any(assessment.chart[name].value for name in UNSURE_VALVES),
        "topics": scores,
        "curve": figures.curve(assessment),
        "meter": meter,
        "drivers": [
            (factor_text(driver.factor), result_text(target, driver.without, with_range=False))
            for driver in (copd_drivers(assessment) if meter else ())
        ],
        "outlook": outlook_of(assessment),
        "checklist": checklist,
        "groups": groups(state),
        "note": note(state, advice, scores),
        "method": lambda score: base + address(score),
        "rules_version": RULES_VERSION,
    }


def _announcement(state: State, advice: list[Verdict]) -> str:
    """What a screen reader says after an edit."""
    lines = [f"{label(name)} was not used. {why}" for name, why in state.edits.refused.items()]
    count = len(state.changes)
    lines.append(f"Updated, with {count or 'no'} edited input{'s' * (count != 1)}.")
    lines += [f"{finding.headline}." for finding in state.assessment.findings]
    for verdict in advice:
        if verdict.summary:
            lines.append(f"{verdict.lead.removesuffix('.')}.")
            lines += map(str, verdict.summary.risks)
    return " ".join(lines)
