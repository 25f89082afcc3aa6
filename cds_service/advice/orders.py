"""The reviews and tests that more than one topic offers."""

from cds_service.advice.model import Order

SNOMED, LOINC = "http://snomed.info/sct", "http://loinc.org"

ANTICOAGULATION_REVIEW = Order(
    "review",
    "review",
    "Anticoagulation review",
    "Book an anticoagulation review",
    "anticoagulation_review_ordered",
    (SNOMED, "182836005", "Review of medication"),
)
CREATININE = Order(
    "creatinine",
    "test",
    "Creatinine",
    "Order creatinine: none in the last 12 months",
    "creatinine_ordered",
    (LOINC, "2160-0", "Creatinine [Mass/volume] in Serum or Plasma"),
)
HAEMOGLOBIN = Order(
    "haemoglobin",
    "test",
    "Haemoglobin",
    "Order haemoglobin: none in the last 12 months",
    "blood_count_ordered",
    (LOINC, "718-7", "Hemoglobin [Mass/volume] in Blood"),
)
