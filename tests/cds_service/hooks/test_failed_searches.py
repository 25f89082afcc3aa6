"""A search that fails, has more pages or is cut short never hides a hazard or invents one."""

import random
from collections import Counter

import pytest

from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.fire.request import build_request
from cds_service.hooks.discovery import discovery
from cds_service.web.errors import CallError
from tests import clinical as c
from tests import records as r
from tests.records import TODAY, ago, condition, creatinine, medicine, patient, weight
from tests.service import AF, Ehr, app_with, overridden

LISTED = {each["id"]: each for each in discovery(SERVICES.values(), Site())["services"]}
CHART, COPD = "af-anticoagulation", "copd-case-finding"
NEXT = [{"relation": "next", "url": "https://ehr.example.org/fhir/page2"}]
DIAGNOSES = [
    *(r.HYPERTENSION, r.DIABETES, r.STROKE, r.DYSPNOEA, c.ASTHMA, c.DIALYSIS, c.HOSPICE),
    *(c.MECHANICAL_VALVE, c.TISSUE_VALVE, c.RHEUMATIC_STENOSIS, c.BRAIN_BLEED, c.GUT_BLEED),
    *(c.DECLINED, c.LONG_TERM_USE, c.PULMONARY_EMBOLISM, c.STENT, c.PREGNANCY),
    *(c.ANTIPHOSPHOLIPID, c.CIRRHOSIS, c.ENCEPHALOPATHY),
]
ANTICOAGULANTS = [
    *((r.APIXABAN_5, "one BD"), (r.APIXABAN_2_5, "one BD"), (r.WARFARIN, None)),
    *((c.RIVAROXABAN_15, "1 daily"), (c.RIVAROXABAN_20, "1 daily"), ("1037045", "one BD")),
]
DATES = (300, 150, 40, 5)


def some_record(dice):
    """Results change over time, so that part of a search tells another story than the whole."""

    def history(make, values):
        return [make(dice.choice(values), ago(days)) for days in DATES if dice.random() < 0.6]

    def maybe(*resources):
        return resources if dice.random() < 0.2 else ()

    drugs = dice.sample(ANTICOAGULANTS, dice.choice([0, 0, 1, 1, 1, 1, 2]))
    return [
        patient(dice.choice([50, 66, 78, 85]), dice.choice(["male", "female"])),
        condition(r.AF),
        *(condition(code, ago(dice.choice(DATES))) for code in dice.sample(DIAGNOSES, 2)),
        *(medicine(code, sig=sig) for code, sig in drugs),
        *history(creatinine, [0.8, 1.6, 2.4, 6.0]),
        *history(weight, [52, 85]),
        *history(c.platelets, [20, 250, 250]),
        *history(lambda value, on: r.observation("718-7", value, "g/dL", on), [7, 13, 14]),
        *history(lambda value, on: r.observation("10230-1", value, "%", on), [30, 60]),
        *history(r.smoking, [r.SMOKER, r.EX_SMOKER]),
        *history(lambda value, on: c.fev1_fvc(value, on, post=True), [60, 80]),
        *maybe(*(c.inr(dice.choice([1.1, 2.5, 6.0]), days) for days in (70, 50, 30, 2))),
        *maybe(c.UNKNOWN_VALVE),
        *maybe(c.occlusion()),
        *maybe(condition(c.CHILDBIRTH, ago(2))),
        *maybe(medicine(c.ASPIRIN)),
        *maybe(medicine("dronedarone")),
        *maybe(medicine("carbamazepine")),
        *maybe(medicine(c.CLOPIDOGREL), medicine(c.ASPIRIN), r.procedure(c.STENT, ago(100))),
    ]


def request_for(service, resources, **more):
    numbered = [{"id": f"r{number}"} | each for number, each in enumerate(resources)]
    return build_request(LISTED[service], numbered, **more)


def spoilt(dice, reply):
    """Gives a search's reply as it would be had it failed, had more pages or been cut short."""
    yield r.operation_outcome()
    entries = (reply or {}).get("entry", [])
    part = dice.sample(entries, dice.randrange(len(entries))) if entries else []
    page = {"resourceType": "Bundle", "type": "searchset", "entry": part}
    yield page | {"link": NEXT}
    yield page | {"total": max(len(entries), 1)}


