"""riskcards report"""

from typing import TYPE_CHECKING, Annotated

import typer

from cds_service.cli.options import Config, fail
from cds_service.settings import SettingsError, load_settings

if TYPE_CHECKING:
    from cds_service.store.report import Tally


def report(
    issuer: Annotated[str | None, typer.Option(help="Count only this issuer's cards.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Count only this tenant's cards.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="One JSON line for each month and topic.")
    ] = False,
    config: Config = None,
) -> None:
    """Cards shown, accepted and overridden, by month and topic.

    It also counts those silenced or withheld by silent mode, and the override
    reasons; --json adds the kinds of suggestion accepted. Months are in UTC, and
    an answer counts in the month of its card. A card counts each time that it is
    made, so these are not counts of patients.

    It needs database_url, but not the secret key.
    """
    import msgspec

    from cds_service.store.report import read_tallies

    try:
        tallies = read_tallies(load_settings(config), issuer, tenant)
    except SettingsError as error:
        fail(str(error))
    if not tallies:
        typer.echo("No cards have been recorded.", err=True)
    elif as_json:
        for tally in tallies:
            typer.echo(msgspec.json.encode(vars(tally)))
    else:
        _print(tallies)


def _print(tallies: "list[Tally]") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from cds_service.hooks.overrides import OVERRIDE_REASONS

    def table(title: str, texts: list[str], numbers: list[str]) -> Table:
        columns = [Column(name, overflow="fold") for name in texts]
        columns += [Column(name, justify="right") for name in numbers]
        return Table(*columns, title=title, title_justify="left", box=box.SIMPLE, padding=0)

    words = {reason.code: reason.display for reason in OVERRIDE_REASONS}
    words |= {"none": "No reason given", "other": "Another reason"}
    counts = ["Shown", "Accepted", "Overridden", "Silenced", "Silent mode"]
    cards = table("Cards", ["Month", "Topic"], counts)
    reasons = table("Override reasons", ["Month", "Topic", "Reason"], ["Cards"])
    for row in tallies:
        answered = [
            f"{count} ({count / row.shown:.0%})" if row.shown else "0"
            for count in (row.accepted, row.overridden)
        ]
        withheld = str(row.silenced), str(row.silent_mode)
        cards.add_row(row.month, row.topic, str(row.shown), *answered, *withheld)
        for code, count in row.override_reasons.most_common():
            reasons.add_row(row.month, row.topic, words.get(code, code), str(count))
    Console().print(cards, *([reasons] if reasons.rows else []))
