"""The listed codes that a record's code stands for, when it is more detailed than the maps.

A national ICD-10 code is WHO's by its first four characters. A SNOMED CT expression is its focus
concepts, unless it sets a context such as "known absent".
"""

import re
from functools import lru_cache

from fhir_mapping.terminology.systems import NATIONAL_ICD10, URIS, code_key

# How a URI ends when it is a publisher's or a hospital's own name for a system. The first wins.
_ENDINGS = (
    (r"icd-?10-?pcs|procedures?[-/]icd-?10", "icd10pcs"),
    # Without its dot, an ICD-9 procedure code looks like a diagnosis.
    (r"procedures?[-/]icd-?9(?:-?cm)?", None),
    (r"icd-?9(?:-?cm)?", "icd9cm"),
    (r"icd-?10-?cm", "icd10cm"),
    (r"icd-?10|icd/release/10", "icd10"),
    # FHIR names an edition by a suffix, as in icd-10-gm and icd-10-am. CIM-10 is the French name.
    (r"icd-?10-?(?:[a-z]{2}|national)|cim-?10(?:-fr)?", NATIONAL_ICD10),
    (r"atc(?:-[a-z]{2})?", "atc"),
    (r"ndc", "ndc"),
    (r"cpt|hcpcs(?:-cd)?", "cpt"),
)
_NAMED = [(re.compile(rf"(?:^|[/:-])(?:{ending})$"), system) for ending, system in _ENDINGS]
# As in 94060-26. A procedure with the modifier 53, 73 or 74 was abandoned, and so keeps it.
_BILLING_MODIFIER = re.compile(r"(?<=^\w{5})[- ](?!53|73|74)\w\w$")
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


@lru_cache(maxsize=256)
def system_named_in(system: str) -> str | None:
    """Returns the standard system or national edition that an unlisted URI's key names."""
    if system in URIS:
        return None
    return next((named for ending, named in _NAMED if ending.search(system)), None)


def equivalents(system: str, code: str) -> list[tuple[str, str]]:
    """Returns the systems and codes that this code implies. Most codes imply only themselves."""
    system = system_named_in(system) or system
    if system == NATIONAL_ICD10:
        # Editions add their own fifth characters, and a dagger code may bring its asterisk code.
        return [("icd10", "".join(parts)) for parts in _WHO_PART.findall(code.upper())]
    if system == "snomed" and not code.isdigit():
        return [(system, focus) for focus in _focus_concepts(code)]
    if system in ("cpt", "hcpcs"):
        return [(system, _BILLING_MODIFIER.sub("", code))]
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
    """Returns the labeler and product. Ten digits with no hyphens may be 4-4-2, 5-3-2 or 5-4-1."""
    if len(digits) == 10:
        return ["0" + digits[:8], f"{digits[:5]}0{digits[5:8]}", digits[:9]]
    return [digits[:9]] if len(digits) in (9, 11) else []
