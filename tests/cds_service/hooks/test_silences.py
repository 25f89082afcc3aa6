"""What ends the silence of a safety card, with the real engine."""

import pytest

from tests import clinical as c
from tests.records import TODAY, ago, condition, creatinine, hook_request, medicine, weight
from tests.service import AF, Ehr, app_with, overridden

TREATED = (*c.AT_RISK, *c.GOOD_KIDNEYS, c.ON_APIXABAN)
FRAIL = (*c.AT_RISK, creatinine(2.0), weight(55))
ASPIRIN, BLEED = medicine(c.ASPIRIN), condition(c.GUT_BLEED, ago(60))
NSAID = medicine(None, medicationCodeableConcept={"text": c.IBUPROFEN})
RIVAROXABAN = medicine(c.RIVAROXABAN_20, sig="1 tablet once daily")
RENEWED = medicine(c.APIXABAN_5, on=ago(1), sig="1 tablet twice daily")
DOUBLED = medicine(c.APIXABAN_5, on=ago(1), sig="2 tablets twice daily")
STENOSIS = (*FRAIL, c.ON_APIXABAN, condition(c.MITRAL_STENOSIS))
CASES = {
    "an NSAID joins aspirin": ((*TREATED, ASPIRIN), (*TREATED, ASPIRIN, NSAID), 1),
    "a second bleed": ((*TREATED, BLEED), (*TREATED, BLEED, condition(c.BRAIN_BLEED, ago(2))), 1),
    "another drug's dose": ((*FRAIL, c.ON_APIXABAN), (*FRAIL, RIVAROXABAN), 1),
    "a lesser finding worsens": (STENOSIS, (*STENOSIS, condition(c.RHEUMATIC_STENOSIS)), 1),
    "a dose doubles": ((*FRAIL, c.ON_APIXABAN), (*FRAIL, DOUBLED), 1),
    "a renewed order": ((*FRAIL, c.ON_APIXABAN), (*FRAIL, RENEWED), 0),
}


@pytest.mark.parametrize(("before", "after", "cards"), CASES.values(), ids=CASES)
def test_only_something_new_ends_the_silence(tmp_path, before, after, cards):
    ehr = Ehr(app_with(TODAY, database_url=f"sqlite:///{tmp_path}/store.db"))
    ehr.tell(overridden(*ehr.post(AF, hook_request(*before)).json["cards"]))
    assert not ehr.post(AF, hook_request(*before)).json["cards"]
    assert len(ehr.post(AF, hook_request(*after)).json["cards"]) == cards
