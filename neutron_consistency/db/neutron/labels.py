"""The names and hosts that are shown beside ids."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

NAMED = {'network': t.networks, 'subnet': t.subnets}


def database(db: sql.Connection) -> str:
    """Its name and host, with neither user nor password."""
    url = db.engine.url
    return f'database {url.database}' + (f' on {url.host}' if url.host else '')


def names(db: sql.Connection, kind: str, ids: list[str]) -> dict[str, str]:
    table = NAMED[kind]
    return _pairs(db, sql.select(table.c.id, table.c.name), table.c.id, ids)


def port_hosts(
    db: sql.Connection, ids: Iterable[str | None]
) -> dict[str, str]:
    """The host of each port's active binding."""
    query = sql.select(t.bindings.c.port_id, t.bindings.c.host).where(
        t.bindings.c.status == terms.ACTIVE
    )
    return _pairs(db, query, t.bindings.c.port_id, ids)


def _pairs(
    db: sql.Connection,
    query: sql.Query,
    key: sql.Column,
    ids: Iterable[str | None],
) -> dict[str, str]:
    wanted = sorted({id for id in ids if id})
    rows = db.execute(query.where(key.in_(wanted))) if wanted else ()
    return {id: value for id, value in rows if value}
