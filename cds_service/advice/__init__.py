"""From predictors and scores to advice. Every surface calls `assess`, so they cannot disagree."""

from cds_service.advice.assessment import Assessment, assess, assess_live, present_moment

RULES_VERSION = "2"
"""Changes whenever a rule does, and is recorded with each card that is shown."""

__all__ = ["RULES_VERSION", "Assessment", "assess", "assess_live", "present_moment"]
