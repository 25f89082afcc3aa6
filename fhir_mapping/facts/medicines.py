"""Medicines as they were requested, stated, dispensed and given."""

from collections.abc import Mapping
from typing import Any

from fhir_mapping.dates import DAYS_IN, NEVER, parse_when
from fhir_mapping.drugs import AS_ORDERED, HEPARINS, ORAL_ANTICOAGULANTS, UNIDENTIFIED
from fhir_mapping.facts.codes import (
    category_codes,
    id_in,
    number_in,
    reference_to,
    shortened,
    status_of,
)
from fhir_mapping.facts.medicine_fields import (
    MedicationAdministration,
    MedicationDispense,
    MedicationRequest,
    MedicationStatement,
    MedicationUse,
)
from fhir_mapping.facts.model import Gap, Medicine, MedicineStatus, Product, RecordItem
from fhir_mapping.facts.notices import no_information, unreadable_date
from fhir_mapping.facts.products import amount_in, named_product, with_contained
from fhir_mapping.facts.reasons import read_reasons
from fhir_mapping.facts.refusals import read_refusal
from fhir_mapping.resources import Reference, each_of
from fhir_mapping.searches import MEDICINES
from fhir_mapping.terminology import Terminology

_NEVER_TAKEN = ("draft", "cancelled", "entered-in-error")
_HANDED_OVER = ("completed", "unknown", "")
_NOT_GIVEN = ("not-done", "on-hold", "entered-in-error")
_FOR_HOME = frozenset({"community", "outpatient", "discharge", "patientspecified"})
_STATUSES: Mapping[str, MedicineStatus] = {
    "active": "active",
    "completed": "completed",
    "stopped": "stopped",
    "not-taken": "not-taken",
    "on-hold": "held",
}
_DAYS_SUPPLY = DAYS_IN | {"": 1}
_TAKE_HOME_DAYS, _TAKE_HOME_QUANTITY = 7, 14
"""Our limits. A supply this large is not for the ward, although it was ordered during a stay."""
_MOST_REFILLS = 99
"""Our limit. Some systems write 99 or 999 for "as many as needed"."""


def read_request(found: MedicationRequest, terminology: Terminology, out: list[RecordItem]) -> None:
    status, intent = status_of(found.status), status_of(found.intent)
    if status in _NEVER_TAKEN:
        return
    if found.do_not_perform:
        read_refusal(found, found.status_reason, terminology, out)
        _read_prohibition(found, terminology, out)
        return
    # Home medicines are `plan` at Oracle, and a reported `proposal` at MEDITECH.
    reported = found.reported_boolean or found.reported_reference is not None
    if intent == "option" or (intent == "proposal" and not reported):
        return
    if found.reason_code:
        _read_reasons(found, terminology, out)
    if not (product := _product(found, terminology, out)):
        return
    supply = found.dispense_request
    period, refills = supply.validity_period, supply.number_of_repeats_allowed
    dated = found.authored_on or period.start
    days, quantity = amount_in(supply.expected_supply_duration, DAYS_IN), number_in(supply.quantity)
    when, starts = parse_when(dated), parse_when(period.start)
    if status == "completed" and (supply.expected_supply_duration or supply.quantity):
        # A supply whose date or size was lost may be last week's, and may not have run out.
        readable = (days or (quantity or 0) > 0) and (when or starts)
        if not readable and "inpatient" not in category_codes(found.category):
            status = "unknown"
    if supply.modifier_extension and status in ("active", "completed"):
        status = "unknown"
    fields = {
        "when": when,
        "status": _STATUSES.get(status, "unknown"),
        "kind": "plan" if intent in ("plan", "proposal") else "order",
        "starts": starts,
        "supply_days": days,
        "quantity": quantity,
        "refills": None if refills is None else max(0, min(refills, _MOST_REFILLS)),
        "dosage": bytes(found.dosage_instruction),
        "based_on": _ids(found.based_on),
    }
    # Discharge prescriptions and home medicines are written during a stay too.
    for_home = refills or reported or _is_to_take_home(days, quantity)
    encounter = None if for_home else found.encounter or found.context
    _add(found, product, fields, dated, period.end, encounter, terminology, out)


def _read_prohibition(
    found: MedicationRequest, terminology: Terminology, out: list[RecordItem]
) -> None:
    """A standing order not to give an anticoagulant contradicts an older order to give it."""
    product = named_product(found, terminology)
    if status_of(found.status) == "active" and product.concepts.intersection(ORAL_ANTICOAGULANTS):
        fields = {"when": parse_when(found.authored_on), "status": "not-taken", "dosage": b""}
        _add(found, product, fields, found.authored_on, None, None, terminology, out)


def read_statement(
    found: MedicationStatement, terminology: Terminology, out: list[RecordItem]
) -> None:
    status = "not-taken" if status_of(found.taken) == "n" else status_of(found.status)
    if status_of(found.status) in _NEVER_TAKEN:
        return
    if status == "not-taken" and read_refusal(found, found.status_reason, terminology, out):
        return
    if found.reason_code and status != "not-taken":
        _read_reasons(found, terminology, out)
    if not (product := _product(found, terminology, out)):
        return
    period = found.effective_period
    dated = found.effective_date_time or period.start or found.date_asserted
    fields = {
        "when": parse_when(dated),
        "status": _STATUSES.get(status, "unknown"),
        "starts": parse_when(period.start),
        "dosage": bytes(found.dosage),
        "based_on": _ids(found.based_on),
        "recorded": parse_when(found.date_asserted),
    }
    _add(found, product, fields, dated, period.end, None, terminology, out)


