"""This module finds a packet's path, as far as it leads."""

from __future__ import annotations

from typing import Sequence

from neutron_consistency.common import exceptions
from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.db.neutron.floating_ips import FloatingIp
from neutron_consistency.db.neutron.routers import Route
from neutron_consistency.db.neutron.routers import RouterPort
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Ref


def find(
    resources: Resources,
    asked: Ref,
    packet: Packet,
    address: str | None = None,
) -> Path:
    """Return the packet's path between its other end and the asked resource.

    :param address: This chooses among the addresses of a port.
    :raises NotFound: if there is no such resource.
    """
    path = Path(asked, packet)
    if asked.kind == kinds.PORT:
        _to_port(resources, path, address)
    else:
        _to_floating_ip(resources, path)
    if not path.ref(asked.kind):
        noun = kinds.noun(asked.kind)
        raise exceptions.NotFound(f'There is no {noun} {asked.id}.')
    is_remote = packet.remote and not path.is_local
    path.needs_router = bool(path.floating_ip or is_remote)
    _finish(resources, path, _entry(path))
    return path


def follow(resources: Resources, path: Path, holder_id: str) -> None:
    """Lead the path of a virtual address on to the port that holds it."""
    if holder := resources.port(holder_id):
        path.virtual_port, path.port = path.port, holder
        _finish(resources, path, path.entry)


def without_packet(resources: Resources, model: Path) -> Path:
    """Read a path again with other resources, and leave its packet open.

    The result has the model's floating IP, port, address, router and routes.
    Nothing else in it depends on the model's source, protocol or port number.
    """
    packet = Packet(is_outbound=model.packet.is_outbound)
    path = Path(model.asked, packet, model.is_local, model.needs_router)
    if model.port:
        _set_port(resources, path, model.port.id)
        _set_address(resources, path, model.address)
        path.host_route = model.host_route or path.host_route
    if model.floating_ip:
        _set_floating_ip(resources, path, model.floating_ip)
        path.forwarding = model.forwarding
    elif model.router:
        _set_router(resources, path, model.router.id)
    elif not model.is_local:
        _set_router_of_subnet(resources, path)
    entry = _entry(path)
    if path.router and model.entry and model.entry.is_interface:
        id = model.entry.port.id
        entry = next((p for p in path.router.ports if p.port.id == id), entry)
    _finish(resources, path, entry)
    if model.router and model.reply_route in model.router.routes:
        path.reply_route = model.reply_route
    return path


def _to_floating_ip(resources: Resources, path: Path) -> None:
    ip = resources.floating_ip(path.asked.id)
    if not ip:
        return
    if path.packet.version == 6:
        raise exceptions.UsageError(
            'A floating IP takes only IPv4. For IPv6, diagnose its port.'
        )
    _set_floating_ip(resources, path, ip)
    port_id, address = ip.fixed_port_id, ip.fixed_ip_address
    if path.forwarding:
        port_id, address = path.forwarding.port_id, path.forwarding.address
    if port_id:
        _set_port(resources, path, port_id)
        _set_address(resources, path, address)


def _to_port(resources: Resources, path: Path, address: str | None) -> None:
    _set_port(resources, path, path.asked.id)
    if not path.port:
        return
    source = path.packet.remote
    floating = {
        ip.fixed_ip_address or '': ip
        for ip in resources.floating_ips_of(fixed_port_id=path.port.id)
    }
    if not address or path.packet.version not in (
        None,
        ips.version(address),
    ):
        address = _best_address(resources, path, floating)
    _set_address(resources, path, address)
    if not path.address:
        return
    if source and path.subnet and path.subnet.contains(source):
        path.is_local = True
        return
    _set_router_of_subnet(resources, path)
    near = _router_port_towards_source(path)
    if source and near and near.is_interface:
        return
    if ip := floating.get(path.address):
        _set_floating_ip(resources, path, ip)
    elif source and not path.packet.is_outbound:
        _find_forwarding(resources, path)


def _best_address(
    resources: Resources, path: Path, floating: dict[str, FloatingIp]
) -> str | None:
    """Prefer the source's subnet, then a floating IP, and then IPv4."""
    assert path.port
    source, ranked = path.packet.remote, []
    for subnet_id, address in path.port.addresses:
        version = ips.version(address)
        if path.packet.version in (None, version):
            subnet = resources.subnet(subnet_id) if source else None
            is_far = not (source and subnet and subnet.contains(source))
            ranked.append((is_far, address not in floating, version, address))
    return min(ranked)[-1] if ranked else None


def _find_forwarding(resources: Resources, path: Path) -> None:
    """Find the port forwarding that brings the packet to the guest's port."""
    packet = path.packet
    for ip in resources.forwarding_to(path.asked.id):
        path.is_forwarded_to = True
        for each in ip.forwardings:
            takes_packet = packet.protocol is None or (
                each.protocol == packet.protocol_name
                and packet.port in each.inner_ports
            )
            target = each.port_id, each.address
            if takes_packet and target == (path.asked.id, path.address):
                if packet.port:
                    index = each.inner_ports.index(packet.port)
                    path.packet = packet._replace(port=each.outer_ports[index])
                _set_floating_ip(resources, path, ip)
                path.forwarding = each
                return