def findings(cards):
    listed = (card.extension.get("org.riskcards.findings", "") for card in cards)
    return {name for names in listed for name in names.split(",") if name}


def urgency(cards):
    return max((("info", "warning", "critical").index(c.indicator) for c in cards), default=0)


@pytest.mark.parametrize("service", [CHART, c.ORDER_CHECK, COPD])
def test_no_one_search_hides_a_finding_in_silence_or_adds_a_warning(service):
    dice, seen = random.Random(service), Counter()
    for _ in range(45):
        drafts = [c.draft(*dice.choice(ANTICOAGULANTS))] if service == c.ORDER_CHECK else None
        record = some_record(dice)
        request = request_for(service, record, draft_orders=drafts)
        site = {"guideline": dice.choice(c.GUIDELINES[:3])}
        whole = r.cards_for(request, service, **site)
        # With no medicine read and no need for one, nothing shows that there is anything to check.
        undosed = [each for each in record if each["resourceType"] != "MedicationRequest"]
        outcome = r.assessed(*undosed, **site).anticoagulation.outcome
        may_be_quiet = ["medicationRequests"] * (outcome in ("low-risk", "exception"))
        if service != CHART:  # Nor is everybody's unread spirometry worth a card.
            may_be_quiet = ["lungs"]
        for key, reply in request["prefetch"].items():
            for damaged in spoilt(dice, reply) if key != "patient" else ():
                call = request | {"prefetch": request["prefetch"] | {key: damaged}}
                try:
                    cards = r.cards_for(call, service, **site)
                except CallError as error:
                    assert error.status == 412
                    continue
                story = (key, [card.summary for card in whole], [card.summary for card in cards])
                assert urgency(cards) <= urgency(whole), story
                lost = findings(whole) - findings(cards) or urgency(cards) < urgency(whole)
                seen["lost"] += bool(lost)
                if lost and key not in may_be_quiet:
                    assert any("Gaps in the record" in card.detail for card in cards), story
                if urgency(cards):
                    seen["kept"] += 1
    assert seen["lost"] > 10 and seen["kept"] > 10


def untreated_record(dice):
    """No anticoagulant, and one or two of the things that a review or a COPD card turns on."""
    readings = [r.observation("8480-6", 160, "mm[Hg]", ago(days)) for days in DATES[:2]]
    volumes = [r.observation("20150-9", 1.4, "L"), r.observation("19868-9", 3.2, "L")]
    entries = [
        [r.observation("718-7", 13, "g/dL", ago(40)), r.observation("718-7", 7, "g/dL", ago(5))],
        [c.platelets(250, ago(40)), c.platelets(20, ago(5))],
        [condition(c.CIRRHOSIS), r.observation("98152-2", 12, "1")],
        [r.procedure(c.DIALYSIS, ago(5))],
        [r.procedure("250980009", ago(5))],  # A cardioversion.
        [condition(r.STROKE, None)],
        [*readings, medicine("gliclazide 80 mg tablet")],
        volumes,
        [c.fev1_fvc(55, ago(300), post=True), c.fev1_fvc(80, ago(5))],
        [r.procedure("127783003", ago(40))],  # Spirometry.
        [medicine("tiotropium inhaler")],
        [condition("68154008", ago(40))],  # A chronic cough.
    ]
    now = r.smoking(dice.choice([r.SMOKER, r.EX_SMOKER]), ago(5))
    person = patient(dice.choice([37, 60, 85]), "male")
    chosen = [each for group in dice.sample(entries, 2) for each in group]
    return [person, condition(r.AF), r.smoking(r.SMOKER, ago(300)), now, *chosen]


@pytest.mark.parametrize("service", [CHART, COPD])
def test_no_one_search_makes_a_review_or_a_test_more_pressing(service):
    dice, seen = random.Random(service), set()
    firmness = {"consider-review": 1, "case-find": 1}
    firmness |= {"recommend-review": 2, "obstruction-undiagnosed": 2}
    for _ in range(30):
        record, site = untreated_record(dice), {"guideline": dice.choice(c.GUIDELINES[:2])}
        request = request_for(service, record)
        whole = r.cards_for(request, service, **site)
        seen.update(r.outcomes(whole))
        most = max((firmness.get(outcome, 0) for outcome in r.outcomes(whole)), default=0)
        for key in sorted(request["prefetch"].keys() - {"patient"}):
            for damaged in spoilt(dice, request["prefetch"][key]):
                call = request | {"prefetch": request["prefetch"] | {key: damaged}}
                try:
                    cards = r.cards_for(call, service, **site)
                except CallError as error:
                    assert error.status == 412
                    continue
                story = (key, [card.summary for card in (*whole, *cards)])
                # An unread inhaler leaves the score's own case for a test standing.
                if key != "medicationRequests" or "antimuscarinic" not in str(story):
                    assert all(firmness.get(each, 0) <= most for each in r.outcomes(cards)), story
                assert urgency(cards) <= urgency(whole), story
    assert len(seen) == 3


