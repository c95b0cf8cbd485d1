"""This module reads each router of Neutron's beside its rows in OVN."""

from __future__ import annotations

from typing import Any, Collection, Iterator, NamedTuple, Sequence

from neutron_consistency.actions.ovn import built_rows
from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.routers import RouterPort
from neutron_consistency.db.neutron.subnets import Subnet

_COLUMNS = (
    'name enabled ports nat static_routes policies load_balancer external_ids'
)
# Routes and NAT rows are read whole, since only equal rows are duplicates.
_PARTS = {
    'ports': (ovn.ROUTER_PORT, 'name mac networks external_ids'),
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


class RouterRows(NamedTuple):
    resource: fault.Resource
    # This is None if Neutron no longer has the router.
    record: routers.Router | None
    # These ports are whole in Neutron. Other checks report the rest.
    ports: list[RouterPort]
    floating_ips: list[floating_ips.FloatingIp]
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

    def has(self, port: RouterPort) -> bool:
        return any(row.name == row_name(port) for row in self.parts['ports'])

    def add(self, column: str, **values: Any) -> actions.Correct:
        """Return an action that adds a row to that column of the router."""
        if not self.row:
            return actions.Correct(needs='its router')
        asks = values.pop('asks', ())
        added = edits.add(self.row, column, _PARTS[column][0], **values)
        return actions.Correct(*added, relies_on=[self.row], asks=asks)

    def built(self, **parts: built_rows.Pattern) -> built_rows.BuiltRows:
        name = ovn.NEUTRON_PREFIX + self.resource.id
        return built_rows.BuiltRows.named(ovn.ROUTER, name, **parts)

    def rebuild(
        self,
        key: str,
        predicate: str,
        builds: built_rows.BuiltRows,
        removes: Sequence[Row] = (),
        has_gateway: bool = True,
    ) -> fault.Fault:
        """Return the fault of a part that an update of the router adds."""
        assert self.row
        rows, asks = (
            [self.row],
            [ovn_revisions.Key('routers', self.resource.id)],
        )
        # A floating IP's row may have to refer to the new gateway's.
        for row in [] if has_gateway else self.parts['nat']:
            id = row.external_ids.get(ovn.FLOATING_IP)
            if id and any(ip.id == id for ip in self.floating_ips):
                rows.append(row)
                asks.append(ovn_revisions.Key('floatingips', id))
        action = actions.Rebuild(
            *map(edits.outdate, rows),
            removes=removes,
            asks=asks,
            builds=builds,
        )
        has_others = any(
            (row.one('ip_prefix'), row.one('nexthop'))
            not in self.in_neutron.routes
            and row.external_ids.keys().isdisjoint(
                [ovn.IS_GATEWAY, ovn.IS_ROUTE]
            )
            for row in self.parts['static_routes']
        )
        warning = (
            'the router has routes that Neutron does not know, and an old '
            'Neutron removes those at each update'
        )
        found = self.resource.fault(fault.MISSING, key, predicate, action)
        return found._replace(warning=warning if has_others else None)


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
    for id in ids:
        resource, ports = fault.Resource(kinds.ROUTER, id), []
        if router := found.get(id):
            resource = resource._replace(
                revision=router.revision, project_id=router.project_id
            )
            ports = [port for port in router.ports if port.is_attached]
        yield RouterRows(resource, router, ports, by_router[id], [], {})