def _set_floating_ip(resources: Resources, path: Path, ip: FloatingIp) -> None:
    path.floating_ip, packet = ip, path.packet
    taking = [
        each
        for each in ip.forwardings
        if packet.protocol is None
        or (
            each.protocol == packet.protocol_name
            and packet.port in each.outer_ports
        )
    ]
    # With no protocol, several will do if they lead to one place.
    if len({(each.port_id, each.address) for each in taking}) == 1:
        path.forwarding = taking[0]
    _set_router(resources, path, ip.router_id)


def _set_port(resources: Resources, path: Path, id: str) -> None:
    path.port = resources.port(id)
    if path.port:
        path.network = resources.network(path.port.network_id)
    elif not resources.sees(kinds.PORT, id):
        path.hidden |= {kinds.PORT, kinds.SUBNET}


def _set_address(resources: Resources, path: Path, wanted: str | None) -> None:
    for subnet_id, address in path.port.addresses if path.port else ():
        if address == wanted:
            path.address, path.subnet = address, resources.subnet(subnet_id)
            if not resources.sees(kinds.SUBNET, subnet_id):
                path.hidden.add(kinds.SUBNET)
    # Only DHCP for IPv4 tells a guest of host routes.
    if path.subnet and path.subnet.enable_dhcp and path.subnet.ip_version == 4:
        routes = resources.host_routes(path.subnet)
        path.host_route = _best_route(routes, path.packet.remote)


def _set_router(resources: Resources, path: Path, id: str | None) -> None:
    path.router = resources.router(id) if id else None
    if id and not resources.sees(kinds.ROUTER, id):
        path.hidden.add(kinds.ROUTER)


def _set_router_of_subnet(resources: Resources, path: Path) -> None:
    if path.subnet:
        found = resources.routers_on(path.subnet, path.next_hop)
        path.router = next(found, None)


def _best_route(routes: Sequence[Route], address: str | None) -> Route | None:
    """Return the longest match. With no address, return a default route."""
    fitting = [
        route
        for route in routes
        if (
            ips.contains(route.destination, address)
            if address
            else not ips.length(route.destination)
        )
    ]
    return max(fitting, key=lambda r: ips.length(r.destination), default=None)


def _static_route(path: Path) -> Route | None:
    """Return the router's own route that the reply follows, if any."""
    source = path.packet.remote
    if not path.router or (source and path.router_port_to(source)):
        return None
    # A router ignores a route whose next hop is on none of its subnets.
    routes = [
        route
        for route in path.router.routes
        if ips.version(route.destination) == path.version
        and path.router_port_to(route.nexthop)
    ]
    return _best_route(routes, source)


def _router_port_towards_source(path: Path) -> RouterPort | None:
    route = _static_route(path)
    address = route.nexthop if route else path.packet.remote
    return path.router_port_to(address) if address else None


def _entry(path: Path) -> RouterPort | None:
    """Return the port by which the packet enters the router."""
    if not path.router:
        return None
    if path.floating_ip:
        return path.router.gateway_on(path.floating_ip.floating_network_id)
    return _router_port_towards_source(path) or path.router.first_gateway


def _finish(
    resources: Resources, path: Path, entry: RouterPort | None
) -> None:
    """Add the way through the router, the binding and the security groups."""
    path.entry, path.reply_route = entry, _static_route(path)
    source = path.packet.remote
    is_connected = source and path.router_port_to(source)
    if entry and not (path.reply_route or is_connected):
        for subnet in entry.subnets.values():
            if subnet.gateway_ip and subnet.ip_version == path.version:
                everywhere = ips.default_prefix(path.version)
                path.reply_route = Route(everywhere, subnet.gateway_ip)
    if path.router and path.subnet:
        path.interface = min(
            path.router.interfaces_on(path.subnet.id),
            key=lambda each: path.next_hop not in dict(each.addresses),
            default=None,
        )
    if path.port:
        path.binding = resources.binding(path.port, path.address)
        packet = _arriving_packet(resources, path)
        path.filter = rules.read(resources, path.port, packet, path.version)


def _arriving_packet(resources: Resources, path: Path) -> Packet:
    """Return the packet as the router has translated it for the port."""
    packet = path.packet
    if packet.is_outbound:
        return packet
    if path.forwarding and packet.port:
        packet = packet._replace(port=path.forwarding.inner_port(packet.port))
    if path.is_hairpin and (path.entry or kinds.ROUTER in path.hidden):
        packet = packet._replace(remote=_outer_address(resources, path))
    return packet


def _outer_address(resources: Resources, path: Path) -> str | None:
    """Return the address that a source behind the router has outside it.

    Return None if that depends on something that the asker cannot see.
    """
    router, entry, source = path.router, path.entry, path.packet.remote
    if not (router and entry and source):
        return None
    for ip in resources.floating_ips_of(
        router_id=router.id, fixed_ip_address=source
    ):
        return ip.floating_ip_address
    if not (resources.is_complete or _is_own_port(resources, path, source)):
        return None
    outer = (address for _, address in entry.port.addresses)
    translated = (a for a in outer if router.enable_snat and ':' not in a)
    return next(translated, source)


def _is_own_port(resources: Resources, path: Path, address: str) -> bool:
    """Return whether a port of the router's project has the address."""
    assert path.router
    near = path.router_port_to(address)
    for subnet_id in near.subnets if near else ():
        id = resources.holder(subnet_id, address)
        port = resources.port(id) if id else None
        if port and port.project_id == path.router.project_id:
            return True
    return False
