"""Each subnet with DHCP has one row of options, which say what it says."""

from __future__ import annotations

import collections
from typing import Collection, Iterator, NamedTuple

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import port_dhcp
from neutron_consistency.checks.ovn import wanted_ports
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import ovn_rows
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import networks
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
    # The metadata port has these addresses in the subnet.
    metadata: list[str]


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
            metadata = _metadata_addresses(db, batch)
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
                    metadata[id]
                    if snapshot.conf.ovn.ovn_metadata_enabled
                    else [],
                )
                yield from _of_ports(snapshot, subnet, own)
                yield from _resource(id, subnet).isolated(
                    _of_subnet(snapshot, wanted, own)
                )


def _metadata_addresses(
    db: sql.Connection, ids: list[str]
) -> dict[str, list[str]]:
    held, port = t.addresses.c, t.ports.c
    named = [
        metadata_ports.device_id(id)
        for (id,) in db.execute(
            sql.select(t.subnets.c.network_id).where(t.subnets.c.id.in_(ids))
        )
    ]
    is_old = ovn_rows.has(ovn_rows.METADATA_AS_DHCP)
    query = sql.select(held.subnet_id, held.ip_address).where(
        held.port_id == port.id,
        port.device_id.in_(named),
        port.device_owner == (terms.DHCP if is_old else terms.OVN_METADATA),
    )
    return paging.grouped((id, address) for id, address in db.execute(query))


def _rows(
    snapshot: Snapshot, only: Collection[str] | None
) -> dict[str, list[Row]]:
    found = collections.defaultdict(list)
    for row in snapshot.labelled(ovn.DHCP, _COLUMNS, 'subnet_id', only):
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
    resource = _resource(subnet.id, subnet)
    subjects = writes.whole(kinds.SUBNET, subnet.id)
    rows = [row for row in own if 'port_id' not in row.external_ids]
    if not rows:
        yield resource.fault(
            fault.MISSING,
            ovn.DHCP,
            'has no DHCP options in OVN, so its servers get no lease',
            actions.RebuildDhcp(
                actions.Stage.CONTENT, subjects, Part(ovn.DHCP)
            ).serving(
                _without_lease(snapshot, subnet),
                port_dhcp.column(subnet.ip_version),
            ),
        )
    elif len(rows) > 1:
        yield from _twins(snapshot, resource, rows, subnet.ip_version)
    elif wrong := fault.differences(*_fields(rows[0], wanted)):
        yield resource.fault(
            fault.DIFFERENT,
            ovn.DHCP,
            f'gives its servers wrong leases, since in OVN {wrong}',
            actions.Rewrite(
                actions.Stage.CONTENT,
                subjects,
                Part(ovn.DHCP, existing=rows[0]),
            ),
        ).compared_with(rows[0], subnet.revision)


def _without_lease(snapshot: Snapshot, subnet: Subnet) -> list[Row]:
    """Return the switch ports that are to get the subnet's new options.

    A port that may have options of its own gets a finding of its own.
    """
    id, column = subnet.network_id, port_dhcp.column(subnet.ip_version)
    users = {
        port.id
        for port in snapshot.db.ask(wanted_ports.of_networks, [id], None)[id]
        if subnet.id in dict(port.addresses)
        and not port.is_bare_metal
        and port_dhcp.own_options(snapshot, port, subnet.ip_version) == {}
    }
    switches = snapshot.north.named(ovn.SWITCH, 'ports', ovn.row_names([id]))
    uuids = [uuid for switch in switches for uuid in switch.all('ports')]
    rows = snapshot.north.get(ovn.PORT, f'name {column}', uuids)
    return [r for r in rows if r.name in users and not r.all(column)]


def _twins(
    snapshot: Snapshot, subnet: fault.Resource, rows: list[Row], version: int
) -> Iterator[Fault]:
    column = port_dhcp.column(version)
    users = (len(snapshot.north.holders(ovn.PORT, column, r)) for r in rows)
    ranked = sorted(zip(users, rows), key=lambda p: (-p[0], p[1].uuid))
    what = 'has its DHCP options twice in OVN, and only one copy is updated'
    for in_use, row in ranked[1:]:
        if in_use:
            yield subnet.kept(row, what, 'ports use both')
        else:
            yield subnet.leftover(row, what)


def _fields(row: Row, values: _Wanted) -> Iterator[fault.Field]:
    subnet, mtu, servers, routes, metadata = values
    yield 'the range', row.one('cidr'), subnet.cidr
    options = row.map('options')
    if subnet.ip_version == 4 and not (
        options or subnet.gateway_ip or metadata
    ):
        return  # OVN has no address to answer from.

    def words(option: str) -> set[str]:
        return set(options.get(option, '').strip('{}').split(', ')) - {''}

    # If the subnet has no name server, the configuration or the host decides.
    wanted = {server.address for server in servers}
    if wanted and wanted.isdisjoint(_NO_NAME_SERVER):
        yield 'the DNS list', words('dns_server'), wanted
    mac = 'server_mac' if subnet.ip_version == 4 else 'server_id'
    if not ovn.is_mac(options.get(mac)):
        yield mac, options.get(mac), 'a MAC address'
    if subnet.ip_version == 6:
        is_stateless = subnet.ipv6_address_mode == 'dhcpv6-stateless'
        yield (
            'stateless',
            options.get('dhcpv6_stateless') == 'true',
            is_stateless,
        )
    else:
        sources = [subnet.gateway_ip] if subnet.gateway_ip else metadata
        if sources and options.get('server_id') not in sources:
            yield 'server_id', options.get('server_id'), sources[0]
        if not options.get('lease_time', '').isdecimal():
            yield 'lease_time', options.get('lease_time'), 'a number'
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
        ways = sorted(f'169.254.169.254/32,{address}' for address in metadata)
        if ways and words('classless_static_route').isdisjoint(ways):
            yield 'the route to metadata', None, ways[0]
