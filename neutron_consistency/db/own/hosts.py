"""Which hosts run the guards: a half-upgraded cluster still leaks."""

from __future__ import annotations

import datetime
from typing import NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import tables

_t = tables.hosts
_STOPPED = 'stopped (see the log)'


class Host(NamedTuple):
    name: str
    version: str
    guards: list[str]  # names, then notes; no comma, 255 characters in all


def announce(
    db: sql.Connection, host: Host, bulk_guard_works: bool | None = None
) -> None:
    """:param bulk_guard_works: known only to a process that served a bulk.

    Every other process of the host keeps the last answer.
    """
    if bulk_guard_works is None:
        stored = rows.take(db, _t, _t.c.host == host.name)
        bulk_guard_works = not any(_STOPPED in row['guards'] for row in stored)
    guards = host.guards if bulk_guard_works else _without_bulk(host.guards)
    rows.put(
        db,
        _t,
        {'host': host.name},
        version=host.version,
        guards=','.join(guards),
        last_seen_at=clock.Now(),
    )


def _without_bulk(guards: list[str]) -> list[str]:
    stopped = [name for name in guards if name in ('bulk-ports', 'fence')]
    note = [f'{_STOPPED}: {" ".join(stopped)}'] if stopped else []
    return [name for name in guards if name not in stopped] + note


def known(db: sql.Connection) -> list[sql.Row]:
    return list(db.execute(sql.select(_t).order_by(_t.c.host)))


def purge(db: sql.Connection, unseen: datetime.datetime) -> None:
    db.execute(_t.delete().where(_t.c.last_seen_at < unseen))
