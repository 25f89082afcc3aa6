"""The letter that German records put beside an ICD-10 code to say how sure the diagnosis is."""

import re

from fhir_mapping.resources import CodeableConcept, Coding, Element

EXCLUDED, SUSPECTED, PAST = "A", "V", "Z"  # ausgeschlossen, Verdacht auf, Zustand nach

_EXTENSION = "icd-10-gm-diagnosesicherheit"
_AFTER_THE_CODE = re.compile(r"[A-Z]\d\d[\d.\-†*!+ ]*[RLB]? ?([AVZ]) ?[RLB]?")


class _Extension(Element, frozen=True):
    url: str | None = None
    value_coding: Coding | None = None
    value_code: str | None = None


class DiagnosisCoding(Coding, frozen=True):
    extension: tuple[_Extension, ...] = ()


class DiagnosisCode(CodeableConcept, frozen=True):
    coding: tuple[DiagnosisCoding, ...] = ()


def certainty_of(code: DiagnosisCode) -> str | None:
    """Returns the letter from its extension or the end of an ICD-10-GM code. Most have none."""
    for coding in code.coding:
        for extension in coding.extension:
            if (extension.url or "").endswith(_EXTENSION):
                return (extension.value_coding or Coding()).code or extension.value_code
        is_german = coding.system and "icd-10-gm" in coding.system
        if is_german and (letter := _AFTER_THE_CODE.fullmatch((coding.code or "").strip())):
            return letter[1]
    return None
