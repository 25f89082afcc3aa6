"""Every score, in the order shown to users."""

from collections.abc import Mapping

from scores.bleeding import atria_bleeding, has_bled, orbit
from scores.copd import haroon_2015, targetcopd
from scores.model import Score
from scores.stroke import (
    atria,
    cha2ds2_va,
    cha2ds2_vasc,
    chads2,
    framingham_1991,
    framingham_af,
    multimorbid,
    qstroke,
)

SCORES: tuple[Score, ...] = (
    chads2.SCORE,
    cha2ds2_vasc.SCORE,
    cha2ds2_va.SCORE,
    atria.SCORE,
    qstroke.SCORE,
    framingham_af.STROKE,
    framingham_af.STROKE_OR_DEATH,
    framingham_1991.SCORE,
    multimorbid.SCORE,
    targetcopd.SCORE,
    haroon_2015.SCORE,
    has_bled.SCORE,
    orbit.SCORE,
    atria_bleeding.SCORE,
)

BY_ID: Mapping[str, Score] = {score.id: score for score in SCORES}
