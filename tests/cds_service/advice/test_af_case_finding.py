import pytest

from cds_service.advice.services import SERVICES
from tests import records as r

WARFARIN, AF = r.medicine(r.WARFARIN), r.condition(r.AF)
YOUNG = r.patient(45)
EMBOLISM = r.condition("59282003")
CARDIOVERSION = "250980009"
CASES = {
    "an ablation": ([r.procedure("93656", system="http://www.ama-assn.org/go/cpt")], "possible-af"),
    "a cardioversion": ([r.procedure(CARDIOVERSION)], "possible-af"),
    "an AF drug": ([r.medicine("Flecainide 100mg tablets")], "possible-af"),
    "AF in free text": (
        [r.condition("Palpitations - atrial fibrillation on Holter")],
        "possible-af",
    ),
    "an unexplained anticoagulant": ([WARFARIN], "possible-af"),
    "low risk, treated": ([YOUNG, AF, WARFARIN], "low-risk-treated"),
    "nothing": ([], None),
    "coded AF with a cardioversion": ([AF, r.procedure(CARDIOVERSION)], None),
    "a stopped AF drug": ([r.medicine("Flecainide 100mg tablets", "stopped")], None),
    "AF ruled out": ([r.condition("No evidence of atrial fibrillation")], None),
    "warfarin for an embolism": ([WARFARIN, EMBOLISM], None),
    "warfarin for a valve": ([WARFARIN, r.condition("Mechanical heart valve")], None),
    "low risk, with an old embolism": ([YOUNG, AF, WARFARIN, EMBOLISM], None),
    "low risk, just cardioverted": (
        [YOUNG, AF, WARFARIN, r.procedure(CARDIOVERSION, r.ago(9))],
        None,
    ),
    "low risk, untreated": ([YOUNG, AF], None),
    "high risk, treated": ([AF, r.condition(r.HYPERTENSION), WARFARIN], None),
    "dead": ([r.patient(deceasedBoolean=True), WARFARIN], None),
}


@pytest.mark.parametrize(("resources", "outcome"), CASES.values(), ids=CASES)
def test_who_is_found(resources, outcome):
    advice = r.assessed(*resources).af_case_finding
    assert (advice.outcome, advice.indicator) == (outcome or "not-applicable", None)


def test_no_hook_runs_it():
    assert "af_case_finding" not in {
        topic.id for each in SERVICES.values() for topic in each.topics
    }
