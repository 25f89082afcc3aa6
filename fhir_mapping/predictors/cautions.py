"""Diagnoses that no score counts, but that change what is safe or worth testing.

Each is true if it was ever recorded. A rule that needs a recent one looks at the evidence's dates.
"""

from fhir_mapping.predictors.diagnoses import EITHER_SOURCE, ever

PREDICTORS = (
    ever("antiphospholipid_syndrome", "Antiphospholipid syndrome"),
    ever("amyloid_angiopathy", "Cerebral amyloid angiopathy"),
    ever("inherited_bleeding_disorder", "Inherited bleeding disorder"),
    ever("peptic_ulcer", "Peptic ulcer"),
    ever("frailty", "Frailty"),
    ever("falls", "Falls"),
    ever("dementia", "Dementia"),
    ever("active_cancer", "Metastatic cancer or cancer treatment"),
    ever("cardioversion", "Cardioversion", sources=EITHER_SOURCE),
    ever("dialysis_session", "Dialysis session", sources=EITHER_SOURCE),
    ever("airflow_obstruction", "Airflow obstruction"),
    ever("chronic_cough", "Chronic cough"),
    ever("sputum", "Sputum"),
    ever("wheeze", "Wheeze"),
)
