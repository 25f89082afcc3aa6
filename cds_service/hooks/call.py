"""One hook call, from the request's bytes to its cards."""

import re
import time
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from cds_service.advice import Assessment, assess_live
from cds_service.advice.services import Service
from cds_service.advice.site import Site
from cds_service.hooks.cards import Cards
from cds_service.hooks.model import Alert, Reply
from cds_service.web.errors import CallError
from fhir_mapping.bundles import Bundle
from fhir_mapping.client.bases import is_allowed
from fhir_mapping.client.rest import FhirClient
from fhir_mapping.client.transport import TIMED_OUT
from fhir_mapping.decoding import decode
from fhir_mapping.json_errors import NOT_JSON, why_not_json
from fhir_mapping.record import Record
from fhir_mapping.searches import ONLY
from fhir_mapping.sources.drafts import Drafts, read_drafts
from fhir_mapping.sources.gather import RecordBuilder
from fhir_mapping.sources.request import Context, HookRequest, decode_request
from fhir_mapping.sources.server import Fetcher

LONGEST_PATIENT_ID = 500
_NO_SERVER = "not in the prefetch, and no fhirServer was given"
_UNLISTED = "not in the prefetch, and the settings do not allow this fhirServer (see fhir_bases)"
_ORDERS_FOR_CARE = ONLY["serviceRequests"]
_NOT_A_CLINICIAN = re.compile(r"(^|/)(Patient|RelatedPerson)/")


def answer(
    service: Service,
    body: bytes,
    site: Site,
    as_of: date,
    base_url: str | None,
    has_app: bool = True,
    arrived: float | None = None,
) -> Reply:
    """Answers one hook call.

    It raises CallError: 400 for a bad request, and 412 if missing data could hide who is in scope.

    The deadline for fetching runs from `arrived`, on the monotonic clock, or else from now.
    """
    expiry = (arrived or time.monotonic()) + site.fetch_deadline
    request, context = _checked(service, body)
    call = _Call(service, request, site, as_of, base_url, has_app, expiry)
    if _NOT_A_CLINICIAN.search(context.user_id or ""):
        alerts = []
    else:
        alerts = call.order_cards(context) if service.checks_orders else call.chart_cards()
    return Reply(request.patient_id, context.user_id, request.fhir_server, alerts, call.has_gaps)


def _checked(service: Service, body: bytes) -> tuple[HookRequest, Context]:
    try:
        request = decode_request(body)
    except NOT_JSON as error:
        message = f"The body is not valid JSON for a CDS Hooks request: {why_not_json(error)}."
        raise CallError(400, "structure", message) from None
    if request.hook not in service.hooks:
        fault = "hook is missing" if request.hook is None else "Wrong hook"
        message = f"{fault}: {service.id} answers {' and '.join(service.hooks)}."
        raise CallError(400, "required" if request.hook is None else "value", message)
    if request.context is None or not request.patient_id:
        raise CallError(400, "required", "context.patientId is missing.")
    patient_id = request.patient_id
    if len(patient_id) > LONGEST_PATIENT_ID or "/" in patient_id or not patient_id.strip("."):
        raise CallError(400, "value", "context.patientId is not a FHIR id.")
    return request, request.context


