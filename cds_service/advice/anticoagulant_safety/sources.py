"""Where the rules come from."""

from cds_service.advice.rule import Source

LABEL_TABLES = Source(
    "The US or EU label", "Label rules are from secondary copies; check the current label."
)
LABELS = Source("The labels")
NICE = Source("NICE NG196")
OUR_JUDGEMENT = Source("Our judgement")
ESC = Source("ESC 2024")
EMA = Source("EMA and the labels")
UK_HIGH_INR = Source("UK guidance")
EHRA = Source("EHRA and NHS guidance")
PINCER = Source("PINCER")
