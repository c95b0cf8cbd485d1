"""Steps between routers, ports and subnets that several rules take."""

from __future__ import annotations

from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import records


def ports_of(router: records.Record, *types: str) -> list[records.Record]:
    """By the router's own record, which `port list --router` does not read."""
    return [
        link.parent(t.ports, 'port_id')
        for link in router.all(t.router_ports.c.router_id)
        if not types or link.port_type in types
    ]


def subnets_of(port: records.Record) -> list[records.Record]:
    addresses = port.all(t.addresses.c.port_id)
    return [address.parent(t.subnets, 'subnet_id') for address in addresses]


def holders_of(subnet: records.Record) -> list[records.Record]:
    addresses = subnet.all(t.addresses.c.subnet_id)
    found = (p for a in addresses for p in a.all(t.ports.c.id, 'port_id'))
    return records.unique(found)
