"""Signs that a patient is anticoagulated by somebody else, when an order is being written."""

from cds_service.advice.anticoagulant_safety.sources import OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import about, together
from cds_service.advice.rule import NOT_SHOWN, PASSED, WARNING, Input, Message, Verdict, found, rule
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS, VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Fact, Measurement, Medicine
from fhir_mapping.predictors.taking import State, history
from fhir_mapping.timeline import is_since

WASHOUT_DAYS = 7
"""Our limit on how long an INR stays raised after warfarin stops."""

_PERHAPS_TREATED = Message(
    "{Subject} ordered, but the patient may be anticoagulated elsewhere: confirm before signing"
)

signs_elsewhere = Input("signs_elsewhere", lambda case: (), ("treatment_elsewhere",))
"""The order check supplies it, as it depends on the drafts."""


def unexplained_signs(before: Chart, rest: Chart, ordered: frozenset[str]) -> tuple[Fact, ...]:
    """Returns the signs of treatment that no drug on record accounts for.

    `rest` is the chart without the entries that the drafts replace.
    """
    if before["anticoagulant"].value:
        return ()
    signs = rest["treatment_elsewhere"].evidence
    return tuple(sign for sign in signs if not _is_explained(before, sign, ordered))


def _is_explained(chart: Chart, sign: Fact, ordered: frozenset[str]) -> bool:
    """Whether this order, a drug that it resumes, or one since stopped or held explains a sign."""
    if isinstance(sign, Medicine):
        return sign.status == "held"
    noted = chart.last_noted(sign)
    if ordered and not isinstance(sign, Measurement) and is_since(sign.when, chart.today):
        return True
    drugs = VITAMIN_K_ANTAGONISTS if isinstance(sign, Measurement) else ORAL_ANTICOAGULANTS
    for drug in drugs:
        timeline = history(chart, drug)
        if drug in ordered and timeline.state is not State.NEVER:
            return True
        has_ended = timeline.state in (State.STOPPED, State.HELD)
        if has_ended and noted and noted.first <= timeline.last_noted + WASHOUT_DAYS:
            return True
    return False


@rule(
    "possible-duplicate",
    "Treatment elsewhere",
    about=about(
        "anticoagulation",
        lambda taken: together([treatment for treatment in taken if treatment.is_draft]),
        "No anticoagulant is being ordered.",
    ),
    inputs=(signs_elsewhere,),
    chart=NOT_SHOWN,
    order=WARNING,
    source=OUR_JUDGEMENT,
)
def possible_duplicate(signs_elsewhere: tuple[Fact, ...]) -> Verdict:
    """An anticoagulant is ordered, and raised INRs, a code or a supply suggest treatment that no
    drug on record accounts for."""
    return found(_PERHAPS_TREATED, evidence=signs_elsewhere) if signs_elsewhere else PASSED
