"""This module reads port forwardings, in the same form for every release."""

from __future__ import annotations

from typing import NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t


class Forwarding(NamedTuple):
    id: str
    floatingip_id: str
    protocol: str
    outer_ports: range
    port_id: str
    address: str
    # There is one inner port for each outer port, or one for all of them.
    inner_ports: range

    def inner_port(self, outer: int) -> int:
        """Return the inner port to which that outer port is forwarded."""
        inner = self.inner_ports.start + outer - self.outer_ports.start
        return min(inner, self.inner_ports[-1])


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Forwarding]:
    """Return the port forwardings in the order of their outer ports."""
    query = sql.select(sa.literal_column('*')).select_from(t.port_forwardings)
    found = map(_from_row, db.execute(query.where(*conditions)))
    return sorted(found, key=lambda each: (each.outer_ports.start, each.id))


def _from_row(row: sql.Row) -> Forwarding:
    # Releases without port ranges keep ADDRESS:PORT in the column `socket`.
    if hasattr(row, 'socket'):
        address, _, port = row.socket.rpartition(':')
        outer, inner = [row.external_port] * 2, [int(port)] * 2
    else:
        address = row.internal_ip_address
        outer = [row.external_port_start, row.external_port_end]
        inner = [row.internal_port_start, row.internal_port_end]
    return Forwarding(
        row.id,
        row.floatingip_id.lower(),
        row.protocol,
        range(outer[0], outer[1] + 1),
        row.internal_neutron_port_id.lower(),
        address,
        range(inner[0], inner[1] + 1),
    )
