"""Lets one worker scan at a time. That saves work; safety never needs it."""

from __future__ import annotations

import datetime

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import tables

_t = tables.leases
_NAME = 'scan'


def acquire(db: sql.Connection, holder: str, seconds: int) -> bool:
    """Take or renew the lease."""
    now = clock.now(db)
    values = {
        'holder': holder,
        'expires_at': now + datetime.timedelta(seconds=seconds),
    }
    if not rows.get(db, _t, name=_NAME):
        db.execute(_t.insert().values(name=_NAME, **values))
        return True
    free = sa.or_(_t.c.holder == holder, _t.c.expires_at < now)
    update = _t.update().where(sa.and_(_t.c.name == _NAME, free))
    return bool(db.execute(update.values(**values)).rowcount)
