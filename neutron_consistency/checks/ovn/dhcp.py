"""Each subnet with DHCP has one row of options, which say what it says."""

from __future__ import annotations

import collections
from typing import Any, Collection, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import look as looking
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.db.neutron.ovn_revisions import Mark

_COLUMNS = 'cidr options external_ids'
_NO_NAME_SERVER = {'0.0.0.0', '::'}


def faults(look: Look, only: Collection[str] | None) -> Iterator[Fault]:
    rows = _rows(look, only)
    ids = look.ids(t.subnets.c.id, only) | rows.keys()
    for batch in paging.batches(sorted(ids)):
        with look.db.read() as db:
            subnets = {
                s.id: s for s in whole_rows.having(db, t.subnets.c.id, batch)
            }
            networks = {s.network_id for s in subnets.values()}
            mtus = {
                n.id: n.mtu
                for n in whole_rows.having(db, t.networks.c.id, networks)
            }
            servers = whole_rows.grouped(db, t.name_servers.c.subnet_id, batch)
            routes = whole_rows.grouped(db, t.host_routes.c.subnet_id, batch)
        for id in batch:
            subnet, own = subnets.get(id), rows.get(id, [])
            if not (subnet and subnet.enable_dhcp):
                what = 'has no DHCP' if subnet else 'is gone'
                for row in own:
                    yield _resource(id, subnet).leftover(
                        row, f'{what}, but OVN still has its DHCP options'
                    )
            elif subnet.ipv6_address_mode != 'slaac':
                mtu = mtus[subnet.network_id]
                yield from _of_ports(look, subnet, own)
                yield from _of_subnet(
                    look, subnet, own, mtu, servers[id], routes[id]
                )


def _rows(look: Look, only: Collection[str] | None) -> dict[str, list[Row]]:
    if only is not None and len(only) <= looking.FEW:
        clauses = (ovn.has_external_id('subnet_id', id) for id in only)
        searched = look.north.search(ovn.DHCP, _COLUMNS, clauses)
        rows = (row for each in searched for row in each)
    else:
        rows = (row for row in look.north.walk(ovn.DHCP, _COLUMNS))
    found = collections.defaultdict(list)
    for row in rows:
        labels = row.external_ids
        id = labels.get('subnet_id', '')
        is_neutrons = ovn.REVISION in labels and text.is_uuid(id)
        if is_neutrons and (only is None or id in only):
            found[id].append(row)
    return found


def _resource(id: str, subnet: Any) -> fault.Resource:
    return fault.Resource(
        'subnet',
        id,
        project_id=subnet and subnet.project_id,
        network_id=subnet and subnet.network_id,
        subnet_id=id,
    )


def _of_ports(look: Look, subnet: Any, own: list[Row]) -> Iterator[Fault]:
    """A port with options of its own has a copy of its subnet's row."""
    copies = [
        (r.external_ids['port_id'], r)
        for r in own
        if 'port_id' in r.external_ids
    ]
    existing = look.ids(t.ports.c.id, [id for id, _ in copies])
    for id, row in copies:
        if id not in existing:
            what = (
                f'still has DHCP options in OVN for port {id}, which is gone'
            )
            yield _resource(subnet.id, subnet).leftover(row, what)


def _of_subnet(
    look: Look,
    subnet: Any,
    own: list[Row],
    mtu: int,
    servers: list[Any],
    routes: list[Any],
) -> Iterator[Fault]:
    resource, mark = _resource(subnet.id, subnet), Mark('subnets', subnet.id)
    rows = [row for row in own if 'port_id' not in row.external_ids]
    if not rows:
        yield resource.fault(
            fault.MISSING,
            ovn.DHCP,
            'has no DHCP options in OVN, so its servers get no lease',
            actions.Rebuild(
                asks=[mark],
                builds=BuiltRows.labelled(
                    ovn.DHCP, 'subnet_id', subnet.id, {'port_id': [None]}
                ),
            ),
        )
    elif len(rows) > 1:
        yield from _twins(look, resource, rows, subnet.ip_version)
    elif wrong := fault.differences(
        *_fields(rows[0], subnet, mtu, servers, routes)
    ):
        yield resource.fault(
            fault.DIFFERENT,
            ovn.DHCP,
            f'gives its servers wrong leases, since in OVN {wrong}',
            actions.Rewrite(rows[0], mark),
        )


def _twins(
    look: Look, subnet: fault.Resource, rows: list[Row], version: int
) -> Iterator[Fault]:
    column = f'dhcpv{version}_options'
    clauses = ([column, 'includes', ovsdb.reference(r.uuid)] for r in rows)
    users = map(len, look.north.search(ovn.PORT, '_uuid', clauses))
    ranked = sorted(zip(users, rows), key=lambda p: (-p[0], p[1].uuid))
    what = 'has its DHCP options twice in OVN, and only one copy is updated'
    for in_use, row in ranked[1:]:
        if in_use:
            yield subnet.kept(row, what, 'ports use both')
        else:
            yield subnet.leftover(row, what)


def _fields(
    row: Row, subnet: Any, mtu: int, servers: list[Any], routes: list[Any]
) -> Iterator[fault.Field]:
    yield 'the range', row.one('cidr'), subnet.cidr
    options = row.map('options')
    if not (options or subnet.gateway_ip):
        return  # OVN has no address to answer from

    def words(option: str) -> set[str]:
        return set(options.get(option, '').strip('{}').split(', ')) - {''}

    # Without any, the configuration or the host decides.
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
