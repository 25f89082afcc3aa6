"""Runs rules, so that each ends as a finding, passed, not applicable or not checked.

Whether a rule could be checked follows from what it declares that it reads. It passes only if all
of that is known, and its finding stands only if it would be found whichever way the unknown inputs
fell. A rule names an unread search itself only for an input that matters to few patients.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any

from msgspec import structs

from cds_service.advice.model import Check, Finding, Status, Urgency, urgency_rank
from cds_service.advice.rule import PASSED, Case, Rule, Subject, Verdict, not_checked
from cds_service.advice.wording import cited, cited_first, named
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.model import Fact, Measurement
from fhir_mapping.needs import leaves, searches_for
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.events import happened_on
from fhir_mapping.predictors.taking import current
from fhir_mapping.searches import MEDICINES, described, listed
from fhir_mapping.values import Basis

MOST_CITED = 3
MOST_COMBINATIONS = 128
"""Our limit on the ways in which unknown inputs are tried. Beyond it, a rule is not checked."""

_PRECEDENCE = (Status.NOT_CHECKED, Status.PASSED, Status.NOT_APPLICABLE)
_PASSED = "Checked, and nothing was found."
_POSSIBLY_UNSAFE = "A possible diagnosis would make this treatment unsafe: confirm it"
_UNIDENTIFIED = not_checked("A current medicine could not be identified.")
_SWITCHED_OFF = "It is switched off in the settings."


def run_rules(rules: Iterable[Rule], case: Case) -> tuple[Check, ...]:
    """Runs, in order, the rules that are shown in this setting: on a chart, or on an order."""
    shown = [rule for rule in rules if rule.urgencies(case.ordering)]
    checks = _run(shown, case)
    if not (possible := case.chart.possible_diagnoses()):
        return checks
    chart = case.chart.supposing(possible)
    if_confirmed = _run(shown, Case(chart, case.site, case.ordering, case.given))
    return tuple(
        _allowing_for(possible, *each) for each in zip(shown, checks, if_confirmed, strict=True)
    )


def _run(rules: Iterable[Rule], case: Case) -> tuple[Check, ...]:
    for rule in rules:
        case.checks.append(_check(rule, case))
    return tuple(case.checks)


def _allowing_for(possible: Sequence[Fact], rule: Rule, check: Check, confirmed: Check) -> Check:
    """Returns the check, amended if confirming a possible diagnosis would fail the rule.

    What would be a warning or worse becomes a query, one step less pressing.
    """
    if check.findings or not confirmed.findings:
        return check
    read = {concept for name in leaves(rule.predictors) for concept in PREDICTORS[name].concepts}
    cause = cited_first([f for f in possible if f.concepts & read] or possible, MOST_CITED)
    queries = tuple(
        replace(
            finding,
            indicator="warning" if finding.indicator == "critical" else "info",
            headline=_POSSIBLY_UNSAFE,
            details=(f"Not counted: {cause}", f"If confirmed: {finding.headline}"),
            identity=(*finding.identity, "possible"),
            factor_ids=frozenset({f"{rule.id} possible"}),
            rules_out="",
            asks_for=f"a possible diagnosis to be confirmed or refuted: {cause}",
        )
        for finding in confirmed.findings
        if finding.indicator in ("warning", "critical")
    )
    status = Status.FINDING if queries else Status.NOT_CHECKED
    reason = f"It turns on a possible diagnosis: {cause}."
    return structs.replace(check, status=status, reason=reason, findings=queries)


@lru_cache(maxsize=64)
def none_apply(rules: tuple[Rule, ...], reason: str) -> tuple[Check, ...]:
    """Returns the checks of a chart that is outside the rules' topic."""
    return tuple(Check(r.id, r.title, Status.NOT_APPLICABLE, reason) for r in rules if r.chart)


def findings_of(checks: Iterable[Check]) -> tuple[Finding, ...]:
    """Returns the findings, most pressing first and then in the order of the rules."""
    findings = [finding for check in checks for finding in check.findings]
    return tuple(sorted(findings, key=lambda finding: urgency_rank(finding.indicator)))


def _check(rule: Rule, case: Case) -> Check:
    if rule.id in case.site.disabled_findings:
        return Check(rule.id, rule.title, Status.NOT_CHECKED, _SWITCHED_OFF)
    chart, about = case.chart, rule.about
    subjects: Sequence[Subject | None] | Verdict = (
        case.value_of(about.subjects) if about else (None,)
    )
    if isinstance(subjects, Verdict):
        return Check(rule.id, rule.title, subjects.status, subjects.reason)
    if about and not subjects:
        unknown = _unknown(chart, about.subjects.predictors)
        if unknown or not chart.is_complete(about.subjects.searches):
            return _in_doubt(rule, case, unknown, about.subjects.searches, ())
        return Check(rule.id, rule.title, Status.NOT_APPLICABLE, about.when_none)

    unknown, searches = _unknown(chart, rule.predictors), rule.required_searches
    if not chart.is_complete(rule.input_searches):
        return _in_doubt(rule, case, unknown, searches, ())
    verdicts = [_verdict(rule, case, subject) for subject in subjects]
    if UNIDENTIFIED in chart.record.facts and _weighs_an_unidentified_medicine(rule, chart):
        verdicts = [_UNIDENTIFIED if verdict is PASSED else verdict for verdict in verdicts]
    if not unknown and verdicts == [PASSED] and chart.is_complete(searches):
        return Check(rule.id, rule.title, Status.PASSED, _PASSED)
    findings = tuple(
        _finding(rule, case, subject, verdict)
        for subject, verdict in zip(subjects, verdicts, strict=True)
        if verdict.message and _holds_either_way(rule, case, subject, verdict, unknown)
    )
    searches = searches.union(*(verdict.unread for verdict in verdicts))
    if unknown or not chart.is_complete(searches):
        return _in_doubt(rule, case, unknown, searches, findings)
    if findings:
        return Check(rule.id, rule.title, Status.FINDING, _headlines(findings), findings)
    # With several subjects, one that could not be checked outweighs one that passed.
    verdict = min(verdicts, key=lambda each: _PRECEDENCE.index(each.status))
    return Check(rule.id, rule.title, verdict.status, verdict.reason or _PASSED)


