"""This module knows the errors which mean that another transaction won.

By the server's code: oslo.db does not know all of them, and knows none under
a mariadb:// URL.
"""

from __future__ import annotations

from oslo_db import exception as db_exc

_ROLLED_BACK = {
    1020,  # On MariaDB, the row has changed since the snapshot.
    1205,  # On MySQL, the wait for a lock was too long.
    1213,  # MySQL has a deadlock, or two Galera nodes conflict.
    '40001',  # On PostgreSQL, the row has changed since the snapshot.
    '40P01',  # PostgreSQL has a deadlock.
    '55P03',  # On PostgreSQL, the wait for a lock was too long.
}
_MYSQL_DUPLICATE = 1062


def cause(error: BaseException) -> BaseException:
    """Return the driver's own error, which quotes no statement."""
    inner = getattr(error, 'inner_exception', None) or error
    return getattr(inner, 'orig', None) or inner


def ends_transaction(error: BaseException) -> bool:
    return isinstance(error, db_exc.DBDeadlock) or _code(error) in _ROLLED_BACK


def is_lost_race(error: BaseException) -> bool:
    """Return whether the same transaction may succeed if it is run again."""
    return (
        ends_transaction(error)
        or isinstance(error, db_exc.DBDuplicateEntry)
        or _code(error) == _MYSQL_DUPLICATE
    )


def _code(error: BaseException) -> object:
    driver_error = cause(error)
    number = next((a for a in driver_error.args if isinstance(a, int)), None)
    return getattr(driver_error, 'pgcode', number)
