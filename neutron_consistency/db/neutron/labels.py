"""The names and hosts that are shown beside ids."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t


def database(db: sql.Connection) -> str:
    """Its name and host, with neither user nor password."""
    url = db.engine.url
    return f'database {url.database}' + (f' on {url.host}' if url.host else '')


def port_hosts(
    db: sql.Connection, ids: Iterable[str | None]
) -> dict[str, str]:
    """The host of each port's active binding."""
    wanted = sorted(set(filter(None, ids)))
    query = sql.select(t.bindings.c.port_id, t.bindings.c.host).where(
        t.bindings.c.port_id.in_(wanted), t.bindings.c.status == terms.ACTIVE
    )
    return {id: host for id, host in db.execute(query) if host}
