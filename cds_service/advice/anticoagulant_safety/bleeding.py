"""Rules on bleeding, and on what makes it likely."""

from cds_service.advice.anticoagulant_safety.sources import LABELS, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    ANTICOAGULATION,
    taken_before,
    treatments,
)
from cds_service.advice.rule import (
    CRITICAL,
    LIST,
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    not_applicable,
    reads,
    rule,
)
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors.anticoagulated import RECENT_HAEMOGLOBIN_DAYS
from fhir_mapping.predictors.before_treating import VERY_LOW_HAEMOGLOBIN_G_DL
from fhir_mapping.predictors.measurements import day_of, is_recent
from fhir_mapping.searches import listed

ANAEMIA_G_DL = 11
"""Our threshold, below which a fall matters."""
MAJOR_FALL_G_DL = 2
"""The fall that the ISTH counts towards a major bleed."""

_RECENT_BLEED = Message("{Subject} after major bleeding within 90 days: confirm that it is safe")
_UNDATED_BRAIN_BLEED = Message(
    "{Subject} after an intracranial bleed, date unknown: confirm that it is safe"
)
_UNDATED_BLEED = Message("{Subject} after major bleeding, date unknown: confirm that it is safe")
_LOW_PLATELETS = Message("{Subject} with platelets under 50 × 10⁹/L: review urgently")
_FALLEN = Message(
    "{Subject} with haemoglobin down from {earlier:.1f} to {latest:.1f} g/dL: look for bleeding"
)
_SEVERE_ANAEMIA = Message("{Subject} with haemoglobin of {latest:.1f} g/dL: look for bleeding")
_LESION = Message("{Subject} with {lesions}: weigh the risk of bleeding with a specialist")

_NO_PLATELET_COUNT = not_applicable("There is no platelet count from the last 12 months.")

_LESIONS = {
    "intracranial_haemorrhage": "an earlier intracranial haemorrhage",
    "amyloid_angiopathy": "amyloid angiopathy",
    "varices": "varices",
    "inherited_bleeding_disorder": "an inherited bleeding disorder",
    "recent_peptic_ulcer": "a recent peptic ulcer",
}


@rule(
    "recent-bleed",
    "Recent major bleeding",
    about=ANTICOAGULATION,
    chart=WARNING,
    order=CRITICAL + WARNING,
    source=OUR_JUDGEMENT,
    each_event_is_news=True,
)
def recent_bleed(
    recent_bleed: bool, undated_intracranial_bleed: bool, undated_bleed: bool
) -> Verdict:
    """Major bleeding within 90 days, or of unknown date. An undated bleed outside the skull is a
    warning on an order too."""
    if recent_bleed:
        return found(_RECENT_BLEED)
    if undated_intracranial_bleed:
        return found(_UNDATED_BRAIN_BLEED)
    return found(_UNDATED_BLEED, "warning") if undated_bleed else PASSED


@reads()
def has_platelet_count(case: Case) -> bool:
    return is_recent(case.chart, case.chart["platelets"])


@rule(
    "severe-thrombocytopenia",
    "Platelet count",
    about=ANTICOAGULATION,
    inputs=(has_platelet_count,),
    chart=WARNING,
    order=CRITICAL,
    source=OUR_JUDGEMENT,
)
def severe_thrombocytopenia(very_low_platelets: bool, has_platelet_count: bool) -> Verdict:
    """The latest platelet count, within 12 months, is under 50 × 10⁹/L."""
    if very_low_platelets:
        return found(_LOW_PLATELETS)
    return PASSED if has_platelet_count else _NO_PLATELET_COUNT


@reads("haemoglobin")
def haemoglobin_is_recent(case: Case) -> bool:
    return day_of(case.chart["haemoglobin"]) >= case.chart.today - RECENT_HAEMOGLOBIN_DAYS


@rule(
    "haemoglobin-fall",
    "Haemoglobin",
    about=ANTICOAGULATION,
    inputs=(haemoglobin_is_recent,),
    chart=WARNING,
    order=WARNING,
    source=OUR_JUDGEMENT,
)
def haemoglobin_fall(
    haemoglobin: float | None, earlier_haemoglobin: float | None, haemoglobin_is_recent: bool
) -> Verdict:
    """The latest haemoglobin, within 90 days, is under 8 g/dL, or is under 11 and at least 2 below
    one from the year before."""
    if haemoglobin is None or not haemoglobin_is_recent:
        return not_applicable("There is no haemoglobin from the last 90 days.")
    fall = round((earlier_haemoglobin or haemoglobin) - haemoglobin, 2)
    # Only a drop past another whole g/dL ends a silence.
    passed = [f"under {level}" for level in range(ANAEMIA_G_DL + 1) if haemoglobin < level]
    if haemoglobin < ANAEMIA_G_DL and fall >= MAJOR_FALL_G_DL:
        return found(_FALLEN, changes=passed, latest=haemoglobin, earlier=earlier_haemoglobin)
    if haemoglobin < VERY_LOW_HAEMOGLOBIN_G_DL:
        return found(_SEVERE_ANAEMIA, changes=passed, latest=haemoglobin)
    return PASSED


@reads()
def is_renewal(case: Case) -> bool:
    """Whether an order continues anticoagulation. A step up to a treatment dose does not."""
    if not case.ordering:
        return False
    before = case.value_of(taken_before)
    if any(each.full_dose for each in before.values()):
        return True
    return all(each.drug in before and not each.full_dose for each in case.value_of(treatments))


@reads(*_LESIONS, "recent_bleed", "undated_intracranial_bleed")
def lesions(case: Case) -> dict[str, tuple[Fact, ...]]:
    """Returns each lesion's entries by its name, except a bleed that `recent-bleed` reports."""
    chart = case.chart
    present = {name: chart[name].evidence for name in _LESIONS if chart[name].value}
    if entries := present.get("intracranial_haemorrhage"):
        reported = chart["recent_bleed"].evidence + chart["undated_intracranial_bleed"].evidence
        if any(entry in reported for entry in entries):
            del present["intracranial_haemorrhage"]
    return {_LESIONS[name]: entries for name, entries in present.items()}


@rule(
    "bleeding-lesion",
    "Lesions that bleed",
    about=ANTICOAGULATION,
    inputs=(lesions, is_renewal),
    chart=LIST,
    order=WARNING,
    source=LABELS,
)
def bleeding_lesion(lesions: dict[str, tuple[Fact, ...]], is_renewal: bool) -> Verdict:
    """Varices, amyloid angiopathy, an inherited bleeding disorder, any earlier intracranial bleed,
    or a peptic ulcer within 90 days. Only a first order raises a card."""
    if not lesions:
        return PASSED
    if is_renewal:
        return not_applicable("Anticoagulation has already begun.")
    named = listed(lesions) if len(lesions) == 1 else f"{next(iter(lesions))}, and more"
    entries = [each[0] for each in lesions.values() if each]
    return found(_LESION, evidence=entries, changes=lesions, lesions=named)
