"""riskcards evaluate, and riskcards fit"""

from datetime import date
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cds_service.cli.assess import MOST_PROBLEMS
from cds_service.cli.epilogues import EVALUATE, FIT, unwrapped
from cds_service.cli.options import Config, fail, iso_date, site_from

if TYPE_CHECKING:
    from cds_service.advice.site import Site
    from cds_service.research.follow import Period
    from cds_service.research.results import Report

_EXTRA = ("lifelines", "matplotlib", "scipy", "sklearn")


def _day(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(parser=iso_date, metavar="YYYY-MM-DD", help=help)
    return option


def study(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", exists=True, help="Bulk NDJSON or Bundles, gzipped or not."
        ),
    ],
    index_date: Annotated[date, _day("Score everyone on what was recorded by this day.")],
    horizon: Annotated[
        int, typer.Option(metavar="YEARS", min=1, max=15, help="Follow patients for this long.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write.")],
    followed_until: Annotated[
        date | None, _day("Take the living as followed to this day, not to their last entry.")
    ] = None,
    resamples: Annotated[int, typer.Option(min=50, max=2000, help="Bootstrap resamples.")] = 200,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Fixes the resamples and the split.")
    ] = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes. One for each core by default.")
    ] = None,
    config: Config = None,
) -> None:
    """Runs `evaluate` or `fit`, which take the same arguments."""
    command: Literal["evaluate", "fit"] = "fit" if context.info_name == "fit" else "evaluate"
    if index_date >= date.today():
        fail("--index-date must be in the past, to leave some follow-up.", 2)
    if followed_until and not index_date < followed_until <= date.today():
        fail("--followed-until must be after the index date, and not in the future.", 2)
    if out.resolve().is_relative_to(source.resolve()):
        fail("--out must be outside SOURCE, or the next run would read the report as a record.", 2)
    if not all(map(find_spec, _EXTRA)):
        fail(f"{command} needs the research extra: pip install '.[research]'")

    from cds_service.cohort.out_folder import claimed
    from cds_service.cohort.workers import CohortError
    from cds_service.research.follow import Period

    site, period = site_from(config), Period(index_date, horizon, followed_until)
    try:
        with claimed(out):
            report = _run(command, source, site, period, out, workers, resamples, seed)
    except CohortError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename or out}: {error.strerror or error}.")
    for warning in report.warnings:
        typer.echo(warning, err=True)
    if not report.complete:
        fail("the source could not all be read, so the report is incomplete.")


def _run(
    command: Literal["evaluate", "fit"],
    source: Path,
    site: "Site",
    period: "Period",
    out: Path,
    workers: int | None,
    resamples: int,
    seed: int,
) -> "Report":
    from cds_service.cohort.out_folder import check_free, publish
    from cds_service.cohort.pipeline import open_cohort
    from cds_service.cohort.progress import shown_progress
    from cds_service.cohort.workers import start_workers
    from cds_service.research.subjects import subject_of
    from fhir_mapping.sources.earlier_results import STUDY_REPORTS, study_files
    from fhir_mapping.text import printable

    ours = {name for name in study_files(out, command) if (out / name).exists()}
    check_free(out, [f"{STUDY_REPORTS[command]}.{kind}" for kind in ("json", "html")], ours)
    with (
        start_workers(workers) as pool,
        shown_progress() as progress,
        open_cohort(str(source), site, pool, out, progress) as cohort,
    ):
        cohort.read([source])
        subjects = list(cohort.map(partial(subject_of, period=period)))
        # Imported only now, so that the workers neither wait for SciPy nor inherit its threads.
        from cds_service.research import reporting
        from cds_service.research.studies import Patients

        problems = reporting.causes_of(cohort.problems())
        for problem in islice(cohort.problems(), MOST_PROBLEMS):
            typer.echo(printable(str(problem)), err=True)
    if not subjects:
        fail(f"found no Patient in {source}.")
    typer.echo(f"Analysing {len(subjects):,} patients", err=True)
    patients = Patients.of(subjects, site, period)
    report, files = reporting.build(command, patients, problems, resamples, seed, ours)
    publish(out, {name: [data] for name, data in files.items()}, ours)
    for name in files:
        typer.echo(out / name)
    return report


def add_commands(app: typer.Typer) -> None:
    app.command(
        "evaluate", help="Validate the scores on a site's own patients.", epilog=unwrapped(EVALUATE)
    )(study)
    app.command(
        "fit",
        help="Train local stroke models, and test them beside the scores.",
        epilog=unwrapped(FIT),
    )(study)
