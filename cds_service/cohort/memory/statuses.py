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

_OTHER_WORDS = {
    "already done": "Reviewed",
    "does not apply": "The record is wrong",
    "declined": "Patient declines",
    "patient declined": "Patient declines",
    "contra-indicated": "Contraindicated",
}
"""How a card words an answer, and what staff are likely to type for one."""
_BY_REASON = {reason: status for status, reason in REASONS.items()}
_BY_FOLDED_WORDS = {status.casefold(): status for status in REASONS} | _OTHER_WORDS | _BY_REASON
_BY_REASON |= dict.fromkeys(("review", "spirometry"), "Review booked")  # accepted suggestions


def standard(typed: str) -> str:
    """Return the status as the drop-down spells it, or else as it was typed."""
    words = " ".join(typed.split())
    return _BY_FOLDED_WORDS.get(words.casefold().rstrip("."), words)


def status_for(reason: str) -> str:
    """Return the status that shows an answer to a card."""
    return _BY_REASON.get(reason, "Card dismissed")
