"""Finds the names of the practice and the clinician that a Patient refers to."""

from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from fhir_mapping.bundles import Entry
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.model import Link, Person
from fhir_mapping.facts.organisations import Organization, Practitioner, PractitionerRole
from fhir_mapping.facts.person import name_in
from fhir_mapping.resources import each_of

Directory = Mapping[str, tuple[Link, ...]]
"""What each reference leads to: a name, or for a role its practitioner and its organisation."""

# A link that has been followed keeps only its type, so that it leads nowhere else.
_PRACTICE, _CLINICIAN = "Organization/", "Practitioner/"


def directory_entries(entries: Iterable[Entry]) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Yield each way of referring to an organisation, practitioner or role, and what it gives."""
    for entry in entries:
        found = entry.resource
        if not isinstance(found, Organization | Practitioner | PractitionerRole):
            continue
        kind = type(found).__name__
        references = [entry.full_url, found.id and f"{kind}/{found.id}"]
        if not isinstance(found, PractitionerRole):
            references += [f"{kind}?identifier={i.system}|{i.value}" for i in found.identifier]
        if links := _links_of(found):
            yield from ((_key(reference), links) for reference in references if reference)


def _links_of(found: Organization | Practitioner | PractitionerRole) -> tuple[Link, ...]:
    if isinstance(found, Organization):
        return (Link(_PRACTICE, found.name),) if found.name else ()
    if isinstance(found, Practitioner):
        name = name_in(each_of(found.name))
        return (Link(_CLINICIAN, name),) if name else ()
    return (
        Link(found.practitioner.reference or _CLINICIAN, found.practitioner.display),
        Link(found.organization.reference or _PRACTICE, found.organization.display),
    )


def _key(reference: str) -> str:
    """Return Type/id for a relative, absolute or versioned reference, and any other as it is."""
    if "?" in reference or reference.startswith("urn:"):
        return unquote(reference)
    path = reference.partition("/_history/")[0].split("/")
    return f"{path[-2]}/{id_in(reference)}" if len(path) > 1 else reference


def with_names(person: Person, directory: Directory) -> Person:
    """Return the person with each link that is in the directory replaced by what it leads to."""

    def followed(links: Iterable[Link]) -> Iterator[Link]:
        for link in links:
            found = directory.get(_key(link.reference or ""), ())
            yield from found
            if not found or (len(found) > 1 and link.display):  # a role may name nobody
                yield Link(_CLINICIAN, link.display) if found else link

    organisation = next(followed([person.organisation]), None) if person.organisation else None
    practitioners = tuple(followed(followed(person.practitioners)))
    return replace(person, organisation=organisation, practitioners=practitioners)


def practice_and_clinician(person: Person | None, directory: Directory) -> tuple[str, str]:
    """Return their names, or "" for one that neither the directory nor a `display` gives.

    A general practitioner that is an organisation is the practice, if no managing one is named.
    """
    if not person or not (person.organisation or person.practitioners):
        return "", ""
    person = with_names(person, directory)
    practices = [person.organisation, *filter(_is_a_practice, person.practitioners)]
    clinicians = [link for link in person.practitioners if not _is_a_practice(link)]
    return _first_name(practices), _first_name(clinicians)


def _is_a_practice(link: Link) -> bool:
    return _key(link.reference or "").startswith("Organization")


def _first_name(links: Iterable[Link | None]) -> str:
    return next((link.display for link in links if link and link.display), "")
