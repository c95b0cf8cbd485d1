"""This module reads what ovn-northd has made of the northbound rows."""

from __future__ import annotations

from typing import Iterable, NamedTuple

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.client import Ovn

BINDING = 'Port_Binding'
# The chassis that carries a gateway claims a row of this name.
GATEWAY_PREFIX = f'cr-{ovn.ROUTER_PORT_PREFIX}'
_FLOATING_ADDRESS = 'neutron:port_fip'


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
    found = client.south.search(BINDING, f'logical_port {columns}', clauses)
    return {row.one('logical_port'): row for rows in found for row in rows}


def backlog(client: Ovn, port_ids: Iterable[str]) -> Backlog:
    """Compare the counters, and these ports with their southbound twins.

    northd copies a port's labels, which name its revision and its floating IP.
    """
    asked, passed_on, _ = counters(client)
    clauses = (['name', '==', id] for id in port_ids)
    found = client.north.search(ovn.PORT, 'name external_ids', clauses)
    ports = {row.name: row.external_ids for rows in found for row in rows}
    twins = bindings(client, 'external_ids', ports)
    changed, addresses = set(), set()
    for id, twin in twins.items():
        labels, copied = ports[id], twin.external_ids
        if labels.get(ovn.REVISION) != copied.get(ovn.REVISION):
            changed.add(id)
        address = labels.get(_FLOATING_ADDRESS)
        if address and address != copied.get(_FLOATING_ADDRESS):
            addresses.add(address)
    return Backlog(
        passed_on + 1 if asked > passed_on else None,
        frozenset(changed),
        frozenset(ports.keys() - twins.keys()),
        frozenset(addresses),
    )
