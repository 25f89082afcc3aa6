"""The listed codes that a record's code stands for, when it is more detailed than the maps."""

import re

from fhir_mapping.terminology.systems import URIS, code_key

NATIONAL_ICD10, NATIONAL_ATC = "icd-10-national", "atc-national"

# FHIR names an edition by a suffix, as in icd-10-gm and icd-10-am. CIM-10 is the French name.
# ICD-10-CM and the procedure systems are not editions in this sense.
_ICD10_EDITION = re.compile(r"(?:^|/)(?:icd-?10-?(?!cm$)(?:[a-z]{2}|national)|cim-?10(?:-fr)?)$")
_ATC_EDITION = re.compile(r"(?:^|/)atc(?:-[a-z]{2}|-national)?$")
_WHO_PART = re.compile(r"\b([A-Z]\d\d)(?:\.?(\d))?")

_TERM = re.compile(r"\|[^|]*\||\s|^\s*(?:===|<<<)")
_EXPRESSION = re.compile(r"(\d+(?:\+\d+)*)(?::.+)?", re.ASCII)
# With one of these attributes, the focus concept may be absent, planned or a relative's.
_CONTEXT_ATTRIBUTES = (
    "408729009",  # finding context
    "408730004",  # procedure context
    "408732007",  # subject relationship context
    "246090004",  # associated finding
    "363589002",  # associated procedure
)


def national_edition(system: str) -> str | None:
    """Which kind of national edition a system is, or None. Takes the system's key."""
    if system in URIS:
        return None
    if _ICD10_EDITION.search(system):
        return NATIONAL_ICD10
    return NATIONAL_ATC if _ATC_EDITION.search(system) else None


def equivalents(system: str, code: str) -> list[tuple[str, str]]:
    """The systems and codes that hold of whoever has this code. Most stand only for themselves."""
    edition = national_edition(system)
    if edition == NATIONAL_ICD10:
        # Editions add their own fifth characters, and a dagger code may bring its asterisk code.
        return [("icd10", "".join(parts)) for parts in _WHO_PART.findall(code.upper())]
    if edition == NATIONAL_ATC:
        return [("atc", code)]
    if system == "snomed" and not code.isdigit():
        return [(system, focus) for focus in _focus_concepts(code)]
    if system == "ndc":
        return [(system, product) for product in _ndc_products(code_key(system, code))]
    return [(system, code)]


def _focus_concepts(expression: str) -> list[str]:
    plain = _TERM.sub("", expression)
    match = _EXPRESSION.fullmatch(plain)
    if not match or any(f"{attribute}=" in plain for attribute in _CONTEXT_ATTRIBUTES):
        return []
    return match[1].split("+")


def _ndc_products(digits: str) -> list[str]:
    """The labeler and product. Ten digits without hyphens may be 4-4-2, 5-3-2 or 5-4-1."""
    if len(digits) == 10:
        return ["0" + digits[:8], f"{digits[:5]}0{digits[5:8]}", digits[:9]]
    return [digits[:9]] if len(digits) in (9, 11) else []
