"""MedicationRequests and MedicationStatements, and the products that they name."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import msgpack
from msgspec.structs import replace

from fhir_mapping.dates import NEVER, parse_when
from fhir_mapping.drugs import ANTICOAGULANTS, SUBCLASSES, UNIDENTIFIED
from fhir_mapping.facts.codes import (
    NONE,
    category_codes,
    coded,
    id_in,
    names_of,
    number_in,
    reference_to,
    shortened,
    starting,
    status_of,
)
from fhir_mapping.facts.medicine_fields import (
    Medication,
    MedicationRequest,
    MedicationStatement,
    contained_medications,
)
from fhir_mapping.facts.model import Gap, Medicine, MedicineStatus, Product, RecordItem
from fhir_mapping.facts.notices import no_information, unreadable_date
from fhir_mapping.resources import CodeableConcept, Quantity, Reference
from fhir_mapping.searches import MEDICINES
from fhir_mapping.terminology import Terminology

UNKNOWN_PRODUCT = Product(frozenset({UNIDENTIFIED}), ())

_NEVER_TAKEN = ("draft", "cancelled", "entered-in-error")
_STATUSES: Mapping[str, MedicineStatus] = {
    "active": "active",
    "completed": "completed",
    "stopped": "stopped",
    "not-taken": "stopped",
    "on-hold": "held",
}
_DAYS = {"d": 1, "day": 1, "wk": 7, "week": 7, "mo": 30, "month": 30, "h": 1 / 24, "hour": 1 / 24}
_MILLIGRAMS = {"mg": 1, "milligram": 1, "g": 1000}
_MOST_CODINGS_REMEMBERED, _MOST_BYTES_REMEMBERED = 4, 1500
_WORD = re.compile(r"[^\W\d_]{3,}")
# Words that stand where a drug's name should be, and say nothing of which drug it is.
_NOT_A_NAME = re.compile(
    "null|none|unknown|unspecified|unnamed|other|rxcui|medications?|medicine|drugs?|product|entry"
    "|record|transfer|degraded|non|(non)?formulary|misc(ellaneous)?|study|trial|tab(let)?s?"
    "|capsules?|oral|daily|unable|find|not|available|found|free|text|home|patient|own|see|notes?"
    "|name|masked|redacted|anticoagulant|blood|thinner|[dn]oac"
)
_NEGATION = re.compile(
    r"\b(no|not|stop|stopped|avoid|allergy|allergic|discontinued|ceased|hold|held|reversal"
    r"|antidote|placebo)\b",
    re.I,
)


def product_of(
    codes: Iterable[CodeableConcept], terminology: Terminology, strength_mg: float | None = None
) -> Product:
    """By code where one is listed, else by name, since the lists miss some common products."""
    concepts, identified = NONE, False
    names: list[str] = []
    for code in codes:
        concepts |= coded(code, terminology)
        names += names_of(code)
        for coding in code.coding:
            if coding.code and terminology.identifies_medicine(coding.system, coding.code):
                identified = True
                if concepts and (display := terminology.display(coding.system, coding.code)):
                    names.append(display)
    drugs = starting(concepts, "drug_")
    by_name = not drugs and "removed_by_site" not in concepts
    if by_name:
        drugs = NONE.union(*map(terminology.medicine_named, names))
        negated = not drugs.isdisjoint(ANTICOAGULANTS) and any(map(_NEGATION.search, names))
        if negated or not (drugs or identified or any(map(_is_a_name, names))):
            drugs, by_name = UNKNOWN_PRODUCT.concepts, False
    for subclass, whole in SUBCLASSES.items():
        if whole in drugs and any(subclass in terminology.medicine_named(name) for name in names):
            drugs |= {subclass}
    return Product(drugs, tuple(dict.fromkeys(names)), by_name and bool(drugs), strength_mg)


@lru_cache(maxsize=2048)
def _product_named(code: CodeableConcept, display: str | None, terminology: Terminology) -> Product:
    """Most orders are for the same few hundred products."""
    if len(msgpack.encode((code, display))) > _MOST_BYTES_REMEMBERED:
        _product_named.cache_clear()  # so that it never holds more than one huge key
    return product_of((code, CodeableConcept(text=display)), terminology)


def _is_a_name(text: str) -> bool:
    if text.startswith(("Medication/", "urn:")):
        return False
    return not all(_NOT_A_NAME.fullmatch(word[0]) for word in _WORD.finditer(text.lower()))


def read_medication(found: Medication, terminology: Terminology) -> Product:
    active = [part for part in found.ingredient if part.is_active is not False]
    codes = [found.code, *(part.item_codeable_concept for part in active)]
    codes += [CodeableConcept(text=part.item_reference.display) for part in active]
    strength = active[0].strength if len(active) == 1 else None
    per_item = strength and number_in(strength.denominator) in (None, 1)
    per_item = per_item and strength and _unit(strength.denominator) not in ("ml", "l", "g")
    milligrams = _amount(strength.numerator, _MILLIGRAMS) if strength and per_item else None
    product = product_of(codes, terminology, milligrams)
    if product.concepts - UNKNOWN_PRODUCT.concepts:
        return product
    # One hospital codes by NDC alone, and puts the drug's name in an identifier.
    for identifier in found.identifier:
        named = product_of((CodeableConcept(text=identifier.value),), terminology, milligrams)
        if named.by_name or (not named.concepts and (identifier.system or "").endswith("name")):
            return named
    return product


def with_product(medicine: Medicine, product: Product) -> Medicine:
    """What the Medication says. The reference's display stands where that says less."""
    if UNIDENTIFIED in product.concepts or (medicine.by_name and not product.concepts):
        return replace(medicine, medication=None)
    names = product.names + medicine.names
    return replace(
        medicine,
        concepts=product.concepts,
        label=shortened(names[0]) if names else medicine.label,
        names=names,
        by_name=product.by_name,
        strength_mg=product.strength_mg,
        medication=None,
    )


