"""What a practice has coded about its care of AF, which quality measures count.

The flags are true if the code was ever recorded. A measure applies its own window to the evidence.
"""

from fhir_mapping.predictors.diagnoses import ever
from fhir_mapping.predictors.measurements import measured

_LIFETIME_MONTHS = 1200

PREDICTORS = (
    measured("recorded_cha2ds2_vasc", "obs_cha2ds2_vasc", months=_LIFETIME_MONTHS),
    measured("recorded_chads2", "obs_chads2", months=_LIFETIME_MONTHS),
    measured("recorded_time_in_range", "obs_time_in_range"),
    ever("af_care_adjustment", "Excepted from the AF indicators"),
    ever("af_care_invitation", "Invited for AF care"),
    ever("anticoagulation_not_indicated", "Anticoagulation not indicated"),
    ever("anticoagulant_adverse_reaction", "Adverse reaction to anticoagulants"),
    ever("doac_contraindicated", "A DOAC is contraindicated or not tolerated"),
    ever("doac_declined", "A DOAC was declined"),
    ever("doac_not_indicated", "A DOAC is not indicated"),
    ever("vka_contraindicated", "A vitamin K antagonist is contraindicated or not tolerated"),
    ever("vka_declined", "A vitamin K antagonist was declined"),
)
