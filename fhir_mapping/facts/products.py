"""Which drug a medicine is, from its codes, its names or the Medication that it refers to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from msgspec.structs import replace

from fhir_mapping.drugs import ANTICOAGULANTS, CLASSES, SUBCLASSES, UNIDENTIFIED, drug_name
from fhir_mapping.facts.codes import NONE, coded, id_in, names_of, number_in, shortened, starting
from fhir_mapping.facts.medicine_fields import Medication, MedicationUse, contained_medications
from fhir_mapping.facts.model import Medicine, Product
from fhir_mapping.resources import CodeableConcept, Quantity
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.index import REMOVED

UNKNOWN_PRODUCT = Product(frozenset({UNIDENTIFIED}), ())

_MILLIGRAMS = {"mg": 1, "milligram": 1, "g": 1000}
_NO_KNOWN_MEDICINES = "no-known-medications"  # from the International Patient Summary
_MOST_PARTS = 20
"""Our limit on the Medications followed through `ingredient.itemReference`, which may loop."""
_LONGEST_REMEMBERED = 1000
_WORD = re.compile(r"[^\W\d_]{3,}")
# Words that stand where a drug's name should be, and say nothing of which drug it is.
_NOT_A_NAME = re.compile(
    "null|none|unknown|unspecified|unnamed|other|rxcui|medications?|medicine|drugs?|product|entry"
    "|record|transfer|degraded|non|(non)?formulary|misc(ellaneous)?|study|trial|tab(let)?s?"
    "|capsules?|oral|daily|unable|find|not|available|found|free|text|home|patient|own|see|notes?"
    "|name|masked|redacted|anticoagulants?|anticoagulation|therapy|blood|thinner|[dn]oac"
)
_NEGATION = re.compile(
    r"\b(no|not|stop|stopped|avoid|allergy|allergic|discontinued|ceased|hold|held|reversal"
    r"|antidote|placebo)\b",
    re.I,
)


def product_of(
    codes: Iterable[CodeableConcept], terminology: Terminology, strength_mg: float | None = None
) -> Product:
    """Identifies a drug by code, or else by name, since the lists miss some common products."""
    concepts, identified = NONE, False
    names: list[str] = []
    listed_names: list[str] = []
    first_code = ""
    for code in codes:
        concepts |= coded(code, terminology)
        names += names_of(code) or _codes_that_are_names(code, terminology)
        for coding in code.coding:
            first_code = first_code or coding.code or ""
            if coding.code == _NO_KNOWN_MEDICINES:
                identified = True
            elif coding.code and terminology.identifies_medicine(coding.system, coding.code):
                identified = True
                if concepts and (display := terminology.display(coding.system, coding.code)):
                    names.append(display)
                    listed_names.append(display)
    drugs = starting(concepts, "drug_")
    by_name = not drugs and REMOVED not in concepts
    if by_name:
        drugs = NONE.union(*map(terminology.medicine_named, names))
        negated = not drugs.isdisjoint(ANTICOAGULANTS) and any(map(_NEGATION.search, names))
        if negated or not (drugs or identified or any(map(_is_a_name, names))):
            drugs, by_name = UNKNOWN_PRODUCT.concepts, False
    for subclass, whole in SUBCLASSES.items():
        if whole in drugs and any(subclass in terminology.medicine_named(name) for name in names):
            drugs |= {subclass}
    ingredient = ""
    if UNIDENTIFIED in drugs:
        ingredient = first_code
    elif not drugs.isdisjoint(CLASSES):
        ingredient = next(_drug_words(listed_names + names, terminology), first_code)
    by_name = by_name and bool(drugs)
    return Product(drugs, tuple(dict.fromkeys(names)), by_name, strength_mg, ingredient)


def _codes_that_are_names(code: CodeableConcept, terminology: Terminology) -> list[str]:
    """Some hospitals put the drug's name where its code should be, and give no display."""
    return [
        name
        for coding in code.coding
        if (name := coding.code)
        if (coding.system or "").endswith("name") or terminology.medicine_named(name)
    ]


def _drug_words(names: list[str], terminology: Terminology) -> Iterator[str]:
    for name in names:
        yield from filter(terminology.medicine_named, _WORD.findall(name.lower()))


def _is_a_name(text: str) -> bool:
    if text.startswith(("Medication/", "urn:")):
        return False
    return not all(_NOT_A_NAME.fullmatch(word[0]) for word in _WORD.finditer(text.lower()))


def named_product(found: MedicationUse, terminology: Terminology) -> Product:
    """Identifies a drug from the entry's own code, or from the display of its reference."""
    code, link = found.medication_codeable_concept, found.medication_reference
    display = link.display if link else None
    size = len(code.text or "") + len(display or "")
    for coding in code.coding:
        size += 1 + len(coding.system or "") + len(coding.code or "") + len(coding.display or "")
    read = _remembered if size <= _LONGEST_REMEMBERED else _named
    return read(code, display, terminology)


