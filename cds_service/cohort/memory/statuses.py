"""The statuses that staff can give a row. Each is one of the answers that a card takes."""

REASONS = {
    "Reviewed": "action-completed",
    "Patient declines": "patient-refuses",
    "Contraindicated": "patient-contraindication",
    "Risks outweigh the benefit": "risk-benefit-ratio",
    "The record is wrong": "patient-ineligible",
    "Not my patient": "inappropriate-recipient",
    "Review booked": "accepted",
    "Not now": "limited-time",
}
"""Each status, with its key in the setting `silence_days`."""

_BY_FOLDED_STATUS = {status.casefold(): status for status in REASONS}
_BY_REASON = {reason: status for status, reason in REASONS.items()}
_BY_REASON |= dict.fromkeys(("review", "spirometry"), "Review booked")  # accepted suggestions


def standard(typed: str) -> str:
    """Return the status as the drop-down spells it, or else as it was typed."""
    words = " ".join(typed.split())
    return _BY_FOLDED_STATUS.get(words.casefold(), words)


def status_for(reason: str) -> str:
    """Return the status that shows an answer to a card."""
    return _BY_REASON.get(reason, "Card dismissed")
