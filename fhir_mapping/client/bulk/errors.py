"""What can go wrong in an export, and what the server says about it."""

import msgspec

from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.text import printable

_MAX_QUOTED = 300


class BulkError(Exception):
    """The export could not be done. The message is a plain cause, with no token."""


class Transient(BulkError):
    """A failure that another attempt may not meet."""


class ErrorReply(BulkError):
    """The server answered with an error. `said` is its own explanation, which may name patients."""

    def __init__(self, status: int, body: bytes = b"", retry_after: float | None = None) -> None:
        super().__init__(f"the server answered {status}")
        self.status = status
        self.retry_after = retry_after
        outcome = read_outcome(body) or Outcome()
        self.codes = {outcome.error, *(issue.code for issue in outcome.issue)}
        words = [outcome.error, outcome.error_description, *(i.text for i in outcome.issue)]
        self.said = "; ".join(filter(None, words))

    @property
    def explained(self) -> str:
        return f"{self} ({excerpt(self.said)})" if self.said else str(self)


class _Details(msgspec.Struct):
    text: str = ""


class Issue(msgspec.Struct):
    severity: str = "error"
    code: str = "unknown"
    diagnostics: str | None = None
    details: _Details | None = None

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.details.text if self.details else "", self.diagnostics]))


class Outcome(msgspec.Struct):
    """An OperationOutcome, or an OAuth error."""

    issue: list[Issue] = []
    error: str = ""
    error_description: str = ""


def read_outcome(body: bytes) -> Outcome | None:
    """Return the OperationOutcome, or None, since a gateway's error page need not be FHIR."""
    try:
        return msgspec.json.decode(body, type=Outcome)
    except NOT_JSON:
        return None


def excerpt(text: str) -> str:
    """A server's words, made short and safe for a terminal."""
    return printable(text[:_MAX_QUOTED]).strip()
