"""Calls as text for a terminal and as JUnit XML. Nothing that a service sends is interpreted."""

from collections.abc import Iterator
from xml.etree import ElementTree as xml

from rich.console import Console, Group
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from cds_service.fire.calls import OUTCOME_EXTENSION, Call
from cds_service.fire.records import Json, at
from fhir_mapping.text import printable

_COLOURS = {"info": "blue", "warning": "yellow", "critical": "red"}


def _lines(value: object) -> str:
    return "\n".join(map(printable, str(value).expandtabs(4).splitlines()))


def _line(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)


def _name(call: Call) -> str:
    return f"{call.service} ({call.hook})" if call.hook else call.service


def show(console: Console, subject: str, call: Call, cards: bool = True) -> None:
    count = len(call.cards)
    facts = [subject, _name(call), f"{call.seconds * 1000:.0f} ms"]
    if call.hook and call.status == 200:
        facts.append({0: "no card", 1: "1 card"}.get(count, f"{count} cards"))
    if call.fetches:
        resources = sum(fetch.resources for fetch in call.fetches)
        facts.append(f"fetched {resources} resources in {len(call.fetches)} requests")
    verdict = Text("PASS ", "bold green") if call.ok else Text("FAIL ", "bold red")
    console.print(Text.assemble(verdict, _line(" · ".join(facts))), soft_wrap=True)
    for card in call.cards if cards else ():
        indicator = card.get("indicator", "no indicator")
        title = " · ".join(map(str, [indicator, *at(card, "extension", OUTCOME_EXTENSION)]))
        colour = _COLOURS.get(str(indicator), "white")
        panel = Panel(
            Group(*_card(card)), title=_line(title), title_align="left", border_style=colour
        )
        console.print(Padding(panel, (0, 0, 0, 5)), width=min(console.width, 105))
    for label, style, lines in (("Problem", "red", call.problems), ("Note", "dim", call.notes)):
        for line in lines:
            console.print(_line(f"     {label}: {line}", style), soft_wrap=True)


def _card(card: Json) -> Iterator[Text]:
    yield _line(card.get("summary", ""), "bold")
    for detail in at(card, "detail"):
        yield Text(f"\n{_lines(detail)}\n")
    for label in at(card, "suggestions", "label"):
        yield _line(f"Suggestion: {label}")
    for link in at(card, "links"):
        yield _line("Link: " + " ".join(map(str, at(link, "label") + at(link, "url"))))
    if reasons := at(card, "overrideReasons", "display"):
        yield _line("Override: " + " | ".join(map(str, reasons)), "dim")
    for label in at(card, "source", "label"):
        yield _line(f"Source: {label}", "dim")


class JUnit:
    """One test case for each call, grouped by subject."""

    def __init__(self) -> None:
        self._suite = xml.Element("testsuite", name="riskcards fire")
        self.tests = self.failures = 0

    def add(self, subject: str, call: Call) -> None:
        names = {"classname": printable(subject), "name": printable(_name(call))}
        case = xml.SubElement(self._suite, "testcase", names, time=f"{call.seconds:.3f}")
        self.tests += 1
        if call.problems:
            self.failures += 1
            failure = xml.SubElement(case, "failure", message=printable(call.problems[0]))
            failure.text = _lines("\n".join(call.problems))
        if call.notes:
            xml.SubElement(case, "system-out").text = _lines("\n".join(call.notes))

    def __bytes__(self) -> bytes:
        self._suite.attrib |= {"tests": str(self.tests), "failures": str(self.failures)}
        root = xml.Element("testsuites")
        root.append(self._suite)
        xml.indent(root)
        return bytes(xml.tostring(root, encoding="utf-8", xml_declaration=True))
