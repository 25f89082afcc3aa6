"""A safety finding, and the treatments that findings are about."""

from collections.abc import Sequence
from dataclasses import dataclass

from cds_service.advice.wording import cited, cited_first
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, HEPARINS, NSAIDS, drug_name
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors.events import happened_on
from fhir_mapping.predictors.taking import current, dose_of, intensity


@dataclass(frozen=True)
class Finding:
    id: str
    indicator: str | None
    """info, warning or critical. None for a finding that is for the worklist only."""
    headline: str
    """The finding and the ask in under 140 characters, with no text from the chart."""
    details: tuple[str, ...]
    medicines: tuple[Fact, ...]
    """The entries that it is about."""
    events: tuple[Fact, ...] = ()
    """Those behind it of which each further one is news, such as bleeds."""

    @property
    def factor_ids(self) -> frozenset[str]:
        """Another drug, another event or more urgency makes it a new finding."""
        drugs = (concept for medicine in self.medicines for concept in medicine.concepts)
        dates = (when.text for when in map(happened_on, self.events) if when)
        urgencies = ("info",) if self.indicator == "info" else ("info", str(self.indicator))
        return frozenset(f"{self.id} {part}" for part in (*drugs, *dates, *urgencies))

    @property
    def cites_label(self) -> bool:
        return self.id.endswith("-contraindication") or self.id.startswith("dose-")


@dataclass(frozen=True)
class Treatment:
    """One anticoagulant. An order, its issues and a statement of it are one treatment."""

    drug: str
    medicines: tuple[Medicine, ...]
    """Newest first."""
    full_dose: bool

    @property
    def name(self) -> str:
        return drug_name(self.drug)

    @property
    def title(self) -> str:
        return self.name.capitalize()

    def finding(
        self, name: str, indicator: str | None, headline: str, evidence: Sequence[Fact]
    ) -> Finding:
        return finding_about([self], name, indicator, headline, evidence)


def finding_about(
    treatments: Sequence[Treatment],
    name: str,
    indicator: str | None,
    headline: str,
    evidence: Sequence[Fact] = (),
) -> Finding:
    details = [cited(treatment.medicines[0]) for treatment in treatments]
    details += [cited_first(evidence, 2)] if evidence else []
    medicines = tuple(medicine for treatment in treatments for medicine in treatment.medicines)
    return Finding(name, indicator, headline, tuple(details), medicines)


def is_systemic(medicine: Medicine) -> bool:
    """Not a flush for a line, nor a gel or drops."""
    if medicine.concepts.isdisjoint(HEPARINS + NSAIDS):
        return True
    dose = dose_of(medicine)
    return not (dose.flush or dose.topical)


def treatments_in(chart: Chart, with_low_doses: bool) -> list[Treatment]:
    """A dose too low for AF can still cause bleeding, so an order for one is checked too."""
    if chart.edits.get("anticoagulant") is False:
        return []
    treatments = []
    for drug in ANTICOAGULANTS:
        medicines = tuple(filter(is_systemic, current(chart, (drug,))))
        full = tuple(m for m in medicines if intensity(chart, m) == "treatment")
        if full or (medicines and (with_low_doses or chart["anticoagulant"].value)):
            treatments.append(Treatment(drug, full or medicines, bool(full)))
    return treatments