def _weighs_an_unidentified_medicine(rule: Rule, chart: Chart) -> bool:
    return rule.own_searches >= MEDICINES and bool(current(chart, (UNIDENTIFIED,)))


def _unknown(chart: Chart, predictors: Iterable[str]) -> list[str]:
    return [name for name in predictors if chart[name].basis is Basis.UNKNOWN]


def _in_doubt(
    rule: Rule,
    case: Case,
    unknown: list[str],
    searches: frozenset[str],
    findings: tuple[Finding, ...],
) -> Check:
    """Returns the check of a rule that lacked an input. Any `findings` hold in spite of that."""
    chart = case.chart
    unread = (searches | searches_for(unknown)) & chart.record.incomplete
    if findings:
        status, reason = Status.FINDING, _headlines(findings)
    elif unread:
        status, reason = Status.NOT_CHECKED, f"The {described(unread)} could not all be read."
    else:
        status = Status.NOT_CHECKED
        reason = f"The record does not settle: {listed(map(named, unknown))}."
    seen = (fact for name in unknown for fact in chart[name].evidence[:1])
    partly_read = tuple(fact for fact in seen if isinstance(fact, Measurement))
    for_cards = any(rule.urgencies(case.ordering))
    return Check(rule.id, rule.title, status, reason, findings, unread, partly_read, for_cards)


def _headlines(findings: Iterable[Finding]) -> str:
    return " ".join(f"{finding.headline}." for finding in findings)


def _verdict(rule: Rule, case: Case, subject: Subject | None) -> Verdict:
    arguments = {name: case.chart[name].value for name in rule.own_predictors}
    for source in rule.inputs:
        arguments[source.name] = case.value_of(source)
    if rule.about and rule.about.parameter in rule.parameters:
        arguments[rule.about.parameter] = subject
    return rule.decide(**arguments)


def _urgency(rule: Rule, case: Case, verdict: Verdict) -> Urgency:
    declared = rule.urgencies(case.ordering)
    return verdict.urgency if verdict.urgency and verdict.urgency in declared else declared[0]


def _holds_either_way(
    rule: Rule, case: Case, subject: Subject | None, verdict: Verdict, unknown: list[str]
) -> bool:
    """Whether the rule finds something at least as pressing at each end of every unknown input."""
    ends = {name: each for name in unknown if (each := _ends(case.chart, name))}
    if not ends:
        return True
    if prod(map(len, ends.values())) > MOST_COMBINATIONS:
        return False
    rank = urgency_rank(_urgency(rule, case, verdict))
    for values in product(*ends.values()):
        chart = case.chart.what_if(dict(zip(ends, values, strict=True)))
        supposed = Case(chart, case.site, case.ordering, case.given, case.checks)
        other = _verdict(rule, supposed, subject)
        if not other.message or urgency_rank(_urgency(rule, case, other)) > rank:
            return False
    return True


def _ends(chart: Chart, name: str) -> tuple[Any, ...]:
    """Returns the extreme values that an unknown predictor could have.

    There are none for a number with no limits of its own, whose rule must also read its parts.
    """
    return chart[name].options or PREDICTORS[name].limits or ()


def _finding(rule: Rule, case: Case, subject: Subject | None, verdict: Verdict) -> Finding:
    message, urgency = verdict.message, _urgency(rule, case, verdict)
    assert message
    if verdict.evidence is None:
        evidence = [*_evidence(rule, case.chart)]
    else:
        evidence = [verdict.evidence] if verdict.evidence else []
    details = [*map(cited, subject.cited if subject else ())]
    details += [cited_first(facts, MOST_CITED) for facts in evidence]
    details += message.details(case.chart, verdict.figures) if message.details else ()
    own_medicines = subject.medicines if subject else ()
    medicines = verdict.also_about + own_medicines
    rests_on = verdict.changes.union(*(medicine.concepts for medicine in own_medicines))
    events = [fact for facts in evidence for fact in facts] if rule.each_event_is_news else []
    dates = (when.text for when in map(happened_on, events) if when)
    # Another drug, another event or more urgency makes it a new finding.
    factors = (*rests_on, *dates, "info", str(urgency))
    return Finding(
        rule.id,
        urgency,
        message.headline.format(Subject=subject.title if subject else "", **verdict.figures),
        tuple(details),
        medicines,
        (rule.id, message, rests_on),
        frozenset(f"{rule.id} {factor}" for factor in factors),
        rule.orders,
        rule.source.caveat,
        rule.is_doubt,
        message.rules_out.format(**verdict.figures),
        message.asks_for,
    )


def _evidence(rule: Rule, chart: Chart) -> Iterator[Sequence[Fact]]:
    """Gives the entries behind each predictor that the rule found present, each entry once."""
    seen: set[Fact] = set()
    for value in map(chart.__getitem__, rule.own_predictors):
        if value.value is not None and value.value is not False:
            if facts := [fact for fact in value.evidence if fact not in seen]:
                yield facts
            seen.update(facts)
