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
    "AF on an ECG": ([r.observation("8601-7", valueCodeableConcept=AF["code"])], "possible-af"),
    "AF in a relative": ([r.observation("Family history", valueString="AF")], None),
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


HINTS = (
    *("Possible AF", "?AF", "Palpitations ?AF", "AF?", "Query atrial fibrillation"),
    *("Suspected paroxysmal atrial fibrillation", "Irregular pulse, likely afib"),
)
LOOK_ALIKES = (
    *("No suspicion of AF", "?AF - ruled out", "AF unlikely", "AF not likely", "Mother had AF"),
    *("Screening for atrial fibrillation", "Possible ventricular fibrillation", "Raised AFP"),
    *("Possible cystic fibrosis", "Holter showed no AF"),
)


@pytest.mark.parametrize("text", HINTS + LOOK_ALIKES)
@pytest.mark.parametrize("place", ["code", "note", "result"])
def test_a_hint_in_free_text_is_listed_and_raises_no_card(place, text):
    entry = {
        "code": r.condition({"text": text}),
        "note": r.condition(r.HYPERTENSION, note=[{"text": f"Seen today. {text}"}]),
        "result": r.observation("8601-7", valueString=text),
    }[place]
    assessment = r.assessed(entry)
    assert assessment.anticoagulation.outcome == "not-applicable"
    assert (text in " ".join(assessment.af_case_finding.reasons)) == (text in HINTS)


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({}, "possible-af"),
        ({"verificationStatus": "entered-in-error"}, "not-applicable"),
        ({"note": "AF on the Holter"}, "not-applicable"),
    ],
)
def test_a_note_counts_unless_it_is_withdrawn_or_malformed(fields, outcome):
    entry = r.condition(r.STROKE, **{"note": [{"text": "AF on the Holter"}]} | fields)
    assessment = r.assessed(entry)
    assert (assessment.af_case_finding.outcome, assessment.chart.record.gaps) == (outcome, ())


def test_no_hook_runs_it():
    assert "af_case_finding" not in {
        topic.id for each in SERVICES.values() for topic in each.topics
    }
