"""The services on offer, and the data that each asks for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cds_service.advice import anticoagulation, copd, explanation, orders, outlook, safety
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.scoring import predictors_of
from cds_service.advice.site import Site
from cds_service.advice.stroke_risk import AT_ANY_SCORE
from cds_service.advice.summary import COMPARED
from cds_service.hooks import cards
from cds_service.hooks.model import Coding
from fhir_mapping.needs import searches_for
from fhir_mapping.searches import SEARCHES, templates
from scores.catalogue import BY_ID


@dataclass(frozen=True)
class Service:
    id: str
    hooks: tuple[str, ...]
    title: str
    description: str
    topics: tuple[Coding, ...]
    searches: frozenset[str]

    def prefetch(self, site: Site) -> dict[str, str]:
        return {
            key: template
            for search in SEARCHES.values()
            if search.id in self.searches and search.resource_type not in site.unsupported_resources
            for key, template in templates(search.id, site.terminology).items()
        }


def _searches(predictors: Iterable[str], scores: Iterable[str] = ()) -> frozenset[str]:
    return searches_for([*predictors, *(p for s in scores for p in predictors_of(BY_ID[s]))])


AF = Service(
    "af-anticoagulation",
    ("patient-view",),
    "Stroke prevention in atrial fibrillation",
    "Asks for an anticoagulation review when a patient with atrial fibrillation is at risk of "
    "stroke and no anticoagulant is found, and checks the safety of one that is being taken.",
    (cards.ANTICOAGULATION, cards.SAFETY),
    _searches(
        (
            *anticoagulation.READS,
            *AT_ANY_SCORE,
            *explanation.READS,
            *safety.READS,
            *outlook.NO_TREATED_RISK_WITH,
        ),
        (*COMPARED, *(s for g in GUIDELINES.values() for s in (g.score, g.bleeding_score))),
    ),
)
COPD = Service(
    "copd-case-finding",
    ("patient-view",),
    "COPD case-finding",
    "Finds people aged 40 to 79 who may have undiagnosed COPD, by the TargetCOPD score and by "
    "spirometry already on record.",
    (cards.COPD,),
    _searches(copd.READS, ("haroon_2015",)),
)
ORDER_CHECK = Service(
    "anticoagulant-order-check",
    ("order-select", "order-sign"),
    "Anticoagulant order check",
    "Checks a draft anticoagulant, antiplatelet or NSAID against the patient's other medicines, "
    "kidney function and history. It never places or changes an order.",
    (cards.ORDER_CHECK,),
    _searches(orders.READS),
)
SERVICES = {service.id: service for service in (AF, COPD, ORDER_CHECK)}


def discovery(services: Iterable[Service], site: Site) -> dict[str, Any]:
    """A service with two hooks is listed under each."""
    return {
        "services": [
            {
                "hook": hook,
                "id": service.id,
                "title": service.title,
                "description": service.description,
                "prefetch": service.prefetch(site),
            }
            for service in services
            for hook in service.hooks
        ]
    }
