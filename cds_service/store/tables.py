"""The schema. A change here needs a migration; a test compares the two.

Times are seconds since 1970. No column holds chart content: patients, users and risk factors are
keyed hashes.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

cards = Table(
    "cards",
    metadata,
    Column("uuid", Text, primary_key=True),
    Column("made", BigInteger, nullable=False, index=True),
    Column("fate", Text, nullable=False),
    Column("issuer", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("service", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("silenceable", Boolean, nullable=False),
    Column("patient", LargeBinary, nullable=False),
    Column("viewer", LargeBinary),
    Column("factors", JSON, nullable=False),
    Column("suggestions", JSON, nullable=False),
    Column("guideline", Text, nullable=False),
    Column("rules_version", Text, nullable=False),
    Column("terminology_version", Text, nullable=False),
)

# A row is both the feedback and the silence that it began, so one idempotent insert does both.
feedback = Table(
    "feedback",
    metadata,
    Column("card", Text, primary_key=True),
    Column("outcome", Text, primary_key=True),
    Column("detail", Text, primary_key=True),
    Column("given", BigInteger, nullable=False, index=True),
    Column("patient", LargeBinary, nullable=False, index=True),
    Column("only_viewer", LargeBinary),
    Column("silent_until", BigInteger, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("expires", BigInteger, nullable=False, index=True),
    sqlite_with_rowid=False,
)

launches = Table(
    "launches",
    metadata,
    Column("key", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
    Column("expires", BigInteger, nullable=False, index=True),
)
