"""Which hosts run the guards: a half-upgraded cluster still leaks."""

from __future__ import annotations

import datetime
from typing import Any, NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db import tables

_t = tables.hosts


class Host(NamedTuple):
    name: str
    version: str
    guards: list[str]


def announce(db: Any, host: Host) -> None:
    rows.put(
        db,
        _t,
        {'host': host.name},
        version=host.version,
        guards=','.join(host.guards),
        last_seen_at=clock.Now(),
    )


def known(db: Any) -> list[Any]:
    return db.execute(sql.select(_t).order_by(_t.c.host)).fetchall()


def purge(db: Any, unseen: datetime.datetime) -> None:
    db.execute(_t.delete().where(_t.c.last_seen_at < unseen))
