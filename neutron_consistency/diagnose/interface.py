"""This step checks that the subnet has a router, which gets the reply."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.common import commands
from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.common import shell
from neutron_consistency.db.neutron.routers import Router
from neutron_consistency.db.neutron.routers import RouterPort
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose import router as router_step
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    subnet, interface = path.subnet, path.interface
    if not subnet:
        return
    if path.is_local:
        words = f'is on subnet {subnet.id}, so no router is needed.'
        yield Note(OK, f'The {path.packet.other_end} {words}')
    elif interface:
        address = _address_in(subnet, interface)
        words = f'{named(subnet)} is attached to the router, at {address}.'
        yield Note(OK, words)
        yield from router_step.port_from_api(path, interface)
        yield from _guests_reply(path, subnet, interface, resources)
        yield from _routers_reply(path, resources)
    elif kinds.ROUTER not in path.hidden and resources.owns(
        kinds.SUBNET, subnet.id
    ):
        yield _not_attached(path, subnet, resources)
    else:
        # A hidden router looks the same as a physical one, or as none at all.
        yield Note(
            UNKNOWN if path.needs_router else OK,
            f'{named(subnet)} is attached to no router that you can see. '
            'Packets from other subnets need one.',
        )


def from_backend(path: Path, evidence: Evidence) -> Iterator[Note]:
    if not path.subnet or path.is_local:
        return
    if path.interface:
        yield from router_step.port_from_backend(path.interface, evidence)
        for found in evidence.findings(checks.OVERLAP):
            if path.interface.port.id in found.touches or not found.has_fields:
                yield evidence.note(found, UNKNOWN)
        yield from evidence.notes(OK, checks.DEAD_ROUTE)
        yield from evidence.gaps(checks.OVERLAP, checks.DEAD_ROUTE)
        return
    # The subnet's interface may have lost its row in routerports.
    for found in evidence.findings(checks.MISMATCH):
        if found.network_id == path.subnet.network_id:
            yield evidence.note(found, BROKEN)
    yield from evidence.gaps(checks.MISMATCH)
    if path.floating_ip:
        yield from evidence.notes(BROKEN, checks.UNREACHABLE)


def _leaving(path: Path) -> str:
    return 'packets' if path.packet.is_outbound else 'replies'


def _address_in(subnet: Subnet, interface: RouterPort) -> str:
    return next(a for a, each in interface.addresses if each.id == subnet.id)


def _not_attached(path: Path, subnet: Subnet, resources: Resources) -> Note:
    hop = path.next_hop
    is_taken = hop and resources.may_answer(subnet, hop)
    if is_taken and not path.floating_ip:
        which = "of Neutron's" if resources.is_complete else 'that you can see'
        return Note(
            UNKNOWN if path.needs_router else OK,
            f'{named(subnet)} has no router {which}. Its way out is {hop}.',
        )
    if not path.needs_router:
        words = 'has no router, so only its own ports reach it.'
        return Note(OK, f'{named(subnet)} {words}')
    router, fix = path.router, None
    which = 'the router' if router else 'a router'
    if hop and hop == subnet.gateway_ip and not is_taken:
        router = router or resources.only_router_of(subnet.project_id)
        if router and not _overlaps(router, subnet):
            fix = commands.ADD_ROUTER_SUBNET(router.id, subnet.id)
    return Note(BROKEN, f'{named(subnet)} is not attached to {which}.', fix)


def _overlaps(router: Router, subnet: Subnet) -> bool:
    others = (cidr for each in router.ports for cidr in each.cidrs.values())
    own = subnet.cidr
    return any(ips.contains(own, c) or ips.contains(c, own) for c in others)


def _guests_reply(
    path: Path, subnet: Subnet, interface: RouterPort, resources: Resources
) -> Iterator[Note]:
    """Yield a note if the guest does not send its reply to the router."""
    hop = path.next_hop
    # A guest takes the sender of router advertisements for its router.
    if hop in dict(interface.addresses) or subnet.ipv6_ra_mode:
        return
    words = 'The subnet has no gateway'
    if path.host_route:
        words = f'The subnet gives its guests the route {path.host_route}'
    elif hop:
        words = f"The subnet's gateway is {hop}"
    words += f', so {_leaving(path)} do not go to the router.'
    state, is_taken = BROKEN, bool(hop and resources.may_answer(subnet, hop))
    if is_taken and not _is_wrong_router(path, subnet, resources):
        state = UNKNOWN
        words += ' That address may pass them on.'
    if not path.needs_router and (is_taken or not hop):
        yield Note(OK, words)
        return
    address = _address_in(subnet, interface)
    # An address of a pool cannot be the gateway.
    if is_taken or path.host_route or resources.is_in_a_pool(subnet, address):
        fix = _host_route(path, subnet, address)
    else:
        fix = commands.SET_SUBNET_GATEWAY(address, subnet.id)
    if fix:
        words += ' A guest learns of the fix when it renews its lease.'
    yield Note(state, words, fix)


def _host_route(
    path: Path, subnet: Subnet, next_hop: str
) -> shell.Command | None:
    """Return the command that adds a host route for the source alone."""
    source = path.packet.remote
    if not (source and subnet.enable_dhcp and path.version == 4):
        return None
    prefix = ips.host_prefix(source)
    if path.host_route and path.host_route.destination == prefix:
        return None
    return commands.ADD_HOST_ROUTE(prefix, next_hop, subnet.id)


def _is_wrong_router(path: Path, subnet: Subnet, resources: Resources) -> bool:
    """Return whether a floating IP's reply goes to another Neutron router.

    That router would not translate the reply.
    """
    if not path.floating_ip:
        return False
    router = next(resources.routers_on(subnet, path.next_hop), None)
    interfaces = router.interfaces_on(subnet.id) if router else ()
    return any(path.next_hop in dict(each.addresses) for each in interfaces)


def _routers_reply(path: Path, resources: Resources) -> Iterator[Note]:
    """Yield a note if a floating IP's reply does not leave by the gateway."""
    router, route, entry = path.router, path.reply_route, path.entry
    if not (path.floating_ip and router and route and entry):
        return
    if path.router_port_to(route.nexthop) in (None, entry):
        return
    fix, source = None, path.packet.remote
    subnets = entry.subnets.values()
    hops = [
        s.gateway_ip for s in subnets if s.ip_version == 4 and s.gateway_ip
    ]
    if source and hops and route.destination != ips.host_prefix(source):
        prefix = ips.host_prefix(source)
        fix = commands.ADD_ROUTE(prefix, hops[0], router.id)
    # Agents give a distributed floating IP a routing table of its own.
    may_be_distributed = router.distributed or not resources.is_complete
    has_own_table = may_be_distributed and not resources.has_ovn_routers
    harm = f'takes {_leaving(path)} away from its gateway'
    words = f"The router's route {route} {harm}."
    yield Note(UNKNOWN if has_own_table else BROKEN, words, fix)
