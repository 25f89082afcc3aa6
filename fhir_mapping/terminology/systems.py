"""Code systems: their URIs, the ways that records spell them, and the form of their codes."""

import re
from collections.abc import Callable

NAME = "name"
"""The pseudo-system of map rows that hold a name in place of a code."""

NATIONAL_ICD10 = "icd-10-national"
"""Stands for any national edition of ICD-10 other than ICD-10-CM."""

_HL7_OID = "2.16.840.1.113883."

# The canonical URI comes first.
_SPELLINGS = {
    "snomed": ("http://snomed.info/sct", _HL7_OID + "6.96", "snomed.info", "snomed-ct", "sct"),
    "dmd": ("https://dmd.nhs.uk", "dm+d"),
    "icd10cm": ("http://hl7.org/fhir/sid/icd-10-cm", _HL7_OID + "6.90", "icd-10-cm"),
    "icd10": ("http://hl7.org/fhir/sid/icd-10", _HL7_OID + "6.3", "icd-10"),
    "icd9cm": (
        "http://hl7.org/fhir/sid/icd-9-cm",
        "http://hl7.org/fhir/sid/icd-9-cm/diagnosis",
        _HL7_OID + "6.103",
        "icd-9-cm",
    ),
    "icd10pcs": (
        "http://www.cms.gov/Medicare/Coding/ICD10",
        "http://hl7.org/fhir/sid/icd-10-pcs",
        _HL7_OID + "6.4",
        "icd-10-pcs",
    ),
    "loinc": ("http://loinc.org", _HL7_OID + "6.1"),
    "rxnorm": ("http://www.nlm.nih.gov/research/umls/rxnorm", _HL7_OID + "6.88"),
    "atc": ("http://www.whocc.no/atc", _HL7_OID + "6.73"),
    "cdcrec": ("urn:oid:" + _HL7_OID + "6.238",),
    "ukethnic": (
        "https://fhir.hl7.org.uk/CodeSystem/UKCore-EthnicCategoryEngland",
        "https://fhir.hl7.org.uk/CodeSystem/UKCore-EthnicCategory",
    ),
    "cpt": ("http://www.ama-assn.org/go/cpt", _HL7_OID + "6.12"),
    "hcpcs": (
        "http://www.cms.gov/Medicare/Coding/HCPCSReleaseCodeSets",
        _HL7_OID + "6.285",
        _HL7_OID + "6.14",
    ),
    "opcs4": (
        "https://fhir.hl7.org.uk/Id/opcs-4",
        "https://fhir.hl7.org.uk/CodeSystem/OPCS-4",
        "http://fhir.hl7.org.uk/R4/CodeSystem/OPCS-4",
        "opcs-4",
    ),
    "ndc": ("http://hl7.org/fhir/sid/ndc", _HL7_OID + "6.69"),
    "readv2": ("http://read.info/readv2", _HL7_OID + "2.1.6.2"),
    "ctv3": ("http://read.info/ctv3", _HL7_OID + "2.1.3.2.4.14"),
    "icd11": ("http://id.who.int/icd/release/11/mms",),
}

URIS = {name: spellings[0] for name, spellings in _SPELLINGS.items()}
HIERARCHICAL = frozenset({"icd10cm", "icd10", "icd9cm", "icd10pcs", "opcs4", "atc"})
"""Systems whose codes start with their category, so that a map may list `I48*`."""

_SCHEME = re.compile(r"^(?:https?:/*|urn:oid:)?(?:www\.)?")
# A SNOMED CT edition or release, or the version of a FHIR canonical.
_VERSION = re.compile(r"(?<=^snomed\.info/sct)/\d+(?:/version/\d+)?$|\|.*")


def system_key(system: str) -> str:
    """Returns one key for all spellings of a system: its short name, or else its bare URI."""
    bare = _bare(system)
    return _SHORT_NAMES.get(bare, bare)


def _bare(system: str) -> str:
    return _VERSION.sub("", _SCHEME.sub("", "".join(system.lower().split())).rstrip("/"))


_SHORT_NAMES = {_bare(each): name for name, spellings in _SPELLINGS.items() for each in spellings}


def _ndc_key(code: str) -> str:
    """Pads the labeler, product and package of a hyphenated NDC to 5, 4 and 2 digits."""
    parts = code.split("-")
    if len(parts) not in (2, 3):
        return code
    return "".join(part.zfill(width) for part, width in zip(parts, (5, 4, 2), strict=False))


def _read_key(code: str) -> str:
    """A Read code has five characters, padded with dots. Two more digits choose a synonym."""
    has_term = len(code) == 7 and code[5:].isdigit()
    return code[:5] if has_term else code.ljust(5, ".")


_KEYS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("loinc", "ukethnic", "cpt", "hcpcs"), str.upper),
    **dict.fromkeys(("readv2", "ctv3"), _read_key),
    "ndc": _ndc_key,
}


