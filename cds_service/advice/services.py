"""The CDS Hooks services that the topics add up to, and the data that each asks for."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from cds_service.advice.assessment import Assessment
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.site import Site
from cds_service.advice.topic import CardTopic, Listing, Topic
from cds_service.advice.topics import TOPICS
from fhir_mapping.needs import searches_for
from fhir_mapping.searches import CONDITIONS, MEDICINES, SUPPLIES
from fhir_mapping.sources.templates import prefetch_for


@dataclass(frozen=True)
class Service:
    listing: Listing
    topics: tuple[Topic, ...]
    checks_orders: bool

    @property
    def id(self) -> str:
        return self.listing.id

    @property
    def hooks(self) -> tuple[str, ...]:
        """Every hook that the service answers."""
        return (self.listing.hook, *self.listing.other_hooks)

    @property
    def cards(self) -> list[CardTopic]:
        if self.checks_orders:
            return [topic.order_check.card for topic in self.topics if topic.order_check]
        return [topic.card for topic in self.topics if topic.card]

    @cached_property
    def searches(self) -> frozenset[str]:
        checks = [t.order_check for t in self.topics if t.order_check and self.checks_orders]
        for_orders = searches_for(name for check in checks for name in check.predictors)
        return for_orders.union(*(topic.searches for topic in self.topics))

    def still_needs(self, assessment: Assessment) -> frozenset[str]:
        """Returns the searches that its cards can turn on, given what has been read so far."""
        if self.checks_orders:
            if assessment.chart["deceased"].value:
                return frozenset()
            # A child's order is not checked, which is said if an anticoagulant is involved.
            return MEDICINES if not_a_living_adult(assessment.chart) else self.searches
        open_topics = [topic for topic in self.topics if not topic.raises_no_card(assessment)]
        if open_topics or not_a_living_adult(assessment.chart):
            return frozenset[str]().union(*(topic.searches for topic in open_topics))
        # A drug that was only dispensed or given, or a diagnosis that was coded as an Observation,
        # could still bring the patient into the scope of an anticoagulation service.
        return SUPPLIES | CONDITIONS if self.searches >= SUPPLIES else frozenset()

    def is_off(self, disabled_services: Collection[str]) -> bool:
        return self.id in disabled_services or self.listing.part_of in disabled_services

    def prefetch(self, site: Site) -> dict[str, str]:
        return prefetch_for(
            self.searches,
            site.terminology,
            site.unsupported_resources,
            site.lean,
            site.unsupported_parameters,
        )


def _services() -> Iterator[Service]:
    topics = TOPICS.values()
    for listing in dict.fromkeys(topic.listing for topic in topics if topic.listing):
        yield Service(listing, tuple(t for t in topics if t.listing == listing), False)
    for topic in topics:
        for listing in topic.order_check.listings if topic.order_check else ():
            yield Service(listing, (topic,), True)


SERVICES = {service.id: service for service in _services()}
ORDERS = {order.id: order for topic in TOPICS.values() for order in topic.orders}
RULES = {rule.id: rule for topic in TOPICS.values() for rule in topic.rules}
