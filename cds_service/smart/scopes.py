"""The scopes that the app asks for, and what a grant allows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from cds_service.advice.site import Site
from cds_service.settings.smart import SmartServer
from fhir_mapping.needs import RESOURCE_TYPES
from fhir_mapping.searches import OPTIONAL_TYPES

_READ_BY_ID = ("Patient", "Medication")
_SCOPE = re.compile(r"(?:patient|user|system)/(\w+|\*)\.([A-Za-z]+|\*)(\?.*)?")
# Epic capitalises these, and has Search and Create as words of their own.
_WORDS = {"read": "rs", "write": "cud", "*": "cruds", "search": "s", "create": "c"}


def types_read(site: Site) -> list[str]:
    return [kind for kind in RESOURCE_TYPES if kind not in site.unsupported_resources]


def wanted(
    server: SmartServer, types: Iterable[str], capabilities: Collection[str], from_ehr: bool
) -> str:
    v2 = server.scope_syntax == "v2" or (
        not server.scope_syntax and "permission-v2" in capabilities
    )
    scopes = ["launch" if from_ehr else "launch/patient", "openid", "fhirUser"]
    if "permission-online" in capabilities:
        scopes.append("online_access")
    for kind in types:
        scopes.append(f"{server.scope_context}/{kind}.{'rs' if v2 else 'read'}")
    if server.save_assessments:
        scopes.append(f"{server.scope_context}/RiskAssessment.{'c' if v2 else 'write'}")
    return " ".join(scopes)


def _reading(kind: str) -> str:
    return "r" if kind in _READ_BY_ID else "s"


@dataclass(frozen=True)
class Scopes:
    granted: str
    needed: Collection[str] = RESOURCE_TYPES

    def allows(self, kind: str, permission: str) -> bool:
        """Whether one letter of `cruds` is granted for the whole type.

        A scope narrowed by a query does not count: what it hides would look like nothing.
        """
        for match in filter(None, map(_SCOPE.fullmatch, self.granted.split())):
            letters = _WORDS.get(match[2].lower(), match[2])
            valid = re.fullmatch("c?r?u?d?s?", letters) and not match[3]
            if valid and match[1] in (kind, "*") and permission in letters:
                return True
        return False

    @property
    def withheld(self) -> tuple[str, ...]:
        """The resource types that the app needs and may not read in full."""
        required = (kind for kind in self.needed if kind not in OPTIONAL_TYPES)
        return tuple(kind for kind in required if not self.allows(kind, _reading(kind)))
