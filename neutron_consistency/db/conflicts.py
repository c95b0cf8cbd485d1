"""Errors which mean that another transaction came first.

By the server's code: oslo.db does not know all of them, and knows none under
a mariadb:// URL.
"""

from __future__ import annotations

from oslo_db import exception as db_exc

_ROLLED_BACK = {
    1020,  # MariaDB: the row has changed since the snapshot
    1205,  # MySQL: lock wait time-out
    1213,  # MySQL: deadlock, or a conflict between Galera nodes
    '40001',  # PostgreSQL: the row has changed since the snapshot
    '40P01',  # PostgreSQL: deadlock
    '55P03',  # PostgreSQL: lock wait time-out
}
_MYSQL_DUPLICATE = 1062


def cause(error: BaseException) -> BaseException:
    """The driver's own error, which quotes no statement."""
    inner = getattr(error, 'inner_exception', None) or error
    return getattr(inner, 'orig', None) or inner


def ends_transaction(error: BaseException) -> bool:
    return isinstance(error, db_exc.DBDeadlock) or _code(error) in _ROLLED_BACK


def is_lost_race(error: BaseException) -> bool:
    """Whether the same transaction may succeed if it is run again."""
    return (
        ends_transaction(error)
        or isinstance(error, db_exc.DBDuplicateEntry)
        or _code(error) == _MYSQL_DUPLICATE
    )


def _code(error: BaseException) -> object:
    driver_error = cause(error)
    number = next((a for a in driver_error.args if isinstance(a, int)), None)
    return getattr(driver_error, 'pgcode', number)
