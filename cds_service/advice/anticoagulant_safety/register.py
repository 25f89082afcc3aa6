"""Each anticoagulant that a patient takes, as a register of them would list it."""

from dataclasses import dataclass

from cds_service.advice.anticoagulant_safety.clearance import Clearance
from cds_service.advice.anticoagulant_safety.indications import indications_of
from cds_service.advice.anticoagulant_safety.label import Fit, Labels
from cds_service.advice.anticoagulant_safety.labels.model import Dosing
from cds_service.advice.anticoagulant_safety.monitoring import Monitoring, monitoring_for
from cds_service.advice.anticoagulant_safety.treatments import Treatment, treatments_in
from cds_service.advice.assessment import Assessment
from cds_service.advice.rule import Case
from cds_service.advice.scope import not_a_living_adult
from fhir_mapping.drugs import DOACS
from fhir_mapping.searches import MEDICINES

# These call for a vitamin K antagonist, so no DOAC's label has a regimen for them.
_OTHER_INDICATIONS = {
    "mechanical_valve": "mechanical valve",
    "antiphospholipid_syndrome": "antiphospholipid syndrome",
}
_DOSE_SEARCHES = MEDICINES | {"patient", "conditions", "procedures", "kidney", "body"}


@dataclass(frozen=True)
class Entry:
    treatment: Treatment
    """It has the drug's `name`, its `dose`, its entries and its `history`."""
    indications: tuple[str, ...]
    """Empty when the record gives none."""
    label_dose: Dosing | None
    """Set for a DOAC that is not ruled out, when the record settles the dose."""
    fit: Fit | None
    """How a DOAC's dose compares with its label. None if a search was not read in full."""
    clearance: Clearance
    monitoring: tuple[Monitoring, ...]
    """Each test that it needs, with when it was last done and when it is due."""


def register_entries(assessment: Assessment) -> list[Entry]:
    """Returns an entry for each anticoagulant taken, and none for a child or after a death."""
    chart = assessment.chart
    taken = [] if not_a_living_adult(chart) else treatments_in(chart)
    if not taken:
        return []
    labels = Labels(Case(chart, assessment.site))
    others = tuple(text for name, text in _OTHER_INDICATIONS.items() if chart[name].value)
    unsuitable = {drug for finding in assessment.findings for drug in finding.drugs_ruled_out}
    entries = []
    for treatment in taken:
        is_judged = treatment.drug in DOACS and chart.is_complete(_DOSE_SEARCHES)
        fit = labels.compare(treatment).fit if is_judged else None
        fit = Fit.RULED_OUT if treatment.drug in unsuitable else fit
        uses = tuple(map(str, indications_of(chart, treatment)))
        entries.append(
            Entry(
                treatment,
                others + uses,
                _label_dose(labels, treatment, fit, has_indication=bool(uses)),
                fit,
                labels.clearance,
                monitoring_for(chart, treatment),
            )
        )
    return entries


def _label_dose(
    labels: Labels, doac: Treatment, fit: Fit | None, has_indication: bool
) -> Dosing | None:
    if fit is Fit.LICENSED:
        return doac.dose
    if fit in (None, Fit.RULED_OUT) or not has_indication:
        return None
    usual = labels.of(doac).usual
    return usual.dose if usual and usual.is_sure else None
