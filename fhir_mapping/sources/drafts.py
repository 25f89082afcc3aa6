"""The medicines in a hook's `draftOrders`, as they would stand once signed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from fhir_mapping.dates import parse_when
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import id_in, status_of
from fhir_mapping.facts.model import Medicine, Product
from fhir_mapping.reader import UNTOLD, Reader, joined
from fhir_mapping.resources import Bundle, Entry, MedicationRequest, Unreadable
from fhir_mapping.terminology import Terminology

_WITHDRAWN = ("stopped", "cancelled", "entered-in-error", "completed", "on-hold")


@dataclass(frozen=True)
class Drafts:
    medicines: tuple[Medicine, ...]
    selected: tuple[Medicine, ...]
    """Those to advise on. The rest are background."""
    ended_ids: frozenset[str]
    """Of the orders that these stop, or name as the ones that they replace."""
    ended_drugs: frozenset[str]
    """Replaced orders that are named only in words."""
    unreadable: bool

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
    """`products` are Medications from outside the Bundle. No `selections` selects all."""
    entries, ended, named = [], set(), set[str]()
    for entry in bundle.entry:
        order = entry.resource
        if not isinstance(order, MedicationRequest):
            entries.append(entry)
        elif status_of(order.status) in _WITHDRAWN:
            ended |= {order.id} if order.id else set()
        else:
            signed = replace(order, status="active", intent="order")
            entries.append(
                Entry(entry.full_url, replace(signed, id=order.id or id_in(entry.full_url or "")))
            )
            if (prior := order.prior_prescription) and not order.do_not_perform:
                ended |= {id_in(prior.reference)} if prior.reference else set()
                named |= terminology.medicine_named(prior.display or "")
    reader = Reader(terminology)
    reader.add_entries(entries, patient=patient_id)
    items = joined([*reader.items[patient_id], *reader.items[UNTOLD]], products)
    medicines = tuple(
        replace(item, when=parse_when(today.isoformat()), label=f"Draft order: {item.label}")
        for item in items
        if isinstance(item, Medicine)
    )
    chosen = set(map(id_in, selections or ()))
    selected = tuple(m for m in medicines if not chosen or id_in(m.reference) in chosen)
    unreadable = any(
        isinstance(e.resource, Unreadable) and e.resource.type in ("MedicationRequest", None)
        for e in entries
    )
    return Drafts(medicines, selected, frozenset(ended), frozenset(named), unreadable)
