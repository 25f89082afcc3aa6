"""What the demo's EHR holds: charts, launches, tokens and what has been saved to it."""

import time
from dataclasses import dataclass, field
from secrets import token_urlsafe
from typing import Any
from urllib.parse import urlencode

from joserfc.jwk import RSAKey

from cds_service.fire.ehr import Chart, Ehr
from cds_service.fire.records import Json, Records
from cds_service.fire.request import as_chart
from cds_service.smart.servers import LOCAL_CLIENT_ID


@dataclass(frozen=True)
class Access:
    """What a launch, code or token stands for."""

    patient_id: str
    user: str
    scope: str = ""


@dataclass
class Tickets:
    """Random strings that stand for something until they expire."""

    _live: dict[str, tuple[float, Any]] = field(default_factory=dict)

    def issue(self, value: Any, seconds: float, ticket: str | None = None) -> str:
        now, ticket = time.monotonic(), ticket or token_urlsafe()
        for old, (expires, _) in list(self._live.items()):
            if expires <= now:
                self._live.pop(old, None)
        self._live[ticket] = now + seconds, value
        return ticket

    def get(self, ticket: str) -> Any:
        expires, value = self._live.get(ticket, (0, None))
        return value if time.monotonic() < expires else None

    def take(self, ticket: str) -> Any:
        expires, value = self._live.pop(ticket, (0, None))
        return value if time.monotonic() < expires else None

    def revoke_all(self) -> None:
        self._live.clear()


@dataclass
class DemoEhr:
    """All in memory. The first fields say how it behaves, and can be changed while it runs."""

    user: str = "Practitioner/demo"
    token_seconds: float = 3600
    refresh_tokens: bool = True
    refused_scopes: tuple[str, ...] = ()
    """Patterns, such as `patient/Condition.*`, that are left out of a grant."""
    deny: bool = False
    """Whether the user declines to authorise the app."""
    scope_syntax: str = "v2"
    client_id: str = LOCAL_CLIENT_ID
    client_secret: str | None = None
    client_jwks: Json | None = None
    id_claims: Json = field(default_factory=dict)
    """Replace those of the id_token."""
    imitate: Ehr = "standard"

    origin: str = ""
    """Set by `running`."""
    charts: dict[str, Chart] = field(default_factory=dict)
    saved: list[Json] = field(default_factory=list)
    launches: Tickets = field(default_factory=Tickets)
    codes: Tickets = field(default_factory=Tickets)
    tokens: Tickets = field(default_factory=Tickets)
    refreshes: Tickets = field(default_factory=Tickets)
    key: RSAKey = field(default_factory=lambda: RSAKey.generate_key(2048, auto_kid=True))

    @property
    def fhir_base(self) -> str:
        return f"{self.origin}/fhir"

    def add(self, source: Any) -> list[str]:
        """Take in a Bundle or list of resources, and give its patients' ids. An id is replaced."""
        records = Records(source)
        for patient_id in records.patient_ids():
            self.charts[patient_id] = as_chart(
                Records.of_patient(patient_id, records), self.imitate
            )
        return records.patient_ids()

    def new_launch(self, patient_id: str) -> str:
        return self.launches.issue(Access(patient_id, self.user), 300)

    def launch_url(self, link: str, patient_id: str) -> str:
        """A card's SMART link, with what an EHR adds to it. It works once."""
        query = urlencode({"iss": self.fhir_base, "launch": self.new_launch(patient_id)})
        return f"{link}{'&' if '?' in link else '?'}{query}"

    def hook_context(self, patient_id: str) -> Json:
        """The keywords with which `Harness.fire` calls a service from this EHR."""
        token = self.tokens.issue(Access(patient_id, self.user, "user/*.read"), 300)
        return {
            "records": self.charts[patient_id],
            "patient_id": patient_id,
            "user_id": self.user,
            "fhir_server": self.fhir_base,
            "access_token": token,
        }
