"""What a report concludes from given figures, and the words that it says it in."""

import re
from types import SimpleNamespace

import pytest

from cds_service.research import page
from cds_service.research.conclusions import conclude
from cds_service.research.follow import Exclusion
from cds_service.research.resampling import Estimate
from cds_service.research.results import Group, ScoreResult, Step, StudyResult

NONE = Estimate()


def score(name, gain=None, c=(0.7, 0.65, 0.75), events=100, patients=900, agreement=(), assumed=0):
    overall = Group("All", patients, events, NONE, Estimate(*c), NONE, NONE, Estimate(*agreement))
    return ScoreResult(
        name, name, "%", "", [], assumed, overall, gain and Estimate(*gain), [], None, []
    )


def said(*scores, excluded=(), command="fit"):
    study = StudyResult("s", "Study", "", "Usual", 900, 100, 0, NONE, 0, excluded, [], [], scores)
    report = SimpleNamespace(
        command=command,
        studies=[study],
        conclusions=[conclude(study)],
        followed_until=None,
        undated_diagnoses=0,
        complete=True,
    )
    html = page.environment().get_template("conclusion.html").render(report=report)
    return " ".join(re.sub("<.*?>", "", html).split())


@pytest.mark.parametrize(
    ("gain", "events", "words"),
    [
        ((0.02, 0.01, 0.03), 100, "New did best .* 0.020 above that of Usual.* enough to matter"),
        ((0.019, 0.01, 0.03), 100, "New did best, by a small margin .* too small to matter"),
        ((0.05, -0.001, 0.1), 100, "No score was clearly best. New came first .* over Usual"),
        ((0.05,), 100, "No score was clearly best"),
        ((-0.01, -0.03, 0.01), 100, "No score was clearly best. Usual came first .* over New"),
        ((-0.05, -0.08, -0.02), 100, "Usual did best .* 0.050 above that of New"),
        ((0.05, 0.02, 0.08), 99, "Too few events to say which score is best. New came first"),
    ],
)
def test_which_did_best_and_whether_it_matters(gain, events, words):
    assert re.search(words, said(score("Usual", events=events), score("New", gain, events=events)))


def test_a_higher_c_on_different_patients_does_not_win():
    varied = score("Varied", (0.03, 0.01, 0.05), c=(0.9, 0.85, 0.95))
    narrow = score("Narrow", (0.06, 0.03, 0.09), c=(0.6, 0.55, 0.65), patients=500)
    words = said(score("Usual"), varied, narrow)
    assert "Narrow did best" in words and "only 500 of the 900" in words
    assert "Also clearly ahead of Usual: Varied." in words


def test_a_score_with_few_events_does_not_win_by_luck():
    lucky, steady = score("Lucky", (0.2, 0.1, 0.3), events=12), score("Steady", (0.03, 0.01, 0.05))
    words = said(score("Usual"), lucky, steady)
    assert "Steady did best" in words and "Lucky" not in words


@pytest.mark.parametrize(("low", "doubted"), [(0.5, True), (0.51, False)])
def test_the_best_may_be_no_better_than_chance(low, doubted):
    new = score("New", (0.03, 0.01, 0.05), c=(0.55, low, 0.6))
    assert ("tossing a coin" in said(score("Usual"), new)) is doubted


@pytest.mark.parametrize(
    ("agreement", "words"),
    [
        ((1.5, 1.2, 1.8), ["too low here: 150 events for every 100"]),
        ((0.5, 0.4, 0.6), ["too high here: 50 events for every 100"]),
        ((1.2, 0.9, 1.5), []),
    ],
)
def test_risks_that_did_not_come_true(agreement, words):
    new = score("New", (0, -0.1, 0.1), agreement=agreement)
    assert re.findall("too \\w+ here.*?every 100", said(score("Usual"), new)) == words


def test_a_local_model_is_set_beside_the_reference_even_when_it_loses():
    scores = (score("Usual"), score("local_a", (-0.04, -0.06, -0.02)), score("New", (0, -1, 1)))
    assert "local_a (C 0.70). That is 0.040 below Usual, which is more than" in said(*scores)
    assert "looks better than it is" not in said(*scores)
    assert "looks better than it is" in said(*scores, command="evaluate")


def test_what_was_assumed_or_unreadable():
    left_out = [Step(Exclusion.UNREADABLE.value, 7), Step(Exclusion.NO_AF.value, 50)]
    words = said(score("Usual", assumed=40), excluded=left_out)
    assert "assumed for Usual in 40 of 900 patients" in words
    assert "unreadable or unknown: 7 patients" in words
    assert not re.search("was assumed|unreadable", said(score("Usual")))


def test_without_a_c_nothing_is_concluded():
    assert "No score can be judged" in said(score("Usual", c=(), events=0))
