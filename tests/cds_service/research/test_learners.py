import json
import subprocess
import sys
from datetime import date

import numpy as np
import pytest

from cds_service.research.discrimination import harrell_c
from cds_service.research.learners import LEARNERS, train
from cds_service.research.resampling import Resamples
from scores.local.saved_model import ModelError, SavedModel, Training, load, scaled, scaling
from tests.cds_service.research.simulated import PREDICTORS, cohort, true_risk

TRAINING = Training(date(2020, 1, 1), 0, 0, 0.0, 0, {}, {}, True, 0, 0)
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.id)


def saved(learner, values, follow_up):
    fitted, inputs, baseline = train(learner, PREDICTORS, values, follow_up, seed=0)
    model = SavedModel(
        "riskcards-model",
        1,
        learner.id,
        learner.name,
        5,
        TRAINING,
        inputs,
        baseline,
        fitted.predictor,
    )
    return model, fitted.estimator


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Each model as read back from its file, with scikit-learn's estimator and the file."""
    folder, sample, models = tmp_path_factory.mktemp("models"), cohort(20_000, seed=1), {}
    for learner in LEARNERS:
        model, estimator = saved(learner, *sample)
        path = folder / f"{learner.id}.json"
        path.write_bytes(model.to_json())
        models[learner.id] = load(path), estimator, path
    return models


@each_learner
def test_a_saved_model_predicts_as_scikit_learn_does(trained, learner):
    model, estimator, _ = trained[learner.id]
    values, _ = cohort(3000, seed=2)
    values[:, 0] += np.random.default_rng(0).choice([0, 0.5], 3000)  # on the trees' thresholds too
    x = scaled(values, scaling(model.inputs))
    if hasattr(estimator, "predict_proba"):
        without, with_event = estimator.predict_proba(x).T
        hazard = with_event / without
    else:
        hazard = estimator.predict(x)
    expected = 100 * (1 - np.exp(-model.baseline_hazard * hazard))
    assert model.risk(values) == pytest.approx(expected, rel=1e-9)


@each_learner
def test_each_learner_finds_the_planted_interaction(trained, learner):
    values, _ = cohort(2000, seed=2)

    def log_hazard(diabetes, heart_failure):
        values[:, 3:5] = diabetes, heart_failure
        return np.log(-np.log1p(-trained[learner.id][0].risk(values) / 100)).mean()

    ratio = np.exp(log_hazard(1, 1) - log_hazard(1, 0) - log_hazard(0, 1) + log_hazard(0, 0))
    assert 2.5 < ratio < 5.5  # 4 was planted; no interaction would be 1


@each_learner
def test_risks_are_right_although_the_high_risks_are_censored_sooner(trained, learner):
    values, follow_up = cohort(20_000, seed=2)
    risk, truth = trained[learner.id][0].risk(values), true_risk(values)
    high = truth > 25
    assert risk.mean() == pytest.approx(truth.mean(), rel=0.05)
    assert risk[high].mean() == pytest.approx(truth[high].mean(), rel=0.15)
    assert 100 * follow_up.event[high].mean() < 0.7 * truth[high].mean()  # what ignoring it gives


@each_learner
def test_with_shuffled_outcomes_c_is_near_a_half(learner):
    values, follow_up = cohort(12_000, seed=3)
    follow_up = follow_up[np.random.default_rng(0).permutation(12_000)]
    held_out = np.arange(12_000) >= 4000
    model, _ = saved(learner, values[~held_out], follow_up[~held_out])
    for score in (model.risk(values[held_out]), true_risk(values[held_out])):
        c = harrell_c(score, follow_up[held_out], Resamples.draw(8000))[0]
        assert c == pytest.approx(0.5, abs=0.03)


@each_learner
def test_an_age_outside_the_training_range_is_held_at_its_edge(trained, learner):
    oldest, older = trained[learner.id][0].risk(
        np.array([[89.0, 0, 0, 0, 0, 0], [120, 0, 0, 0, 0, 0]])
    )
    assert oldest == pytest.approx(older)


def test_predicting_needs_no_research_library(trained):
    script = (
        "import sys, pathlib, numpy; from scores.local import score, saved_model\n"
        "for path in sys.argv[1:]: saved_model.load(pathlib.Path(path)).risk(numpy.ones((1, 6)))\n"
        "print({'sklearn', 'lifelines', 'matplotlib', 'scipy', 'pandas'} & set(sys.modules))"
    )
    paths = [path for _, _, path in trained.values()]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("learner", "damage", "cause"),
    [
        ("local_tree", lambda m: m.update(format_version=2, new=1), "format version is 2"),
        ("local_tree", lambda m: m.pop("format"), "not written as a model"),
        ("local_tree", lambda m: m.update(id="chads2"), r"\$.id"),
        ("local_tree", lambda m: m.update(baseline_hazard=-1), "baseline_hazard"),
        ("local_tree", lambda m: m["inputs"][0].update(scale=0), "scale"),
        ("local_tree", lambda m: m["inputs"][0].update(lowest=200), "above its highest"),
        ("local_tree", lambda m: m["inputs"][1].update(predictor="age"), "listed twice"),
        ("local_tree", lambda m: m["predictor"].update(kind="pickle"), "pickle"),
        ("local_tree", lambda m: m["predictor"]["left"].__setitem__(1, 0), "not well formed"),
        ("local_tree", lambda m: m["predictor"]["input"].__setitem__(0, 6), "not well formed"),
        ("local_tree", lambda m: m["predictor"].update(roots=[]), "not well formed"),
        ("local_boosting", lambda m: m["predictor"]["value"].pop(), "not well formed"),
        ("local_logistic", lambda m: m["predictor"]["interactions"].pop(), "not well formed"),
        ("local_logistic", lambda m: m["predictor"].update(intercept=1e300), "intercept"),
        ("local_network", lambda m: m["predictor"]["hidden_weights"][2].pop(), "not well formed"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(trained, tmp_path, learner, damage, cause):
    model = json.loads(trained[learner][2].read_text())
    damage(model)
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(ModelError, match=f"model.json cannot be used.*{cause}"):
        load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "truncated"),
        (b"\x80\x04\x95", "not JSON"),
        (b'{"a":' + b"[" * 100_000, "recursion"),
        (b" " * 20_000_001, "over 20 MB"),
    ],
    ids=["missing", "empty", "pickle", "nested", "huge"],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        load(tmp_path / "model.json")
