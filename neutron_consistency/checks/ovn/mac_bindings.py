"""A router sends a public address to the MAC of its present owner.

A router keeps what it has learnt by ARP in the table MAC_Binding. Old releases
of OVN never forget it, so a reused address leads to its last owner.
"""

from __future__ import annotations

import collections
from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_TABLE, _COLUMNS = 'MAC_Binding', 'logical_port ip mac'


class StaleMacBinding(drift.OvnCheck):
    name = 'ovn-mac-binding-stale'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        drift.require_our_database(scan)
        # OVN is read first, so that no row is newer than its address's owner.
        rows = list(scan.cloud.ovn.south.walk(_TABLE, _COLUMNS))
        if not rows:
            return
        with scan.db.read() as db:
            gateways = {each.id: each for each in _gateways(db)}
            owners = _public_macs(db, list(gateways.values()))
        for row in rows:
            id = ovn.id_in(row.one('logical_port'), ovn.ROUTER_PORT_PREFIX)
            if gateway := gateways.get(id):
                address = addresses.canonical(row.one('ip'))
                macs = owners.get((gateway.network_id, address))
                if macs and row.one('mac').lower() not in macs:
                    yield self._report(gateway, row, address or '')

    def _report(self, gateway: sql.Row, row: Row, address: str) -> Finding:
        found = self.finding(
            (row.uuid,),
            f'Router {gateway.router_id} sends {address} to {row.one("mac")}, '
            f'which no longer has that address ({row}).',
            actions.RemoveFromSouth(removes=[row]),
            resource_id=gateway.router_id,
            repair_class=constants.APPROVAL,
            revision=row.one('mac'),
            network_id=gateway.network_id,
            ip_address=address,
            addresses=[address],
        )
        return found._replace(resource_type=kinds.ROUTER)


def _gateways(db: sql.Connection) -> list[sql.Row]:
    link, port = t.router_ports.c, t.ports.c
    query = sql.select(
        port.id, port.network_id, port.mac_address, link.router_id
    ).where(link.port_id == port.id, link.port_type == terms.GATEWAY)
    return list(db.execute(query))


def _public_macs(
    db: sql.Connection, gateways: list[sql.Row]
) -> dict[tuple[str, str | None], set[str]]:
    """Return the MACs that may answer for each public address on a network."""
    found: dict[tuple[str, str | None], set[str]] = collections.defaultdict(
        set
    )
    macs = {each.id: each.mac_address.lower() for each in gateways}
    held = t.addresses.c
    query = sql.select(held.port_id, held.network_id, held.ip_address)
    for id, network_id, address in paging.among(db, query, held.port_id, macs):
        found[network_id, addresses.canonical(address)].add(macs[id])
    of_router = paging.grouped(
        (each.router_id, macs[each.id]) for each in gateways
    )
    ip = t.floating_ips.c
    query = sql.select(
        ip.floating_network_id,
        ip.floating_ip_address,
        ip.router_id,
        t.ports.c.mac_address,
    ).where(t.ports.c.id == ip.floating_port_id, ip.router_id.isnot(None))
    # A distributed floating IP has its own MAC, and any other its gateway's.
    for network_id, address, router_id, mac in db.execute(query):
        if of_router[router_id]:
            found[network_id, address].update(
                [mac.lower(), *of_router[router_id]]
            )
    return found
