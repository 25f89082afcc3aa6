import pytest

from cds_service.advice import TOPICS
from cds_service.advice.copd.comparison import copd_drivers
from cds_service.advice.stroke_prevention.comparison import qstroke_curve
from tests.clinical import with_unread
from tests.records import (
    AF,
    DYSPNOEA,
    EX_SMOKER,
    HYPERTENSION,
    SMOKER,
    STROKE,
    assessed,
    condition,
    patient,
    smoking,
)


def disagreements(assessment):
    found = {"copd": []}
    for topic in TOPICS.values():
        found |= topic.disagreements(assessment) if topic.disagreements else {}
    return found


def test_the_curve_rises_to_the_ten_year_score():
    assessment = assessed(condition(AF))
    values = [result.value for result in qstroke_curve(assessment).values()]
    assert len(values) == 10 and values == sorted(set(values))
    assert values[-1] == assessment.scores["qstroke"].value


def test_no_curve_outside_the_population_or_with_a_mechanical_valve():
    assert len(qstroke_curve(assessed())) == 10
    assert qstroke_curve(assessed(condition(STROKE))) == {}
    assert qstroke_curve(assessed(condition(AF), edits={"mechanical_valve": True})) == {}


def test_drivers_are_ordered_by_the_papers_coefficients():
    assessment = assessed(patient(60), smoking(SMOKER), condition(DYSPNOEA, on="2026-01-05"))
    first, second = copd_drivers(assessment)
    assert (first.factor.id, second.factor.id) == ("smoking_status", "dyspnoea")

    def odds(result):
        return result.value / (100 - result.value)

    # exp(1.60), for a current smoker
    assert odds(assessment.scores["targetcopd"]) / odds(first.without) == pytest.approx(4.953, 1e-3)


def test_thresholds_that_disagree_are_named():
    # A man of 66 with hypertension has CHA2DS2-VASc 2, and ATRIA 3 + 1.
    lines = disagreements(assessed(patient(66), condition(AF), condition(HYPERTENSION)))["stroke"]
    assert lines[0].startswith("At the level to treat: CHA2DS2-VASc by 2023 ACC/AHA")
    assert "Below the threshold: ATRIA by its paper." in lines


def test_thresholds_that_agree_are_not_mentioned():
    lines = disagreements(assessed(patient(84), condition(AF), condition(STROKE)))["stroke"]
    assert not any("threshold" in line or "level" in line for line in lines)


def test_bleeding_bands_that_disagree_are_named():
    # HAS-BLED counts age, alcohol and stroke. The other two count none of them at 70.
    edits = {"alcohol_misuse": True, "stroke": True}
    lines = disagreements(assessed(condition(AF), edits=edits))["bleeding"]
    assert lines[0] == "Bleeding risk is high by HAS-BLED, but not by ORBIT and ATRIA bleeding."


@pytest.mark.parametrize(
    ("record", "edits", "topic", "line"),
    [
        # At 40: CHA2DS2-VASc 0.04, ATRIA 0.08, CHADS2 0.36 and the multi-morbid index 2.46.
        ((patient(40),), {}, "stroke", "Multi-morbid index is at least twice that by CHA2DS2-VASc"),
        # ATRIA bleeding 0.76, HAS-BLED 1.13 and ORBIT 1.7.
        ((patient(40),), {}, "bleeding", "ORBIT is at least twice that by ATRIA bleeding"),
        # ORBIT 4 has 6.8, ATRIA bleeding 5 has 5.76 and HAS-BLED 3 has 3.74. All are high.
        ((patient(75),), {"haemoglobin": 9.0, "antiplatelet": True}, "bleeding", None),
        ((patient(40),), {"mechanical_valve": True}, "stroke", None),
        ((patient(40),), {"atrial_fibrillation": False}, "stroke", None),
        # A smoker of 60 has 14.24% by TargetCOPD, and 2.46 against Haroon's cut-point of 2.5.
        ((patient(60), smoking(SMOKER)), {}, "copd", "TargetCOPD reaches its cut-point, but Har"),
        ((patient(60), smoking(SMOKER)), {"asthma": True}, "copd", None),
    ],
)
def test_rates_twice_apart_and_cut_points_that_disagree_are_named(record, edits, topic, line):
    lines = disagreements(assessed(condition(AF), *record, edits=edits))[topic]
    assert [line in said for said in lines] == [True] * bool(line)


def test_a_score_that_does_not_apply_or_is_unsettled_takes_no_side():
    # At 90 he is beyond QStroke. With sex unknown, ATRIA is 6 or 7. The rest say to treat.
    lines = disagreements(assessed(patient(90, None), condition(AF)))["stroke"]
    assert not any("level" in line for line in lines)
    first, second, *_ = disagreements(assessed(patient(90), condition(AF)))["stroke"]
    assert "QStroke" not in first and first.count("CHA2DS2-VASc") == 2
    assert second == "At the level to consider treating: ATRIA by its paper."


def test_a_driver_keeps_its_evidence_and_the_stronger_comes_first():
    # Breathlessness weighs 0.72, and having smoked 0.51.
    record = (patient(60), smoking(EX_SMOKER), condition(DYSPNOEA, on="2026-01-05"))
    drivers = copd_drivers(assessed(*record))
    found = [(driver.factor.id, len(driver.factor.evidence)) for driver in drivers]
    assert found == [("dyspnoea", 1), ("smoking_status", 1)]
    assert copd_drivers(with_unread("conditions", patient(60))) == []


def test_outside_the_population_drivers_have_no_risk():
    drivers = copd_drivers(assessed(patient(85), smoking(SMOKER), edits={"dyspnoea": True}))
    assert [driver.without.status for driver in drivers] == ["not-applicable"] * 2


def test_a_risk_at_the_cut_point_reaches_it():
    record = (patient(60), smoking(SMOKER))
    risk = assessed(*record).scores["targetcopd"].value
    assert disagreements(assessed(*record, copd_cut_point=risk))["copd"]
