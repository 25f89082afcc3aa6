"""What the patient's handout says. Nothing that rests on an edit is put as a fact."""

from dataclasses import dataclass
from datetime import date

from cds_service.account.treatment import is_supposed
from cds_service.account.verdicts import bedside_topics
from cds_service.advice.model import urgency_rank
from cds_service.advice.stroke_prevention.decision import Outcome
from cds_service.advice.stroke_prevention.outlook import Cause, outlook_of
from cds_service.smart.page.handout_words import CAUSES, FINDINGS, LUNG_OUTCOMES, STROKE_OUTCOMES
from cds_service.smart.page.state import State
from fhir_mapping.dates import When

MOST_FINDINGS = MOST_CHANGES = 3
_PROVISO = "If the changed details are right:"
_UNNAMED_FINDING = "Your clinician has something to check."
_OWN_SECTIONS = ("anticoagulation", "anticoagulant_safety", "copd")


@dataclass(frozen=True)
class Handout:
    title: str
    changes: str
    treatment: str
    """The message on stroke prevention and the safety of an anticoagulant."""
    findings: list[str]
    lungs: str
    others: list[str]
    """A sentence for each other topic that asks for something."""
    on_anticoagulants: bool
    """Whether the patient takes one, or might."""


def handout(state: State) -> Handout:
    assessment, has_af = state.assessment, bool(outlook_of(state.assessment))
    takes_one = _takes_one(state)
    treatment, copd = _treatment(state), assessment.copd
    on_lungs = copd.indicator or (copd.applies and not treatment)
    subject = "Your risk of stroke" if has_af else "Your anticoagulant" if takes_one else ""
    parts = [subject, "your lungs"] if subject and on_lungs else [subject]
    return Handout(
        title=", and ".join(parts) or ("Your lungs" if on_lungs else "Your risk check"),
        changes="; ".join(_at_most(state.changes, MOST_CHANGES, "and {} more")),
        treatment=treatment,
        findings=_findings(state),
        lungs=_lungs(state) if on_lungs else "",
        others=[
            f"Your clinician would like to talk with you about this: {topic.title}."
            for topic in bedside_topics(assessment)
            if topic.id not in _OWN_SECTIONS
            and ((advice := assessment.advice(topic.id)).indicator or advice.card_findings)
        ],
        on_anticoagulants=has_af or takes_one,
    )


def plain_date(day: date | When) -> str:
    """Such as "1 June 2026", or "June 2026" or "2026" if no more is known."""
    first = day if isinstance(day, date) else date.fromordinal(day.first)
    last = day if isinstance(day, date) else date.fromordinal(day.last)
    if first == last:
        return f"{first.day} {first:%B} {first.year}"
    return f"{first:%B} {first.year}" if first.month == last.month else str(first.year)


def plain_cause(cause: Cause) -> str:
    return CAUSES.get(cause.predictor, f"your {cause}")


def _takes_one(state: State) -> bool:
    chart = state.assessment.chart
    return bool(chart["anticoagulant"].value or chart["low_dose_anticoagulant"].value)


def _treatment(state: State) -> str:
    assessment, proviso = state.assessment, _PROVISO * bool(state.changes)
    advice, takes_one = assessment.anticoagulation, _takes_one(state)
    on_record = {each.indicator for each in state.recorded.anticoagulant_safety.card_findings}
    levels = on_record | {each.indicator for each in assessment.anticoagulant_safety.card_findings}
    urgent = "an urgent check. Speak to your clinician today"
    if on_record or (levels and not is_supposed(assessment.chart)):
        check = urgent if "critical" in levels else "a check with your clinician"
        lead = "" if on_record else proviso
        return f"{lead} Your medicines need {check}. Do not stop or change them on your own."
    if is_supposed(assessment.chart):
        drug = state.entered.regimen.text or "an anticoagulant"
        doubt = " It may not be safe for you, so talk with your clinician first." * bool(levels)
        return f"This sheet supposes that you take {drug}. It is not a prescription.{doubt}"
    if not advice.applies:
        return f"{proviso} {STROKE_OUTCOMES[Outcome.TREATED]}" if takes_one else ""
    untreated = ""
    if advice.outcome in (Outcome.RECOMMEND_REVIEW, Outcome.CONSIDER_REVIEW):
        denied = "anticoagulant" in state.edits.used
        untreated = (
            "You take no anticoagulant." if denied else "We found no anticoagulant in your record."
        )
    return f"{proviso} {untreated} {STROKE_OUTCOMES[advice.outcome]}"


def _findings(state: State) -> list[str]:
    """The record's own findings stay, even when an edit removes them."""
    found = [(each, "") for each in state.assessment.anticoagulant_safety.findings]
    found += [(each, "Without the changes: ") for each in state.hidden_findings]
    found.sort(key=lambda pair: urgency_rank(pair[0].indicator))
    sentences = [lead + FINDINGS.get(each.id, _UNNAMED_FINDING) for each, lead in found]
    rest = "Your clinician will go through the rest."
    return _at_most([*dict.fromkeys(sentences)], MOST_FINDINGS, rest)


def _lungs(state: State) -> str:
    assessment, proviso = state.assessment, _PROVISO * bool(state.changes)
    message = f"{proviso} {LUNG_OUTCOMES[assessment.copd.outcome]}"
    if assessment.chart["current_smoker"].value:
        message += " Stopping smoking is the best thing you can do for your lungs, and we can help."
    return message


def _at_most(lines: list[str], most: int, rest: str) -> list[str]:
    """The sheet must fit on one page. `rest` stands for the others, and may give their number."""
    return [*lines[:most], rest.format(len(lines) - most)] if len(lines) > most else lines
