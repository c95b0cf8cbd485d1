"""Find the rows of OVN that use an address or a VLAN."""

from __future__ import annotations

import collections
from typing import Iterator, NamedTuple

from neutron_consistency.actions import base
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import segment_ids
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t

_SAMPLE = 20
_LOCALNET = 'name type tag tag_request options'


class Holder(NamedTuple):
    row: Row
    description: str

    def __str__(self) -> str:
        return f'{self.description} ({self.row})'


def wrong_database(cloud: Cloud) -> str | None:
    """Return why the northbound database cannot be this cloud's, if so."""
    north = cloud.ovn.north
    networks = sql.select(t.networks.c.id)
    sample = cloud.db.fetch(networks.limit(_SAMPLE))
    if any(
        north.named(ovn.SWITCH, 'name', ovn.row_names(r.id for r in sample))
    ):
        return None
    switches = {ovn.id_in(r.name) for r in north.walk(ovn.SWITCH, 'name')}
    switches.discard(None)
    ours = {row.id for row in cloud.db.fetch(networks)}
    parts = {row.id for row in cloud.db.fetch(sql.select(t.segments.c.id))}
    if switches & (ours | parts) or not (switches or ours):
        return None
    if switches:
        return (
            "OVN's northbound database looks like another cloud's: none of "
            f'its {len(switches)} switch(es) is a network of this Neutron.'
        )
    return (
        "OVN's northbound database is empty: it has no switch for any of "
        f"Neutron's {len(ours)} network(s)."
    )


def segment_of(port: Row) -> segment_ids.SegmentId:
    tag, physnet = ovn.tag(port), port.map('options').get('network_name')
    return segment_ids.SegmentId('vlan' if tag else 'flat', physnet, tag)


class Holders:
    """It reads each network once, so make a new one for a fresh answer."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._networks: dict[str, dict[str, list[Holder]]] = {}
        self._is_proven = False

    def obstacle(self, action: base.Action) -> str | None:
        """Return why the action must wait for OVN, if it must."""
        if not self._cloud.ovn.is_enabled:
            return None
        with self._cloud.db.read() as db:
            claims = action.frees(db)
        try:
            for claim in claims:
                if holder := next(iter(self.of(claim)), None):
                    return (
                        f'OVN still uses {claim}. First remove or correct '
                        f'{holder}: see "check --check ovn-leftover".'
                    )
        except (exceptions.Unknown, exceptions.NotConfigured) as error:
            return f'OVN may still use what this would free. {error}'
        return None

    def of(self, claim: base.Claim) -> list[Holder]:
        """Return the rows that use the address or the VLAN.

        :raises Unknown: if OVN cannot tell.
        """
        if not self._is_proven and (why := wrong_database(self._cloud)):
            raise exceptions.Unknown(why)
        self._is_proven = True
        if isinstance(claim, segment_ids.SegmentId):
            localnets = self._cloud.ovn.north.select(
                ovn.PORT, _LOCALNET, ['type', '==', 'localnet']
            )
            return [
                Holder(row, f'localnet port {row.name}')
                for row in localnets
                if segment_of(row).folded() == claim.folded()
            ]
        if claim.network_id not in self._networks:
            found = collections.defaultdict(list)
            for holder in self._on(claim.network_id):
                for address in addresses.of_row(holder.row):
                    found[address].append(holder)
            self._networks[claim.network_id] = found
        address = addresses.canonical(claim.ip_address) or ''
        return [
            holder
            for holder in self._networks[claim.network_id].get(address, [])
            # Neutron removes a port's own row with the port.
            if not claim.port_id
            or holder.row.columns.get('name') != claim.port_id
        ]

    def _on(self, network_id: str) -> Iterator[Holder]:
        north, name = self._cloud.ovn.north, ovn.NEUTRON_PREFIX + network_id
        with self._cloud.db.read() as db:
            is_external = rows.get(
                db, t.external_networks, network_id=network_id
            )
            own = segments.of_networks(db, [network_id])
        # A VLAN segment may have a switch of its own.
        names = ovn.row_names([network_id, *(each.id for each in own)])
        for switch in north.named(ovn.SWITCH, 'ports', names):
            for row in north.get(
                ovn.PORT, 'name addresses', switch.all('ports')
            ):
                yield Holder(row, f'switch port {row.name}')
        here = ovn.has_external_id(ovn.NETWORK, name)
        for row in north.select(ovn.ROUTER_PORT, 'name networks', here):
            yield Holder(row, f'router port {row.name}')
        if not is_external:
            return
        for row in north.walk(ovn.NAT, 'external_ip logical_ip external_ids'):
            if row.external_ids.get(ovn.FLOATING_NETWORK) in (
                None,
                network_id,
            ):
                yield Holder(row, f'the NAT to {row.one("logical_ip")}')
        for row in north.walk(ovn.BALANCER, 'name vips'):
            yield Holder(row, f'load balancer {row.name}')
