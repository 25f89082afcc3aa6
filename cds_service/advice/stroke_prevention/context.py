"""What a clinician should know before starting an anticoagulant. None of it holds back a card."""

from collections.abc import Collection, Iterator

from cds_service.advice.model import Line
from cds_service.advice.stroke_prevention.risk import UNSURE_VALVES
from cds_service.advice.wording import cited, cited_first
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Diagnosis, Fact
from fhir_mapping.predictors.events import is_over

_CONTEXT = {
    "palliative_care": "Palliative care",
    "pregnancy": "Pregnancy limits the choice of drug",
    "other_major_bleeding": "Earlier bleeding",
    "recent_peptic_ulcer": "Recent peptic ulcer",
    "high_inr": "High INR",
    "cirrhosis": "Liver disease",
    "held_anticoagulant": "On hold",
    "past_anticoagulant": "Earlier anticoagulant",
    "low_dose_anticoagulant": "Not a dose that protects in AF",
    "anticoagulant_problem": "Problem with one anticoagulant; others may suit",
    "anticoagulation_ever_declined": "Earlier decision against anticoagulation",
    "laa_percutaneous": "Earlier appendage occlusion",
    "laa_surgical": "Surgical appendage closure does not replace anticoagulation",
    "af_ablation": "After ablation, anticoagulation still follows the score",
    "antiplatelet": "An antiplatelet is no substitute",
    "ongoing_cancer": "Active cancer",
    "frailty": "Frailty",
    "ongoing_falls": "Falls",
    "dementia": "Dementia",
}
_NO_DOAC = {
    "mechanical_valve": "DOACs are unsuitable with a mechanical valve.",
    "significant_mitral_stenosis": "DOACs are unsuitable with significant mitral stenosis.",
}
PREDICTORS = (*_CONTEXT, *_NO_DOAC, *UNSURE_VALVES)


def context(chart: Chart, already_cited: Collection[Fact]) -> Iterator[Line]:
    no_doac = [Line("", text) for name, text in _NO_DOAC.items() if chart[name].value]
    yield from no_doac
    unsure = () if no_doac else UNSURE_VALVES
    leads = dict.fromkeys(unsure, "Confirm the valve disease before choosing a DOAC") | _CONTEXT
    if chart["recent_ablation"].value:
        del leads["af_ablation"]  # For now, the score does not decide.
    for name, lead in leads.items():
        evidence = chart[name].evidence
        if chart[name].value and not (evidence and evidence[0] in already_cited):
            yield Line(lead, f"{cited_first(evidence)}.", evidence[:1])
    if ended := _af_ended(chart):
        yield Line("AF that is marked as over still follows the score", f"{cited(ended)}.")


def _af_ended(chart: Chart) -> Fact | None:
    """Returns the newest entry of AF, if it says "resolved" or if every entry has ended."""
    entries = chart["atrial_fibrillation"].evidence
    over = all(isinstance(fact, Diagnosis) and is_over(chart, fact) for fact in entries)
    return entries[0] if entries and (over or "af_resolved" in entries[0].concepts) else None
