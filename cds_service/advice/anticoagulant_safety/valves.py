"""Rules on DOACs and heart valves."""

from cds_service.advice.anticoagulant_safety.sources import LABELS, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import EACH_DOAC
from cds_service.advice.rule import CRITICAL, INFO, PASSED, WARNING, Message, Verdict, found, rule

_MECHANICAL = Message(
    "{Subject} with a mechanical valve: DOACs are unsuitable; arrange warfarin urgently"
)
_UNKNOWN_TYPE = Message(
    "{Subject} with a valve prosthesis of unknown type: confirm that it is not mechanical"
)
_SIGNIFICANT_STENOSIS = Message(
    "{Subject} with significant mitral stenosis: DOACs are unsuitable; review for warfarin"
)
_STENOSIS = Message(
    "{Subject} with mitral stenosis: confirm its cause and severity before changing treatment"
)


@rule(
    "doac-with-mechanical-valve",
    "Mechanical valve",
    about=EACH_DOAC,
    chart=CRITICAL,
    order=CRITICAL,
    source=LABELS,
)
def doac_with_mechanical_valve(mechanical_valve: bool) -> Verdict:
    """A DOAC with a mechanical heart valve."""
    return found(_MECHANICAL) if mechanical_valve else PASSED


@rule(
    "confirm-valve-type",
    "Type of valve prosthesis",
    about=EACH_DOAC,
    chart=WARNING,
    order=WARNING,
    source=OUR_JUDGEMENT,
)
def confirm_valve_type(valve_of_unknown_type: bool, mechanical_valve: bool) -> Verdict:
    """A DOAC with a prosthesis of unknown type, and no tissue or transcatheter valve recorded."""
    return found(_UNKNOWN_TYPE) if valve_of_unknown_type and not mechanical_valve else PASSED


@rule(
    "doac-with-mitral-stenosis",
    "Mitral stenosis",
    about=EACH_DOAC,
    chart=WARNING + INFO,
    order=WARNING + INFO,
    source=OUR_JUDGEMENT,
)
def doac_with_mitral_stenosis(significant_mitral_stenosis: bool, mitral_stenosis: bool) -> Verdict:
    """A DOAC with mitral stenosis. It is a warning if the stenosis is significant."""
    if significant_mitral_stenosis:
        return found(_SIGNIFICANT_STENOSIS, "warning")
    return found(_STENOSIS, "info") if mitral_stenosis else PASSED
