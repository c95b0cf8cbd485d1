"""This module reads each router of Neutron's beside its rows in OVN."""

from __future__ import annotations

from typing import Collection, Iterator, NamedTuple

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron import networks as network_records
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.routers import RouterPort
from neutron_consistency.db.neutron.subnets import Subnet

_COLUMNS = (
    'name enabled ports nat static_routes policies load_balancer options '
    'external_ids'
)
_PARTS = {
    'ports': (ovn.ROUTER_PORT, ''),
    'nat': (ovn.NAT, ''),
    'static_routes': (ovn.ROUTE, ''),
    'load_balancer': (ovn.BALANCER, 'name vips protocol external_ids'),
}
_ROUTERS_AT_ONCE = 200


def row_name(port: RouterPort) -> str:
    return ovn.ROUTER_PORT_PREFIX + port.port.id


def networks(port: RouterPort) -> set[str]:
    """Return the port's addresses with their prefix lengths, as OVN does."""
    return {f'{ip}/{s.cidr.partition("/")[2]}' for ip, s in port.addresses}


def ipv4(port: RouterPort) -> list[tuple[str, Subnet]]:
    return [(ip, subnet) for ip, subnet in port.addresses if ':' not in ip]


class Network(NamedTuple):
    mtu: int
    # A network of several segments has no type.
    type: str | None


class RouterRows(NamedTuple):
    resource: fault.Resource
    # This is None if Neutron no longer has the router.
    record: routers.Router | None
    # These ports are whole in Neutron. Other checks report the rest.
    ports: list[RouterPort]
    floating_ips: list[floating_ips.FloatingIp]
    # These are those ports' networks, and those floating IPs' MACs.
    networks: dict[str, Network]
    macs: dict[str, str]
    # OVN may have the router twice. The copy that is in use comes first.
    rows: list[Row]
    # These are the rows in each column of those.
    parts: dict[str, list[Row]]

    @property
    def in_neutron(self) -> routers.Router:
        assert self.record
        return self.record

    @property
    def row(self) -> Row | None:
        return self.rows[0] if self.rows else None

    @property
    def gateways(self) -> list[RouterPort]:
        return [port for port in self.ports if port.is_gateway]

    @property
    def subjects(self) -> list[Subject]:
        return writes.whole(kinds.ROUTER, self.resource.id)

    def row_of(self, port: RouterPort) -> Row | None:
        name = row_name(port)
        return next((r for r in self.parts['ports'] if r.name == name), None)

    def parts_of_gateways(self) -> list[Part]:
        """Select the rows that come and go with the router's gateways."""
        id = self.resource.id
        return [
            Part(ovn.ROUTE, {ovn.IS_GATEWAY: 'true'}),
            Part(ovn.NAT, {'type': 'snat'}),
            writes.named(ovn.CHASSIS_GROUP, ovn.NEUTRON_PREFIX + id),
            Part(ovn.ROUTER, columns=['options']),
        ]

    def write(self, *parts: Part) -> actions.OvnAction:
        """Return an action that writes routes or SNAT rows of the router."""
        is_there = any(part.existing for part in parts)
        kind = actions.Rewrite if is_there else actions.Rebuild
        return kind(actions.Stage.ROUTING, self.subjects, *parts)


def read(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[RouterRows]:
    """Yield all routers, or those with these ids or these floating IPs."""
    if only is not None:
        floating = snapshot.db.ask(floating_ips.by_id, only).values()
        only = {*only, *filter(None, (ip.router_id for ip in floating))}
    uuids = snapshot.by_id(ovn.ROUTER, only)
    ids = snapshot.ids(t.routers.c.id, only) | uuids.keys()
    for batch in paging.batches(sorted(ids), _ROUTERS_AT_ONCE):
        wanted = [uuid for id in batch for uuid in uuids.get(id, ())]
        found = {
            r.uuid: r for r in snapshot.north.get(ovn.ROUTER, _COLUMNS, wanted)
        }
        for column, (table, columns) in _PARTS.items():
            members = [
                u for w in wanted if w in found for u in found[w].all(column)
            ]
            found.update(
                (r.uuid, r)
                for r in snapshot.north.get(table, columns, members)
            )
        with snapshot.db.read() as db:
            in_neutron = list(_in_neutron(db, batch))
        for router in in_neutron:
            own = (found.get(u) for u in uuids.get(router.resource.id, ()))
            router.rows.extend(filter(None, own))
            router.rows.sort(
                key=lambda row: (-len(row.all('ports')), row.uuid)
            )
            for column in _PARTS:
                members = sorted(u for r in router.rows for u in r.all(column))
                router.parts[column] = [
                    found[u] for u in members if u in found
                ]
            yield router


def _in_neutron(db: sql.Connection, ids: list[str]) -> Iterator[RouterRows]:
    found = routers.by_id(db, ids)
    ips = records.among(db, floating_ips.find, t.floating_ips.c.router_id, ids)
    by_router = paging.grouped((ip.router_id, ip) for ip in ips)
    network_ids = {p.port.network_id for r in found.values() for p in r.ports}
    networks = _networks(db, network_ids)
    query = sql.select(t.ports.c.id, t.ports.c.mac_address)
    own = paging.among(
        db, query, t.ports.c.id, (ip.floating_port_id for ip in ips)
    )
    macs = {row.id: row.mac_address for row in own}
    for id in ids:
        resource, ports = fault.Resource(kinds.ROUTER, id), []
        if router := found.get(id):
            resource = resource._replace(
                revision=router.revision, project_id=router.project_id
            )
            ports = [port for port in router.ports if port.is_attached]
        yield RouterRows(
            resource, router, ports, by_router[id], networks, macs, [], {}
        )


def _networks(db: sql.Connection, ids: set[str]) -> dict[str, Network]:
    own = paging.by_column(db, t.segments.c.network_id, ids)
    return {
        id: Network(
            each.mtu, own[id][0].network_type if len(own[id]) == 1 else None
        )
        for id, each in network_records.by_id(db, ids).items()
    }
