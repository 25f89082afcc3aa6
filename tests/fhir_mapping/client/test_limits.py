import pytest

from fhir_mapping.client.limits import Feature, blamed, next_guess

USED = frozenset({Feature.SORT, Feature.COUNT, Feature.DATE, Feature.COMBO_CODE})


@pytest.mark.parametrize(
    ("complaint", "feature"),
    [
        ("Unknown parameter: _count", Feature.COUNT),
        ('Unknown _sort parameter value "date"', Feature.SORT),
        ('Unknown "combo-code". Valid search parameters for this are: [date]', Feature.COMBO_CODE),
        ("Bad request: Observation?date=ge2020&_sort=-date&_count=100", None),
        ("Could not validate the request", None),
        ("intent is required", None),
    ],
)
def test_a_refusal_is_blamed_on_a_feature_only_if_it_names_just_that_one(complaint, feature):
    assert blamed(USED, complaint) == feature


def test_guesses_give_up_little_at_first_and_come_to_an_end():
    tried = []
    while guess := next_guess(USED, tried):
        tried.append(guess)
    assert tried[:3] == [{Feature.COMBO_CODE}, {Feature.SORT}, {Feature.SORT, Feature.COMBO_CODE}]
    assert tried[-1] == USED
