"""Where the rules come from."""

from cds_service.advice.rule import Source

LABEL_TABLES = Source(
    "The US or EU label", "Label rules are from secondary copies; check the current label."
)
LABELS = Source("The labels")
NICE = Source("NICE NG196")
OUR_JUDGEMENT = Source("Our judgement")
