"""Rules on DOACs and heart valves."""

from collections.abc import Sequence

from cds_service.advice.anticoagulant_safety.contraindications import Ask, in_place_of_a_doac
from cds_service.advice.anticoagulant_safety.sources import LABELS, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_DOAC,
    Treatment,
    in_doubt,
    treatments,
)
from cds_service.advice.rule import (
    CRITICAL,
    INFO,
    PASSED,
    WARNING,
    About,
    Case,
    Message,
    Verdict,
    found,
    reads,
    rule,
)
from fhir_mapping.drugs import DOACS
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors.taking import State
from fhir_mapping.searches import MEDICINES

_MECHANICAL = Message(
    "{Subject} with a mechanical valve: DOACs are unsuitable; {ask}",
    rules_out="mechanical valve",
)
_PERHAPS_TAKEN = Message(
    "{Subject} may still be taken, with a mechanical valve: confirm today that it is not",
    rules_out="mechanical valve",
)
_UNKNOWN_TYPE = Message(
    "{Subject} with a valve prosthesis of unknown type: confirm that it is not mechanical",
    asks_for="the type of the valve prosthesis",
)
_UNCONFIRMED = Message(
    "{Subject} with an unconfirmed mechanical valve: confirm the type of valve",
    asks_for="the type of the valve prosthesis",
)
_SIGNIFICANT_STENOSIS = Message(
    "{Subject} with significant mitral stenosis: DOACs are unsuitable; {ask}",
    rules_out="significant mitral stenosis",
)
_STENOSIS = Message(
    "{Subject} with mitral stenosis: confirm its cause and severity before changing treatment",
    asks_for="the cause and severity of the mitral stenosis",
)


@reads(*treatments.predictors, searches=MEDICINES)
def doacs_taken_or_in_doubt(case: Case) -> Sequence[Treatment] | Verdict:
    taken: Sequence[Treatment] | Verdict = case.value_of(EACH_DOAC.subjects)
    chart = case.chart
    matters = chart["mechanical_valve"].value and chart.is_complete(MEDICINES)
    if isinstance(taken, Verdict) or case.ordering or not matters:
        return taken
    return [*taken, *in_doubt(chart, DOACS)]


@rule(
    "doac-with-mechanical-valve",
    "Mechanical valve",
    about=About("treatment", doacs_taken_or_in_doubt, EACH_DOAC.when_none),
    inputs=(in_place_of_a_doac,),
    chart=CRITICAL + WARNING,
    order=CRITICAL,
    source=LABELS,
)
def doac_with_mechanical_valve(
    treatment: Treatment, mechanical_valve: bool, in_place_of_a_doac: Ask
) -> Verdict:
    """A DOAC with a mechanical heart valve. It is a warning if the record leaves it in doubt
    whether the DOAC is still taken."""
    if not mechanical_valve:
        return PASSED
    if treatment.history.state is State.IN_DOUBT and not treatment.is_draft:
        return found(_PERHAPS_TAKEN, "warning")
    return found(_MECHANICAL, ask=in_place_of_a_doac.urgent)


@reads()
def provisional_mechanical_valve(case: Case) -> tuple[Fact, ...]:
    """Returns the entries for a mechanical valve that are marked as unconfirmed.

    One that only its words suggest is left out, as the engine queries those for every rule.
    """
    valve = case.chart["mechanical_valve"]
    return () if valve.is_only_possible else valve.set_aside


@rule(
    "confirm-valve-type",
    "Type of valve prosthesis",
    about=EACH_DOAC,
    inputs=(provisional_mechanical_valve,),
    chart=WARNING,
    order=WARNING,
    source=OUR_JUDGEMENT,
)
def confirm_valve_type(
    valve_of_unknown_type: bool,
    mechanical_valve: bool,
    provisional_mechanical_valve: tuple[Fact, ...],
) -> Verdict:
    """A DOAC with a provisional mechanical valve, or with a prosthesis of unknown type and no
    tissue or transcatheter valve recorded."""
    if mechanical_valve:
        return PASSED
    if provisional_mechanical_valve:
        return found(_UNCONFIRMED, evidence=provisional_mechanical_valve)
    return found(_UNKNOWN_TYPE) if valve_of_unknown_type else PASSED


@rule(
    "doac-with-mitral-stenosis",
    "Mitral stenosis",
    about=EACH_DOAC,
    inputs=(in_place_of_a_doac,),
    chart=WARNING + INFO,
    order=WARNING + INFO,
    source=OUR_JUDGEMENT,
)
def doac_with_mitral_stenosis(
    significant_mitral_stenosis: bool, mitral_stenosis: bool, in_place_of_a_doac: Ask
) -> Verdict:
    """A DOAC with mitral stenosis. It is a warning if the stenosis is significant."""
    if significant_mitral_stenosis:
        return found(_SIGNIFICANT_STENOSIS, "warning", ask=in_place_of_a_doac.routine)
    return found(_STENOSIS, "info") if mitral_stenosis else PASSED
