"""report.html: one page that needs no other file, and that names nobody."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from cds_service.cohort.cells import Cell, Day
from cds_service.cohort.census import Census, cut_points
from cds_service.cohort.columns import TABLES
from cds_service.cohort.funnel import funnel_of
from cds_service.cohort.measures import ANTICOAGULATED, MEASURES
from cds_service.cohort.pages import templates
from cds_service.cohort.pipeline import Cohort
from cds_service.cohort.trends import Trends
from cds_service.cohort.workbook.files import WORKBOOK
from fhir_mapping.dates import parse_when
from scores.catalogue import BY_ID


@dataclass(frozen=True)
class Heading:
    """What a report or workbook is of."""

    name: str
    as_of: date
    exported: list[str]
    """The days on which the sources were exported, as far as their manifests say."""

    @classmethod
    def of(cls, cohort: Cohort, as_of: date, name: str, practices: Sequence[str]) -> "Heading":
        whose = f"{len(practices):,} practices" if len(practices) > 1 else "".join(practices)
        times = (parse_when(source.exported) for source in cohort.sources.values())
        return cls(name or whose, as_of, sorted({when.text if when else "" for when in times}))

    @property
    def export_text(self) -> str:
        days = [day for day in self.exported if day]
        if not days:
            return "unknown, with no manifest"
        span = days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
        return span + ", where a manifest says" * (len(days) < len(self.exported))

    def rows(self, is_complete: bool) -> list[tuple[str, Cell]]:
        doubt = "Incomplete: people may be missing from the lists. See report.html."
        return [
            ("Site", self.name),
            ("As of", Day(self.as_of)),
            ("Export date", self.export_text),
            ("Run", "Complete" if is_complete else doubt),
        ]


def _count(value: int | None) -> str:
    return f"≤{figures.FEW}" if value is None else f"{value:,}"


def _percent(value: float | None) -> str:
    if value is None:
        return "–"
    return value.text if isinstance(value, figures.Share) else f"{value:.0f}%"


def _events(value: float | None) -> str:
    if value is None:
        return "–"
    return "<0.1" if value < 0.05 else f"{value:,.{1 if value < 10 else 0}f}"


def problems_to_share(cohort: Cohort, has_lost_a_source: bool) -> list[str]:
    """Return the run's problems without the name of any source that may be a patient's file."""
    causes = []
    for source in cohort.sources.values():
        may_be_a_patients = 0 < source.tally.whole_records <= figures.FEW
        is_named = len(cohort.sources) > 1 and not may_be_a_patients
        whose = f"{source.name}: " if is_named else ""
        causes += [whose + problem.cause for problem in source.general_problems()]
    if has_lost_a_source:
        causes.append("A source or practice of an earlier run is missing. run.json says which.")
    return [*dict.fromkeys(causes)]


def page(
    census: Census,
    site: Site,
    heading: Heading,
    trends: Trends,
    problems: list[str],
    skipped: int,
) -> str:
    """Return the report. It only counts what was `skipped`, as a file's name may be a patient's."""
    environment = templates("cds_service.cohort")
    environment.filters |= {"people": _count, "percent": _percent, "events": _events}
    as_of = heading.as_of
    return environment.get_template("report.html").render(
        figures=figures.Figures(census),
        share=figures.percent,
        care=figures.CARE,
        few=figures.FEW,
        nearest=figures.NEAREST,
        most_off=figures.MOST_POINTS_OFF,
        most_causes=figures.MOST_CAUSES,
        heading=heading,
        measures=MEASURES.values(),
        main_measure=ANTICOAGULATED,
        trends=trends,
        funnel_of=funnel_of,
        files=(WORKBOOK, *(table.file for table in TABLES.values())),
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
