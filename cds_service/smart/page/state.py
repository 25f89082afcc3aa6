"""What a request is about: the launch's record, with whatever the clinician has typed over it."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
from flask import request

from cds_service.advice import Assessment, assess_live
from cds_service.advice.edits import EDITABLE, Edits, read_edits
from cds_service.advice.model import Finding
from cds_service.smart.addresses import runtime
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.launch import Launch
from fhir_mapping.facts.model import RecordItem
from fhir_mapping.record import Record

_ITEMS = msgspec.msgpack.Decoder(list[RecordItem])


class Typed(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The browser holds this and sends all of it each time, so the server keeps no edit."""

    values: dict[str, str] = {}
    units: dict[str, str] = {}
    reload: bool = False


@dataclass(frozen=True)
class State:
    recorded: Assessment
    """With no edits."""
    typed: Typed

    @cached_property
    def edits(self) -> Edits:
        return read_edits(self.recorded.chart, self.typed.values, self.typed.units)

    @cached_property
    def assessment(self) -> Assessment:
        if not self.edits.used:
            return self.recorded
        return self.recorded.what_if(self.edits.values)

    @cached_property
    def changes(self) -> list[str]:
        return [edit.text(self.recorded.chart) for edit in self.edits.used.values()]

    @cached_property
    def hidden_findings(self) -> list[Finding]:
        """The record's safety findings that the edits remove. A what-if must not hide one."""
        left = {finding.id for finding in self.assessment.findings}
        return [finding for finding in self.recorded.findings if finding.id not in left]


def posted() -> Typed:
    try:
        typed = msgspec.json.decode(request.get_data(), type=Typed)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LaunchError(Failure.REQUEST, f"The edits could not be read: {error}") from None
    if unknown := {*typed.values, *typed.units}.difference(EDITABLE):
        raise LaunchError(Failure.REQUEST, f"No input is called {min(unknown)}")
    return typed


def state_of(launch: Launch, typed: Typed) -> State:
    kept = None if typed.reload else launch.kept("record")
    record = _fetched(launch) if kept is None else Record(launch.patient_id, _ITEMS.decode(kept))
    return State(assess_live(record, runtime().today(), launch.site), typed)


def _fetched(launch: Launch) -> Record:
    record = launch.record(runtime().today())
    if record.person is None:
        # A page that cannot say whose it is must not be shown.
        raise LaunchError(Failure.RECORD, " ".join(gap.text for gap in record.gaps))
    launch.keep("record", msgspec.msgpack.encode(record.items))
    return record
