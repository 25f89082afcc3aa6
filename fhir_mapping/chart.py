"""A record as it stood on one date, and its predictors."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Any

from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.model import Basis, Value
from fhir_mapping.record import Record
from fhir_mapping.timeline import Timeline


class Chart(Timeline):
    """Gives each predictor by id, working it out when it is first asked for.

    `edits` stand in for what the record says, and everything built on them follows.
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
        if edits:
            self.update({name: Value(value, Basis.ENTERED) for name, value in edits.items()})
        elif not record.incomplete:
            usual, resting_on = _without_facts()
            self.update(usual)
            for concept in resting_on.keys() & record.facts.keys():
                for name in resting_on[concept]:
                    self.pop(name, None)

    def __missing__(self, name: str) -> Value:
        value: Value = PREDICTORS[name].read(self)
        self[name] = value
        return value

    def what_if(self, edits: Mapping[str, Any]) -> "Chart":
        return Chart(self.record, self.as_of, {**self.edits, **edits}, self.townsend, self.now)


@cache
def _without_facts() -> tuple[dict[str, Value], dict[str, list[str]]]:
    """What most people share: the values in an empty record, and whose each concept may change."""
    empty = Chart(Record("", ()), date.today())
    usual, resting_on = {}, defaultdict(list)
    for name in PREDICTORS:
        behind = [PREDICTORS[leaf] for leaf in leaves((name,))]
        if all(leaf.concepts for leaf in behind):
            usual[name] = empty[name]
            for concept in {concept for leaf in behind for concept in leaf.concepts}:
                resting_on[concept].append(name)
    return usual, dict(resting_on)
