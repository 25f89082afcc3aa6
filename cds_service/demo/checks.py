"""What the services checked for a chart or an order, which their replies do not say."""

from dataclasses import dataclass

import msgspec

from cds_service.advice import Assessment
from cds_service.advice.concerns import concerns_of
from cds_service.advice.explanation import checklist
from cds_service.advice.model import Line
from cds_service.advice.services import SERVICES
from cds_service.advice.topic import Topic
from cds_service.demo.workstation import Visit
from fhir_mapping.bundles import Bundle
from fhir_mapping.decoding import decode
from fhir_mapping.sources.drafts import read_drafts


@dataclass(frozen=True)
class Checked:
    """How one topic ended."""

    title: str
    outcome: str
    """Its card's headline, or else its reasons."""
    lines: list[Line]
    """Its rules' findings, and then what they could not check, passed or did not apply."""


def checked(visit: Visit, assessment: Assessment) -> list[Checked]:
    """The topics of each service that answered."""
    topics = (topic for call in visit.calls if call.ok for topic in SERVICES[call.service].topics)
    return [_checked(topic, assessment) for topic in topics]


def _checked(topic: Topic, assessment: Assessment) -> Checked:
    advice = assessment.advice(topic.id)
    findings = [
        Line("Found" if each.indicator else "Found, for lists only", f"{each.headline}.")
        for each in advice.findings
    ]
    outcome = f"{advice.headline}." if advice.indicator else " ".join(advice.reasons)
    return Checked(topic.title, outcome, findings + checklist(advice))


def missed_by_searches(visit: Visit, assessment: Assessment) -> dict[str, str]:
    """Returns what the whole record gives, for each service whose reply differs from that.

    A service sees only what its searches find, which a missing status or code can escape.
    """
    silenced = {silence.answers[0].shown.service for silence in visit.silences}
    missed = {}
    for call in visit.calls:
        if not call.ok or call.service in silenced:
            continue
        topics = SERVICES[call.service].topics
        if concerns := concerns_of(assessment, topics):
            advice = assessment.advice(concerns[0].topic.id)
            if advice.outcome not in call.outcomes:
                missed[call.service] = (concerns[0].findings or (advice,))[0].headline
        elif call.cards:
            reasons = (reason for topic in topics for reason in assessment.advice(topic.id).reasons)
            missed[call.service] = " ".join(("No card.", *reasons))
    return missed


def order_is_checked(visit: Visit, assessment: Assessment) -> bool:
    """Whether any service that was called has a check for the drug that was drafted."""
    context = visit.calls[0].request["context"]
    bundle = decode(msgspec.json.encode(context["draftOrders"]))
    assert isinstance(bundle, Bundle)
    today, terminology = assessment.chart.as_of, assessment.site.terminology
    drafts = read_drafts(bundle, context["patientId"], None, today, terminology, {})
    topics = (topic for call in visit.calls for topic in SERVICES[call.service].topics)
    return any(topic.order_check.concerns(drafts) for topic in topics if topic.order_check)
