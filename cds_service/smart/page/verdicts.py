"""Each piece of advice under a short title, in the card's own sentences."""

from dataclasses import dataclass

from cds_service.advice.model import Advice, Outcome
from cds_service.advice.summary import Summary, anticoagulation_summary, copd_summary, factor_text
from cds_service.smart.page.state import State
from fhir_mapping.chart import Chart
from fhir_mapping.values import Basis

_STROKE = {
    Outcome.RECOMMEND_REVIEW: "Review anticoagulation",
    Outcome.CONSIDER_REVIEW: "Consider an anticoagulation review",
    Outcome.VERIFY_RECORD: "Check the record first",
    Outcome.TREATED: "Already treated",
    Outcome.EXCEPTION: "An exception to anticoagulation is recorded",
    Outcome.LOW_RISK: "Below the threshold for anticoagulation",
    Outcome.NOT_APPLICABLE: "Anticoagulation advice for AF does not apply",
}
_TREATED_UNSAFELY = "Treated, but see the safety finding above"
_LUNGS = {
    Outcome.OBSTRUCTION_UNDIAGNOSED: "Follow up the spirometry result",
    Outcome.CASE_FIND: "Ask about symptoms of COPD",
    Outcome.VERIFY_RECORD: "COPD risk is uncertain",
    Outcome.RECENTLY_TESTED: "Spirometry was done recently",
    Outcome.LOW_RISK: "COPD risk is below the cut-point",
    Outcome.NOT_APPLICABLE: "COPD case-finding does not apply",
}
_IF_SYMPTOMS = "Symptoms still need assessing, whatever the score."
_NEXT_FOR_LUNGS = {
    Outcome.CASE_FIND: "Ask about cough, phlegm, wheeze and breathlessness. If any is present, "
    "arrange post-bronchodilator spirometry.",
    Outcome.VERIFY_RECORD: "Check the record, and fill in any input that is assumed or unknown.",
    Outcome.RECENTLY_TESTED: f"No case-finding test is due. {_IF_SYMPTOMS}",
    Outcome.LOW_RISK: f"No case-finding test is suggested. {_IF_SYMPTOMS}",
}


@dataclass(frozen=True)
class Verdict:
    id: str
    topic: str
    title: str
    advice: Advice
    summary: Summary | None
    """None where the topic does not apply."""
    was: str | None
    """The title without the edits, if they change the outcome."""

    @property
    def lead(self) -> str:
        return self.advice.headline if self.advice.indicator else " ".join(self.advice.reasons)

    @property
    def cautions(self) -> list[str]:
        lines = self.summary.cautions if self.summary else []
        return [line for line in lines if line not in self.lead]

    @property
    def in_full(self) -> bool:
        """With nothing to do about COPD, one line is enough."""
        return bool(self.summary and (self.advice.indicator or self.id == "anticoagulation"))

    def factors(self, chart: Chart) -> list[str]:
        return [
            factor_text(factor) + " (edited)" * (chart[factor.id].basis is Basis.ENTERED)
            for factor in (self.summary.factors if self.summary else ())
        ]


def verdicts(state: State) -> list[Verdict]:
    """Stroke prevention first, unless only COPD applies or only COPD needs action."""
    assessment, recorded = state.assessment, state.recorded
    stroke, lungs, none = assessment.anticoagulation, assessment.copd, Outcome.NOT_APPLICABLE
    unsafe = stroke.outcome is Outcome.TREATED and assessment.findings
    found = [
        Verdict(
            "anticoagulation",
            "Stroke prevention",
            _TREATED_UNSAFELY if unsafe else _STROKE[stroke.outcome],
            stroke,
            None if stroke.outcome is none else anticoagulation_summary(assessment),
            _overturned(_STROKE, recorded.anticoagulation, stroke),
        ),
        Verdict(
            "copd",
            "COPD",
            _LUNGS[lungs.outcome],
            lungs,
            None if lungs.outcome is none else copd_summary(assessment),
            _overturned(_LUNGS, recorded.copd, lungs),
        ),
    ]
    return sorted(found, key=lambda each: (not each.advice.indicator, not each.summary))


def _overturned(titles: dict[Outcome, str], recorded: Advice, edited: Advice) -> str | None:
    return None if recorded.outcome is edited.outcome else titles[recorded.outcome]


def without_edits(state: State, advice: list[Verdict]) -> list[str]:
    """What the record itself gives, where the edits overturn it."""
    return [
        *(f"Safety: {finding.headline}" for finding in state.hidden_findings),
        *(f"{verdict.topic}: {verdict.was}" for verdict in advice if verdict.was),
    ]


def next_for_lungs(advice: Advice) -> str:
    if advice.outcome is Outcome.OBSTRUCTION_UNDIAGNOSED:
        step = advice.headline.rpartition(": ")[2]
        return f"{step[:1].upper()}{step[1:]}. The measured result outweighs the score."
    return _NEXT_FOR_LUNGS.get(advice.outcome, "")
