"""Cirrhosis and its severity, on which the anticoagulant labels turn."""

import re

from fhir_mapping.facts.model import Diagnosis, Fact, Measurement
from fhir_mapping.facts.units import LOOK_BACK_MONTHS
from fhir_mapping.predictors.combined import both, either
from fhir_mapping.predictors.diagnoses import ever
from fhir_mapping.predictors.measurements import results
from fhir_mapping.predictors.model import NO, UNKNOWN, Need, Predictor
from fhir_mapping.searches import CONDITIONS
from fhir_mapping.timeline import Timeline, latest, newest_first
from fhir_mapping.values import Basis, Value

CLASSES = ("A", "B", "C")
CLASS_B_FROM_POINTS, CLASS_C_FROM_POINTS = 7, 10  # Pugh 1973

_SOURCES = CONDITIONS | {"liver"}
_CODED = {"child_pugh_a": "A", "child_pugh_b": "B", "child_pugh_c": "C"}
_WORDED = ("cirrhosis", "cirrhosis_decompensated", "liver_disease")
# "Child-Pugh class B", "Child's C", "CTP B7", and "Child-Pugh B/C", where the worse class is read.
_IN_WORDS = re.compile(
    r"\b(?:child(?:'s)?(?:[- ]turcotte)?(?:[- ]pugh)?|ctp)\W+(?:(?:score|class|grade)\W+)*"
    r"(?:[ab] ?[/-] ?)?([abc])\d{0,2}\b",
    re.IGNORECASE,
)


def _class_in(fact: Fact) -> str | None:
    if isinstance(fact, Measurement) and not fact.problem:
        points = fact.high
        return CLASSES[(points >= CLASS_B_FROM_POINTS) + (points >= CLASS_C_FROM_POINTS)]
    if coded := [letter for concept, letter in _CODED.items() if concept in fact.concepts]:
        return coded[-1]
    worded = _IN_WORDS.search(fact.text)
    return worded[1].upper() if worded else None


def _child_pugh_class(chart: Timeline) -> Value:
    """Returns the latest class stated as a score, a code or words. It is never computed."""
    diagnoses = [fact for fact in chart.facts(Diagnosis, (*_CODED, *_WORDED)) if fact.certain]
    facts = (*diagnoses, *results(chart, "obs_child_pugh"))
    stated = {fact: letter for fact in facts if (letter := _class_in(fact))}
    if stated:
        worst = max(newest_first(latest(list(stated))), key=stated.__getitem__)
        return Value(stated[worst], Basis.RECORDED, (worst,))
    if chart.is_complete(_SOURCES):
        return Value(None, Basis.ABSENT)
    return Value(None, Basis.UNKNOWN, options=CLASSES)


def _decompensated_cirrhosis(chart: Timeline) -> Value:
    """Ascites has other causes, so it counts only beside cirrhosis."""
    grade = chart["child_pugh_class"]
    class_c = Value(True, grade.basis, grade.evidence) if grade.value == "C" else NO
    if grade.basis is Basis.UNKNOWN and chart["chronic_liver_disease"].value:
        class_c = UNKNOWN
    with_ascites = both(chart["cirrhosis"], chart["ascites"])
    return either(chart["liver_decompensation"], with_ascites, class_c)


PREDICTORS = (
    ever("cirrhosis", "Cirrhosis"),
    ever("ascites", "Ascites"),
    ever("varices", "Oesophageal or gastric varices"),
    ever("liver_decompensation", "Liver failure or encephalopathy", "cirrhosis_decompensated"),
    Predictor(
        "child_pugh_class",
        "Child-Pugh class",
        _child_pugh_class,
        _SOURCES,
        kind="choice",
        choices=CLASSES,
        concepts=(*_CODED, *_WORDED, "obs_child_pugh"),
        needs=(Need("obs_child_pugh", LOOK_BACK_MONTHS),),
        is_eponym=True,
    ),
    Predictor(
        "decompensated_cirrhosis",
        "Decompensated cirrhosis",
        _decompensated_cirrhosis,
        parts=(
            "liver_decompensation",
            "cirrhosis",
            "ascites",
            "child_pugh_class",
            "chronic_liver_disease",
        ),
    ),
)
