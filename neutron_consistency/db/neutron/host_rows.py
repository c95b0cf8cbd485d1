"""The rows that a host's agent makes, and that can outlive it."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

ENDPOINTS = {
    kind: sa.table(
        f'ml2_{kind}_endpoints', *map(sa.column, ('ip_address', 'host', *more))
    )
    for kind, more in {'geneve': (), 'gre': (), 'vxlan': ('udp_port',)}.items()
}


def has_agent(host: str) -> sql.Condition:
    """Of any type, alive or not. MySQL ignores case, and so do we."""
    return sql.exists(t.agents, sa.func.lower(t.agents.c.host) == host.lower())
