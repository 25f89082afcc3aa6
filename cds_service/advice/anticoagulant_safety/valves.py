"""Rules on DOACs and heart valves."""

from cds_service.advice.anticoagulant_safety.contraindications import review_for, warfarin_suits
from cds_service.advice.anticoagulant_safety.sources import LABELS, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import EACH_DOAC
from cds_service.advice.rule import (
    CRITICAL,
    INFO,
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    reads,
    rule,
)
from fhir_mapping.facts.model import Fact

_MECHANICAL = Message(
    "{Subject} with a mechanical valve: DOACs are unsuitable; {ask} urgently",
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


@rule(
    "doac-with-mechanical-valve",
    "Mechanical valve",
    about=EACH_DOAC,
    inputs=(warfarin_suits,),
    chart=CRITICAL,
    order=CRITICAL,
    source=LABELS,
)
def doac_with_mechanical_valve(mechanical_valve: bool, warfarin_suits: bool) -> Verdict:
    """A DOAC with a mechanical heart valve."""
    ask = "arrange warfarin" if warfarin_suits else "ask a specialist"
    return found(_MECHANICAL, ask=ask) if mechanical_valve else PASSED


@reads()
def provisional_mechanical_valve(case: Case) -> tuple[Fact, ...]:
    """One that only its words suggest is left out, as the engine queries those for every rule."""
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
    inputs=(warfarin_suits,),
    chart=WARNING + INFO,
    order=WARNING + INFO,
    source=OUR_JUDGEMENT,
)
def doac_with_mitral_stenosis(
    significant_mitral_stenosis: bool, mitral_stenosis: bool, warfarin_suits: bool
) -> Verdict:
    """A DOAC with mitral stenosis. It is a warning if the stenosis is significant."""
    if significant_mitral_stenosis:
        return found(_SIGNIFICANT_STENOSIS, "warning", ask=review_for(warfarin_suits))
    return found(_STENOSIS, "info") if mitral_stenosis else PASSED
