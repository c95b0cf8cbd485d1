"""The router is on the port's subnet, and the reply goes back through it."""

from __future__ import annotations

import ipaddress
from typing import Iterator

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.diagnose import binding
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose import path as paths
from neutron_consistency.diagnose import router as router_step
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.path import Leg
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref


def judge(scene: Scene) -> Iterator[Note]:
    path = scene.path
    assert path.subnet
    subnet, leg = path.ref('subnet'), path.interface
    if path.is_local:
        words = f'The source is on subnet {subnet.id}, so no router is needed.'
        yield Note(OK, words, (subnet,))
    elif not leg:
        yield from _detached(scene, path.subnet)
    else:
        words = (
            f'{named("subnet", path.subnet)} is attached to the router, '
            f'at {leg.addresses[subnet.id]}.'
        )
        yield Note(OK, words, (subnet, leg.ref))
        yield from router_step.of_leg(scene, leg)
        yield from _guests_reply(scene, path.subnet, leg)
        yield from _routers_reply(scene)
        for found in scene.evidence.of(evidence.OVERLAP):
            if leg.port.id in found.detail:
                yield scene.report(found, UNKNOWN)
        yield from scene.reports(OK, evidence.DEAD_ROUTE)
        yield from scene.unread(evidence.OVERLAP, evidence.DEAD_ROUTE)


def _is_taken(scene: Scene, subnet: sql.Row, address: str) -> bool:
    """Whether anything may answer for it."""
    return bool(
        scene.path.is_physical
        or paths.holder(scene.db, subnet.id, address)
        or binding.sharers(scene.db, subnet.network_id, address)
    )


def _detached(scene: Scene, subnet: sql.Row) -> Iterator[Note]:
    path, ref, hop = scene.path, scene.path.ref('subnet'), scene.path.next_hop
    name = named('subnet', subnet)
    is_taken = hop and _is_taken(scene, subnet, hop)
    # A port that lost its row in routerports holds the gateway's address.
    lost = scene.evidence.of(evidence.MISMATCH)
    lost = [found for found in lost if found.network_id == subnet.network_id]
    yield from (scene.report(found, BROKEN) for found in lost)
    if path.floating_ip:
        yield from scene.reports(BROKEN, evidence.UNREACHABLE)
    elif is_taken:
        words = f"{name} has no router of Neutron's. Its way out is {hop}."
        yield Note(UNKNOWN if path.needs_router else OK, words, (ref,))
        return
    elif not path.needs_router:
        words = f'{name} has no router, so only its own ports reach it.'
        yield Note(OK, words, (ref,))
        return
    router = path.router or _only_router(scene.db, subnet)
    which = 'the router' if path.router else 'a router'
    words = f'{name} is not attached to {which}.'
    if router and hop and hop == subnet.gateway_ip and not is_taken:
        cidr = ipaddress.ip_network(subnet.cidr)
        others = (c for link in router.ports for c in link.cidrs.values())
        if not any(cidr.overlaps(ipaddress.ip_network(c)) for c in others):
            command = steps.openstack('router add subnet', router.id, ref.id)
            both = ref, Ref('router', router.id)
            yield Note(BROKEN, words, both, steps.Fix(command, both, command))
            return
    yield Note(BROKEN, words, (ref,))


def _only_router(db: sql.Connection, subnet: sql.Row) -> routers.Router | None:
    """Of the subnet's project."""
    own = t.routers.c.project_id == subnet.project_id
    ids = db.execute(sql.select(t.routers.c.id).where(own).limit(2)).fetchall()
    return routers.find(db, own)[0] if len(ids) == 1 else None


def _guests_reply(scene: Scene, subnet: sql.Row, leg: Leg) -> Iterator[Note]:
    path, ref, hop = scene.path, scene.path.ref('subnet'), scene.path.next_hop
    # A guest takes the sender of advertisements for its router.
    if hop in leg.addresses.values() or subnet.ipv6_ra_mode:
        return
    address = leg.addresses[subnet.id]
    words = 'The subnet has no gateway'
    if path.host_route:
        words = f'The subnet gives its guests the route {path.host_route}'
    elif hop:
        words = f"The subnet's gateway is {hop}"
    words += ', so replies do not go to the router.'
    is_taken = bool(hop) and _is_taken(scene, subnet, hop or '')
    state = BROKEN
    if is_taken and not _is_a_routers(scene, subnet, hop or ''):
        state = UNKNOWN
        words += ' That address may pass them on.'
    if not path.needs_router and (is_taken or not hop):
        state = OK
    fix, source = None, path.packet.source
    if not (is_taken or path.host_route or _in_pool(scene, subnet, address)):
        fix = steps.owners_fix(ref, 'subnet set --gateway', address, ref.id)
    elif source and subnet.enable_dhcp and path.version == 4:
        alone = packets.alone(source)
        if not path.host_route or path.host_route.destination != alone:
            route = f'destination={alone},gateway={address}'
            change: steps.Change = 'subnet set --host-route'
            fix = steps.owners_fix(ref, change, route, ref.id)
    if fix and state != OK:
        words += ' A guest learns of the fix when it renews its lease.'
    yield Note(state, words, (ref, leg.ref), fix if state != OK else None)


def _is_a_routers(scene: Scene, subnet: sql.Row, address: str) -> bool:
    """Another router would not translate a floating IP's reply."""
    id = paths.holder(scene.db, subnet.id, address)
    link = id and rows.get(scene.db, t.router_ports, port_id=id)
    is_interface = link and link.port_type in terms.INTERFACE_OWNERS
    return bool(scene.path.floating_ip and is_interface)


def _in_pool(scene: Scene, subnet: sql.Row, address: str) -> bool:
    """Neutron takes no gateway from there."""
    parse = ipaddress.ip_address
    return any(
        int(parse(pool.first_ip))
        <= int(parse(address))
        <= int(parse(pool.last_ip))
        for pool in whole_rows.having(
            scene.db, t.pools.c.subnet_id, [subnet.id]
        )
    )


def _routers_reply(scene: Scene) -> Iterator[Note]:
    """Only a floating IP's reply must leave by one port: the gateway."""
    path, route, entry = scene.path, scene.path.reply_route, scene.path.entry
    if not (path.floating_ip and path.router and route and entry):
        return
    link = path.link_to(route.nexthop)
    if not link or link.port.id == entry.port.id:
        return
    ref, fix, source = path.ref('router'), None, path.packet.source
    subnets = whole_rows.having(scene.db, t.subnets.c.id, entry.addresses)
    hops = [
        s.gateway_ip for s in subnets if s.ip_version == 4 and s.gateway_ip
    ]
    if source and hops and route.destination != packets.alone(source):
        narrow = f'destination={packets.alone(source)},gateway={hops[0]}'
        fix = steps.owners_fix(ref, 'router add route --route', narrow, ref.id)
    # There, agents route a floating IP's packets by a table of their own.
    is_apart = path.router.distributed and not deployment.has_ovn_routers(
        scene.evidence.conf
    )
    words = f"The router's route {route} takes replies away from its gateway."
    yield Note(UNKNOWN if is_apart else BROKEN, words, (ref,), fix)