def code_key(system: str, code: str) -> str:
    """Returns one key for all spellings of a code. Local and Read codes keep case and dots."""
    if system not in HIERARCHICAL:
        spell = _KEYS.get(system)
        return spell(code.strip()) if spell else code.strip()
    code = "".join(code.upper().split()).rstrip("†")
    # ICD-9-CM procedures share the URI of its diagnoses. Without its dot, 41.01 (a marrow
    # transplant) would read as 410.1 (an infarction).
    if system == "icd9cm" and code[2:3] == ".":
        return code
    return code.replace(".", "")


_FORMS = {
    "snomed": r"[1-9]\d{2,14}[01]0\d",
    "dmd": r"[1-9]\d{2,14}[01]0\d",
    "loinc": r"(?:L[APGL])?\d{1,7}-\d",
    "rxnorm": r"[1-9]\d{0,7}",
    "icd10cm": r"[A-Z]\d[\dA-Z]{1,5}",
    "icd10": r"[A-Z]\d[\dA-Z]{1,5}",
    "icd9cm": r"\d{3,5}|V\d{2,4}|E\d{3,4}|\d\d\.\d{0,2}",
    "icd10pcs": r"[\dA-HJ-NP-Z]{3,7}",
    "atc": r"[A-Z]\d\d(?:[A-Z](?:[A-Z](?:\d\d)?)?)?",
    "cdcrec": r"\d{4}-\d",
}
_FORM = {system: re.compile(form, re.ASCII) for system, form in _FORMS.items()}


def code_fault(system: str, code: str) -> str | None:
    """Returns why this cannot be a code of the system, or None if it can be."""
    key = code_key(system, code.removesuffix("*") if system in HIERARCHICAL else code)
    if system in _FORM and not _FORM[system].fullmatch(key):
        return f"does not have the form of a code in {system}"
    if system in ("snomed", "dmd") and not _passes_verhoeff(key):
        return "fails its check digit"
    # One id in ten passes by chance once a spreadsheet has rounded it to 15 digits.
    if system in ("snomed", "dmd") and len(key) > 15 and key.endswith("000"):
        return "has been rounded"
    if system == "loinc" and key[0] != "L" and not _passes_mod_10(key.replace("-", "")):
        return "fails its check digit"
    return None


def _passes_verhoeff(digits: str) -> bool:
    """Verhoeff's check: a product in the dihedral group D5 of digits permuted by position."""
    product = 0
    for position, character in enumerate(reversed(digits)):
        digit = int(character)
        for _ in range(position % 8):
            digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
        turn = (product + digit if product < 5 else product - digit) % 5
        product = turn + 5 * ((product < 5) != (digit < 5))
    return product == 0


def _passes_mod_10(digits: str) -> bool:
    doubled = (int(digit) * (1 + position % 2) for position, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0


_UK_DRUG_NAMESPACE = "1000001"
# A member that no map lists is a rare anticoagulant, not some other medicine.
_ORAL_ANTICOAGULANT_CLASSES = ("B01AA", "B01AE", "B01AF")
_PLACEHOLDERS = {
    "74964007": "Other",
    "105590001": "Substance",
    "196411000000103": "Transfer-degraded record entry",
    "196421000000109": "Transfer-degraded medication entry",
    "261665006": "Unknown",
    "373873005": "Pharmaceutical / biologic product",
    "410942007": "Drug or medicament",
    "763158003": "Medicinal product",
    "372862008": "Anticoagulant",
    "81839001": "Medicinal product acting as anticoagulant agent",
}


def is_placeholder(system: str, code: str) -> bool:
    """Whether it stands where a code should be, for things that have nothing in common."""
    generic = system in ("snomed", "dmd") and code_key(system, code) in _PLACEHOLDERS
    is_loinc_part = system == "loinc" and code_key(system, code).startswith("LP")
    return generic or is_loinc_part or code_fault(system, code) is not None


def is_standard_code(system: str, code: str) -> bool:
    """Whether it is a real code of a system that the maps cover in full, unlike Read or CPT."""
    return system in _FORMS and not is_placeholder(system, code)


def is_medicine_code(system: str, code: str) -> bool:
    """Whether the code stands for one particular medicine, in a system that the maps cover."""
    if system not in ("rxnorm", "dmd", "snomed", "atc") or is_placeholder(system, code):
        return False
    key = code_key(system, code)
    if system == "atc":
        return len(key) == len("B01AA03") and not key.startswith(_ORAL_ANTICOAGULANT_CLASSES)
    if system == "rxnorm":
        return True
    # An extension's id ends in its namespace, "10" and a check digit. Other countries' drug
    # extensions are not covered.
    return key[-3] == "0" or key[-10:-3] == _UK_DRUG_NAMESPACE
