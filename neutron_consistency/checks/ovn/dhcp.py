"""Each subnet with DHCP has one row of options, which say what it says."""

from __future__ import annotations

import collections
from typing import Collection, Iterator, NamedTuple

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import snapshot as snapshots
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import networks
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import subnets
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet

_COLUMNS = 'cidr options external_ids'
_NO_NAME_SERVER = {'0.0.0.0', '::'}


class _Wanted(NamedTuple):
    subnet: Subnet
    mtu: int
    name_servers: list[sql.Row]
    host_routes: list[sql.Row]


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    rows = _rows(snapshot, only)
    ids = snapshot.ids(t.subnets.c.id, only) | rows.keys()
    for batch in paging.batches(sorted(ids)):
        with snapshot.db.read() as db:
            found = subnets.by_id(db, batch)
            owners = networks.by_id(db, (s.network_id for s in found.values()))
            servers = paging.by_column(db, t.name_servers.c.subnet_id, batch)
            routes = paging.by_column(db, t.host_routes.c.subnet_id, batch)
        for id in batch:
            subnet, own = found.get(id), rows.get(id, [])
            if not (subnet and subnet.enable_dhcp):
                what = 'has no DHCP' if subnet else 'is gone'
                for row in own:
                    yield _resource(id, subnet).leftover(
                        row, f'{what}, but OVN still has its DHCP options'
                    )
            elif subnet.ipv6_address_mode != 'slaac':
                wanted = _Wanted(
                    subnet,
                    owners[subnet.network_id].mtu,
                    servers[id],
                    routes[id],
                )
                yield from _of_ports(snapshot, subnet, own)
                yield from _resource(id, subnet).isolated(
                    _of_subnet(snapshot, wanted, own)
                )


def _rows(
    snapshot: Snapshot, only: Collection[str] | None
) -> dict[str, list[Row]]:
    if only is not None and len(only) <= snapshots.FEW:
        clauses = (ovn.has_external_id('subnet_id', id) for id in only)
        searched = snapshot.north.search(ovn.DHCP, _COLUMNS, clauses)
        rows = (row for each in searched for row in each)
    else:
        rows = (row for row in snapshot.north.walk(ovn.DHCP, _COLUMNS))
    found = collections.defaultdict(list)
    for row in rows:
        id = row.external_ids.get('subnet_id', '')
        is_neutrons = ovn.REVISION in row.external_ids and text.is_uuid(id)
        if is_neutrons and (only is None or id in only):
            found[id].append(row)
    return found


def _resource(id: str, subnet: Subnet | None) -> fault.Resource:
    return fault.Resource(
        kinds.SUBNET,
        id,
        project_id=subnet.project_id if subnet else None,
        network_id=subnet.network_id if subnet else None,
        subnet_id=id,
    )


def _of_ports(
    snapshot: Snapshot, subnet: Subnet, own: list[Row]
) -> Iterator[Fault]:
    """Yield the copies of the subnet's row whose ports are gone."""
    copies = [
        (r.external_ids['port_id'], r)
        for r in own
        if 'port_id' in r.external_ids
    ]
    existing = snapshot.ids(t.ports.c.id, [id for id, _ in copies])
    for id, row in copies:
        if id not in existing:
            what = (
                f'still has DHCP options in OVN for port {id}, which is gone'
            )
            yield _resource(subnet.id, subnet).leftover(row, what)


def _of_subnet(
    snapshot: Snapshot, wanted: _Wanted, own: list[Row]
) -> Iterator[Fault]:
    subnet = wanted.subnet
    resource, key = (
        _resource(subnet.id, subnet),
        ovn_revisions.Key('subnets', subnet.id),
    )
    rows = [row for row in own if 'port_id' not in row.external_ids]
    if not rows:
        yield resource.fault(
            fault.MISSING,
            ovn.DHCP,
            'has no DHCP options in OVN, so its servers get no lease',
            actions.Rebuild(
                asks=[key],
                builds=BuiltRows.with_external_id(
                    ovn.DHCP, 'subnet_id', subnet.id, {'port_id': [None]}
                ),
            ),
        )
    elif len(rows) > 1:
        yield from _twins(snapshot, resource, rows, subnet.ip_version)
    elif wrong := fault.differences(*_fields(rows[0], wanted)):
        yield resource.fault(
            fault.DIFFERENT,
            ovn.DHCP,
            f'gives its servers wrong leases, since in OVN {wrong}',
            actions.Rewrite(rows[0], key),
        ).compared_with(rows[0], subnet.revision)


def _twins(
    snapshot: Snapshot, subnet: fault.Resource, rows: list[Row], version: int
) -> Iterator[Fault]:
    column = f'dhcpv{version}_options'
    clauses = ([column, 'includes', ovsdb.reference(r.uuid)] for r in rows)
    users = map(len, snapshot.north.search(ovn.PORT, '_uuid', clauses))
    ranked = sorted(zip(users, rows), key=lambda p: (-p[0], p[1].uuid))
    what = 'has its DHCP options twice in OVN, and only one copy is updated'
    for in_use, row in ranked[1:]:
        if in_use:
            yield subnet.kept(row, what, 'ports use both')
        else:
            yield subnet.leftover(row, what)


def _fields(row: Row, values: _Wanted) -> Iterator[fault.Field]:
    subnet, mtu, servers, routes = values
    yield 'the range', row.one('cidr'), subnet.cidr
    options = row.map('options')
    if not (options or subnet.gateway_ip):
        return  # OVN has no address to answer from.

    def words(option: str) -> set[str]:
        return set(options.get(option, '').strip('{}').split(', ')) - {''}

    # If the subnet has no name server, the configuration or the host decides.
    wanted = {server.address for server in servers}
    if wanted and wanted.isdisjoint(_NO_NAME_SERVER):
        yield 'the DNS list', words('dns_server'), wanted
    if subnet.ip_version == 4:
        yield 'the gateway', options.get('router'), subnet.gateway_ip or None
        yield 'the MTU', options.get('mtu'), str(mtu)
        wanted = {f'{route.destination},{route.nexthop}' for route in routes}
        implied = ('169.254.169.254/32,', f'0.0.0.0/0,{subnet.gateway_ip}')
        has = {
            route
            for route in words('classless_static_route')
            if route in wanted or not route.startswith(implied)
        }
        yield 'the route list', has, wanted
