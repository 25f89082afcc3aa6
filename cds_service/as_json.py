"""An assessment as the JSON of `riskcards assess --json`. Fields may be added, never changed."""

from typing import Any

from cds_service.advice import RULES_VERSION, Assessment
from cds_service.advice.topic import Topic
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, drug_name
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.taking import State, day_text, history
from fhir_mapping.values import Value
from scores.model import Score

MOST_EVIDENCE = 20
"""Entries listed for one predictor, newest first. `evidence_count` is given when there are more."""


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _evidence(facts: tuple[Fact, ...]) -> list[dict[str, Any]]:
    return [
        {"reference": fact.reference, "label": fact.text, "date": fact.when and fact.when.text}
        | _present(note=fact.note)
        for fact in facts[:MOST_EVIDENCE]
    ]


def _predictor(name: str, value: Value) -> dict[str, Any]:
    count = len(value.evidence)
    return {
        "value": value.value,
        "basis": value.basis,
        "evidence": _evidence(value.evidence),
    } | _present(
        unit=PREDICTORS[name].unit or None,
        could_be=value.options or None,
        evidence_count=count if count > MOST_EVIDENCE else None,
        not_counted=_evidence(value.set_aside) or None,
    )


def _score(assessment: Assessment, score: Score) -> dict[str, Any]:
    result = assessment.scores[score.id]
    has_af = bool(assessment.chart["atrial_fibrillation"].value)
    if result.ends is None:
        return {"status": result.status, "reason": result.reason}
    points = result.value if score.unit == "points" else None
    rate = None if points is None else score.rate(points, with_af=has_af)
    return _present(
        status=result.status,
        value=result.value,
        range=result.range,
        unit=score.unit,
        horizon_years=score.horizon_years if score.unit == "%" else None,
        points=result.points,
        band=None if points is None else score.band(points),
        yearly_rate=rate and {"percent": rate.per_100_years, "cohort": rate.cohort},
        do_not_show_rate=assessment.rate_withheld(score),
        reason=result.reason,
        unsure=result.unsure or None,
        notice=score.notice,
    )


def _advice(assessment: Assessment, topic: Topic) -> dict[str, Any]:
    advice = assessment.advice(topic.id)
    fields: dict[str, Any] = {"outcome": advice.outcome, "reasons": advice.reasons}
    if advice.indicator:
        fields |= {"summary": advice.headline, "indicator": advice.indicator}
    if topic.json_fields:
        fields |= topic.json_fields(assessment)
    if topic.rules:
        fields["findings"] = [
            _present(id=f.id, indicator=f.indicator, summary=f.headline, details=f.details)
            for f in advice.findings
        ]
        fields["checks"] = [
            {"id": check.id, "status": check.status, "reason": check.reason}
            for check in advice.checks
        ]
    return fields


def _anticoagulants(chart: Chart) -> list[dict[str, Any]]:
    """The timeline of each one that the record mentions."""
    drugs = {name: history(chart, name) for name in ANTICOAGULANTS}
    return [
        _present(
            drug=drug_name(name),
            state=drug.state,
            since=drug.began and drug.began.text,
            dose_since=drug.dose_began and drug.dose_began.text,
            supplied_until=drug.supply_ran_out and day_text(drug.supply_ran_out),
            evidence=_evidence(drug.entries),
            not_counted=_evidence(drug.other_entries(MOST_EVIDENCE)) or None,
        )
        for name, drug in drugs.items()
        if drug.state is not State.NEVER
    ]


def as_json(assessment: Assessment) -> dict[str, Any]:
    chart, results = assessment.chart, assessment.scores
    return {
        "patient": chart.record.patient_id,
        "as_of": chart.as_of.isoformat(),
        "guideline": assessment.guideline.id,
        "predictors": {name: _predictor(name, chart[name]) for name in PREDICTORS},
        "anticoagulants": _anticoagulants(chart),
        "scores": {s.id: _score(assessment, s) for s in results.catalogue.values()},
        "advice": {topic.id: _advice(assessment, topic) for topic in assessment.topics.values()},
        "gaps": assessment.gaps(),
        "versions": {"rules": RULES_VERSION, "terminology": assessment.site.terminology.version},
    }
