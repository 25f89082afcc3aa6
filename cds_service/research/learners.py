"""The multi-morbid paper's four learners, trained on censored follow-up.

Each learns a hazard, not a yes or no. A patient gives a non-event weighted by the time they were
followed, and an event if they had one, so the fitted odds are events per unit of time. Someone
censored early counts for just the time they were seen, however censoring depends on the inputs.
The settings are our choices: the paper gives none that can be reused.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from cds_service.research.resampling import Floats, from_the_top
from cds_service.research.survival import FollowUp
from scores.local.hazards import Logistic, Network, Predictor, Trees
from scores.local.saved_model import Input, relative_hazard, scaled, scaling

_INTERACTION_PRIOR = 0.25  # Standard deviation of a log hazard ratio; main effects have 1.
_EVENTS_A_LEAF = 20


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    """scikit-learn's own, which is never saved."""
    predictor: Predictor
    settings: dict[str, int | float | str]


@dataclass(frozen=True)
class Learner:
    id: str
    name: str
    fit: Callable[[Floats, FollowUp, int], Fitted]
    """Takes scaled inputs, follow-up and a seed."""


def train(
    learner: Learner, predictors: Sequence[str], values: Floats, follow_up: FollowUp, seed: int
) -> tuple[Fitted, list[Input], float]:
    """The fit, the scaling of its inputs and its baseline hazard."""
    inputs = _describe_inputs(predictors, values)
    x = scaled(values, scaling(inputs))
    fitted = learner.fit(x, follow_up, seed)
    return fitted, inputs, _baseline_hazard(relative_hazard(fitted.predictor, x), follow_up)


def _describe_inputs(predictors: Sequence[str], values: Floats) -> list[Input]:
    """Yes/no inputs stay 0 and 1. Others go in units of two standard deviations, to match them."""
    inputs = []
    for predictor, column in zip(predictors, values.T, strict=True):
        centre, scale = 0.0, 1.0
        if not np.isin(column, (0, 1)).all():
            centre, scale = float(column.mean()), max(2 * float(column.std()), 1.0)
        inputs.append(Input(predictor, float(column.min()), float(column.max()), centre, scale))
    return inputs


def _baseline_hazard(hazard: Floats, follow_up: FollowUp) -> float:
    """Breslow's cumulative hazard at the horizon, so the hazard need not be constant over time."""
    lasted, last = follow_up.risk_sets()
    at_risk = from_the_top(np.bincount(lasted, hazard, last + 1).astype(float))
    return float((1 / at_risk[lasted[follow_up.event]]).sum())


def _person_time(x: Floats, follow_up: FollowUp) -> tuple[Floats, Floats, Floats]:
    """Rows, labels and weights. Identical rows are merged, which most people's are."""
    events = np.ones(follow_up.events)
    labels = np.concatenate([np.zeros(len(x)), events])
    rows = np.column_stack([np.vstack([x, x[follow_up.event]]), labels])
    distinct, row = np.unique(rows, axis=0, return_inverse=True)
    weights = np.bincount(row.ravel(), np.concatenate([_exposure(follow_up), events]))
    return distinct[:, :-1], distinct[:, -1], weights.astype(float)


def _exposure(follow_up: FollowUp) -> Floats:
    return follow_up.days / follow_up.horizon


def _logistic(x: Floats, follow_up: FollowUp, seed: int) -> Fitted:
    width = x.shape[1]
    prior = np.repeat([1, _INTERACTION_PRIOR], [width, width * (width - 1) // 2])
    regression = LogisticRegression(solver="newton-cholesky")
    pipeline = make_pipeline(
        PolynomialFeatures(interaction_only=True, include_bias=False),
        FunctionTransformer(lambda terms: terms * prior),
        regression,
    )
    rows, labels, weights = _person_time(x, follow_up)
    pipeline.fit(rows, labels, logisticregression__sample_weight=weights)
    effects = (regression.coef_[0] * prior).tolist()
    predictor = Logistic(float(regression.intercept_[0]), effects[:width], effects[width:])
    return Fitted(pipeline, predictor, {"main_prior": 1, "interaction_prior": _INTERACTION_PRIOR})


def _tree(x: Floats, follow_up: FollowUp, seed: int) -> Fitted:
    # The Poisson criterion makes no leaf without an event, so nobody is given a risk of zero.
    settings: dict[str, Any] = {
        "criterion": "poisson",
        "max_leaf_nodes": int(np.clip(follow_up.events // _EVENTS_A_LEAF, 2, 32)),
        "min_samples_leaf": max(20, len(x) // 500),
    }
    exposure = _exposure(follow_up)
    tree = DecisionTreeRegressor(**settings, random_state=seed)
    tree.fit(x, follow_up.event / exposure, sample_weight=exposure)
    return Fitted(tree, _trees(0.0, [tree], np.log), settings)


def _boosting(x: Floats, follow_up: FollowUp, seed: int) -> Fitted:
    rows, labels, weights = _person_time(x, follow_up)
    settings: dict[str, Any] = {
        "n_estimators": int(np.clip(follow_up.events // 2, 20, 300)),
        "learning_rate": 0.05,
        "max_depth": 3,
        "min_weight_fraction_leaf": float(np.clip(20 / weights.sum(), 0.002, 0.25)),
    }
    boosting = GradientBoostingClassifier(**settings, random_state=seed)
    boosting.fit(rows, labels, sample_weight=weights)
    without, with_event = boosting.init_.class_prior_
    start = float(np.log(with_event / without))
    trees = _trees(start, boosting.estimators_[:, 0], lambda leaf: boosting.learning_rate * leaf)
    return Fitted(boosting, trees, settings)


def _trees(intercept: float, fitted: Sequence[Any], effect: Callable[[Floats], Floats]) -> Trees:
    trees = Trees(intercept, [], [], [], [], [], [])
    for tree in (each.tree_ for each in fitted):
        root, own, leaf = len(trees.value), np.arange(tree.node_count), tree.children_left < 0
        trees.roots.append(root)
        trees.input.extend(np.where(leaf, 0, tree.feature).tolist())
        trees.threshold.extend(np.where(leaf, 0, tree.threshold).tolist())
        trees.left.extend((root + np.where(leaf, own, tree.children_left)).tolist())
        trees.right.extend((root + np.where(leaf, own, tree.children_right)).tolist())
        trees.value.extend(np.where(leaf, effect(tree.value[:, 0, 0]), 0).tolist())
    return trees


def _network(x: Floats, follow_up: FollowUp, seed: int) -> Fitted:
    settings: dict[str, Any] = {"hidden_layer_sizes": 12, "alpha": 4.0, "max_iter": 300}
    network = MLPClassifier(**settings, activation="tanh", solver="lbfgs", random_state=seed)
    rows, labels, weights = _person_time(x, follow_up)
    with warnings.catch_warnings():
        # Stopping at the limit is intended, and the summary says how many rounds were run.
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(rows, labels, sample_weight=weights)
    (hidden, output), (biases, intercept) = network.coefs_, network.intercepts_
    predictor = Network(hidden.tolist(), biases.tolist(), output[:, 0].tolist(), intercept.item())
    return Fitted(network, predictor, settings | {"iterations": int(network.n_iter_)})


LEARNERS = (
    Learner("local_logistic", "Local logistic regression", _logistic),
    Learner("local_tree", "Local decision tree", _tree),
    Learner("local_boosting", "Local gradient boosting", _boosting),
    Learner("local_network", "Local neural network", _network),
)
