"""What must hold for every card, over many mixed records."""

import json
import random
import re

import msgspec
import pytest

from cds_service.advice import assess
from cds_service.advice.explanation import factor_text
from cds_service.advice.services import RULES, SERVICES
from cds_service.advice.site import Site
from cds_service.as_json import as_json
from cds_service.fire import check_discovery, check_reply
from cds_service.hooks.cards import LONGEST_SUMMARY
from cds_service.web.errors import CallError
from fhir_mapping.chart import Chart
from fhir_mapping.predictors import PREDICTORS
from tests import clinical as c
from tests import records as r
from tests.records import ago, condition, medicine, patient, procedure
from tests.service import app_with

CODES = [
    *(r.HYPERTENSION, r.DIABETES, r.STROKE, r.TIA, r.DYSPNOEA, c.ASTHMA, c.HCM, c.DIALYSIS),
    *(c.MECHANICAL_VALVE, c.MITRAL_STENOSIS, c.RHEUMATIC_STENOSIS, c.BRAIN_BLEED, c.GUT_BLEED),
    *(c.PREGNANCY, c.HOSPICE, c.DECLINED, c.LONG_TERM_USE, "77176002", "985271000000102"),
    *(c.ANTIPHOSPHOLIPID, c.CIRRHOSIS, c.ENCEPHALOPATHY, c.PULMONARY_EMBOLISM),
]
DRUGS = [
    *((r.APIXABAN_5, "one BD"), (r.APIXABAN_2_5, "1 tablet three times daily")),
    *((c.RIVAROXABAN_15, "1 daily"), ("1037045", "one BD"), ("1599555", "1 daily")),
    *((r.WARFARIN, None), ("phenprocoumon", None), (c.ENOXAPARIN, None)),
    *((c.ENOXAPARIN, "1 mg/kg every 12 hours"), (c.ASPIRIN, None), (c.IBUPROFEN, None)),
    *((r.APIXABAN_5, "2 tablets once daily"), (r.WARFARIN, None), ("rifampicin", None)),
]
OTHERS = [
    *([c.UNKNOWN_VALVE], [c.UNIDENTIFIED], [c.occlusion()], [c.platelets(20)]),
    *([r.creatinine(1.0), r.weight(55)], [r.creatinine(6.0), r.weight(60)]),
    *([r.smoking(r.SMOKER)], [c.fev1_fvc(60)], [c.fev1_fvc(60, post=True)]),
    *([medicine("dronedarone")], [medicine("albuterol inhaler")]),
    [c.inr(4.0, days) for days in (1, 20, 40, 60)],
    *([c.inr(9.0, 1)], [c.inr(2.0, 200)], [c.inr(1.2, 2), condition(c.MECHANICAL_VALVE)]),
    *([c.haemoglobin(7.0, 3)], [medicine("carbamazepine"), medicine("fluconazole")]),
    [medicine(c.ASPIRIN), medicine(c.CLOPIDOGREL), procedure(c.STENT, ago(100))],
    [medicine(r.APIXABAN_5, on=ago(300)), r.issue(r.APIXABAN_5, ago(200))],
]


def some(dice, choices, most):
    return dice.sample(choices, dice.randint(0, most))


def mixed_record(dice):
    age = dice.choice([None, 18, 24, 45, 64, 70, 79, 84, 101])
    category = dice.choice(["problem-list-item", "encounter-diagnosis"])
    statuses = ["active"] * 4 + ["on-hold", "unknown", "stopped"]
    return [
        patient(age, dice.choice(["male", "female", "female", None])),
        condition(r.AF, ago(10), category=category),
        *some(dice, [procedure(c.VALVE_REPAIR, ago(20))], 1),
        *(
            condition(code, dice.choice([None, ago(5), ago(200)]), category=category)
            for code in some(dice, CODES, 4)
        ),
        *(medicine(code, dice.choice(statuses), sig=sig) for code, sig in some(dice, DRUGS, 2)),
        *(each for group in some(dice, OTHERS, 3) for each in group),
    ]


def mixed_cards(service, count):
    dice = random.Random(service)
    for _ in range(count):
        record = mixed_record(dice)
        if SERVICES[service].checks_orders:
            request = c.order_request([c.draft(*dice.choice(DRUGS))], *record)
            request["hook"] = SERVICES[service].listing.hook
        else:
            request = r.hook_request(*record, service=service)
        for key in some(dice, sorted(request["prefetch"]), 1):
            del request["prefetch"][key]
        try:
            yield from r.cards_for(request, service, guideline=dice.choice(c.GUIDELINES))
        except CallError as error:
            assert error.status == 412


