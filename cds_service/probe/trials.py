"""Tries each search feature by itself, beside the plainest query that asks the same thing."""

from dataclasses import replace
from enum import StrEnum

from cds_service.probe.asking import EVERY_FEATURE, NEWEST_FIRST, Answer, Asker, codes_in, dates_of
from fhir_mapping.client.limits import Feature
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.sources.plan import FULL_PAGE, Query
from fhir_mapping.sources.search_codes import codes_of


class Verdict(StrEnum):
    """Worst first. Of several patients' verdicts, the worst stands."""

    LOSES = "loses results"
    REFUSED = "refused"
    IGNORED = "ignored"
    WORKS = "works"
    UNTESTED = "accepted, with too little data to check"
    NO_ANSWER = "no answer"


def try_features(asker: Asker, query: Query, plain: Answer) -> dict[Feature, Verdict]:
    """`plain` is the first page of `query` with every feature left out."""
    verdicts = {}
    for feature in Feature:
        trial = _trial(feature, query, plain)
        if feature in trial.features():
            answer = asker.ask(trial, EVERY_FEATURE - {feature})
            if answer.failure:
                verdicts[feature] = Verdict.REFUSED if answer.is_refused else Verdict.NO_ANSWER
            elif not plain.found:
                verdicts[feature] = Verdict.UNTESTED
            else:
                verdicts[feature] = _verdict(feature, trial, answer, plain, asker)
    return verdicts


def _trial(feature: Feature, query: Query, plain: Answer) -> Query:
    """A query that uses the feature, if searches of this type ever do."""
    days = [when.first for when in dates_of(plain.found)]
    if feature is Feature.SORT:
        return replace(query, newest_first=True)
    if feature is Feature.COUNT:
        return replace(query, count=FULL_PAGE if plain.page_size else 1)
    can_be_dated = Feature.SORT in replace(query, newest_first=True).features()
    if feature is Feature.DATE and days and can_be_dated:
        return replace(query, since=max(days) - 1)
    if feature is Feature.IDS and query.resource_type == "Encounter" and plain.found:
        return replace(query, ids=(plain.found[0].id or "",))
    if feature is Feature.MISSING and query.concepts:
        return replace(query, missing="date")
    return query


def _verdict(
    feature: Feature, trial: Query, answer: Answer, plain: Answer, asker: Asker
) -> Verdict:
    if not answer.found and feature is not Feature.MISSING:
        # A search by `code` also asks for whole panels, which need not hold anything of ours.
        only_panels = feature is Feature.COMBO_CODE and not any(_are_asked_for(trial, plain, asker))
        return Verdict.UNTESTED if only_panels else Verdict.LOSES
    obeyed = _is_obeyed(feature, trial, answer, plain, asker)
    return {True: Verdict.WORKS, False: Verdict.IGNORED, None: Verdict.UNTESTED}[obeyed]


def _is_obeyed(
    feature: Feature, trial: Query, answer: Answer, plain: Answer, asker: Asker
) -> bool | None:
    """Whether the server obeyed a feature, or None if the data would look the same either way."""
    match feature:
        case Feature.SORT:
            return answer.order == NEWEST_FIRST if answer.order else None
        case Feature.COUNT if plain.page_size:
            grew = max(map(len, answer.matches)) > plain.page_size
            return grew or _honours_a_count_of_one(trial, asker)
        case Feature.COUNT:
            return max(map(len, answer.matches)) == 1 if max(map(len, plain.matches)) > 1 else None
        case Feature.DATE:
            return None if _is_within(trial, plain) else _is_within(trial, answer)
        case Feature.IDS:
            return len(answer.found) == 1 if len(plain.found) > 1 else None
        case Feature.INCLUDE:
            links = (getattr(each, "medication_reference", None) for each in answer.found)
            if not any(link and link.reference and link.reference[0] != "#" for link in links):
                return None
            return any(type(e.resource) is Medication for p in answer.pages for e in p.entry)
        case Feature.COMBO_CODE:
            return all(_are_asked_for(trial, answer, asker))
        case Feature.MISSING:
            return not dates_of(answer.found)
    return True


def _honours_a_count_of_one(query: Query, asker: Asker) -> bool:
    """A server whose default page is its largest still obeys a smaller `_count`."""
    answer = asker.ask(replace(query, count=1), EVERY_FEATURE - {Feature.COUNT})
    return answer.page_size == 1


def _is_within(query: Query, answer: Answer) -> bool:
    """A day's leeway allows for the server's time zone, and `could_find` gives it."""
    return all(query.could_find(when.last) for when in dates_of(answer.found))


def _are_asked_for(query: Query, answer: Answer, asker: Asker) -> list[bool]:
    asked = {code for _, code in codes_of(query.concepts, asker.terminology)}
    return [any(code in asked for _, code in codes_in(each)) for each in answer.found]
