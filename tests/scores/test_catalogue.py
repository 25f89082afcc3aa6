from docs.generate_scores import PAGE, page
from scores.catalogue import BY_ID, SCORES


def test_the_public_ids():
    assert " ".join(score.id for score in SCORES) == (
        "chads2 cha2ds2_vasc cha2ds2_va atria qstroke framingham_af_stroke "
        "framingham_af_stroke_or_death framingham_1991 multimorbid_index targetcopd haroon_2015 "
        "has_bled orbit atria_bleeding"
    )


def test_declarations_name_only_their_own_inputs():
    for score in SCORES:
        assert {*score.renamed, *score.turning_points} <= set(score.predictors)
        assert set(score.modifiable) <= set(score.predictors.values())
        assert bool(score.modifiable) == (score.topic == "bleeding")


def test_the_caveats_that_must_reach_users():
    assert "ClinRisk has not checked" in BY_ID["qstroke"].notice
    assert "recalled and unchecked" in BY_ID["targetcopd"].limits[0]


def test_the_docs_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run python docs/generate_scores.py"


def test_the_docs_example_prints_what_it_says(capsys):
    example = page().split("```python\n")[1].split("```")[0]
    exec(example, {})
    said = [line.split("  # ")[1] for line in example.splitlines() if line.startswith("print")]
    assert capsys.readouterr().out.splitlines() == said


def test_each_score_has_its_papers_horizon():
    longer = {"qstroke": 10, "framingham_1991": 10, "targetcopd": None, "haroon_2015": None}
    longer |= {"framingham_af_stroke": 5, "framingham_af_stroke_or_death": 5}
    assert {s.id: s.horizon_years for s in SCORES} == dict.fromkeys(BY_ID, 1) | longer


def test_what_each_bleeding_score_counts_as_modifiable():
    assert {score.id: " ".join(score.modifiable) for score in SCORES if score.modifiable} == {
        "has_bled": "systolic_bp labile_inr antiplatelet_or_nsaid alcohol_misuse",
        "orbit": "anaemia antiplatelet",
        "atria_bleeding": "low_haemoglobin hypertension",
    }
