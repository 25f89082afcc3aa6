"""Advice laid out as CDS Hooks cards. Nothing is decided here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast
from uuid import uuid4

from cds_service.advice import Assessment
from cds_service.advice.findings import Finding
from cds_service.advice.model import Advice, Outcome
from cds_service.advice.summary import (
    Summary,
    anticoagulation_summary,
    copd_summary,
    factor_text,
)
from cds_service.advice.tests_due import tests_due
from cds_service.hooks.markdown import render
from cds_service.hooks.model import Alert, Card, Coding, Indicator, Link, Source
from cds_service.hooks.overrides import OVERRIDE_REASONS
from cds_service.hooks.suggestions import ORDERS, suggestion

LONGEST_SUMMARY = 139
MOST_GAPS = 4

# Epic remembers overrides by these codes, and allows only letters and digits in them.
_TOPICS = "urn:riskcards:topic"
ANTICOAGULATION = Coding(_TOPICS, "anticoagulation", "Stroke prevention in AF")
SAFETY = Coding(_TOPICS, "anticoagulantSafety", "Anticoagulant safety")
COPD = Coding(_TOPICS, "copd", "COPD case-finding")
ORDER_CHECK = Coding(_TOPICS, "anticoagulantOrder", "Anticoagulant order check")

_RANKS: dict[str, int] = {
    Outcome.VERIFY_RECORD: 1,
    Outcome.CONSIDER_REVIEW: 2,
    Outcome.CASE_FIND: 2,
    Outcome.RECOMMEND_REVIEW: 3,
    Outcome.OBSTRUCTION_UNDIAGNOSED: 3,
}
_URGENCY = {"info": 0, "warning": 1, "critical": 2}


@dataclass(frozen=True)
class Cards:
    """Makes one call's cards."""

    assessment: Assessment
    searches: frozenset[str]
    """Those that the service reads, and whose gaps its cards mention."""
    base_url: str | None
    has_app: bool
    """Whether the SMART app can be launched, and so is worth a link."""

    def anticoagulation(self) -> list[Alert]:
        assessment = self.assessment
        advice = assessment.anticoagulation
        if advice.indicator:
            sure = advice.outcome is not Outcome.VERIFY_RECORD
            orders = ["review", *tests_due(assessment)] if sure else []
            score = (assessment.standing or assessment).guideline.score
            summary = anticoagulation_summary(assessment)
            return [self._advice(ANTICOAGULATION, advice, summary, orders, score)]
        findings = [finding for finding in assessment.findings if finding.indicator]
        if advice.outcome is not Outcome.TREATED or not findings:
            return []
        return [self._findings(SAFETY, findings, advice.outcome)]

    def copd(self) -> list[Alert]:
        advice = self.assessment.copd
        if not advice.indicator:
            return []
        orders = ["copd_review" if advice.indicator == "warning" else "spirometry"]
        if advice.outcome is Outcome.VERIFY_RECORD:
            orders = []
        return [self._advice(COPD, advice, copd_summary(self.assessment), orders, "targetcopd")]

    def order_findings(self, findings: Iterable[Finding]) -> list[Alert]:
        return [self._findings(ORDER_CHECK, [finding], finding.id) for finding in findings]

    def _gaps(self) -> str:
        gaps = self.assessment.gaps(self.searches)
        more = [f"And {len(gaps) - MOST_GAPS} more."] if len(gaps) > MOST_GAPS else []
        return " ".join(gaps[:MOST_GAPS] + more)

    def _advice(
        self, topic: Coding, advice: Advice, summary: Summary, orders: list[str], score: str
    ) -> Alert:
        factors = [factor_text(factor) for factor in summary.factors]
        detail = render("advice.md", summary=summary, factors=factors, gaps=self._gaps())
        card = self._card(
            topic, advice.headline, detail, advice.indicator, advice.outcome, orders, score
        )
        rank = 2 * _RANKS[advice.outcome] + _URGENCY[card.indicator]
        return _alert(card, advice.outcome, rank, summary.factor_ids, True, orders)

    def _findings(self, topic: Coding, findings: Sequence[Finding], outcome: str) -> Alert:
        ids = list(dict.fromkeys(finding.id for finding in findings))
        orders = ["review"] if topic is SAFETY and ids != ["kidney-test-due"] else []
        orders += ["creatinine"] if "kidney-test-due" in ids else []
        detail = render("findings.md", findings=findings, gaps=self._gaps())
        headline = findings[0].headline + (f" (+{len(findings) - 1} more)" if findings[1:] else "")
        card = self._card(topic, headline, detail, findings[0].indicator, outcome, orders, None)
        card.extension["org.riskcards.findings"] = ",".join(ids)
        silenceable = topic is SAFETY and card.indicator != "critical"
        factors = frozenset(each for finding in findings for each in finding.factor_ids)
        return _alert(card, outcome, _URGENCY[card.indicator], factors, silenceable, orders)

    def _card(
        self,
        topic: Coding,
        headline: str,
        detail: str,
        indicator: str | None,
        outcome: str,
        orders: list[str],
        score: str | None,
    ) -> Card:
        patient_id, site = self.assessment.chart.record.patient_id, self.assessment.site
        links = []
        if self.base_url and self.has_app and topic is not ORDER_CHECK:
            label = "Risk calculator and patient handout"
            links.append(Link(label, f"{self.base_url}/smart/launch", "smart"))
        if self.base_url and score:
            label = f"How {self.assessment.scores.catalogue[score].name} works"
            links.append(Link(label, f"{self.base_url}/methods/{score}", "absolute"))
        if len(headline) > LONGEST_SUMMARY:
            headline = headline[: LONGEST_SUMMARY - 1] + "…"
        return Card(
            uuid=str(uuid4()),
            summary=headline,
            detail=detail,
            indicator=cast(Indicator, indicator),
            source=Source("riskcards", topic),
            extension={"org.riskcards.outcome": str(outcome)},
            suggestions=[suggestion(order, patient_id, site) for order in orders] or None,
            selection_behavior="any" if orders else None,
            override_reasons=OVERRIDE_REASONS,
            links=links or None,
        )


def _alert(
    card: Card,
    outcome: str,
    rank: int,
    factors: frozenset[str],
    silenceable: bool,
    orders: list[str],
) -> Alert:
    offered = zip(card.suggestions or (), orders, strict=True)
    kinds = {each.uuid: ORDERS[order].kind for each, order in offered}
    return Alert(card, card.source.topic.code, str(outcome), rank, factors, silenceable, kinds)