def read_medicine(
    found: MedicationRequest | MedicationStatement, terminology: Terminology, out: list[RecordItem]
) -> None:
    """A medicine that is only referenced keeps the reference, to be joined to its Medication."""
    status = status_of(found.status)
    code, link = found.medication_codeable_concept, found.medication_reference
    if status in _NEVER_TAKEN or (isinstance(found, MedicationRequest) and _is_no_order(found)):
        return
    small = len(code.coding) <= _MOST_CODINGS_REMEMBERED
    named = _product_named if small else _product_named.__wrapped__
    product = named(code, link.display if link else None, terminology)
    if no_information(code):
        out.append(Gap("unread", MEDICINES, "The record says that it has no medication list."))
        return
    if not (product.concepts or (link and link.reference)):
        return
    medicine = Medicine(
        product.concepts,
        reference_to(found),
        shortened(product.names[0]) if product.names else "Unnamed medicine",
        None,
        _STATUSES.get(status, "unknown"),
        product.names,
        product.by_name,
        medication=link.reference if link else None,
        inpatient="inpatient" in category_codes(found.category),
        based_on=_ids(found.based_on) if found.based_on else (),
    )
    if isinstance(found, MedicationStatement):
        period = found.effective_period
        dated = found.effective_date_time or period.start or found.date_asserted
        medicine = _stated(found, medicine, dated)
    else:
        period = found.dispense_request.validity_period
        dated = found.authored_on or period.start
        medicine = _requested(found, medicine, dated)
    lost_end = period.end and not medicine.ends and not period.end.startswith(NEVER)
    if lost_end or (dated and not medicine.when):
        out.append(unreadable_date(medicine.reference, MEDICINES))
    if medicine.status == "completed" and _is_unreadable_supply(found, medicine):
        medicine = replace(medicine, status="unknown")
    if medicine.medication and medicine.medication.startswith("#"):
        medicine = with_product(medicine, _contained(found, medicine.medication[1:], terminology))
    out.append(medicine)


def _is_unreadable_supply(found: MedicationRequest | MedicationStatement, read: Medicine) -> bool:
    """A supply whose date or size was lost may be last week's, and may not have run out."""
    if isinstance(found, MedicationStatement) or read.inpatient:
        return False
    supply = found.dispense_request
    if read.supply_days or (read.quantity or 0) > 0:
        return not (read.when or read.supply_starts)
    return bool(supply.expected_supply_duration or supply.quantity)


def _is_no_order(found: MedicationRequest) -> bool:
    """Home medicines are `plan` at Oracle and a reported `proposal` at MEDITECH."""
    intent = status_of(found.intent)
    reported = found.reported_boolean or found.reported_reference is not None
    return found.do_not_perform or intent == "option" or (intent == "proposal" and not reported)


def _requested(found: MedicationRequest, medicine: Medicine, dated: str | None) -> Medicine:
    supply = found.dispense_request
    return replace(
        medicine,
        when=parse_when(dated),
        is_order=status_of(found.intent) not in ("plan", "proposal"),
        ends=parse_when(supply.validity_period.end),
        supply_starts=parse_when(supply.validity_period.start),
        supply_days=_amount(supply.expected_supply_duration, _DAYS),
        quantity=number_in(supply.quantity),
        dosage=bytes(found.dosage_instruction),
    )


def _stated(found: MedicationStatement, medicine: Medicine, dated: str | None) -> Medicine:
    return replace(
        medicine,
        when=parse_when(dated),
        status="stopped" if status_of(found.taken) == "n" else medicine.status,
        ends=parse_when(found.effective_period.end),
        dosage=bytes(found.dosage),
        recorded=parse_when(found.date_asserted),
    )


def _contained(
    found: MedicationRequest | MedicationStatement, wanted: str, terminology: Terminology
) -> Product:
    for resource in contained_medications(found):
        if (resource.id or "").removeprefix("#") == wanted:
            return read_medication(resource, terminology)
    return UNKNOWN_PRODUCT


def _ids(references: tuple[Reference, ...] | Reference) -> tuple[str, ...]:
    each = references if isinstance(references, tuple) else (references,)
    return tuple(id_in(link.reference) for link in each if link.reference)


def _unit(quantity: Quantity | None) -> str:
    return ("".join(quantity.code or "") or quantity.unit or "").lower() if quantity else ""


def _amount(quantity: Quantity | None, factors: Mapping[str, float]) -> float | None:
    number = number_in(quantity)
    factor = factors.get(_unit(quantity).removesuffix("s")) if number else None
    return number * factor if number and factor and 0 < number < 1e6 else None
