"""What is unsafe about a patient's anticoagulation, one rule a finding."""

from collections.abc import Iterator
from dataclasses import replace

from cds_service.advice.anticoagulation import not_a_living_adult
from cds_service.advice.dosing import dose_findings
from cds_service.advice.findings import Finding, Treatment, finding_about, treatments_in
from cds_service.advice.labels import Region
from cds_service.advice.wording import cited_first, named
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import DOACS, HEPARINS, ORAL_ANTICOAGULANTS, VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.measurements import is_recent, results
from fhir_mapping.searches import MEDICINES, listed
from fhir_mapping.timeline import may_be_since

FINDING_IDS = (
    "doac-with-mechanical-valve",
    "recent-bleed",
    "severe-thrombocytopenia",
    "duplicate-anticoagulant",
    "anticoagulant-in-pregnancy",
    "anticoagulant-allergy",
    "doac-with-mitral-stenosis",
    "confirm-valve-type",
    "kidney-contraindication",
    "interaction-contraindication",
    "dose-too-high",
    "dose-too-low",
    "antiplatelet-or-nsaid",
    "unstable-inr",
    "kidney-test-due",
    "treatment-unconfirmed",
)
"""Most pressing first, among findings with the same indicator."""

CRITICAL_ON_AN_ORDER = ("duplicate-anticoagulant", "recent-bleed", "severe-thrombocytopenia")
LOW_PLATELETS = 50  # × 10⁹/L
STABLE_FROM_PERCENT = 65
UNCONFIRMED_AFTER_MONTHS = 15

READS = (
    *("deceased", "age", "atrial_fibrillation", "anticoagulant", "low_dose_anticoagulant"),
    *(
        "mechanical_valve",
        "valve_of_unknown_type",
        "mitral_stenosis",
        "significant_mitral_stenosis",
    ),
    *("recent_bleed", "undated_intracranial_bleed", "platelets", "pregnancy"),
    *("anticoagulant_problem", "antiplatelet", "nsaid", "recent_infarction_or_stent"),
    *("creatinine_clearance", "egfr", "on_dialysis", "recent_venous_thrombosis", "time_in_range"),
    *("bleeding_or_anaemia", "gastritis_or_reflux"),
)
_URGENCY = ("critical", "warning", "info", None)


def findings(
    chart: Chart, region: Region, disabled: frozenset[str], ordering: bool = False
) -> tuple[Finding, ...]:
    """Most pressing first. They need AF, unless an order is being checked."""
    has_af = chart["atrial_fibrillation"].value
    if not (has_af or ordering) or not_a_living_adult(chart):
        return ()
    treatments = treatments_in(chart, with_low_doses=ordering)
    if not treatments:
        return ()
    found = [*_duplicates(treatments), *_with_bleeding(chart, treatments)]
    found += _with_added_drugs(chart, [t for t in treatments if t.full_dose])
    for treatment in treatments:
        found += _with_this_drug(chart, treatment)
        if treatment.drug in DOACS:
            found += _with_a_valve(chart, treatment)
        if not (has_af and treatment.full_dose):
            continue
        if treatment.drug in DOACS:
            found += [*dose_findings(chart, treatment, region), *_kidney_test(chart, treatment)]
        # These judge treatment so far. Before a first order, INRs say nothing of control.
        if not ordering:
            found += _monitoring(chart, treatment)
    if ordering:
        found = [
            replace(f, indicator="critical") if f.id in CRITICAL_ON_AN_ORDER else f for f in found
        ]
    found.sort(key=lambda f: (_URGENCY.index(f.indicator), FINDING_IDS.index(f.id)))
    return tuple(finding for finding in found if finding.id not in disabled)


def _duplicates(treatments: list[Treatment]) -> Iterator[Finding]:
    oral = [t for t in treatments if t.drug in ORAL_ANTICOAGULANTS]
    heparins = [t for t in treatments if t.drug in HEPARINS and t.full_dose]
    # Heparin beside warfarin is bridging.
    clash = oral + heparins if any(t.drug in DOACS for t in oral) else oral
    if len(clash) > 1:
        names = listed(t.name for t in clash) if len(clash) == 2 else f"{len(clash)} drugs"
        headline = f"More than one anticoagulant ({names}): confirm which should continue"
        yield finding_about(clash, "duplicate-anticoagulant", "warning", headline)


def _with_added_drugs(chart: Chart, treatments: list[Treatment]) -> Iterator[Finding]:
    added: dict[str, tuple[str, ...]] = {"nsaid": ()}
    if chart["recent_infarction_or_stent"].value is False:
        added["antiplatelet"] = ("No infarction or stent in the last 12 months explains it.",)
    for name, why in added.items():
        if treatments and chart[name].value:
            others = chart[name].evidence
            headline = (
                f"{_title(treatments)} with an {named(name)} raises bleeding risk: review whether "
                "both are needed"
            )
            found = finding_about(treatments, "antiplatelet-or-nsaid", "info", headline)
            details = (*found.details, cited_first(others, 3), *why)
            yield replace(found, details=details, medicines=others + found.medicines)


def _title(treatments: list[Treatment]) -> str:
    return treatments[0].title if len(treatments) == 1 else "Anticoagulation"


