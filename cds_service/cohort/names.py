"""Gives each source of a run a short name, which stays the same from month to month."""

import calendar
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import quote

from cds_service.cohort.workers import CohortError
from fhir_mapping.text import printable

_MONTH = "(?:" + "|".join((*calendar.month_name[1:], *calendar.month_abbr[1:])) + ")"
_DATE = rf"(?:20\d\d[-_.]?\d\d(?:[-_.]?\d\d)?|{_MONTH}(?:[-_ ]?(?:20)?\d\d)?)"
_DATE_AT_AN_END = re.compile(rf"^{_DATE}[-_ .]+|[-_ .]+{_DATE}$", re.IGNORECASE)
_NAMED = re.compile(r"([^=/\\]+)=(.+)")


def is_server(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def folder_name(name: str) -> str:
    """Return a folder name for a source, which no other name gives and which is not hidden."""
    return re.sub(r"^\.", "%2E", quote(name, safe=" "))


def named_sources(arguments: Sequence[str]) -> dict[str, str]:
    """Return each source's path or URL by its name.

    NAME=PLACE gives the name. Otherwise it is the last part of the path that tells the sources
    apart, so june/north, north/june and north-june are all "north" beside their neighbours.
    """
    given = [_split(argument) for argument in arguments]
    parts = [_parts(place) for name, place in given if not name]
    if len({tuple(_parts(place)) for _, place in given}) < len(given):
        raise CohortError("a SOURCE is given twice.")
    derived = iter(_without_their_date(_distinct(parts)))
    sources = {printable(name or next(derived)): place for name, place in given}
    if len(sources) < len(given):
        raise CohortError("two sources have the same name. Name each one, as in north=FOLDER.")
    return sources


def earlier_names(names: Collection[str], earlier: Collection[str]) -> dict[str, str]:
    """Return what each source was called in the last run, whose sources were `earlier`.

    A single source is taken to be the same one, since its folder is often named for the month.
    """
    is_single = len(names) == len(earlier) == 1
    return dict(zip(names, earlier if is_single else names, strict=True))


def _split(argument: str) -> tuple[str, str]:
    named = _NAMED.fullmatch(argument)
    return (named[1], named[2]) if named and not Path(argument).exists() else ("", argument)


def _parts(place: str) -> list[str]:
    """Return the parts of a place, with the one that would name it best first."""
    if is_server(place):
        host, *path = re.split("[?#]", place)[0].rstrip("/").split("/")[2:] or [""]
        return [host.rpartition("@")[2], *reversed(path)]
    return [*reversed(Path(os.path.abspath(place)).parts)]  # noqa: PTH100 (a link keeps its name)


def _distinct(parts: list[list[str]]) -> list[str]:
    for names in zip(*parts, strict=False):
        if len(set(names)) == len(names):
            return list(names)
    return [" ".join(reversed(own[:2])) for own in parts]


def _without_their_date(names: list[str]) -> list[str]:
    """Drop a date that several names all have, or each would be a new source next month."""
    dates = {found and found[0] for found in map(_DATE_AT_AN_END.search, names)}
    if len(names) < 2 or len(dates) > 1:
        return names
    return [_DATE_AT_AN_END.sub("", name, count=1) for name in names]