def read_dispense(
    found: MedicationDispense, terminology: Terminology, out: list[RecordItem]
) -> None:
    """Only what was handed over counts."""
    dated = found.when_handed_over or found.when_prepared
    if status_of(found.status) not in _HANDED_OVER or found.not_done:
        return
    # A hospital pharmacy may date none of its dispenses. The order then says all that is known.
    if not dated and found.authorizing_prescription:
        return
    if not (product := _product(found, terminology, out)):
        return
    when, days = parse_when(dated), amount_in(found.days_supply, _DAYS_SUPPLY)
    quantity = number_in(found.quantity)
    fields = {
        "when": when,
        "status": "completed" if when else "unknown",
        "kind": "dispense",
        "supply_days": days,
        "quantity": quantity,
        "dosage": bytes(found.dosage_instruction),
        "based_on": _ids(found.authorizing_prescription),
    }
    encounter = None if _is_to_take_home(days, quantity) else found.context
    _add(found, product, fields, dated, None, encounter, terminology, out)


def read_administration(
    found: MedicationAdministration, terminology: Terminology, out: list[RecordItem]
) -> None:
    """A dose that was not given says nothing: one missed dose is not a stop."""
    if status_of(found.status) in _NOT_GIVEN or found.not_given:
        return
    if not (product := _product(found, terminology, out)):
        return
    if is_known_by_its_order(found, terminology):
        product = Product(frozenset({AS_ORDERED}), ())
    period = found.effective_period
    dated = found.effective_date_time or period.start or period.end
    fields = {
        "when": parse_when(dated),
        "status": "completed",
        "kind": "administration",
        "dosage": bytes(found.dosage),
        "based_on": _ids(found.request or ()),
    }
    _add(found, product, fields, dated, period.end, found.context, terminology, out)


def is_known_by_its_order(found: MedicationAdministration, terminology: Terminology) -> bool:
    """A ward may record a dose by its formulary code alone. The order says which drug it is."""
    if not (found.request and found.request.reference) or found.medication_reference:
        return False
    return UNIDENTIFIED in named_product(found, terminology).concepts


def _is_to_take_home(days: float | None, quantity: float | None) -> bool:
    return (days or 0) >= _TAKE_HOME_DAYS or (quantity or 0) >= _TAKE_HOME_QUANTITY


def _read_reasons(found: MedicationUse, terminology: Terminology, out: list[RecordItem]) -> None:
    """Reads an order's reasons. A heparin's are only possible, as it is often preventive."""
    reasons = each_of(found.reason_code)
    written, happened = found.dates()
    preventive = not named_product(found, terminology).concepts.isdisjoint(HEPARINS)
    when = parse_when(happened or written)
    read_reasons(found, reasons, when, terminology, out, preventive=preventive)


def _product(
    found: MedicationUse, terminology: Terminology, out: list[RecordItem]
) -> Product | None:
    """Returns what the entry is for, or None for a medicine that no rule asks about."""
    if no_information(found.medication_codeable_concept):
        out.append(Gap("unread", MEDICINES, "The record says that it has no medication list."))
        return None
    product, link = named_product(found, terminology), found.medication_reference
    return product if product.concepts or (link and link.reference) else None


def _add(
    found: MedicationUse,
    product: Product,
    fields: dict[str, Any],
    dated: str | None,
    ends: str | None,
    encounter: Reference | None,
    terminology: Terminology,
    out: list[RecordItem],
) -> None:
    """Keeps the entry as a `Medicine`, with any reference to a Medication to be joined later."""
    link, categories = found.medication_reference, category_codes(found.category)
    stay = encounter.reference if encounter and categories.isdisjoint(_FOR_HOME) else None
    # A modifier in the directions may reverse them, as one that marks a stop does.
    if b'"modifierExtension"' in fields["dosage"] and fields["status"] in ("active", "completed"):
        fields["status"] = "unknown"
    medicine = Medicine(
        concepts=product.concepts,
        reference=reference_to(found),
        label=shortened(product.names[0]) if product.names else "Unnamed medicine",
        names=product.names,
        by_name=product.by_name,
        ingredient=product.ingredient,
        medication=link.reference if link else None,
        inpatient="inpatient" in categories,
        encounter=id_in(stay) if stay else None,
        ends=parse_when(ends),
        **fields,
    )
    lost_end = ends and not medicine.ends and not ends.startswith(NEVER)
    if lost_end or (dated and not medicine.when):
        out.append(unreadable_date(medicine.reference, MEDICINES))
    if medicine.medication and medicine.medication.startswith("#"):
        medicine = with_contained(medicine, found, terminology)
    out.append(medicine)


def _ids(references: tuple[Reference, ...] | Reference) -> tuple[str, ...]:
    if not references:
        return ()
    return tuple(id_in(link.reference) for link in each_of(references) if link.reference)
