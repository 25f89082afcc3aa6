"""A record as it stood on one date, and its predictors."""

from collections.abc import Mapping
from datetime import date
from typing import Any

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
        self.update({name: Value(value, Basis.ENTERED) for name, value in self.edits.items()})

    def __missing__(self, name: str) -> Value:
        value: Value = PREDICTORS[name].read(self)
        self[name] = value
        return value

    def what_if(self, edits: Mapping[str, Any]) -> "Chart":
        return Chart(self.record, self.as_of, {**self.edits, **edits}, self.townsend, self.now)
