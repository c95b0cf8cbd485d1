"""This step checks that the floating IP leads to an address of a port."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.common import commands
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.db.neutron.floating_ips import FloatingIp
from neutron_consistency.db.neutron.forwardings import Forwarding
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_MOST_SHOWN = 10


def applies(path: Path, resources: Resources) -> bool:
    """Return whether the path has a floating IP, or SNAT makes it need one."""
    if path.packet.is_outbound:
        return bool(path.floating_ip)
    is_from_outside = (
        path.packet.remote and path.entry and path.entry.is_gateway
    )
    has_snat = path.version == 4 and path.router and path.router.enable_snat
    is_needed = is_from_outside and has_snat and not path.may_be_behind_router
    return bool(path.floating_ip or is_needed)


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    ip = path.floating_ip
    if not ip:
        yield _no_floating_ip(path)
    elif ip.forwardings and not path.forwarding:
        yield _no_single_forwarding(path, ip)
    elif kinds.PORT in path.hidden:
        yield Note(OK, f'{_named(ip)} leads to a port that you cannot see.')
    elif not path.port:
        words = f'{_named(ip)} is not associated. Choose its port.'
        associate = commands.ASSOCIATE_FLOATING_IP('PORT', ip.id)
        yield Note(BROKEN, words, suggestion=associate)
    elif not path.address:
        yield _lost_address(path, ip)
    else:
        port, target = (
            path.virtual_port or path.port,
            f'leads to {path.address}',
        )
        if path.forwarding:
            target = f'forwards {_described(path.forwarding)}'
        yield Note(OK, f'{_named(ip)} {target} of port {port.id}.')


def from_backend(path: Path, evidence: Evidence) -> Iterator[Note]:
    if path.floating_ip:
        if path.port and not path.address:
            yield from evidence.notes(BROKEN, checks.UNREACHABLE)
        yield from evidence.gaps(checks.UNREACHABLE)


def _named(ip: FloatingIp) -> str:
    return f'Floating IP {ip.floating_ip_address}'


def _described(forwarding: Forwarding) -> str:
    outer, inner = (
        f'{ports[0]}-{ports[-1]}' if len(ports) > 1 else ports[0]
        for ports in (forwarding.outer_ports, forwarding.inner_ports)
    )
    return f'{forwarding.protocol} {outer} to {forwarding.address}:{inner}'


def _no_floating_ip(path: Path) -> Note:
    assert path.port and path.subnet and path.entry and path.address
    state = BROKEN
    words = (
        f'Port {path.port.id} has no floating IP or port forwarding for this '
        f'packet, and its router hides {path.address} behind SNAT.'
    )
    if path.subnet.subnetpool_id:
        state = UNKNOWN
        words += ' It needs none only within one address scope.'
    if path.is_forwarded_to:
        return Note(state, f'{words} It has other port forwardings.')
    words += ' A floating IP exposes all that its groups let in.'
    create = commands.CREATE_FLOATING_IP(
        path.port.id, path.address, path.entry.port.network_id
    )
    return Note(state, words, create.in_project(path.port.project_id))


def _no_single_forwarding(path: Path, ip: FloatingIp) -> Note:
    listed = text.listed(list(map(_described, ip.forwardings)), _MOST_SHOWN)
    if path.packet.protocol is None:
        words = f'forwards {listed}. Give a protocol and a port.'
        return Note(UNKNOWN, f'{_named(ip)} {words}')
    wanted = path.packet._replace(remote=None)
    words = f'has no port forwarding for {wanted}, only for {listed}.'
    return Note(BROKEN, f'{_named(ip)} {words}')


def _lost_address(path: Path, ip: FloatingIp) -> Note:
    """Say that the port no longer has the floating IP's inner address."""
    port, router = path.port, path.router
    assert port
    old = path.forwarding.address if path.forwarding else ip.fixed_ip_address
    routed = [
        address
        for subnet_id, address in port.addresses
        if ':' not in address and router and router.interfaces_on(subnet_id)
    ]
    fix = None
    if len(routed) == 1 and path.entry and not path.forwarding:
        options = [f'--fixed-ip-address={routed[0]}']
        # The client does not send a port that is unchanged.
        fix = commands.DISASSOCIATE_FLOATING_IP(ip.id).then(
            commands.ASSOCIATE_FLOATING_IP(port.id, ip.id, options=options)
        )
    words = f'leads to {old}, which port {port.id} no longer has.'
    return Note(BROKEN, f'{_named(ip)} {words}', fix)
