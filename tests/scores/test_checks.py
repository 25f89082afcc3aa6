from math import inf, nan

import numpy as np
import pytest

from scores.catalogue import BY_ID, SCORES
from tests.scores.patients import keywords, run


@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.id)
@pytest.mark.parametrize("value", [None, "no", nan, inf])
def test_every_keyword_refuses_what_is_not_a_value(score, value):
    for keyword in score.predictors:
        with pytest.raises(ValueError, match=f"^{keyword} must be .*, not {value!r}$"):
            run(score, **{keyword: value})


@pytest.mark.parametrize(
    ("name", "keyword", "good", "bad"),
    [
        ("chads2", "age", (18, 130), (17, 131, 74.5)),
        ("chads2", "diabetes", (0, 1), (2,)),
        ("qstroke", "age", (25, 84), (24, 85)),
        ("qstroke", "years", (1, 15, 5.0), (0, 16, 2.5)),
        ("qstroke", "bmi", (1,), (0, -1)),
        ("framingham_af_stroke", "systolic_bp", (0.5, 499), (0, 500, 1e9)),
        ("qstroke", "smoking", ("heavy",), ("current",)),
        ("framingham_af_stroke", "age", (55, 94), (54, 95)),
        ("framingham_1991", "age", (30, 74), (29, 75)),
        ("framingham_1991", "years", (4, 12), (3, 13)),
        ("targetcopd", "age", (40, 79), (39, 80)),
        ("targetcopd", "salbutamol_prescriptions", (0, 100_000), (-1, 100_001)),
    ],
)
def test_both_sides_of_each_limit(name, keyword, good, bad):
    for value in good:
        assert run(BY_ID[name], **{keyword: value}) >= 0
    for value in bad:
        with pytest.raises(ValueError, match=f"^{keyword} must be"):
            run(BY_ID[name], **{keyword: value})


@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.id)
def test_numpy_scalars_score_as_plain_values_do(score):
    plain = {k: True if v is False else v for k, v in keywords(score).items()}
    scalars = {keyword: np.array([value])[0] for keyword, value in plain.items()}
    assert score.formula(**scalars) == pytest.approx(score.formula(**plain))
