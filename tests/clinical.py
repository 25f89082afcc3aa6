"""Patients for the tests of advice and cards."""

from datetime import date

from cds_service.advice import assess
from cds_service.advice.site import Site
from fhir_mapping.facts.model import Gap
from fhir_mapping.record import Record
from tests.records import (
    AF,
    APIXABAN_5,
    HYPERTENSION,
    ICD10CM,
    TODAY,
    ago,
    bundle,
    condition,
    creatinine,
    hook_request,
    medicine,
    observation,
    patient,
    procedure,
    record_of,
    weight,
)

GUIDELINES = ("acc-aha-2023", "esc-2024", "nice-ng196", "atria-2013", "qstroke-2013")
ORDER_CHECK = "anticoagulant-order-check"

MECHANICAL_VALVE, TISSUE_VALVE, VALVE_REPAIR = "705991002", "773996000", "85830006"
MITRAL_STENOSIS, RHEUMATIC_STENOSIS = "79619009", "86466006"
HCM, AMYLOID, EMBOLISM, PULMONARY_EMBOLISM = "233873004", "16573007", "54687002", "59282003"
BRAIN_BLEED, GUT_BLEED, PREGNANCY, CHILDBIRTH = "301764006", "8765009", "77386006", "66348005"
HOSPICE, DECLINED, WARFARIN_NOT_INDICATED = "385763009", "413559006", "134392003"
LONG_TERM_USE, DIALYSIS, STENT, ASTHMA = "711150003", "302497006", "705643001", "195967001"
ASPIRIN, CLOPIDOGREL, IBUPROFEN = "243670", "309362", "ibuprofen 400 mg oral tablet"
RIVAROXABAN_2_5, RIVAROXABAN_15, RIVAROXABAN_20 = "2059015", "1232082", "1232086"
ANTIPHOSPHOLIPID, CIRRHOSIS, ENCEPHALOPATHY = "26843008", "19943007", "13920009"
ENOXAPARIN = "enoxaparin injection"

HAS_AF = condition(AF)
AT_RISK = (patient(84), HAS_AF, condition(HYPERTENSION))
"""At "recommend" under every guideline, but for ATRIA, whose 6 points are "consider"."""
YOUNG = (patient(40), HAS_AF)
"""Below "consider" under every guideline."""
GOOD_KIDNEYS = (creatinine(1.0), weight(80))
"""A man of 70 has a clearance of 70 × 80 / 72 = 77.8 mL/min."""
ON_APIXABAN = medicine(APIXABAN_5, sig="1 tablet twice daily")
UNKNOWN_VALVE = condition("Z95.2", system=ICD10CM)
UNIDENTIFIED = medicine(None, medicationReference={"reference": "Medication/nowhere"})


def occlusion(on="2020-03-02"):
    return procedure("02L73DK", on, system="http://www.cms.gov/Medicare/Coding/ICD10")


def inr(value, days_ago):
    return observation("6301-6", value, "{INR}", ago(days_ago))


def platelets(count, on="2026-03-02", **fields):
    return observation("777-3", count, "10*3/uL", on, **fields)


def haemoglobin(g_dl, days_ago):
    return observation("718-7", g_dl, "g/dL", ago(days_ago))


def fev1_fvc(value, on="2026-03-02", post=False, unit="%"):
    return observation("69970-2" if post else "19926-5", value, unit, on)


def with_unread(searches, *resources, as_of: date = TODAY, **site):
    """The assessment when these searches, separated by spaces, could not be read in full."""
    gap = Gap("unread", frozenset(searches.split()), f"Could not read the {searches}.")
    return assess(Record("p1", [*record_of(*resources).items, gap]), as_of, Site(**site))


def draft(code, sig=None, **fields):
    return medicine(code, **{"status": "draft", "on": None, "sig": sig} | fields)


def order_request(drafts, *resources, **context):
    """An order-sign call, or an order-select if there are `selections`."""
    orders = bundle(*drafts, type="collection")
    request = hook_request(*resources, service=ORDER_CHECK, draftOrders=orders, **context)
    return request | {"hook": "order-select" if "selections" in context else "order-sign"}


def on_cards(assessment):
    """The findings that can raise a card, without those for lists only."""
    return [finding for finding in assessment.findings if finding.indicator]


def findings_in(cards):
    """The ids of the findings on the one card that a call gives, most pressing first."""
    assert len(cards) <= 1
    return [name for card in cards for name in card.extension["org.riskcards.findings"].split(",")]
