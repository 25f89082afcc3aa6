"""Each DOAC's label read against one chart, as an input of the rules and of the options."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from cds_service.advice.anticoagulant_safety import clearance, indications
from cds_service.advice.anticoagulant_safety.labels.criteria import (
    STRONG_INHIBITOR,
    Criterion,
    Patient,
)
from cds_service.advice.anticoagulant_safety.labels.model import Dosing, Phase, Restriction, twice
from cds_service.advice.anticoagulant_safety.labels.reading import (
    INTERACTING,
    Allowed,
    Reading,
    read_label,
)
from cds_service.advice.anticoagulant_safety.treatments import Treatment, taken_before
from cds_service.advice.rule import Case, reads
from fhir_mapping.dates import When
from fhir_mapping.drugs import P2Y12_INHIBITORS, drug_name
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking import current, history
from fhir_mapping.searches import MEDICINES, listed

LOWEST_APIXABAN = twice(2.5)
SAME_CHANGE_DAYS = 7
"""Our limit. A dose that began this soon before an interacting drug was chosen because of it."""

_BLEEDING_RISKS = ("gastritis_or_reflux", "bleeding_or_anaemia", "antiplatelet", "nsaid")


class Fit(Enum):
    """How the dose that is taken compares with the label."""

    LICENSED = auto()
    TOO_HIGH = auto()
    LOADING_OVERDUE = auto()
    TOO_LOW = auto()
    LESS_THAN_DAILY = auto()
    WRONG_FREQUENCY = auto()
    UNSETTLED = auto()
    """It turns on a weight or a creatinine that the record lacks."""
    UNREAD = auto()
    RULED_OUT = auto()


@dataclass(frozen=True)
class Comparison:
    fit: Fit
    instead: Allowed | None = None
    """The label's dose to name, when the one taken is wrong."""


