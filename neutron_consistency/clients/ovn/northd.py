"""This module reads what ovn-northd has made of the northbound rows."""

from __future__ import annotations

from typing import Iterable, NamedTuple

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.client import Ovn

# The chassis that carries a gateway claims a row of this name.
GATEWAY_PREFIX = f'cr-{ovn.ROUTER_PORT_PREFIX}'


class Counters(NamedTuple):
    # Neutron raises this one whenever somebody lists its agents.
    asked: int = 0
    # This is the value that northd has passed on to the chassis.
    passed_on: int = 0
    has_run: bool = False


class Backlog(NamedTuple):
    """This is what the southbound database still lacks."""

    counter: int | None
    changed_ports: frozenset[str]
    new_ports: frozenset[str]
    floating_addresses: frozenset[str]

    def __bool__(self) -> bool:
        return any(self)

    def still(self, later: Backlog) -> Backlog:
        """Return the part that a later reading has too."""
        return Backlog(
            self.counter if self.counter == later.counter else None,
            self.changed_ports & later.changed_ports,
            self.new_ports & later.new_ports,
            self.floating_addresses & later.floating_addresses,
        )


def counters(client: Ovn) -> Counters:
    for row in client.north.select('NB_Global', 'nb_cfg sb_cfg options'):
        # northd chooses this prefix when it first runs.
        has_run = 'mac_prefix' in row.map('options')
        return Counters(row.one('nb_cfg'), row.one('sb_cfg'), has_run)
    return Counters()


def bindings(
    client: Ovn, columns: str, names: Iterable[str]
) -> dict[str, ovsdb.Row]:
    """Return the southbound rows of these ports, by name."""
    clauses = (['logical_port', '==', name] for name in names)
    found = client.south.any_of(
        ovn.BINDING, f'logical_port {columns}', clauses
    )
    return {row.one('logical_port'): row for row in found}


def claimed(client: Ovn, name: str | None = None) -> set[str]:
    """Return the ports that a chassis has up: all, or only the named one."""
    south = client.south
    is_up: list[ovsdb.Clause] = [['chassis', '!=', ovsdb.set_of([])]]
    # Old releases of OVN call a port up as soon as a chassis claims it.
    if 'up' in south.tables[ovn.BINDING]['columns']:
        is_up.append(['up', '==', True])
    if name:
        is_up.append(['logical_port', '==', name])
    rows = south.select(ovn.BINDING, 'logical_port', *is_up)
    return {row.one('logical_port') for row in rows}


def backlog(client: Ovn, port_ids: set[str]) -> Backlog:
    """Compare the counters, and these ports with their southbound twins.

    northd copies a port's labels, which name its revision and its floating IP.
    """
    asked, passed_on, _ = counters(client)
    found = client.north.named(ovn.PORT, 'external_ids', port_ids)
    ports = {row.name: row.external_ids for row in found}
    twins = bindings(client, 'external_ids', ports)
    changed, addresses = set(), set()
    for id, twin in twins.items():
        labels, copied = ports[id], twin.external_ids
        if labels.get(ovn.REVISION) != copied.get(ovn.REVISION):
            changed.add(id)
        address = labels.get(ovn.PORT_FLOATING_IP)
        if address and address != copied.get(ovn.PORT_FLOATING_IP):
            addresses.add(address)
    return Backlog(
        passed_on + 1 if asked > passed_on else None,
        frozenset(changed),
        frozenset(ports.keys() - twins.keys()),
        frozenset(addresses),
    )
