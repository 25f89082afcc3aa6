"""How much of a medicine is taken, and how often. A wrong dose is worse than none."""

from fhir_mapping.dosage.course import Course, read_course
from fhir_mapping.dosage.heparins import heparin_intensity
from fhir_mapping.dosage.model import Dose
from fhir_mapping.dosage.reader import read_dose

__all__ = ["Course", "Dose", "heparin_intensity", "read_course", "read_dose"]