class Labels:
    """Reads each DOAC's label against one chart, and compares the dose that is taken with it."""

    def __init__(self, case: Case) -> None:
        chart = self.chart = case.chart
        self.region = case.site.region
        self._before: dict[str, Treatment] = case.value_of(taken_before)
        self.clearance = kidneys = clearance.clearance_of(chart)
        recorded = INTERACTING.intersection(chart.record.facts)
        after_stent = chart["recent_infarction_or_stent"].value and current(chart, P2Y12_INHIBITORS)
        self.patient = Patient(
            kidneys.age,
            kidneys.weight_kg,
            kidneys.creatinine_mg_dl,
            kidneys.ml_min,
            kidneys.on_dialysis,
            taking=frozenset(drug for drug in recorded if current(chart, (drug,))),
            bleeding_risk=any(chart[name].value for name in _BLEEDING_RISKS),
            p2y12_inhibitor_after_stent=bool(after_stent),
            may_be_extended=indications.may_be_extended(chart),
        )
        self._readings: dict[Treatment, Reading] = {}
        self._comparisons: dict[Treatment, Comparison] = {}

    def of(self, doac: Treatment) -> Reading:
        """Returns what this DOAC's label allows and rules out for the patient."""
        if doac not in self._readings:
            patient = self.patient
            if self._low_dose_came_first(doac):
                patient = replace(patient, low_dose_came_first=True)
            uses = indications.indications_of(self.chart, doac)
            self._readings[doac] = read_label(self.region, doac.drug, patient, uses)
        return self._readings[doac]

    def _dose_began(self, doac: Treatment) -> When | None:
        """Returns when the present dose began. A draft that renews it is not a new start."""
        before = self._before.get(doac.drug)
        return (before if before and before.dose == doac.dose else doac).history.dose_began

    def _low_dose_came_first(self, doac: Treatment) -> bool:
        inhibitors = self.patient.taking & STRONG_INHIBITOR.drugs
        if not inhibitors or doac.dose != LOWEST_APIXABAN:
            return False
        since = self._dose_began(doac)
        starts = (history(self.chart, drug).began for drug in inhibitors)
        return any(
            since and began and since.last < began.first - SAME_CHANGE_DAYS for began in starts
        )

    def compare(self, doac: Treatment) -> Comparison:
        """Judges the amount, the frequency and the phase."""
        if doac not in self._comparisons:
            self._comparisons[doac] = self._compared(doac)
        return self._comparisons[doac]

    def _compared(self, doac: Treatment) -> Comparison:
        reading, dose = self.of(doac), doac.dose
        if not reading.allowed:
            return Comparison(Fit.RULED_OUT)
        if not dose and doac.is_less_than_daily:
            instead = self._loading_due(doac) or reading.usual or reading.allowed[0]
            return Comparison(Fit.LESS_THAN_DAILY, instead)
        if not dose:
            return Comparison(Fit.UNREAD)
        same = [each for each in reading.allowed if each.dose == dose]
        if in_time := [each for each in same if self._is_in_phase(doac, each)]:
            return Comparison(Fit.LICENSED if any(e.is_sure for e in in_time) else Fit.UNSETTLED)
        if loading := self._loading_due(doac):
            return Comparison(_while_loading(reading, dose, loading.dose), loading)
        # A loading dose that an interacting drug has halved is also the ordinary dose.
        is_loading_dose = any(each.dose == each.regimen.dose for each in same)
        return _nearest(reading, dose, is_loading_dose)

    def _loading_due(self, doac: Treatment) -> Allowed | None:
        """Returns the loading dose, while the thrombosis is new enough to need it."""
        days = indications.days_since_thrombosis(self.chart)
        if days is None:
            return None
        return next((e for e in self.of(doac).allowed if days < (e.regimen.days or 0)), None)

    def _is_in_phase(self, doac: Treatment, allowed: Allowed) -> bool:
        """An optional lower dose is only for after the loading phase."""
        if allowed.regimen.is_optional:
            return not self._loading_due(doac)
        days = allowed.regimen.days
        return not days or indications.may_still_load(self.chart, self._dose_began(doac), days)

    def drugs_in(self, *criteria: Criterion) -> tuple[Medicine, ...]:
        """Returns the entries for the other drugs by which these criteria are met, or may be."""
        singles = (each for criterion in criteria for each in criterion.singly())
        drugs = (d for each in singles if each.met(self.patient) is not False for d in each.drugs)
        return self.entries_for(self.patient.taking.intersection(drugs))

    def entries_for(self, drugs: frozenset[str]) -> tuple[Medicine, ...]:
        return current(self.chart, drugs)

    def in_few_words(self, criterion: Criterion) -> str:
        """Names a criterion that is met, leaving out the drugs in it that are not taken."""
        if criterion.is_only_drugs:
            return f"taking {self.named_in(criterion)}"
        return criterion.text

    def cause(self, restriction: Restriction) -> str:
        """Names those of its drugs that this patient takes."""
        return self.named_in(restriction.when)

    def named_in(self, criterion: Criterion) -> str:
        """Names those of a criterion's drugs that this patient takes."""
        taken = criterion.drugs & self.patient.taking
        if "drug_ritonavir" in taken:
            taken -= {"drug_hiv_protease_inhibitor"}
        return listed(map(drug_name, sorted(taken)))


def _while_loading(reading: Reading, dose: Dosing, due: Dosing) -> Fit:
    if any(each.dose != dose and each.dose.daily_mg == dose.daily_mg for each in reading.allowed):
        return Fit.WRONG_FREQUENCY
    return Fit.TOO_HIGH if dose.daily_mg > due.daily_mg else Fit.TOO_LOW


def _nearest(reading: Reading, dose: Dosing, is_loading_dose: bool) -> Comparison:
    """Says which way a dose that no regimen gives is wrong."""
    lasting = [each for each in reading.allowed if each.regimen.phase is not Phase.LOADING]
    if same_total := [each for each in lasting if each.dose.daily_mg == dose.daily_mg]:
        return Comparison(Fit.WRONG_FREQUENCY, same_total[0])
    higher = [each for each in lasting if each.dose.daily_mg > dose.daily_mg]
    if not higher:
        most = max(lasting, key=lambda each: each.dose.daily_mg)
        return Comparison(Fit.LOADING_OVERDUE if is_loading_dose else Fit.TOO_HIGH, most)
    usual = reading.usual
    least = min(higher, key=lambda each: each.dose.daily_mg)
    return Comparison(Fit.TOO_LOW, usual if usual and usual in higher else least)


@reads(
    *(*clearance.PREDICTORS, *indications.PREDICTORS),
    *(*_BLEEDING_RISKS, "recent_infarction_or_stent"),
    searches=MEDICINES,
)
def label(case: Case) -> Labels:
    return Labels(case)
