"""A port forwarding, in the same form for every release."""

from __future__ import annotations

from typing import NamedTuple

from neutron_consistency.compat import sql


class Forwarding(NamedTuple):
    protocol: str
    outer_ports: range
    port_id: str
    address: str
    # As many as the outer ones, or one for them all.
    inner_ports: range

    def inner_port(self, outer: int) -> int:
        inner = self.inner_ports.start + outer - self.outer_ports.start
        return min(inner, self.inner_ports[-1])


def from_row(row: sql.Row) -> Forwarding:
    """:param row: with every column."""
    if hasattr(row, 'socket'):  # before there were ranges
        address, _, port = row.socket.rpartition(':')
        outer, inner = [row.external_port] * 2, [int(port)] * 2
    else:
        address = row.internal_ip_address
        outer = [row.external_port_start, row.external_port_end]
        inner = [row.internal_port_start, row.internal_port_end]
    return Forwarding(
        row.protocol,
        range(outer[0], outer[1] + 1),
        row.internal_neutron_port_id,
        address,
        range(inner[0], inner[1] + 1),
    )
