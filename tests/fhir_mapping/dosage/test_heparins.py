import json

import pytest

from fhir_mapping.dosage import heparin_intensity, read_dose

SMALL = "0.4 ML Enoxaparin sodium 100 MG/ML Prefilled Syringe"
LARGE = "Clexane 80mg/0.8ml solution for injection pre-filled syringes"


def intensity(concept, name, dosage, weight=None):
    entry = {"text": dosage} if isinstance(dosage, str) else dosage
    dose = read_dose(json.dumps([entry]).encode(), [name])
    return heparin_intensity(concept, [name], dose, weight)


@pytest.mark.parametrize(
    ("name", "text", "weight", "expected"),
    [
        (SMALL, "", None, "prophylaxis"),
        (SMALL, "as directed", None, "prophylaxis"),
        (SMALL, "Inject 0.4 mL (40 mg total) under the skin daily", 80, "prophylaxis"),
        (SMALL, "40 mg daily", 40, "unclear"),
        (SMALL, "40 mg q12h", 120, "unclear"),
        (SMALL, "40 mg q12h", 42, "treatment"),
        (SMALL, "2 syringes twice daily", 80, "treatment"),
        (SMALL, "40-80 mg twice daily", 80, "unclear"),
        (LARGE, "", 80, "unclear"),
        (LARGE, "80 mg once", 80, "unclear"),
        (LARGE, "twice daily", None, "treatment"),
        (LARGE, "twice daily", 160, "unclear"),
        ("enoxaparin", "", 80, "unclear"),
        ("enoxaparin", "30 mg q12h", 80, "prophylaxis"),
        ("enoxaparin", "4000 units daily", 80, "prophylaxis"),
        ("enoxaparin", "60 mg BD", None, "unclear"),
        ("enoxaparin", "1 mg/kg every 12 hours", None, "treatment"),
        ("enoxaparin", "0.5 mg/kg every 12 hours", None, "unclear"),
        ("Fragmin 5,000units/0.2ml syringes", "", None, "prophylaxis"),
        ("dalteparin", "7500 units daily", 80, "unclear"),
        ("dalteparin", "15,000 units daily", 75, "treatment"),
        ("tinzaparin", "4500 units daily", 75, "prophylaxis"),
        ("tinzaparin", "175 units/kg daily", None, "treatment"),
        ("nadroparin", "2850 IU daily", None, "prophylaxis"),
        ("reviparin", "1432 units daily", 70, "unclear"),
    ],
)
def test_low_molecular_weight(name, text, weight, expected):
    assert intensity("drug_lmwh", name, text, weight) == expected


@pytest.mark.parametrize(
    ("name", "text", "weight", "expected"),
    [
        ("0.5 ML fondaparinux sodium 5 MG/ML Prefilled Syringe", "", None, "prophylaxis"),
        ("Arixtra 7.5mg/0.6ml syringes", "daily", None, "treatment"),
        ("Arixtra 7.5mg/0.6ml syringes", "", None, "unclear"),
        ("fondaparinux", "5 mg daily", 45, "treatment"),
        ("fondaparinux", "5 mg daily", 130, "unclear"),
        ("fondaparinux", "", 70, "unclear"),
    ],
)
def test_fondaparinux(name, text, weight, expected):
    assert intensity("drug_fondaparinux", name, text, weight) == expected


@pytest.mark.parametrize(
    ("name", "dosage", "expected"),
    [
        ("heparin", "5,000 units subcutaneously every 8 hours", "prophylaxis"),
        ("1 ML heparin sodium, porcine 5000 UNT/ML Injection", "", "prophylaxis"),
        ("heparin lock flush 100 units/mL", "3-5 mL as needed", "prophylaxis"),
        ("heparin", "Flush each lumen", "prophylaxis"),
        ("heparin", "18 units/kg/hr", "treatment"),
        ("heparin", "12 units/kg/hr", "treatment"),
        ("heparin", {"rateQuantity": {"value": 1200, "code": "[iU]/h"}}, "treatment"),
        ("heparin", "300 units per hour", "unclear"),
        ("heparin", "7500 units q8h", "unclear"),
        ("heparin", "5000 units q4h", "unclear"),
        ("heparin 25,000 units/250 mL infusion", "per protocol", "unclear"),
        ("heparin", "", "unclear"),
    ],
)
def test_unfractionated(name, dosage, expected):
    assert intensity("drug_heparin", name, dosage) == expected
