"""Finds a packet's path in Neutron's tables, as far as it leads."""

from __future__ import annotations

import ipaddress
from typing import Sequence

from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import forwardings
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.path import Leg
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import Route
from neutron_consistency.diagnose.path import holder
from neutron_consistency.diagnose.steps import Ref


def find(db: sql.Connection, kind: str, id: str, packet: Packet) -> Path:
    path = Path(Ref(kind, id), packet)
    row = _one(db, t.ports if kind == 'port' else t.floating_ips, id)
    if not row:
        noun = kind.replace('-ip', ' IP')
        raise exceptions.NotFound(f'There is no {noun} {id}.')
    if kind == 'port':
        _from_port(db, path, row)
    else:
        _from_floating_ip(db, path, row)
    if path.router:
        _cross_router(db, path, path.router)
    return path


def _one(db: sql.Connection, table: sql.Table, id: str) -> sql.Row | None:
    return next(whole_rows.having(db, table.c.id, [id]), None)


def _from_floating_ip(db: sql.Connection, path: Path, ip: sql.Row) -> None:
    if path.packet.version == 6:
        raise exceptions.UsageError(
            'A floating IP takes only IPv4. For IPv6, diagnose its port.'
        )
    _set_floating_ip(db, path, ip)
    port_id, address = ip.fixed_port_id, ip.fixed_ip_address
    if path.forwarding:
        port_id, address = path.forwarding.port_id, path.forwarding.address
    if port := port_id and _one(db, t.ports, port_id):
        _set_port(db, path, port)
        _set_address(db, path, address)


def _set_floating_ip(db: sql.Connection, path: Path, ip: sql.Row) -> None:
    path.floating_ip, packet = ip, path.packet
    rows = whole_rows.having(db, t.port_forwardings.c.floatingip_id, [ip.id])
    path.forwardings = sorted(
        map(forwardings.from_row, rows), key=lambda f: f.outer_ports.start
    )
    taking = [
        each
        for each in path.forwardings
        if packet.protocol is None
        or (
            each.protocol == packet.protocol_name
            and packet.port in each.outer_ports
        )
    ]
    # With no protocol, several will do if they lead to one place.
    if len({(each.port_id, each.address) for each in taking}) == 1:
        path.forwarding = taking[0]
    _set_router(db, path, ip.router_id)


def _from_port(db: sql.Connection, path: Path, port: sql.Row) -> None:
    _set_port(db, path, port)
    source = path.packet.source
    floating = {
        ip.fixed_ip_address: ip
        for ip in whole_rows.having(
            db, t.floating_ips.c.fixed_port_id, [port.id]
        )
    }
    fitting = sorted(
        (
            not (source and packets.contains(subnet.cidr, source)),
            address not in floating,
            packets.version_of(address),
            address,
        )
        for address, subnet in path.addresses.items()
        if path.packet.version in (None, packets.version_of(address))
    )
    if not fitting:
        return
    _set_address(db, path, fitting[0][-1])
    if path.is_local:
        return
    _set_router(db, path, _router_of_subnet(db, path))
    if source and _is_inside(path, source):
        return
    if ip := floating.get(path.address):
        _set_floating_ip(db, path, ip)
    elif source:
        _find_forwarding(db, path)


def _find_forwarding(db: sql.Connection, path: Path) -> None:
    """The one that brings a packet from outside to this port of the guest."""
    packet, column = path.packet, t.port_forwardings.c.internal_neutron_port_id
    for row in whole_rows.having(db, column, [path.asked.id]):
        each, path.is_forwarded_to = forwardings.from_row(row), True
        is_taken = packet.protocol is None or (
            each.protocol == packet.protocol_name
            and packet.port in each.inner_ports
        )
        ip = _one(db, t.floating_ips, row.floatingip_id) if is_taken else None
        if ip and each.address == path.address:
            if packet.port:
                outer = each.outer_ports[each.inner_ports.index(packet.port)]
                path.packet = packet._replace(port=outer)
            _set_floating_ip(db, path, ip)
            path.forwarding = each
            return


def _set_port(db: sql.Connection, path: Path, port: sql.Row) -> None:
    path.port, path.network = port, _one(db, t.networks, port.network_id)
    path.segments = list(
        whole_rows.having(db, t.segments.c.network_id, [port.network_id])
    )
    for held in whole_rows.having(db, t.addresses.c.port_id, [port.id]):
        if subnet := _one(db, t.subnets, held.subnet_id):
            path.addresses[held.ip_address] = subnet


