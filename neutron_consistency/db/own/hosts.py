"""Which hosts run the guards: a half-upgraded cluster still leaks."""

from __future__ import annotations

import datetime
from typing import NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import tables

_t = tables.hosts


class Host(NamedTuple):
    name: str
    version: str
    guards: list[str]


def announce(db: sql.Connection, host: Host) -> None:
    rows.put(
        db,
        _t,
        {'host': host.name},
        version=host.version,
        guards=','.join(host.guards),
        last_seen_at=clock.Now(),
    )


def known(db: sql.Connection) -> list[sql.Row]:
    return list(db.execute(sql.select(_t).order_by(_t.c.host)))


def purge(db: sql.Connection, unseen: datetime.datetime) -> None:
    db.execute(_t.delete().where(_t.c.last_seen_at < unseen))
