"""report.html: one page that needs no other file, and that names nobody."""

from datetime import date
from importlib.metadata import version

from cds_service.advice import RULES_VERSION
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.site import Site
from cds_service.advice.stroke_prevention.outlook import (
    TREATED_RELATIVE_RISK,
    TREATED_RELATIVE_RISK_RANGE,
)
from cds_service.cohort import figures
from cds_service.cohort.census import Census, cut_points
from cds_service.cohort.pages import templates
from scores.catalogue import BY_ID

_FINDINGS = {
    "doac-with-mechanical-valve": "DOAC with a mechanical valve",
    "recent-bleed": "Recent major bleed",
    "severe-thrombocytopenia": "Very low platelets",
    "duplicate-anticoagulant": "Two anticoagulants",
    "anticoagulant-in-pregnancy": "Pregnancy",
    "anticoagulant-allergy": "Allergy to the drug",
    "doac-with-mitral-stenosis": "DOAC with mitral stenosis",
    "confirm-valve-type": "DOAC with a valve of unknown type",
    "kidney-contraindication": "Kidney function outside the label",
    "interaction-contraindication": "Interacting drug",
    "dose-too-high": "Dose above the label's",
    "dose-too-low": "Dose below the label's",
    "antiplatelet-or-nsaid": "Antiplatelet or NSAID as well",
    "unstable-inr": "Unstable INR",
    "kidney-test-due": "Kidney test due",
    "treatment-unconfirmed": "No recent sign of treatment",
}


def _count(value: int | None) -> str:
    return f"≤{figures.FEW}" if value is None else f"{value:,}"


def _percent(value: float | None, places: int = 0) -> str:
    return "–" if value is None else f"{value:.{places}f}%"


def _events(value: float | None) -> str:
    if value is None:
        return "–"
    return "<0.1" if value < 0.05 else f"{value:,.{1 if value < 10 else 0}f}"


def page(census: Census, site: Site, as_of: date, problems: list[str], skipped: int) -> str:
    """Of what was `skipped` it gives only the number, since a file's name may be a patient's."""
    environment = templates("cds_service.cohort")
    environment.filters |= {"people": _count, "percent": _percent, "events": _events}
    return environment.get_template("report.html").render(
        figures=figures.Figures(census),
        share=figures.percent,
        care=figures.CARE,
        few=figures.FEW,
        nearest=figures.NEAREST,
        finding_names=_FINDINGS,
        scores=BY_ID,
        guideline=GUIDELINES[site.guideline],
        cut_point=site.copd_cut_point,
        cut_points=cut_points(site.copd_cut_point),
        reduction=[
            100 * (1 - risk) for risk in (TREATED_RELATIVE_RISK, *TREATED_RELATIVE_RISK_RANGE)
        ],
        as_of=f"{as_of.day} {as_of:%B %Y}",
        problems=problems,
        skipped=skipped,
        versions=(version("riskcards"), RULES_VERSION, site.terminology.version),
    )