def _set_address(db: sql.Connection, path: Path, address: str) -> None:
    if subnet := path.addresses.get(address):
        path.address = address
        rows = whole_rows.having(db, t.host_routes.c.subnet_id, [subnet.id])
        # Only DHCP for IPv4 tells a guest of them.
        if subnet.enable_dhcp and subnet.ip_version == 4:
            routes = [Route(row.destination, row.nexthop) for row in rows]
            path.host_route = _best(routes, path.packet.source)


def _best(routes: Sequence[Route], address: str | None) -> Route | None:
    """With no address, only a default route is sure to count."""

    def length(route: Route) -> int:
        return ipaddress.ip_network(route.destination, False).prefixlen

    fitting = [
        route
        for route in routes
        if (
            packets.contains(route.destination, address)
            if address
            else not length(route)
        )
    ]
    return max(fitting, key=length, default=None)


def _router_of_subnet(db: sql.Connection, path: Path) -> str | None:
    """The one to which the guest replies; or else, any that is attached."""
    assert path.subnet
    hop_id = path.next_hop and holder(db, path.subnet.id, path.next_hop)
    labelled = (t.ports.c.network_id == path.subnet.network_id) & (
        t.ports.c.device_owner.in_(terms.INTERFACE_OWNERS)
    )
    links = t.router_ports.c
    attached = sql.select(links.router_id).where(
        links.port_id == t.ports.c.id,
        links.port_type.in_(terms.INTERFACE_OWNERS),
        t.addresses.c.port_id == t.ports.c.id,
        t.addresses.c.subnet_id == path.subnet.id,
    )
    queries = [attached.where(labelled).order_by(links.router_id)]
    if hop_id:
        queries.insert(0, attached.where(t.ports.c.id == hop_id))
    ids = (db.execute(query.limit(1)).scalar() for query in queries)
    return next(filter(None, ids), None)


def _set_router(db: sql.Connection, path: Path, id: str | None) -> None:
    found = routers.find(db, t.routers.c.id == id) if id else []
    path.router = found[0] if found else None
    path.router_row = _one(db, t.routers, found[0].id) if found else None


def _static_route(path: Path) -> Route | None:
    source = path.packet.source
    if not path.router or (source and path.link_to(source)):
        return None
    routes = [
        route
        for route in map(Route._make, path.router.routes)
        if packets.version_of(route.destination) == path.version
        and path.link_to(route.nexthop)  # or it is not followed
    ]
    return _best(routes, source)


def _is_inside(path: Path, source: str) -> bool:
    """Whether the router reaches it by an interface, not by a gateway."""
    route = _static_route(path)
    link = path.link_to(route.nexthop if route else source)
    return bool(link and link.is_interface)


def _cross_router(
    db: sql.Connection, path: Path, router: routers.Router
) -> None:
    source, ip = path.packet.source, path.floating_ip
    path.reply_route = route = _static_route(path)
    if path.subnet:
        legs = [_leg(db, k) for k in router.interfaces_on(path.subnet.id)]
        path.interface = min(
            filter(None, legs),
            key=lambda leg: path.next_hop not in leg.addresses.values(),
            default=None,
        )
    if ip:
        link = router.gateway_on(ip.floating_network_id)
    else:
        near = route.nexthop if route else source
        link = (near and path.link_to(near)) or router.first_gateway
    path.entry = entry = _leg(db, link) if link else None
    if entry and not (route or (source and path.link_to(source))):
        subnets = whole_rows.having(db, t.subnets.c.id, entry.addresses)
        for subnet in subnets:
            if subnet.gateway_ip and subnet.ip_version == path.version:
                everywhere = '::/0' if path.version == 6 else '0.0.0.0/0'
                path.reply_route = Route(everywhere, subnet.gateway_ip)


def _leg(db: sql.Connection, link: routers.RouterPort) -> Leg | None:
    port = _one(db, t.ports, link.port.id)
    network = _one(db, t.networks, link.port.network_id)
    held = whole_rows.having(db, t.addresses.c.port_id, [link.port.id])
    addresses = {each.subnet_id: each.ip_address for each in held}
    return Leg(link, port, network, addresses) if port and network else None
