"""The licensed doses of the DOACs, by drug, region, indication and phase.

A reduction holds only down to the drug's limit in `limits.py`. The copies that were read:
- US: the prescribing information as quoted from DailyMed, and the makers' dosing pages.
- EU: the summaries of product characteristics as quoted from the EMA, and the makers' guides.
"""

from cds_service.advice.anticoagulant_safety.labels.criteria import (
    AFTER_STENT,
    BLEEDING_RISK,
    LIGHT,
    STRONG_INHIBITOR,
    TWO_OF_THREE,
    age_from,
    any_of,
    both,
    clearance_under,
    clearance_up_to,
    taking,
)
from cds_service.advice.anticoagulant_safety.labels.model import (
    AF,
    APIXABAN,
    DABIGATRAN,
    EDOXABAN,
    EU,
    JOINT,
    LABEL,
    LABEL_ONE_SOURCE,
    LABEL_RECALLED,
    MEDICAL,
    RIVAROXABAN,
    US,
    US_EU,
    VASCULAR,
    VTE,
    Citation,
    Confidence,
    Phase,
    Regimen,
    once,
    twice,
)

ESC_2024 = Citation("ESC 2024 guideline", Confidence.CONFIRMED)

_EU_DABIGATRAN = any_of(age_from(80), taking("verapamil"))
_EU_DABIGATRAN_OPTIONAL = any_of(age_from(75), clearance_up_to(50), BLEEDING_RISK)
_EU_EDOXABAN = any_of(
    clearance_up_to(50), LIGHT, taking("ciclosporin", "dronedarone", "erythromycin", "ketoconazole")
)
_US_EDOXABAN_DRUGS = taking(
    *("azithromycin", "clarithromycin", "erythromycin", "itraconazole", "ketoconazole"),
    *("quinidine", "verapamil"),
)

# fmt: off
REGIMENS = (
    Regimen(APIXABAN, US, AF, twice(5), LABEL,
            reduced=twice(2.5), reduced_with=any_of(TWO_OF_THREE, STRONG_INHIBITOR)),
    Regimen(APIXABAN, EU, AF, twice(5), LABEL,
            reduced=twice(2.5), reduced_with=any_of(TWO_OF_THREE, clearance_under(30))),
    Regimen(APIXABAN, US, VTE, twice(10), LABEL, Phase.LOADING, days=7,
            reduced=twice(5), reduced_with=STRONG_INHIBITOR),
    Regimen(APIXABAN, EU, VTE, twice(10), LABEL, Phase.LOADING, days=7),
    Regimen(APIXABAN, US, VTE, twice(5), LABEL,
            reduced=twice(2.5), reduced_with=STRONG_INHIBITOR),
    Regimen(APIXABAN, EU, VTE, twice(5), LABEL),
    Regimen(APIXABAN, US_EU, VTE, twice(2.5), LABEL, Phase.EXTENDED),
    Regimen(APIXABAN, US_EU, JOINT, twice(2.5), LABEL),

    Regimen(RIVAROXABAN, US, AF, once(20), LABEL,
            reduced=once(15), reduced_with=clearance_up_to(50)),
    Regimen(RIVAROXABAN, EU, AF, once(20), LABEL,
            reduced=once(15), reduced_with=clearance_under(50)),
    Regimen(RIVAROXABAN, US_EU, AF, once(15), ESC_2024, optional_with=AFTER_STENT),
    Regimen(RIVAROXABAN, EU, AF, once(10), LABEL_RECALLED,
            optional_with=both(AFTER_STENT, clearance_under(50))),
    Regimen(RIVAROXABAN, US_EU, VTE, twice(15), LABEL, Phase.LOADING, days=21),
    Regimen(RIVAROXABAN, US_EU, VTE, once(20), LABEL),
    Regimen(RIVAROXABAN, EU, VTE, once(15), LABEL, optional_with=clearance_under(50)),
    Regimen(RIVAROXABAN, US_EU, VTE, once(10), LABEL, Phase.EXTENDED),
    Regimen(RIVAROXABAN, US_EU, JOINT, once(10), LABEL),
    Regimen(RIVAROXABAN, US, MEDICAL, once(10), LABEL),
    Regimen(RIVAROXABAN, US_EU, VASCULAR, twice(2.5), LABEL),

    Regimen(DABIGATRAN, US, AF, twice(150), LABEL, reduced=twice(75), reduced_with=any_of(
            clearance_up_to(30), both(taking("dronedarone", "ketoconazole"), clearance_up_to(50)))),
    Regimen(DABIGATRAN, EU, AF, twice(150), LABEL, reduced=twice(110), reduced_with=_EU_DABIGATRAN),
    Regimen(DABIGATRAN, EU, AF, twice(110), LABEL, optional_with=_EU_DABIGATRAN_OPTIONAL),
    Regimen(DABIGATRAN, US_EU, AF, twice(110), ESC_2024, optional_with=AFTER_STENT),
    Regimen(DABIGATRAN, US, VTE, twice(150), LABEL),
    Regimen(DABIGATRAN, EU, VTE, twice(150), LABEL,
            reduced=twice(110), reduced_with=_EU_DABIGATRAN),
    Regimen(DABIGATRAN, EU, VTE, twice(110), LABEL, optional_with=_EU_DABIGATRAN_OPTIONAL),
    Regimen(DABIGATRAN, US, JOINT, once(220), LABEL),
    Regimen(DABIGATRAN, EU, JOINT, once(220), LABEL, reduced=once(150), reduced_with=any_of(
            clearance_up_to(50), age_from(75), taking("amiodarone", "quinidine", "verapamil"))),
    Regimen(DABIGATRAN, EU, JOINT, once(75), LABEL,
            optional_with=both(taking("verapamil"), clearance_up_to(50))),

    Regimen(EDOXABAN, US, AF, once(60), LABEL, reduced=once(30), reduced_with=clearance_up_to(50)),
    Regimen(EDOXABAN, EU, AF, once(60), LABEL, reduced=once(30), reduced_with=_EU_EDOXABAN),
    Regimen(EDOXABAN, US, VTE, once(60), LABEL_ONE_SOURCE,  # Only its drugs have one source.
            reduced=once(30), reduced_with=any_of(clearance_up_to(50), LIGHT, _US_EDOXABAN_DRUGS)),
    Regimen(EDOXABAN, EU, VTE, once(60), LABEL, reduced=once(30), reduced_with=_EU_EDOXABAN),
)
# fmt: on
