"""A new topic or rule reaches every surface, with no other module edited."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.rule import PASSED, WARNING, Source, rule
from docs.generate_checks import PAGE, page
from tests import clinical as c
from tests import records as r
from tests.records import ago, assessed, condition, patient

SLEEP_APNOEA = condition("78275009")
RECORD = (*c.AT_RISK, *c.GOOD_KIDNEYS, c.ON_APIXABAN, SLEEP_APNOEA)
COMMAND = "from cds_service.cli import main; main()"
CARDS = """
import json, sys
from tests.records import cards_for, hook_request
record = [entry["resource"] for entry in json.load(open(sys.argv[1]))["entry"]]
for service in ("toy-service", "af-anticoagulation"):
    print(*(card.summary for card in cards_for(hook_request(*record, service=service), service)))
"""


def with_toys(script, *arguments):
    script = f"from tests.cds_service.advice import toys; toys.add()\n{script}"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, cwd=r.ROOT, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "patient.json"
    path.write_text(json.dumps(r.bundle(*RECORD, type="collection")))
    return path


def test_each_has_its_card(file):
    assert with_toys(CARDS, file).splitlines() == [
        "A toy card",
        "Apixaban with sleep apnoea: a toy finding",
    ]


def test_each_is_in_the_json_and_the_terminal(file):
    assess = (COMMAND, "assess", file, "--as-of", r.TODAY)
    advice = json.loads(with_toys(*assess, "--json"))["advice"]
    assert (advice["toy"]["outcome"], advice["toy"]["summary"]) == ("snores", "A toy card")
    first = advice["anticoagulant_safety"]["checks"][0]
    assert (first["id"], first["status"]) == ("toy-rule", "finding")
    shown = with_toys(*assess)
    assert "A toy card" in shown and "a toy finding" in shown


def test_each_is_on_a_worklist(file, tmp_path):
    out = tmp_path / "out"
    with_toys(COMMAND, "cohort", file, "--as-of", r.TODAY, "--out", out, "--workers", 1)
    assert "A toy card" in (out / "toy.csv").read_text()
    assert "toy-rule" in (out / "safety.csv").read_text()


def test_a_rule_that_reads_no_such_predictor_is_refused_when_it_is_declared():
    declare = rule("typo", "Typo", chart=WARNING, order=WARNING, source=Source("A test"))
    with pytest.raises(ValueError, match="diabeetes"):
        declare(lambda diabeetes: PASSED)


def test_the_rulebook_is_written_from_the_declarations():
    assert PAGE.read_text(encoding="utf-8") == page(), "run python docs/generate_checks.py"


def test_any_guideline_falls_back_outside_its_scores_ages(monkeypatch):
    ours = replace(GUIDELINES["qstroke-2013"], id="ours", is_paper=False)
    monkeypatch.setitem(GUIDELINES, "ours", ours)
    advice = assessed(patient(88), c.HAS_AF, guideline="ours").anticoagulation
    assert advice.outcome == "recommend-review" and "CHA2DS2-VASc 2" in advice.headline


def test_the_newest_bleed_is_cited_when_an_older_one_has_its_name():
    bleeds = [
        condition(code, ago(days), id=f"b{days}")
        for code, days in ((c.GUT_BLEED, 3), (c.BRAIN_BLEED, 80), (c.GUT_BLEED, 85))
    ]
    untreated = assessed(*c.AT_RISK, *bleeds).anticoagulation
    assert ago(3) in " ".join(untreated.reasons)
    treated = assessed(*c.AT_RISK, *c.GOOD_KIDNEYS, c.ON_APIXABAN, *bleeds).findings[0]
    assert ago(3) in treated.details[1] and ago(80) in treated.details[1]


@pytest.mark.parametrize("margin", [0.3, 0.02, -0.02, -0.3])
def test_a_risk_is_never_rounded_across_its_cut_point(margin):
    record = (patient(60), r.smoking(r.SMOKER))
    cut_point = round(assessed(*record).scores["targetcopd"].value + margin, 2)
    (reason,) = assessed(*record, copd_cut_point=cut_point).copd.reasons
    shown = float(reason.removeprefix("TargetCOPD risk is ").partition("%")[0])
    assert (shown < cut_point, "below" in reason) == (margin > 0, margin > 0)


def test_an_order_that_is_pending_is_not_offered_again():
    (card,) = r.cards_for(r.hook_request(*c.AT_RISK))
    offered = {each.label: json.loads(bytes(each.actions[0].resource)) for each in card.suggestions}
    signed = offered.pop("Anticoagulation review") | {"status": "active", "intent": "order"}
    request = r.hook_request(*c.AT_RISK)
    request["prefetch"]["serviceRequests"] = r.bundle(signed)
    (card,) = r.cards_for(request)
    assert [each.label for each in card.suggestions] == [*offered] == ["Creatinine", "Haemoglobin"]