def has_low_platelets(chart: Chart) -> bool:
    count = chart["platelets"]
    return count.value is not None and max(count.options or (count.value,)) < LOW_PLATELETS


def _with_bleeding(chart: Chart, treatments: list[Treatment]) -> Iterator[Finding]:
    title = _title(treatments)
    for name, words in (
        ("recent_bleed", "major bleeding within 90 days"),
        ("undated_intracranial_bleed", "an intracranial bleed of unknown date"),
    ):
        if chart[name].value:
            headline = f"{title} after {words}: confirm that it is safe"
            bleeds = chart[name].evidence
            found = finding_about(treatments, "recent-bleed", "warning", headline, bleeds)
            yield replace(found, events=bleeds)
            break
    if has_low_platelets(chart):
        headline = f"{title} with platelets under 50 × 10⁹/L: review urgently"
        counts = chart["platelets"].evidence
        yield finding_about(treatments, "severe-thrombocytopenia", "warning", headline, counts)


def _with_this_drug(chart: Chart, treatment: Treatment) -> Iterator[Finding]:
    if treatment.drug in ORAL_ANTICOAGULANTS and chart["pregnancy"].value:
        headline = (
            f"{treatment.title} in pregnancy: urgent specialist review; do not stop it unadvised"
        )
        yield treatment.finding(
            "anticoagulant-in-pregnancy", "warning", headline, chart["pregnancy"].evidence
        )
    allergy = f"allergy_to_{treatment.drug}"
    if allergies := [f for f in chart["anticoagulant_problem"].evidence if allergy in f.concepts]:
        headline = f"{treatment.title} with a recorded allergy to it: check the reaction"
        yield treatment.finding("anticoagulant-allergy", "warning", headline, allergies)


def _with_a_valve(chart: Chart, doac: Treatment) -> Iterator[Finding]:
    if chart["mechanical_valve"].value:
        headline = (
            f"{doac.title} with a mechanical valve: DOACs are unsuitable; arrange warfarin urgently"
        )
        yield doac.finding(
            "doac-with-mechanical-valve", "critical", headline, chart["mechanical_valve"].evidence
        )
    elif chart["valve_of_unknown_type"].value:
        headline = (
            f"{doac.title} with a valve prosthesis of unknown type: confirm that it is not "
            "mechanical"
        )
        yield doac.finding(
            "confirm-valve-type", "warning", headline, chart["valve_of_unknown_type"].evidence
        )
    if chart["significant_mitral_stenosis"].value:
        headline = (
            f"{doac.title} with significant mitral stenosis: DOACs are unsuitable; review for "
            "warfarin"
        )
        yield doac.finding(
            "doac-with-mitral-stenosis",
            "warning",
            headline,
            chart["significant_mitral_stenosis"].evidence,
        )
    elif chart["mitral_stenosis"].value:
        headline = (
            f"{doac.title} with mitral stenosis: confirm its cause and severity before changing "
            "treatment"
        )
        yield doac.finding(
            "doac-with-mitral-stenosis", "info", headline, chart["mitral_stenosis"].evidence
        )


def _kidney_test(chart: Chart, doac: Treatment) -> Iterator[Finding]:
    # A reported eGFR shows that a creatinine was measured, and dialysis settles the dose.
    if (
        chart.is_complete(frozenset({"kidney"}))
        and not (is_recent(chart, chart["creatinine"]) or is_recent(chart, chart["egfr"]))
        and not chart["on_dialysis"].value
    ):
        headline = f"{doac.title} with no creatinine in 12 months: check kidney function"
        yield doac.finding("kidney-test-due", "info", headline, chart["creatinine"].evidence)


def _monitoring(chart: Chart, treatment: Treatment) -> Iterator[Finding]:
    # A mechanical valve has a higher target, and a prosthesis of unknown type may be one.
    usual_target = not (
        chart["mechanical_valve"].value is not False or chart["valve_of_unknown_type"].value
    )
    if treatment.drug in VITAMIN_K_ANTAGONISTS and usual_target:
        share = chart["time_in_range"]
        if share.value is not None and share.value < STABLE_FROM_PERCENT:
            headline = (
                f"{treatment.title} with INR in range {int(share.value)}% of the time: review "
                "control, or the drug"
            )
            found = treatment.finding("unstable-inr", "info", headline, share.evidence)
            method = "Time from 2.0 to 3.0 over 6 months, by Rosendaal's method."
            yield replace(found, details=(*found.details, method))
    if treatment.drug in ORAL_ANTICOAGULANTS and _is_unconfirmed(chart, treatment):
        headline = (
            f"{treatment.title} with no order, issue or INR in 15 months: confirm that it is taken"
        )
        yield treatment.finding("treatment-unconfirmed", None, headline, ())


def _is_unconfirmed(chart: Chart, treatment: Treatment) -> bool:
    since = chart.months_ago(UNCONFIRMED_AFTER_MONTHS)
    entries = chart.facts(Medicine, (treatment.drug,))
    return (
        chart.is_complete(MEDICINES | {"blood"})
        and not any(may_be_since(entry.when, since) for entry in entries)
        and not results(chart, "obs_inr", UNCONFIRMED_AFTER_MONTHS)
    )
