"""The medicines in a hook's `draftOrders`, as they would stand once signed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from fhir_mapping.bundles import Bundle, Entry
from fhir_mapping.dates import parse_when
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import id_in, status_of
from fhir_mapping.facts.medicine_fields import MedicationRequest
from fhir_mapping.facts.model import Medicine, Product
from fhir_mapping.reader import UNOWNED, Reader, joined
from fhir_mapping.resources import Unreadable
from fhir_mapping.terminology import Terminology

_STOPS = ("stopped", "on-hold")
_WITHDRAWN = (*_STOPS, "cancelled", "entered-in-error", "completed")


@dataclass(frozen=True)
class Drafts:
    medicines: tuple[Medicine, ...]
    selected: tuple[Medicine, ...]
    """The drafts to advise on. The other medicines are only background."""
    ended_ids: frozenset[str]
    """The ids of the orders that the drafts stop, or name as the ones that they replace."""
    ended_drugs: frozenset[str]
    """The concepts of the drugs that the drafts stop, or name in words as replaced."""
    unreadable: bool
    """An order was malformed, or is about another patient."""
    ended_ingredients: frozenset[str] = frozenset()
    """The ingredients of the orders that they stop, which tell the drugs of a class apart."""

    @property
    def unidentified(self) -> list[Medicine]:
        return [medicine for medicine in self.selected if UNIDENTIFIED in medicine.concepts]


def read_drafts(
    bundle: Bundle,
    patient_id: str,
    selections: Sequence[str] | None,
    today: date,
    terminology: Terminology,
    products: Mapping[str, Product],
) -> Drafts:
    """Reads the draft orders as if they had been signed today.

    `products` are Medications from outside the Bundle. Every draft is selected if there are no
    `selections`, or if one of them is not in the Bundle.
    """
    entries = [_once_signed(entry) for entry in bundle.entry]
    reader = Reader(terminology)
    reader.add_entries(entries, patient=patient_id)
    items = joined([*reader.items.pop(patient_id, ()), *reader.items.pop(UNOWNED, ())], products)
    orders = [item for item in items if isinstance(item, Medicine)]
    signed_on = parse_when(today.isoformat())
    medicines = tuple(
        replace(
            order,
            kind="draft",
            status="active",
            when=signed_on,
            label=f"Draft order: {order.label}",
        )
        for order in orders
        if order.status != "stopped"
    )
    ended_ids = set[str]()
    ended_drugs = {drug for order in orders if order.status == "stopped" for drug in order.concepts}
    for order in (e.resource for e in entries if isinstance(e.resource, MedicationRequest)):
        if order.status != "active":
            ended_ids |= {order.id} if order.id else set()
        elif prior := order.prior_prescription:
            ended_ids |= {id_in(prior.reference)} if prior.reference else set()
            ended_drugs |= terminology.medicine_named(prior.display or "")
    others = (item for their_items in reader.items.values() for item in their_items)
    is_for_another_patient = any(isinstance(item, Medicine) for item in others)
    unreadable = is_for_another_patient or any(map(_is_an_unreadable_order, entries))
    selected = _selected(medicines, entries, selections or ())
    stopped = frozenset(order.ingredient for order in orders if order.status != "active")
    ended = frozenset(ended_ids), frozenset(ended_drugs)
    return Drafts(medicines, selected, *ended, unreadable, stopped)


def _is_an_unreadable_order(entry: Entry) -> bool:
    """Whether it may be an order, and is malformed or has a modifier that could reverse it."""
    found = entry.resource
    if isinstance(found, Unreadable):
        return found.type in ("MedicationRequest", None)
    return isinstance(found, MedicationRequest) and bool(found.modifier_extension)


def _once_signed(entry: Entry) -> Entry:
    """Returns the entry with the status that signing gives: active, stopped or cancelled."""
    order = entry.resource
    if not isinstance(order, MedicationRequest):
        return entry
    status = status_of(order.status)
    if status in _WITHDRAWN:
        status = "stopped" if status in _STOPS else "cancelled"
    else:
        status = "stopped" if order.do_not_perform else "active"
    key = order.id or id_in(entry.full_url or "")
    signed = replace(order, id=key, status=status, intent="order", do_not_perform=False)
    return Entry(entry.full_url, signed)


def _selected(
    medicines: tuple[Medicine, ...], entries: list[Entry], selections: Sequence[str]
) -> tuple[Medicine, ...]:
    """Returns the medicines that were selected. Selecting only a test selects none."""
    chosen = {id_in(s) for s in selections if "MedicationRequest/" in s or "/" not in s}
    present = {e.resource.id for e in entries if isinstance(e.resource, MedicationRequest)}
    if not selections or not chosen <= present:
        return medicines
    return tuple(medicine for medicine in medicines if id_in(medicine.reference) in chosen)
