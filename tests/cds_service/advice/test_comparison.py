import pytest

from cds_service.advice.comparison import copd_drivers, disagreements, qstroke_curve
from tests.records import (
    AF,
    DYSPNOEA,
    HYPERTENSION,
    SMOKER,
    STROKE,
    assessed,
    condition,
    patient,
    smoking,
)


def test_the_curve_rises_to_the_ten_year_score():
    assessment = assessed(condition(AF))
    values = [result.value for result in qstroke_curve(assessment).values()]
    assert len(values) == 10 and values == sorted(set(values))
    assert values[-1] == assessment.scores["qstroke"].value


def test_no_curve_outside_the_population_or_with_a_mechanical_valve():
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