@pytest.mark.parametrize("service", SERVICES)
def test_every_card_is_valid_within_epics_limits_whole_and_orders_no_drug(service):
    cards = [*mixed_cards(service, 700)]
    kinds = {(card.summary, len(card.suggestions or ())): card for card in cards}
    assert len(kinds) > 10
    for card in cards:
        assert len(card.summary) <= LONGEST_SUMMARY and "…" not in card.summary
        assert not re.search(r"None|by hand[.;)]|: \.|\(\)", card.summary + card.detail)
    reply = json.loads(msgspec.json.encode({"cards": [*kinds.values()]}))
    assert check_reply(reply, "epic") == []
    for card in reply["cards"]:
        assert card["overrideReasons"]
        for suggestion in card.get("suggestions", ()):
            assert "isRecommended" not in suggestion
            assert suggestion["actions"][0]["resource"]["resourceType"] == "ServiceRequest"


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_asks_for_the_sources_of_every_predictor_that_it_reads(service, monkeypatch):
    read, work_out = set(), Chart.__getitem__
    monkeypatch.setattr(
        Chart, "__getitem__", lambda chart, name: read.add(name) or work_out(chart, name)
    )
    assert [*mixed_cards(service, 400)]
    searches = SERVICES[service].searches
    assert [name for name in read if not PREDICTORS[name].sources <= searches] == []


@pytest.mark.parametrize("ground", [c.HCM, c.RHEUMATIC_STENOSIS, c.MECHANICAL_VALVE, r.DIABETES])
@pytest.mark.parametrize("guideline", c.GUIDELINES)
def test_the_longest_headlines_fit(ground, guideline):
    surgery = procedure(c.VALVE_REPAIR, ago(20))
    once = condition(r.AF, ago(10), category="encounter-diagnosis")
    base = (patient(80, None), once, condition(ground), condition(r.HYPERTENSION))
    events = (condition(c.BRAIN_BLEED), surgery, condition(c.LONG_TERM_USE, ago(5)))
    found = [r.assessed(*base, event, guideline=guideline) for event in events]
    held = medicine(r.WARFARIN, "on-hold", ago(1))
    found.append(r.assessed(*base, events[0], held, guideline=guideline))
    found.append(c.with_unread("procedures", *base, c.occlusion(), guideline=guideline))
    assert max(len(each.anticoagulation.headline) for each in found) <= LONGEST_SUMMARY


def test_the_mixed_records_reach_every_finding_that_has_a_card():
    shown = {
        name
        for service in ("af-anticoagulation", c.ORDER_CHECK)
        for card in mixed_cards(service, 700)
        for name in card.extension.get("org.riskcards.findings", "").split(",")
    }
    assert shown - {""} == {rule.id for rule in RULES.values() if any(rule.chart + rule.order)}


EDITS = [
    (predictor.id, value)
    for predictor in PREDICTORS.values()
    if predictor.sources
    for value in predictor.choices or predictor.limits or (False, True)
]


def everything_said(assessment):
    summaries = [assessment.summary(topic) for topic in ("anticoagulation", "copd")]
    factors = [factor_text(factor) for summary in summaries for factor in summary.factors]
    return msgspec.json.encode(as_json(assessment)), summaries, factors


def test_any_edit_to_any_record_can_be_assessed_and_put_into_words():
    dice = random.Random(1)
    for edit in EDITS * 2:
        edits = dict([*some(dice, EDITS, 6), edit])
        site = Site(guideline=dice.choice(c.GUIDELINES))
        found = assess(r.record_of(*mixed_record(dice)), r.TODAY, site, edits)
        written = json.loads(everything_said(found)[0])
        assert written["predictors"][edit[0]] | {"unit": None} == {
            "value": edit[1],
            "basis": "entered",
            "evidence": [],
            "unit": None,
        }


@pytest.mark.parametrize(
    ("edits", "outcome", "findings"),
    [
        ({"anticoagulant": False}, "recommend-review", []),
        ({"anticoagulant": False, "palliative_care": True}, "exception", []),
        ({"anticoagulant": False, "intracranial_haemorrhage": True}, "consider-review", []),
        ({"atrial_fibrillation": False}, "not-applicable", []),
        ({"mechanical_valve": True}, "treated", ["doac-with-mechanical-valve"]),
        ({"nsaid": True}, "treated", ["antiplatelet-or-nsaid"]),
        ({"weight": 50}, "treated", ["dose-too-high"]),
    ],
)
def test_the_advice_follows_an_edit(edits, outcome, findings):
    found = r.assessed(*c.AT_RISK, *c.GOOD_KIDNEYS, c.ON_APIXABAN, edits=edits)
    assert (found.anticoagulation.outcome, [f.id for f in c.on_cards(found)]) == (outcome, findings)


def test_discovery_lists_each_service_with_short_templates_in_the_specs_subset():
    document = app_with().test_client().get("/cds-services").json
    assert check_discovery(document) == []
    assert [(each["id"], each["hook"]) for each in document["services"]] == [
        ("af-anticoagulation", "patient-view"),
        ("copd-case-finding", "patient-view"),
        ("anticoagulant-order-check", "order-sign"),
        ("anticoagulant-order-select", "order-select"),
    ]
    for template in (t for each in document["services"] for t in each["prefetch"].values()):
        assert len(template) < 2000
        assert re.findall("{{.*?}}", template) == ["{{context.patientId}}"]
        assert set(re.findall(r"[?&]([^=]+)=", template)) <= {
            "patient",
            "category",
            "status",
            "code",
        }


def test_a_resource_type_that_the_ehr_lacks_is_not_asked_for():
    site = Site(unsupported_resources=frozenset({"MedicationStatement"}))
    service = SERVICES["af-anticoagulation"]
    assert service.prefetch(Site()).keys() - service.prefetch(site) == {"medicationStatements"}
