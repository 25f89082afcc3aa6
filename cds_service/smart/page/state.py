"""What a request is about: the launch's record, with whatever the clinician has typed over it."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
from flask import request

from cds_service.account.paragraphs import Paragraph, bulleted
from cds_service.account.scores import ScoreGroup, score_groups
from cds_service.account.verdicts import Verdict, findings, verdicts
from cds_service.advice import Assessment, assess_live
from cds_service.advice.anticoagulant_safety.trial import with_treatment
from cds_service.advice.edits import EDITABLE, Edits, label, read_edits
from cds_service.advice.model import Finding
from cds_service.advice.topic import Topic
from cds_service.smart.addresses import runtime
from cds_service.smart.failures import Failure, LaunchError
from cds_service.smart.launch import Launch
from cds_service.smart.page.regimen import LABELS, Entered, Regimen, read_regimen, recorded_regimen
from fhir_mapping.facts.model import RecordItem
from fhir_mapping.record import Record

_ITEMS = msgspec.msgpack.Decoder(list[RecordItem])
_NO_ONE_DRUG = {True: "other anticoagulant treatment", False: "none", None: "unknown"}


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
    def on_record(self) -> Regimen:
        return recorded_regimen(self.recorded.chart)

    @property
    def recorded_treatment(self) -> str:
        return self.on_record.text or _NO_ONE_DRUG[self.recorded.chart["anticoagulant"].value]

    @cached_property
    def entered(self) -> Entered:
        values = self.typed.values
        denied = values.get("anticoagulant") == "no" and not values.get("drug")
        return read_regimen(Regimen() if denied else self.on_record, values)

    @cached_property
    def edits(self) -> Edits:
        """Those of predictors. An entered drug settles whether an anticoagulant is taken."""
        values = dict(self.typed.values)
        if values.get("drug") or self.entered.edited:
            values.pop("anticoagulant", None)
        return read_edits(self.recorded.chart, values, self.typed.units)

    @property
    def refused(self) -> dict[str, str]:
        return self.edits.refused | self.entered.refused

    @property
    def refusals(self) -> list[str]:
        """A sentence for each entry that could not be used, with the cause."""
        return [
            f"{LABELS.get(name) or label(name)} was not used. {why}"
            for name, why in self.refused.items()
        ]

    @cached_property
    def assessment(self) -> Assessment:
        edited = self.recorded.what_if(self.edits.values) if self.edits.used else self.recorded
        return with_treatment(edited, *self.entered.regimen) if self.entered.edited else edited

    @cached_property
    def changes(self) -> list[str]:
        chart = self.recorded.chart
        lines = [edit.text(chart) for edit in self.edits.used.values()]
        if self.entered.edited:
            was = self.recorded_treatment
            lines.insert(0, f"Anticoagulant: {self.entered.regimen.text} (record: {was})")
        return lines

    @cached_property
    def findings(self) -> list[tuple[Topic, Finding]]:
        return findings(self.assessment)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts(self.assessment)

    @cached_property
    def score_groups(self) -> list[ScoreGroup]:
        return score_groups(self.assessment)

    @cached_property
    def hidden_findings(self) -> list[Finding]:
        """The record's findings that the edits remove. A what-if must not hide one."""
        left = {finding.id for _, finding in self.findings}
        recorded = (finding for _, finding in findings(self.recorded))
        return [finding for finding in recorded if finding.indicator and finding.id not in left]

    @cached_property
    def overturned(self) -> dict[str, str]:
        """The title of the record's own advice, for each topic whose outcome the edits change."""
        recorded = ((each, self.recorded.advice(each.id)) for each in self.verdicts)
        return {now.id: was.title for now, was in recorded if was.outcome != now.advice.outcome}

    @property
    def edit_paragraphs(self) -> list[Paragraph]:
        """What was edited, and what the record itself gives where the edits overturn it."""
        topics = self.assessment.topics
        without = [f"Safety: {finding.headline}" for finding in self.hidden_findings]
        without += [f"{topics[name].title}: {title}" for name, title in self.overturned.items()]
        parts = {
            "ENTERED BUT NOT USED, so nothing below allows for it:": self.refusals,
            "EDITED INPUTS, not from the record:": self.changes,
            "Without the edits, the record gives:": without,
        }
        return [bulleted(heading, lines) for heading, lines in parts.items() if lines]


def posted() -> Typed:
    try:
        typed = msgspec.json.decode(request.get_data(), type=Typed)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LaunchError(Failure.REQUEST, f"The edits could not be read: {error}") from None
    if unknown := {*typed.values, *typed.units}.difference(EDITABLE, LABELS):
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
