"""States that hold for a time, and so count only while the record keeps them up to date."""

from collections.abc import Callable

from fhir_mapping.dates import When
from fhir_mapping.facts.model import Diagnosis, Fact
from fhir_mapping.facts.service_requests import PENDING
from fhir_mapping.predictors.diagnoses import EITHER_SOURCE
from fhir_mapping.predictors.events import (
    COPD_LOOK_BACK_MONTHS,
    certain_diagnoses,
    flag_from_parts,
    happened_on,
    is_over,
)
from fhir_mapping.predictors.model import Need, Predictor, flag
from fhir_mapping.searches import CONDITIONS, ONLY
from fhir_mapping.terminology.implications import with_narrower
from fhir_mapping.timeline import Timeline, is_since, may_be_since
from fhir_mapping.values import Basis, Value

PREGNANCY_MONTHS = 10
RECENT_DIALYSIS_DAYS = 90
"""Our limit: an older session, with no diagnosis, was for an illness that has passed."""
SPIROMETRY_ORDER_MONTHS, OTHER_ORDER_MONTHS = 6, 3
"""Our limits: an order that is older and still not done has probably been forgotten."""

_REQUESTS = ONLY["serviceRequests"]
_PREGNANCY_SOURCES = EITHER_SOURCE | {"body"}


def _noted_within(
    name: str,
    label: str,
    concept: str,
    months: int,
    sources: frozenset[str],
    *,
    silences: bool,
    dated: Callable[[Timeline, Fact], When | None] = Timeline.last_noted,
) -> Predictor:
    """Declares a flag for a concept noted within these months.

    If it `silences` a card, the whole of a partial date must be within them.
    """
    is_within = is_since if silences else may_be_since
    concepts = with_narrower((concept,))

    def read(chart: Timeline) -> Value:
        since = chart.months_ago(months)
        facts = certain_diagnoses(chart, *concepts)
        return flag(chart, [f for f in facts if is_within(dated(chart, f), since)], sources)

    return Predictor(name, label, read, sources, concepts=concepts)


def _ordered(name: str) -> Predictor:
    months = SPIROMETRY_ORDER_MONTHS if name == "spirometry_ordered" else OTHER_ORDER_MONTHS
    label = f"{PENDING[name].label} ordered within {months} months"
    return _noted_within(name, label, name, months, _REQUESTS, silences=True)


def _on_dialysis(chart: Timeline) -> Value:
    """Whether dialysis goes on now, which doses turn on. The scores ask only for a history.

    A transplant ends it, and a session that is not backed by a diagnosis must be recent.
    """
    if chart["dialysis"].basis is Basis.ENTERED:
        return chart["dialysis"]
    transplants = [fact.when.last for fact in chart["kidney_transplant"].evidence if fact.when]
    after_transplant = max(transplants) + 1 if transplants else 0
    current: list[Fact] = []
    for fact in chart["dialysis"].evidence + chart["dialysis_session"].evidence:
        if isinstance(fact, Diagnosis) and is_over(chart, fact):
            continue
        is_session = fact.reference.startswith("Procedure") or "dialysis_session" in fact.concepts
        since = max(after_transplant, chart.today - RECENT_DIALYSIS_DAYS if is_session else 0)
        if not since or may_be_since(chart.last_noted(fact), since):
            current.append(fact)
    return flag_from_parts(chart, ("dialysis",), current)


def _last_day_of(chart: Timeline, concept: str) -> int:
    return max((f.when.first for f in certain_diagnoses(chart, concept) if f.when), default=0)


def _pregnancy(chart: Timeline) -> Value:
    """True if a pregnancy began within 10 months and has not ended.

    A birth ends one that began by that day, and "not pregnant" ends one last noted before it.
    """
    day_after_birth = _last_day_of(chart, "pregnancy_ended") + 1
    earliest_start = max(chart.months_ago(PREGNANCY_MONTHS), day_after_birth)
    last_excluded = _last_day_of(chart, "pregnancy_excluded")
    current = [
        fact
        for fact in certain_diagnoses(chart, "pregnancy")
        if may_be_since(fact.when, earliest_start)
        and may_be_since(chart.last_noted(fact), last_excluded)
        and not is_over(chart, fact)
    ]
    return flag(chart, current, _PREGNANCY_SOURCES)


PREDICTORS = (
    _noted_within(
        "palliative_care",
        "Palliative care",
        "palliative_care",
        12,
        EITHER_SOURCE | _REQUESTS,
        silences=True,
    ),
    _noted_within(
        "anticoagulation_declined",
        "Anticoagulation declined, contraindicated or not indicated",
        "anticoagulation_declined",
        12,
        CONDITIONS | _REQUESTS,
        silences=True,
    ),
    _noted_within(
        "long_term_anticoagulant",
        "Long-term anticoagulant use coded",
        "anticoagulant_long_term_use",
        12,
        CONDITIONS,
        silences=False,
    ),
    _noted_within(
        "recent_venous_thrombosis",
        "Venous thrombosis within 12 months",
        "venous_thrombosis",
        12,
        CONDITIONS,
        silences=False,
        dated=lambda _, fact: happened_on(fact),
    ),
    _noted_within(
        "dyspnoea",
        "Breathlessness within 3 years",
        "dyspnoea",
        COPD_LOOK_BACK_MONTHS,
        CONDITIONS,
        silences=False,
    ),
    _noted_within(
        "spirometry_done",
        "Spirometry within 3 years",
        "spirometry",
        COPD_LOOK_BACK_MONTHS,
        EITHER_SOURCE | {"lungs"},
        silences=True,
    ),
    *map(_ordered, PENDING),
    Predictor(
        "on_dialysis",
        "Current dialysis",
        _on_dialysis,
        parts=("dialysis", "dialysis_session", "kidney_transplant"),
        implies=("dialysis",),
    ),
    Predictor(
        "pregnancy",
        "Pregnancy",
        _pregnancy,
        _PREGNANCY_SOURCES,
        concepts=("pregnancy",),
        needs=(Need("obs_pregnancy_status", PREGNANCY_MONTHS),),
    ),
)
