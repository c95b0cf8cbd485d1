"""This module writes to a table of ours in the transaction of a request.

The table may not exist yet, and the request must not fail for that.
"""

from __future__ import annotations

from typing import Any, Callable

from oslo_db import exception as db_exc
import sqlalchemy as sa

from neutron_consistency.db import conflicts


class OwnTable:
    def __init__(
        self, table: sa.Table, on_failure: Callable[[object], None]
    ) -> None:
        self._name, self._on_failure = table.name, on_failure
        self._exists = False

    def run(
        self, context: Any, work: Callable[..., object], *args: str
    ) -> object:
        """Return work(db, *args), or None if it failed."""
        # The session itself might flush, and raise Neutron's own errors here.
        db = context.session.connection()
        try:
            if db.dialect.name != 'postgresql':
                return work(db, *args)
            # We ask first, since oslo.db would log a traceback for each failed
            # try.
            if self._exists or db.dialect.has_table(db, self._name):
                self._exists = True
                # PostgreSQL aborts the transaction along with a statement.
                with db.begin_nested():
                    return work(db, *args)
            self._on_failure(f'There is no table {self._name}.')
        except (db_exc.DBDeadlock, db_exc.DBConnectionError):
            raise  # The transaction is lost, and Neutron starts it again.
        except Exception as error:
            if conflicts.ends_transaction(error):
                raise db_exc.DBDeadlock(error) from error
            self._on_failure(conflicts.cause(error))
        return None
