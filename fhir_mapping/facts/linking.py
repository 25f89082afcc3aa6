"""What one patient's entries gain from the rest of their record, in any order of input."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from fhir_mapping.dates import When, parse_when
from fhir_mapping.drugs import AS_ORDERED
from fhir_mapping.facts.model import IN_WORDS, Diagnosis, Medicine, RecordItem, Visit

PAST_EVENT = "past_event"
"""The concept of an entry that tells of an event without being dated as the event."""
STROKES_AND_BLEEDS = frozenset(
    {"stroke_ischaemic", "tia", "haemorrhagic_stroke", "intracranial_haemorrhage", "major_bleeding"}
)
LONGEST_STAY_DAYS = 90
"""Our limit. A longer Encounter is an episode of care, and dates a diagnosis by its start alone."""


def visits_by_id(visits: Iterable[Visit]) -> dict[str, Visit]:
    """Indexes the Encounters. Of two versions of one, it keeps the one that ends later."""
    found: dict[str, Visit] = {}
    for visit in visits:
        if (other := found.setdefault(visit.id, visit)) != visit:
            found[visit.id] = max(visit, other, key=lambda each: (each.end or "", repr(each)))
    return found


def span_of(visit: Visit) -> When | None:
    """Returns every day of the visit, since what was diagnosed may have happened on any."""
    start, end = parse_when(visit.start), parse_when(visit.end)
    if start and end and 0 < end.last - start.last <= LONGEST_STAY_DAYS:
        return When(start.first, end.last, start.start, end.end, start.text)
    return start or end


def needs_linking(fact: Diagnosis) -> bool:
    """Whether `linked` could change or drop it. Most records have no such diagnosis."""
    is_undated = fact.when is None and fact.reference.startswith(("Condition", "Procedure"))
    return is_undated or fact.encounter is not None or fact.origin == "reason"


def linked(diagnoses: list[Diagnosis], visits: Mapping[str, Visit]) -> list[Diagnosis]:
    """Returns the diagnoses, dated by their Encounters and with repeats told from new events."""
    if visits:
        diagnoses = _with_repeats_marked(dated_by_visits(diagnoses, visits), visits)
    return _without_known_reasons(diagnoses)


def dated_by_visits(diagnoses: list[Diagnosis], visits: Mapping[str, Visit]) -> list[Diagnosis]:
    """Dates each undated diagnosis by the Encounter it names, or else the first that names it."""
    listing = [visit for visit in visits.values() if visit.diagnoses and visit.start]
    listing.sort(key=lambda visit: (visit.start, visit.id), reverse=True)
    first_to_list = {name: visit for visit in listing for name in visit.diagnoses}

    def dated(fact: Diagnosis) -> Diagnosis:
        kind, _, name = fact.reference.partition("/")
        visit = visits.get(fact.encounter or "")
        if not visit and kind in ("Condition", "Procedure"):
            visit = first_to_list.get(name)
        if not visit or not (span := span_of(visit)):
            return fact
        # A stay's diagnoses are coded when it ends.
        coded_on = parse_when(visit.end) if span.last > span.first else None
        return replace(fact, when=span, recorded=coded_on, encounter=visit.id, origin="encounter")

    return [fact if fact.when else dated(fact) for fact in diagnoses]


def _with_repeats_marked(
    diagnoses: list[Diagnosis], visits: Mapping[str, Visit]
) -> list[Diagnosis]:
    """A stroke or bleed with no onset, coded again at a later clinic visit, is the earlier one."""
    first_coded: dict[str, int] = {}
    for fact in diagnoses:
        if fact.when and fact.certain and PAST_EVENT not in fact.concepts:
            for concept in fact.concepts & STROKES_AND_BLEEDS:
                first_coded[concept] = min(fact.when.last, first_coded.get(concept, fact.when.last))

    def is_repeat(fact: Diagnosis) -> bool:
        visit, events = visits.get(fact.encounter or ""), fact.concepts & STROKES_AND_BLEEDS
        if not (events and fact.when and visit and visit.setting == "clinic"):
            return False
        day = fact.when.first
        coded_before = all(first_coded.get(event, day) < day for event in events)
        return coded_before and PAST_EVENT not in fact.concepts

    return [
        replace(fact, concepts=fact.concepts | {PAST_EVENT}, origin="repeat")
        if is_repeat(fact)
        else fact
        for fact in diagnoses
    ]


def _without_known_reasons(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """Drops an order's reason if that diagnosis had already been recorded by then."""
    known_from: dict[str, int] = {}
    for fact in diagnoses:
        if fact.origin != "reason" and fact.certain:
            day = fact.when.first if fact.when else 0
            for concept in fact.concepts:
                known_from[concept] = min(day, known_from.get(concept, day))

    def is_known(reason: Diagnosis) -> bool:
        return all(
            concept in known_from and (not reason.when or known_from[concept] <= reason.when.last)
            for concept in reason.concepts - {PAST_EVENT, IN_WORDS}
        )

    return [fact for fact in diagnoses if fact.origin != "reason" or not is_known(fact)]


def doses_as_ordered(medicines: list[Medicine]) -> Iterator[Medicine]:
    """Yields each dose that only its order identifies, as a dose of that order's drug.

    Orders for drugs that no rule asks about are not kept, so their doses are left out too.
    """
    orders = {each.reference: each for each in sorted(medicines, key=lambda each: each.names)}
    for dose in medicines:
        order = AS_ORDERED in dose.concepts and orders.get(f"MedicationRequest/{dose.based_on[0]}")
        if order:
            yield replace(
                dose,
                concepts=order.concepts,
                label=order.label,
                names=order.names,
                ingredient=order.ingredient,
            )


def turns_on_encounters(items: Iterable[RecordItem], since: int) -> bool:
    """Whether Encounters could date a diagnosis, or show that one from this day on is a repeat."""
    return any(
        isinstance(fact, Diagnosis)
        and fact.encounter is not None
        and (
            fact.when is None
            or (fact.when.last >= since and not fact.concepts.isdisjoint(STROKES_AND_BLEEDS))
        )
        for fact in items
    )
