"""A site's choices, as the engine needs them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from cds_service.advice.guidelines import DEFAULT, GUIDELINES
from fhir_mapping.client.limits import Features
from fhir_mapping.sources.plan import Source
from fhir_mapping.terminology import Terminology, default_terminology
from scores.copd.targetcopd import CUT_POINT_PERCENT
from scores.model import Score

if TYPE_CHECKING:
    from fhir_mapping.terminology.townsend import TownsendTable


@dataclass(frozen=True, eq=False)
class Site:
    terminology: Terminology = field(default_factory=default_terminology)
    guideline: str = DEFAULT.id
    label: Literal["us", "eu"] | None = None
    """Whose drug labels apply. If it is unset, they follow the guideline."""
    copd_cut_point: float = CUT_POINT_PERCENT
    townsend: "TownsendTable | None" = None
    order_codes: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Suggestion id to the system and code of the local order."""
    prefetch_aliases: Mapping[str, str] = field(default_factory=dict)
    """Our prefetch key for each key that the EHR names differently."""
    unsupported_resources: frozenset[str] = frozenset()
    """Resource types that the EHR does not keep. They are not asked for, and count as empty."""
    unsupported_parameters: Features = frozenset()
    """What the server's search is known to lack, so that no call has to find out."""
    coded_observations: bool | None = None
    """Whether to search Observations for diagnoses. Unset, only under the UK's guideline."""
    lean: bool = False
    """Whether to ask for just enough prefetch to tell who is in scope."""
    fhir_bases: tuple[str, ...] = ()
    """The FHIR servers that may be called. If it is empty, only loopback addresses may."""
    fetch_deadline: float = 1.8
    disabled_findings: frozenset[str] = frozenset()
    local_models: tuple[Score, ...] = ()

    @property
    def region(self) -> Literal["us", "eu"]:
        """Whose drug labels apply."""
        return self.label or GUIDELINES[self.guideline].label

    @property
    def source(self) -> Source:
        coded = self.coded_observations
        return Source(
            self.terminology,
            self.unsupported_resources,
            self.unsupported_parameters,
            self.guideline == "nice-ng196" if coded is None else coded,
        )
