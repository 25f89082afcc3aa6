"""However a system records a patient's anticoagulation, the advice is right or says that it is
unsure, as of any date."""

from collections import Counter
from datetime import timedelta
from random import Random

import pytest

from cds_service.advice import assess
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.predictors import taking
from tests.fhir_mapping import true_histories
from tests.fhir_mapping.true_histories import DRUGS, LONGEST_DAYS, STYLES, true_history
from tests.records import AF, HYPERTENSION, TODAY, ago, condition, patient, record_of, weight

PATIENTS, DATES = 40, 12
# Fills cannot show a stop: the last one lasts 30 days, and the next may be 30 days late.
# A hospital's order covers the day on which it ends.
UNSEEN_AFTER_A_STOP = {true_histories.pharmacy: 60, true_histories.hospital: 0}
# Where no stop is dated, most earlier dates are in doubt. The export's own date is not.
MOST_IN_DOUBT = {true_histories.undated_stops: 0.8}


def days_to_try(spells, random):
    """The export's date, some others, and both sides of each change."""
    changes = [day for spell in spells for day in (spell.start, spell.end) if day]
    near = [day + step for day in random.sample(changes, min(3, len(changes))) for step in (-1, 1)]
    return [0, *near, *(random.randrange(LONGEST_DAYS) for _ in range(DATES))]


@pytest.mark.parametrize("style", STYLES, ids=lambda style: style.__name__)
def test_each_style_gives_the_true_advice_or_asks_for_a_check(style):
    seen = Counter()
    for seed in range(PATIENTS):
        random = Random(seed)
        spells = true_history(random)
        risks = [patient(80), condition(AF, "2015"), condition(HYPERTENSION, "2015")]
        resources = [*risks, weight(80, ago(0)), *style(spells)]
        random.shuffle(resources)
        record = record_of(*resources)
        for day in days_to_try(spells, random):
            truth = {DRUGS[spell.code] for spell in spells if spell.covers(day)}
            unseen = UNSEEN_AFTER_A_STOP.get(style, -1)
            if not truth and any(0 <= (s.end or -1) - day <= unseen for s in spells):
                continue
            found = assess(record, TODAY - timedelta(days=day))
            outcome = found.anticoagulation.outcome
            seen[outcome] += 1
            if outcome == "verify-record":
                assert day, f"in doubt on the export's own date, seed {seed}"
                continue
            assert outcome == ("treated" if truth else "recommend-review"), (seed, day, spells)
            taken = {drug for drug in ORAL_ANTICOAGULANTS if taking.current(found.chart, (drug,))}
            assert taken == truth, (seed, day, spells)
    assert seen["verify-record"] <= MOST_IN_DOUBT.get(style, 0.05) * seen.total(), seen
    assert min(seen["treated"], seen["recommend-review"]) > 30, seen
