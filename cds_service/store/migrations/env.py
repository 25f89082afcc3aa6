"""Alembic runs this, on the connection that `cds_service.store.schema.upgrade` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
