"""A router as Neutron has it, beside its rows in OVN."""

from __future__ import annotations

from typing import Any, Collection, Iterator, NamedTuple, Sequence

from neutron_consistency.actions.ovn import built_rows
from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.db.neutron.ovn_revisions import Mark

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


class Address(NamedTuple):
    ip: str
    subnet: Any

    @property
    def with_prefix(self) -> str:
        return f'{self.ip}/{self.subnet.cidr.partition("/")[2]}'


class Port(NamedTuple):
    id: str
    network_id: str
    mac: str
    is_gateway: bool
    addresses: list[Address]

    @property
    def name(self) -> str:
        return ovn.ROUTER_PORT_PREFIX + self.id

    @property
    def ipv4(self) -> list[Address]:
        return [each for each in self.addresses if ':' not in each.ip]


class Pair(NamedTuple):
    resource: fault.Resource
    # Neutron's rows.
    router: Any
    has_ecmp: bool
    ports: list[Port]
    routes: list[Any]
    floating_ips: list[Any]
    forwardings: dict[str, list[Any]]
    # OVN's: the one in use first, and then the rows in its columns.
    rows: list[Row]
    parts: dict[str, list[Row]]

    @property
    def row(self) -> Row | None:
        return self.rows[0] if self.rows else None

    @property
    def gateways(self) -> list[Port]:
        return [port for port in self.ports if port.is_gateway]

    def has(self, port: Port) -> bool:
        return any(row.name == port.name for row in self.parts['ports'])

    def add(self, column: str, **values: Any) -> actions.Correct:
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
        """A missing part that Neutron adds when it updates the router."""
        assert self.row
        rows, asks = [self.row], [Mark('routers', self.resource.id)]
        # A floating IP's row may have to refer to the new gateway's.
        for row in [] if has_gateway else self.parts['nat']:
            id = row.external_ids.get(ovn.FLOATING_IP)
            if id and any(ip.id == id for ip in self.floating_ips):
                rows.append(row)
                asks.append(Mark('floatingips', id))
        action = actions.Rebuild(
            *map(edits.outdate, rows),
            removes=removes,
            asks=asks,
            builds=builds,
        )
        ours = {(route.destination, route.nexthop) for route in self.routes}
        has_others = any(
            (row.one('ip_prefix'), row.one('nexthop')) not in ours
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


def read(look: Look, only: Collection[str] | None) -> Iterator[Pair]:
    """:param only: ids of routers, or of floating IPs on them."""
    if only is not None:
        with look.db.read() as db:
            floating = whole_rows.having(db, t.floating_ips.c.id, only)
            only = {*only, *(each.router_id for each in floating)} - {None}
    uuids = look.by_id(ovn.ROUTER, only)
    ids = look.ids(t.routers.c.id, only) | uuids.keys()
    for batch in paging.batches(sorted(ids), _ROUTERS_AT_ONCE):
        wanted = [uuid for id in batch for uuid in uuids.get(id, ())]
        found = {
            r.uuid: r for r in look.north.get(ovn.ROUTER, _COLUMNS, wanted)
        }
        for column, (table, columns) in _PARTS.items():
            members = [
                u for w in wanted if w in found for u in found[w].all(column)
            ]
            found.update(
                (r.uuid, r) for r in look.north.get(table, columns, members)
            )
        with look.db.read() as db:
            pairs = list(_in_neutron(db, batch))
        for pair in pairs:
            own = (found.get(u) for u in uuids.get(pair.resource.id, ()))
            pair.rows.extend(filter(None, own))
            pair.rows.sort(key=lambda row: (-len(row.all('ports')), row.uuid))
            for column in _PARTS:
                members = sorted(u for r in pair.rows for u in r.all(column))
                pair.parts[column] = [found[u] for u in members if u in found]
            yield pair


def _in_neutron(db: sql.Connection, ids: list[str]) -> Iterator[Pair]:
    routers = {r.id: r for r in whole_rows.having(db, t.routers.c.id, ids)}
    revisions = ovn_revisions.current(db, t.routers, ids)
    modes = whole_rows.grouped(db, t.router_modes.c.router_id, ids)
    routes = whole_rows.grouped(db, t.routes.c.router_id, ids)
    floating = whole_rows.grouped(db, t.floating_ips.c.router_id, ids)
    forwardings = whole_rows.grouped(
        db,
        t.port_forwardings.c.floatingip_id,
        [each.id for rows in floating.values() for each in rows],
    )
    ports = _ports(db, ids)
    for id in ids:
        router = routers.get(id)
        yield Pair(
            fault.Resource(
                'router', id, revisions.get(id), router and router.project_id
            ),
            router,
            any(getattr(m, 'enable_default_route_ecmp', 0) for m in modes[id]),
            ports[id],
            routes[id],
            floating[id],
            forwardings,
            [],
            {},
        )


def _ports(db: sql.Connection, router_ids: list[str]) -> dict[str, list[Port]]:
    """Those that are whole in Neutron. Other checks report the rest."""
    links = list(whole_rows.having(db, t.router_ports.c.router_id, router_ids))
    ids = [link.port_id for link in links]
    ports = {
        port.id: port for port in whole_rows.having(db, t.ports.c.id, ids)
    }
    addresses = whole_rows.grouped(db, t.addresses.c.port_id, ids)
    subnet_ids = {a.subnet_id for rows in addresses.values() for a in rows}
    subnets = {
        s.id: s for s in whole_rows.having(db, t.subnets.c.id, subnet_ids)
    }
    found: dict[str, list[Port]] = {id: [] for id in router_ids}
    for link in sorted(links, key=lambda link: link.port_id):
        port = ports.get(link.port_id)
        if (
            port
            and port.device_id == link.router_id
            and port.device_owner in (*terms.INTERFACE_OWNERS, terms.GATEWAY)
        ):
            own = [
                Address(each.ip_address, subnets[each.subnet_id])
                for each in addresses[port.id]
                if each.subnet_id in subnets
            ]
            is_gateway = port.device_owner == terms.GATEWAY
            found[link.router_id].append(
                Port(
                    port.id, port.network_id, port.mac_address, is_gateway, own
                )
            )
    return found
