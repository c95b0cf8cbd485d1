"""Each host that has ports has a live chassis, with the bridges they need."""

from __future__ import annotations

import collections
from typing import Iterable, Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.ovn import chassis as ovn_chassis
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.chassis import Chassis
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_binding, _level = t.bindings.c, t.levels.c
# ovn-controller plugs such a port in, on the host of its binding.
_IS_OVNS = sa.and_(
    _binding.status == terms.ACTIVE,
    _binding.vnic_type == 'normal',
    _level.port_id == _binding.port_id,
    _level.host == _binding.host,
    _level.driver == 'ovn',
)
_IS_A_GUESTS = sa.and_(
    t.ports.c.id == _binding.port_id,
    ~t.ports.c.device_owner.startswith(terms.OF_NEUTRON),
)


class HostDown(drift.OvnCheck):
    name = 'ovn-host-down'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        drift.require_our_database(scan)
        chassis = _every(scan)
        dead = {each.host: each for each in chassis if not each.is_alive}
        alive = [each.host for each in chassis if each.is_alive]
        query = sql.select(_binding.host, sa.func.count()).where(
            _binding.host.notin_(alive), _IS_OVNS, _IS_A_GUESTS
        )
        for host, count in scan.db.fetch(query.group_by(_binding.host)):
            why = 'has no chassis'
            if host in dead:
                why = f'has a dead chassis, {dead[host].last_heard}'
            yield self.finding(
                (host,),
                f'Host {host} {why}, and has {text.counted(count, "port")}. '
                'Start ovn-controller there. If the host is lost, evacuate '
                'its servers.',
                resource_id=host,
            )._replace(resource_type='host')


class _Need(NamedTuple):
    """A port or a floating IP needs the chassis to reach a network."""

    chassis: Chassis
    network_id: str
    noun: str


class MappingMissing(drift.OvnCheck):
    name = 'ovn-bridge-mapping-missing'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        drift.require_our_database(scan)
        alive = [each for each in _every(scan) if each.is_alive]
        needs = [*_of_gateways(scan, alive), *_of_floating_ips(scan, alive)]
        needs += _of_ports(scan, alive)
        physnets = scan.db.ask(_physnets, {each.network_id for each in needs})
        unmet = paging.grouped(
            ((each.chassis, ' or '.join(sorted(names))), each)
            for each in needs
            if (names := physnets.get(each.network_id))
            and names.isdisjoint(each.chassis.physnets)
        )
        for (chassis, physnet), own in unmet.items():
            counts = collections.Counter(each.noun for each in own).items()
            cut_off = ', '.join(text.counted(n, noun) for noun, n in counts)
            yield self.finding(
                (chassis.name, physnet),
                f'The chassis of {chassis.host} has no bridge for physical '
                f'network {physnet}, which cuts off {cut_off}. Add it to '
                'external_ids:ovn-bridge-mappings in Open vSwitch there.',
                resource_id=chassis.host,
                touches=[each.network_id for each in own],
            )._replace(resource_type='host')


def _every(scan: base.Scan) -> list[Chassis]:
    return scan.once('chassis', lambda: ovn_chassis.every(scan.cloud.ovn))


def _of_gateways(scan: base.Scan, alive: list[Chassis]) -> Iterator[_Need]:
    """Yield a need for each gateway, of the chassis that carries it now."""
    by_uuid = {each.uuid: each for each in alive}
    claimed = {
        ovn.id_in(row.one('logical_port'), northd.GATEWAY_PREFIX): chassis
        for row in scan.cloud.ovn.south.select(
            ovn.BINDING,
            'logical_port chassis',
            ['type', '==', 'chassisredirect'],
        )
        if (chassis := by_uuid.get(row.one('chassis')))
    }
    query = sql.select(t.ports.c.id, t.ports.c.network_id).where(
        t.router_ports.c.port_id == t.ports.c.id,
        t.router_ports.c.port_type == terms.GATEWAY,
    )
    for id, network_id in scan.db.fetch(query):
        if id in claimed:
            yield _Need(claimed[id], network_id, 'gateway')


def _of_floating_ips(scan: base.Scan, alive: list[Chassis]) -> Iterator[_Need]:
    """A distributed floating IP leaves by the host of its own port."""
    by_host, ip = {each.host: each for each in alive}, t.floating_ips.c
    has_mac = ['external_mac', '!=', ovsdb.set_of([])]
    rows = scan.cloud.ovn.north.select(ovn.NAT, 'external_ids', has_mac)
    ids = filter(None, (r.external_ids.get(ovn.FLOATING_IP) for r in rows))
    query = sql.select(_binding.host, ip.floating_network_id)
    query = query.where(ip.fixed_port_id == _binding.port_id, _IS_OVNS)
    with scan.db.read() as db:
        found = list(paging.among(db, query, ip.id, ids))
    for host, network_id in found:
        if host in by_host:
            yield _Need(by_host[host], network_id, 'distributed floating IP')


def _of_ports(scan: base.Scan, alive: list[Chassis]) -> Iterator[_Need]:
    by_host, segment = {each.host: each for each in alive}, t.segments.c
    query = sql.select(_binding.host, segment.network_id).where(
        segment.physical_network.isnot(None),
        segment.id == _level.segment_id,
        _IS_OVNS,
        _IS_A_GUESTS,
    )
    for host, network_id in scan.db.fetch(query):
        if host in by_host:
            yield _Need(by_host[host], network_id, 'port')


def _physnets(db: sql.Connection, ids: Iterable[str]) -> dict[str, set[str]]:
    """Return them by network, but none for a network that has a tunnel."""
    found = segments.of_networks(db, ids)
    names = paging.grouped(
        (each.network_id, each.physical_network or '') for each in found
    )
    return {id: set(own) for id, own in names.items() if all(own)}
