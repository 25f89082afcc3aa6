"""Advice laid out as CDS Hooks cards. Nothing is decided here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import uuid4

from cds_service.advice import Assessment
from cds_service.advice.concerns import (
    Concern,
    Grounds,
    concerns_of,
    finding_grounds,
    outcome_grounds,
    with_the_rest,
)
from cds_service.advice.explanation import factor_text, other_scores_text
from cds_service.advice.model import Advice, Finding, Indicator, Order
from cds_service.advice.topic import CardTopic, Topic
from cds_service.hooks.markdown import render
from cds_service.hooks.model import Alert, Card, Coding, Link, Source
from cds_service.hooks.overrides import OVERRIDE_REASONS
from cds_service.hooks.suggestions import suggestion

LONGEST_SUMMARY = 139
MOST_GAPS = 4
TOPIC_SYSTEM = "urn:riskcards:topic"


@dataclass(frozen=True)
class Cards:
    """Makes one call's cards."""

    assessment: Assessment
    searches: frozenset[str]
    """The searches that the advice can turn on, and whose gaps its cards mention."""
    base_url: str | None
    has_app: bool
    """Whether the SMART app can be launched, and so is worth a link."""

    def for_a_chart(self, topics: Iterable[Topic]) -> list[Alert]:
        """Returns at most one card. It is about what is most pressing, and names the rest."""
        if not (concerns := concerns_of(self.assessment, topics)):
            return []
        first, *rest = concerns
        return [self._findings(first, rest) if first.findings else self._outcome(first, rest)]

    def for_an_order(self, about: CardTopic, advice: Advice) -> Alert:
        """Returns an order's card, which is never silenced and has no link to the app."""
        findings = advice.card_findings
        orders = self._not_pending(order for finding in findings for order in finding.orders or ())
        card = self._card_of_findings(about, findings, advice.outcome, orders, [], [])
        grounds = finding_grounds(findings)._replace(silenceable=False)
        return _alert(card, advice.outcome, grounds, orders)

    def _outcome(self, due: Concern, rest: list[Concern]) -> Alert:
        advice = self.assessment.advice(due.topic.id)
        summary = self.assessment.summary(due.topic.id)
        assert summary and due.topic.card
        detail = render(
            "advice.md",
            summary=summary,
            factors=[(each.points, factor_text(each)) for each in summary.factors],
            other_scores=other_scores_text(summary),
            also=self._also(rest),
            gaps=self._gaps(),
        )
        orders = self._not_pending(advice.orders)
        links = self._app_link() + self._method_link(summary.score)
        card = self._card(
            due.topic.card,
            advice.headline,
            detail,
            due.indicator,
            advice.outcome,
            orders,
            links,
        )
        grounds = with_the_rest(outcome_grounds(advice, summary), self.assessment, rest)
        return _alert(card, advice.outcome, grounds, orders)

    def _findings(self, due: Concern, rest: list[Concern]) -> Alert:
        advice = self.assessment.advice(due.topic.id)
        assert due.topic.card
        offers = (advice.orders if f.orders is None else f.orders for f in due.findings)
        orders = self._not_pending(order for offer in offers for order in offer)
        card = self._card_of_findings(
            due.topic.card, due.findings, advice.outcome, orders, self._app_link(), self._also(rest)
        )
        grounds = with_the_rest(finding_grounds(due.findings), self.assessment, rest)
        return _alert(card, advice.outcome, grounds, orders)

    def _not_pending(self, orders: Iterable[Order]) -> list[Order]:
        chart = self.assessment.chart
        return [order for order in dict.fromkeys(orders) if not chart[order.pending].value]

    def _also(self, rest: list[Concern]) -> list[str]:
        return [
            each.headline
            for due in rest
            for each in due.findings or (self.assessment.advice(due.topic.id),)
        ]

    def _gaps(self) -> str:
        gaps = self.assessment.gaps(self.searches)
        more = [f"And {len(gaps) - MOST_GAPS} more."] if len(gaps) > MOST_GAPS else []
        return " ".join(gaps[:MOST_GAPS] + more)

    def _app_link(self) -> list[Link]:
        if not (self.base_url and self.has_app):
            return []
        return [
            Link("Risk calculator and patient handout", f"{self.base_url}/smart/launch", "smart")
        ]

    def _method_link(self, score_id: str | None) -> list[Link]:
        if not (self.base_url and score_id):
            return []
        label = f"How {self.assessment.scores.catalogue[score_id].name} works"
        return [Link(label, f"{self.base_url}/methods/{score_id}", "absolute")]

    def _card_of_findings(
        self,
        about: CardTopic,
        findings: Sequence[Finding],
        outcome: str,
        orders: Sequence[Order],
        links: list[Link],
        also: list[str],
    ) -> Card:
        first, others = findings[0], len(findings) - 1
        assert first.indicator
        caveats = dict.fromkeys(finding.caveat for finding in findings if finding.caveat)
        detail = render(
            "findings.md", findings=findings, also=also, caveats=caveats, gaps=self._gaps()
        )
        headline = f"{first.headline} (+{others} more)" if others else first.headline
        card = self._card(about, headline, detail, first.indicator, outcome, orders, links)
        ids = dict.fromkeys(finding.id for finding in findings)
        card.extension["org.riskcards.findings"] = ",".join(ids)
        return card

    def _card(
        self,
        about: CardTopic,
        headline: str,
        detail: str,
        indicator: Indicator,
        outcome: str,
        orders: Sequence[Order],
        links: list[Link],
    ) -> Card:
        chart, site = self.assessment.chart, self.assessment.site
        offered = [
            suggestion(order, chart.record.patient_id, chart.as_of, site) for order in orders
        ]
        if len(headline) > LONGEST_SUMMARY:
            headline = headline[: LONGEST_SUMMARY - 1] + "…"
        return Card(
            uuid=str(uuid4()),
            summary=headline,
            detail=detail,
            indicator=indicator,
            source=Source("riskcards", Coding(TOPIC_SYSTEM, about.code, about.display)),
            extension={"org.riskcards.outcome": str(outcome)},
            suggestions=offered or None,
            selection_behavior="any" if orders else None,
            override_reasons=OVERRIDE_REASONS,
            links=links or None,
        )


def _alert(card: Card, outcome: str, grounds: Grounds, orders: Sequence[Order]) -> Alert:
    offered = zip(card.suggestions or (), orders, strict=True)
    kinds = {each.uuid: order.kind for each, order in offered}
    return Alert(card, card.source.topic.code, str(outcome), *grounds, kinds)