def _named(code: CodeableConcept, display: str | None, terminology: Terminology) -> Product:
    return product_of((code, CodeableConcept(text=display)), terminology)


# Most entries are for the same few hundred products.
_remembered = lru_cache(maxsize=2048)(_named)


def read_medication(found: Medication, terminology: Terminology) -> Product:
    if found.modifier_extension:
        return UNKNOWN_PRODUCT
    active = [part for part in found.ingredient if part.is_active is not False]
    codes = [found.code, *(part.item_codeable_concept for part in active)]
    codes += [CodeableConcept(text=part.item_reference.display) for part in active]
    strength = active[0].strength if len(active) == 1 else None
    per_item = strength and number_in(strength.denominator) in (None, 1)
    per_item = per_item and strength and _unit(strength.denominator) not in ("ml", "l", "g")
    milligrams = amount_in(strength.numerator, _MILLIGRAMS) if strength and per_item else None
    product = product_of(codes, terminology, milligrams)
    if product.concepts - UNKNOWN_PRODUCT.concepts:
        return product
    # One hospital codes by NDC alone, and puts the drug's name in an identifier.
    for identifier in found.identifier:
        named = product_of((CodeableConcept(text=identifier.value),), terminology, milligrams)
        if named.by_name or (not named.concepts and (identifier.system or "").endswith("name")):
            return named
    if any(c.code and terminology.identifies_medicine(c.system, c.code) for c in found.code.coding):
        return product
    links = (part.item_reference for part in active)
    parts = [
        link.reference for link in links if link.reference and not _is_a_name(link.display or "")
    ]
    return replace(product, parts=tuple(parts))


def with_product(medicine: Medicine, product: Product, others: Mapping[str, Product]) -> Medicine:
    """Returns the entry filled in from its Medication, unless its own display says more.

    `others` are the Medications by id, among which the product's ingredients may be.
    """
    missing = None
    if product.parts:
        product, missing = _with_parts(product, others)
    if UNIDENTIFIED in product.concepts or (medicine.by_name and not product.concepts):
        if missing:
            concepts = medicine.concepts or product.concepts
            return replace(medicine, concepts=concepts, medication=missing)
        return replace(medicine, medication=None)
    names = product.names + medicine.names
    return replace(
        medicine,
        concepts=product.concepts,
        label=shortened(names[0]) if names else medicine.label,
        names=names,
        by_name=product.by_name,
        strength_mg=product.strength_mg,
        ingredient=product.ingredient,
        medication=None,
    )


def _with_parts(whole: Product, others: Mapping[str, Product]) -> tuple[Product, str | None]:
    """Returns the product that its ingredients make, and a reference still to be fetched."""
    links = list(whole.parts)
    parts: list[Product] = []
    missing = None
    for _ in range(_MOST_PARTS):
        if not links:
            break
        link = links.pop(0)
        part = others.get(id_in(link.removeprefix("#")))
        if part is None:
            missing = missing or link
        elif part.parts:
            links += part.parts
        else:
            parts.append(part)
    drugs = [part for part in parts if part.concepts - UNKNOWN_PRODUCT.concepts]
    if not drugs:
        in_doubt = missing or links or any(part.concepts for part in parts)
        return replace(whole, concepts=UNKNOWN_PRODUCT.concepts if in_doubt else NONE), missing
    concepts = NONE.union(*(part.concepts for part in drugs))
    names = [name for part in drugs for name in part.names]
    product = replace(
        drugs[0],
        concepts=concepts,
        names=(*(names or map(drug_name, sorted(concepts))), *whole.names),
        strength_mg=drugs[0].strength_mg if len(parts) == 1 else None,
    )
    return product, None


def with_contained(medicine: Medicine, found: MedicationUse, terminology: Terminology) -> Medicine:
    """Returns the entry filled in from the Medication inside its resource."""
    products = {
        (medication.id or "").removeprefix("#"): read_medication(medication, terminology)
        for medication in contained_medications(found)
    }
    wanted = (medicine.medication or "").removeprefix("#")
    return with_product(medicine, products.get(wanted, UNKNOWN_PRODUCT), products)


def _unit(quantity: Quantity | None) -> str:
    return ("".join(quantity.code or "") or quantity.unit or "").lower() if quantity else ""


def amount_in(quantity: Quantity | None, factors: Mapping[str, float]) -> float | None:
    """Converts a quantity by `factors`. It returns None for another unit or an absurd size."""
    number = number_in(quantity)
    factor = factors.get(_unit(quantity).removesuffix("(s)").removesuffix("s")) if number else None
    return number * factor if number and factor and 0 < number < 1e6 else None
