"""The probe's findings in a terminal."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cds_service.probe import actions
from cds_service.probe.asking import NO_ORDER, Answer
from cds_service.probe.findings import Findings
from cds_service.probe.trials import Verdict
from fhir_mapping.client.limits import Feature
from fhir_mapping.sources.plan import CURRENT, ENDED
from fhir_mapping.text import printable

_FILTERS = {CURRENT: " (current)", ENDED: " (ended)"}
_FEATURES = {
    Feature.BARE_CODES: "codes with no system",
    Feature.NO_INTENT: "a search with no intent",
    Feature.NO_CATEGORY: "a search with no category",
    Feature.DATE: "date bounds",
}


def show(findings: Findings, console: Console) -> None:
    def section(title: str, lines: Iterable[str], otherwise: str = "None.") -> None:
        console.print(Text(f"\n{title}", "bold"))
        for line in list(lines) or [otherwise]:
            console.print(Text(printable(line)), soft_wrap=True)

    console.print(Text("Searches, at their slowest and largest over these patients", "bold"))
    headings = ("Search", "First page", "All pages", "Found", "Page size", "Order", "Warnings")
    console.print(_table(headings, _searches(findings)))
    section("What the server does", _behaviour(findings))
    section("Prefetch templates", _templates(findings))
    section("Found by a broad search, and missed by ours", _misses(findings))
    section("Hook calls with no prefetch, on the settings below", _hooks(findings))
    section("Problems", (f"- {problem}" for problem in actions.problems(findings)))
    section("Settings to use", actions.settings(findings), "No change is needed.")


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _searches(findings: Findings) -> Iterator[tuple[str, ...]]:
    by_name: dict[str, list[Answer]] = {}
    for survey in (each for surveys in findings.surveys.values() for each in surveys):
        for query, answer in survey.searches:
            by_name.setdefault(query.search + _FILTERS.get(query.filter, ""), []).append(answer)
    for name, answers in by_name.items():
        yield (
            name,
            f"{max(answer.first_seconds for answer in answers):.2f} s",
            f"{max(answer.seconds for answer in answers):.2f} s",
            "failed"
            if any(a.failure for a in answers)
            else str(max(len(a.found) for a in answers)),
            str(max(answer.page_size or 0 for answer in answers) or ""),
            _order(answer.order for answer in answers) or "",
            ", ".join(sorted(set().union(*(answer.warnings for answer in answers)))),
        )


def _order(orders: Iterable[str | None]) -> str | None:
    seen = set(orders) - {None}
    return NO_ORDER if len(seen) > 1 else next(iter(seen), None)


def _behaviour(findings: Findings) -> Iterator[str]:
    without_data = []
    for kind, surveys in findings.surveys.items():
        verdicts = findings.verdicts(kind)
        if failed := findings.failure(kind):
            yield f"{kind}: {failed.failure}."
        elif set(verdicts.values()) == {Verdict.UNTESTED}:
            without_data.append(kind)
        else:
            page = max(survey.default_page or 0 for survey in surveys)
            order = _order(survey.default_order for survey in surveys)
            defaults = ", ".join(filter(None, (f"{page} to a page" if page else None, order)))
            yield f"{kind}: by default {defaults}." if defaults else f"{kind}:"
            for verdict in Verdict:
                if named := [_FEATURES.get(f, f) for f, v in verdicts.items() if v is verdict]:
                    yield f"  {verdict.capitalize()}: {', '.join(named)}"
    if without_data:
        yield f"Accepted, with too little data to check: {', '.join(without_data)}."


def _templates(findings: Findings) -> Iterator[str]:
    tried = findings.templates_tried
    yield f"The server answered {tried - len(findings.failed_templates)} of {tried}."
    for key, cause in findings.failed_templates.items():
        yield f"  {key}: {cause}. Leave this key out of the EHR's prefetch."


def _misses(findings: Findings) -> Iterator[str]:
    for miss, count in findings.misses.most_common():
        yield f"{count} x {miss.resource_type} {miss.codes}"


def _hooks(findings: Findings) -> Iterator[str]:
    for hook in findings.hooks:
        state = "" if hook.is_complete else ", incomplete"
        yield f"{hook.service_id} for {hook.patient_id}: {hook.seconds:.2f} s{state}"