@dataclass
class _Call:
    service: Service
    request: HookRequest
    site: Site
    as_of: date
    base_url: str | None
    has_app: bool
    expiry: float
    has_gaps: bool = False
    _wants_orders_for_care: bool = False

    @cached_property
    def builder(self) -> RecordBuilder:
        site = self.site
        builder = RecordBuilder(
            self.request.patient_id,
            site.terminology,
            site.unsupported_resources,
            self.as_of,
            lacking=site.unsupported_parameters,
        )
        builder.add_prefetch(self.request.prefetch or {}, site.prefetch_aliases)
        return builder

    @cached_property
    def fetcher(self) -> Fetcher | None:
        """The fetcher for the call's server, or None unless the settings allow that server."""
        server, authorization = self.request.fhir_server, self.request.fhir_authorization
        if not server or not is_allowed(server, self.site.fhir_bases):
            return None
        token = authorization.access_token if authorization else None
        client = FhirClient(server, token, self.expiry - time.monotonic())
        return Fetcher(client, self.builder, self.site.source, self.as_of)

    def _assess(self, record: Record) -> Assessment:
        assessment = assess_live(record, self.as_of, self.site)
        assessment.cards_only = True
        return assessment

    def _wanted(self, record: Record) -> frozenset[str]:
        assessment = self._assess(record)
        wanted = self.service.still_needs(assessment)
        if wanted >= _ORDERS_FOR_CARE and not self._wants_orders_for_care:
            # They can only soften or silence a card, so alone they are worth a wait only for one.
            is_fetching = not wanted.isdisjoint(self.builder.unanswered.values())
            self._wants_orders_for_care = is_fetching or self._has_a_card(assessment)
        return wanted if self._wants_orders_for_care else wanted - _ORDERS_FOR_CARE

    def _has_a_card(self, assessment: Assessment) -> bool:
        advice = (assessment.advice(topic.id) for topic in self.service.topics)
        return self.service.checks_orders or any(a.indicator or a.card_findings for a in advice)

    def _cards(self) -> Cards:
        """Fetches what the prefetch lacks, for as long as the advice can turn on it."""
        if self.fetcher:
            searches = self.fetcher.complete(self._wanted, in_scope=self.service.checks_orders)
            why = TIMED_OUT
        else:
            searches = self.service.searches
            why = _UNLISTED if self.request.fhir_server else _NO_SERVER
        assessment = self._assess(self.builder.record(searches, why))
        needed = searches & self.service.still_needs(assessment)
        self.has_gaps = not assessment.chart.is_complete(needed)
        return Cards(assessment, needed, self.base_url, self.has_app)

    def chart_cards(self) -> list[Alert]:
        cards = self._cards()
        for topic in self.service.topics:
            _require(cards.assessment, cards.assessment.advice(topic.id).scope_unknown)
        return cards.for_a_chart(self.service.topics)

    def order_cards(self, context: Context) -> list[Alert]:
        drafts, (topic,) = self._drafts(context), self.service.topics
        check = topic.order_check
        assert check
        if not check.concerns(drafts):
            if drafts.unreadable or drafts.unidentified:
                message = (
                    "A draft order may be an anticoagulant: it could not be read or identified, "
                    "or its subject is not context.patientId."
                )
                raise CallError(412, "incomplete", message)
            return []
        cards = self._cards()
        advice = check.advise(cards.assessment, topic.rules, drafts)
        for each in advice:
            _require(cards.assessment, each.scope_unknown)
        return [cards.for_an_order(check.card, each) for each in advice if each.card_findings]

    def _drafts(self, context: Context) -> Drafts:
        """Reads the drafts. A drug is looked for among them, then in the prefetch, then fetched."""
        bundle = decode(context.draft_orders) if context.draft_orders else None
        if not isinstance(bundle, Bundle):
            raise CallError(400, "required", "context.draftOrders is missing, or is not a Bundle.")
        selections = context.selections if self.request.hook == "order-select" else None
        given = (bundle, self.request.patient_id, selections, self.as_of, self.site.terminology)
        drafts = read_drafts(*given, {})
        if drafts.unidentified:
            drafts = read_drafts(*given, self.builder.products)
        if (links := [m.medication for m in drafts.unidentified if m.medication]) and self.fetcher:
            self.fetcher.fetch_medications(links)
            drafts = read_drafts(*given, self.builder.products)
        return drafts


def _require(assessment: Assessment, searches: frozenset[str]) -> None:
    """Raises a 412 if one of these searches failed. One skipped resource is left to a card."""
    gaps = assessment.chart.record.gaps
    if causes := [
        g.text for g in gaps if g.kind == "unread" and not g.sources.isdisjoint(searches)
    ]:
        raise CallError(
            412, "incomplete", " ".join(["Cannot tell whether this patient is in scope.", *causes])
        )
