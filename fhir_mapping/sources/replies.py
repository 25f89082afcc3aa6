"""Whether a reply to a search, prefetched or fetched, is an answer to it."""

from msgspec.structs import replace

from fhir_mapping.bundles import Bundle, Entry, Resource
from fhir_mapping.facts.notices import says_no_results
from fhir_mapping.facts.person import Patient
from fhir_mapping.resources import OperationOutcome, Unreadable
from fhir_mapping.searches import SEARCHES

SHORT_OF_TOTAL = "fewer were sent than the search found"
_NOT_SUPPORTED = ("not-supported", "not-found")
_NOT_ALLOWED = ("forbidden", "security", "login")
_EPIC_PARAMETER_IGNORED = "59100"
_BADLY_WORDED = ("required", "invalid", "value", "business-rule")


def as_bundle(search: str, reply: Resource) -> Resource:
    """Wraps a resource that was read by its id, so that it looks like a search's reply."""
    if type(reply).__name__ == SEARCHES[search].resource_type:
        return Bundle(entry=(Entry(None, reply),))
    return reply


def without_notes_on_parameters(reply: Resource) -> Resource:
    """Drops warnings that a parameter was ignored. That only widens one of our own queries."""
    if not isinstance(reply, Bundle):
        return reply
    return replace(reply, entry=tuple(e for e in reply.entry if not _says_ignored(e.resource)))


def _says_ignored(found: Resource | None) -> bool:
    return isinstance(found, OperationOutcome) and all(
        issue.severity in ("warning", "information")
        and (
            issue.code == "not-supported"
            or any(coding.code == _EPIC_PARAMETER_IGNORED for coding in issue.details.coding)
        )
        for issue in found.issue
    )


def matches_in(search: str, bundle: Bundle) -> list[Resource]:
    """Returns what the Bundle's `total` counts, leaving out included resources and notices."""
    kinds = (SEARCHES[search].resource_type, "Unreadable")
    return [e.resource for e in bundle.entry if e.resource and type(e.resource).__name__ in kinds]


def may_not_be_kept(search: str) -> bool:
    """Whether a server without this type has no such data, rather than data that we cannot read.

    An EHR with no MedicationStatement keeps home medicines as MedicationRequests.
    """
    return search == "medicationStatements" or SEARCHES[search].optional


def blames_the_query(reply: Resource | None) -> bool:
    """Whether the EHR refused a prefetch for its wording, so that another query may succeed."""
    return isinstance(reply, OperationOutcome) and any(i.code in _BADLY_WORDED for i in reply.issue)


def counts_as_left_out(search: str, reply: Resource | None) -> bool:
    """Whether a poor reply to an optional prefetch query is no worse than leaving its key out.

    That is so if the EHR would not make the query, as against trying it and failing. It is always
    so for ServiceRequests, which can only soften a card, and for the answers on past illness,
    which may have shared a query with results that matter less.
    """
    if reply is None or not SEARCHES[search].optional:
        return False
    if search in ("serviceRequests", "history"):
        if not isinstance(reply, Bundle) or reply.next_url is not None:
            return True
        return len(matches_in(search, reply)) < (reply.total or 0)
    codes = (*_NOT_SUPPORTED, *_NOT_ALLOWED, *_BADLY_WORDED)
    return isinstance(reply, OperationOutcome) and any(i.code in codes for i in reply.issue)


def fault_in(search: str, reply: Resource, patient_id: str, first: bool) -> str | None:
    """Returns why a reply does not answer the search, or None. `first` marks the first page."""
    wanted = SEARCHES[search].resource_type
    if isinstance(reply, OperationOutcome):
        none_kept = may_not_be_kept(search) and any(i.code in _NOT_SUPPORTED for i in reply.issue)
        empty = says_no_results(reply) and len(reply.issue) == 1 and wanted != "Patient"
        return None if none_kept or empty else "the EHR reported an error"
    if isinstance(reply, Unreadable):
        return f"the reply was malformed ({reply.cause[:120]})"
    if not isinstance(reply, Bundle):
        return f"the reply held no {wanted}"
    if wanted == "Patient":
        people = [e.resource for e in reply.entry if isinstance(e.resource, Patient)]
        ids = {each for person in people for each in (person.id, *person.linked("replaces"))}
        if ids and ids.isdisjoint((patient_id, None)):
            return "the Patient sent is not the one in the context"
    if (link := reply.next_url) is not None:
        return None if link else "there are more pages, with no link to them"
    # A key that was given the wrong template holds only other types.
    others = False
    for entry in reply.entry:
        kind = type(entry.resource).__name__
        if kind in (wanted, "Unreadable", "Bundle"):
            return None
        others |= kind not in ("OperationOutcome", "NoneType")
    return f"the reply held no {wanted}" if first and others else None
