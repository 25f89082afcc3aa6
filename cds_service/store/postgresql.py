"""A PostgreSQL connection that gives up on a silent server.

`statement_timeout` needs a server that is running, and TCP's timeouts one that is unreachable. A
frozen server is neither, and would hold every thread for ever.
"""

from typing import Any

import psycopg


class ImpatientConnection(psycopg.Connection[Any]):
    patience: float | None = None

    def wait(self, *arguments: Any, **options: Any) -> Any:
        options.setdefault("timeout", self.patience)
        try:
            return super().wait(*arguments, **options)
        except psycopg.errors._WaitTimeout:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer within {self.patience} seconds") from None
