"""A record as it stood on one date, and its predictors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from difflib import get_close_matches
from functools import cache
from typing import Any

from msgspec.structs import replace

from fhir_mapping.facts.model import IN_WORDS, Diagnosis, RecordItem
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.record import Record
from fhir_mapping.timeline import Timeline, newest_first
from fhir_mapping.values import Basis, Value


class Chart(Timeline):
    """`chart[name]` gives a predictor's value, which is worked out when it is first asked for.

    `edits` stand in for what the record says. What they imply follows, as does everything that is
    built on them. An edit that names no predictor, or is text where none fits, raises ValueError.
    """

    def __init__(
        self,
        record: Record,
        as_of: date,
        edits: Mapping[str, Any] | None = None,
        townsend: float | None = None,
        now: float | None = None,
    ) -> None:
        super().__init__(record, as_of, townsend, now)
        self.edits = edits or {}
        self.implied: dict[str, str] = {}
        """Each predictor that an edit made true, with that edit."""
        self.contradicted: dict[str, str] = {}
        """Each edit that implies a predictor which another edit denies, with that predictor."""
        self._values: dict[str, Value] = {}
        if edits:
            self._enter(edits)
        elif not record.incomplete:
            self._values = _known_by_absence(record)

    def __getitem__(self, name: str) -> Value:
        value = self._values.get(name)
        if value is None:
            value = self._values[name] = PREDICTORS[name].read(self)
        return value

    def what_if(self, edits: Mapping[str, Any]) -> "Chart":
        """Returns the same chart with further edits."""
        return Chart(self.record, self.as_of, {**self.edits, **edits}, self.townsend, self.now)

    def with_items(self, items: Iterable[RecordItem]) -> "Chart":
        """Returns the chart with these items in place of its record's, and the same edits."""
        record = Record(self.record.patient_id, items)
        return Chart(record, self.as_of, self.edits, self.townsend, self.now)

    def possible_diagnoses(self) -> tuple[Diagnosis, ...]:
        """Returns the diagnoses that only their words suggest, newest first."""
        return newest_first(self.facts(Diagnosis, (IN_WORDS,)))

    def supposing(self, confirmed: Iterable[Diagnosis]) -> "Chart":
        """Returns the chart with these possible diagnoses counted, and the others refuted."""
        counted = set(confirmed)
        items = [
            replace(item, concepts=item.concepts - {IN_WORDS}, certain=item in counted)
            if type(item) is Diagnosis and IN_WORDS in item.concepts
            else item
            for item in self.record.items
        ]
        return self.with_items(items)

    def _enter(self, edits: Mapping[str, Any]) -> None:
        for name, value in edits.items():
            _check_edit(name, value)
        self._forget_what_was_read()
        yeses = [name for name, value in edits.items() if value]
        # What is surely implied comes first, since it may settle a choice among several.
        for name in yeses:
            for wider in _wider_diagnoses(name):
                self._imply_one_of((wider,), name)
        for name in yeses:
            if choices := PREDICTORS[name].implies:
                self._imply_one_of(choices, name)

    def _imply_one_of(self, choices: tuple[str, ...], edit: str) -> None:
        """Makes the first of the choices true, unless one of them is true already."""
        if any(self[name].value for name in choices):
            return
        if choices[0] in self.edits:
            self.contradicted.setdefault(edit, choices[0])
            return
        self.implied[choices[0]] = edit
        self._forget_what_was_read()
        for wider in _wider_diagnoses(choices[0]):
            self._imply_one_of((wider,), edit)

    def _forget_what_was_read(self) -> None:
        entered = {**dict.fromkeys(self.implied, True), **self.edits}
        self._values = {name: Value(value, Basis.ENTERED) for name, value in entered.items()}


def _known_by_absence(record: Record) -> dict[str, Value]:
    """In a complete record, a predictor whose concepts are all absent is as in an empty one.

    Most people lack most concepts, so this saves over a tenth of the time to assess a population.
    """
    in_an_empty_record, reading = _without_facts()
    values = in_an_empty_record.copy()
    for concept in reading.keys() & record.facts.keys():
        for name in reading[concept]:
            values.pop(name, None)
    return values


@cache
def _without_facts() -> tuple[dict[str, Value], dict[str, list[str]]]:
    """Returns an empty record's values, and the ids of their predictors by concept.

    Only predictors that rest on concepts alone are included.
    """
    # With no Patient it is incomplete, so that each of its own predictors is really read.
    empty = Chart(Record("", ()), date.today())
    values, reading = {}, defaultdict(list)
    for name in PREDICTORS:
        behind = [PREDICTORS[leaf] for leaf in leaves((name,))]
        if all(leaf.concepts and empty.is_complete(leaf.sources) for leaf in behind):
            values[name] = empty[name]
            for leaf in behind:
                for concept in {*leaf.concepts, *(need.concept for need in leaf.needs)}:
                    reading[concept].append(name)
    return values, dict(reading)


def _check_edit(name: str, value: object) -> None:
    if name not in PREDICTORS:
        likely = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, PREDICTORS, 1))
        raise ValueError(f"There is no predictor called {name!r} to edit.{likely}")
    predictor = PREDICTORS[name]
    if isinstance(value, str) and value not in predictor.choices:
        wanted = {"flag": "True or False", "number": "a number"}.get(predictor.kind)
        wanted = wanted or f"one of {', '.join(predictor.choices)}"
        raise ValueError(f"The edit {name!r} must be {wanted}, not {value!r}.")


@cache
def _wider_diagnoses(name: str) -> tuple[str, ...]:
    """Returns the histories that this predictor implies, as a tissue valve does a prosthesis."""
    predictor = PREDICTORS[name]
    concepts = set(predictor.concepts) if predictor.kind == "flag" else None
    return tuple(
        other.id
        for other in PREDICTORS.values()
        if concepts and other.is_history and other.id != name and concepts <= set(other.concepts)
    )