FRAIL = (patient(85), c.HAS_AF, creatinine(1.6), weight(70), c.ON_APIXABAN)


def without(key, resources):
    request = request_for(CHART, resources)
    request["prefetch"][key] = r.operation_outcome()
    return request


def test_an_overdose_behind_a_failed_kidney_search_is_not_an_all_clear():
    assert findings(r.cards_for(request_for(CHART, FRAIL))) == {"dose-too-high"}
    (card,) = r.cards_for(without("kidney", FRAIL))
    assert (card.indicator, findings([card])) == ("info", {"checks-incomplete"})
    assert "kidney results could not be read" in card.summary


def test_an_overdose_that_needs_no_kidney_result_is_still_found():
    record = (patient(85), c.HAS_AF, weight(55), c.ON_APIXABAN)
    assert "dose-too-high" in findings(r.cards_for(without("kidney", record)))


def test_a_search_that_no_check_reads_raises_no_card():
    assert r.cards_for(without("lipids", (*c.AT_RISK, *c.GOOD_KIDNEYS, c.ON_APIXABAN))) == []


def test_a_stale_creatinine_does_not_make_a_right_dose_too_low():
    """At 78 years and 70 kg, his clearance was 75 mL/min, and is now 33."""
    order = medicine(c.RIVAROXABAN_15, sig="1 daily")
    record = (patient(78), c.HAS_AF, weight(70), order, creatinine(0.8, ago(300)))
    assert r.cards_for(request_for(CHART, (*record, creatinine(1.8, ago(5))))) == []
    request = request_for(CHART, record)
    request["prefetch"]["kidney"]["link"] = NEXT
    (card,) = r.cards_for(request)
    assert findings([card]) == {"checks-incomplete"}
    assert "perhaps not the latest" in card.detail


def test_a_lost_inr_search_does_not_say_that_no_anticoagulant_was_found():
    record = (*c.AT_RISK, c.inr(2.5, 10), c.inr(2.4, 40))
    (card,) = r.cards_for(without("blood", record))
    assert r.outcomes([card]) == ["verify-record"] and "no anticoagulant" not in card.summary


@pytest.mark.parametrize(
    ("record", "key"),
    [
        (FRAIL, "kidney"),
        ((*FRAIL, condition(c.GUT_BLEED, ago(20))), "kidney"),
        ((*c.AT_RISK, c.inr(2.5, 10), c.inr(2.4, 40)), "blood"),
    ],
)
def test_a_failed_search_ends_no_silence(tmp_path, record, key):
    ehr = Ehr(app_with(TODAY, database_url=f"sqlite:///{tmp_path}/store.db"))
    ehr.tell(overridden(*ehr.post(AF, request_for(CHART, record)).json["cards"]))
    meanwhile = ehr.post(AF, without(key, record)).json["cards"]
    assert all("not fully checked" in card["summary"] for card in meanwhile)
    assert ehr.post(AF, request_for(CHART, record)).json["cards"] == []


@pytest.mark.parametrize(
    ("drug", "expected"), [((r.APIXABAN_5, "one BD"), {"verify-record"}), ((c.ASPIRIN,), set())]
)
def test_unread_dispenses_could_hide_a_duplicate_only_of_an_anticoagulant(drug, expected):
    record = (patient(70), c.HAS_AF, *c.GOOD_KIDNEYS)
    request = request_for(c.ORDER_CHECK, record, draft_orders=[c.draft(*drug)])
    assert r.cards_for(request, c.ORDER_CHECK) == []
    request["prefetch"]["dispenses"] = r.bundle(link=NEXT)
    assert findings(r.cards_for(request, c.ORDER_CHECK)) == expected
