"""The first step: the floating IP leads to an address of a port."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.common import text
from neutron_consistency.db.neutron.forwardings import Forwarding
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref

_MOST_SHOWN = 10


def judge(scene: Scene) -> Iterator[Note]:
    path = scene.path
    ip = path.floating_ip
    if not ip:
        yield _lacking(path)
        return
    name, about = (
        f'Floating IP {ip.floating_ip_address}',
        path.ref('floating-ip'),
    )
    if path.forwardings and not path.forwarding:
        yield _no_single_forwarding(path, name)
    elif not path.port:
        yield Note(
            BROKEN,
            f'{name} is not associated. Choose its port. {steps.REPAIR_IT} '
            f'openstack floating ip set --port PORT {ip.id}',
            (about,),
        )
    elif not path.address:
        yield _given_up(path, name)
    else:
        target = f'leads to {path.address}'
        if path.forwarding:
            target = f'forwards {_words(path.forwarding)}'
        words = f'{name} {target} of port {path.port.id}.'
        yield Note(OK, words, (about, path.ref('port')))
    if path.port and not path.address:
        yield from scene.reports(BROKEN, evidence.UNREACHABLE)
    yield from scene.unread(evidence.UNREACHABLE)


def is_needed(path: Path) -> bool:
    """Whether a router with SNAT hides the port from the packet's source."""
    entry, source = path.entry, path.packet.source
    return bool(
        source
        and path.version == 4
        and entry
        and entry.is_gateway
        and path.router_row
        and path.router_row.enable_snat
    )


def _lacking(path: Path) -> Note:
    assert path.port and path.subnet and path.entry and path.address
    port = path.ref('port')
    about = port, path.ref('router'), Ref('network', path.entry.network.id)
    words = (
        f'Port {port.id} has no floating IP or port forwarding for this '
        f'packet, and its router hides {path.address} behind SNAT.'
    )
    if path.subnet.subnetpool_id:
        words += ' It needs none only within one address scope.'
    state = UNKNOWN if path.subnet.subnetpool_id else BROKEN
    if path.is_forwarded_to:
        return Note(state, f'{words} It has other port forwardings.', about)
    words += ' A floating IP exposes all that its groups let in.'
    fix = steps.creation(
        port,
        path.port.project_id,
        'floating ip create',
        f'--port={port.id}',
        f'--fixed-ip-address={path.address}',
        path.entry.network.id,
    )
    return Note(state, words, about, fix)


def _words(each: Forwarding) -> str:
    outer, inner = (
        f'{ports[0]}-{ports[-1]}' if len(ports) > 1 else ports[0]
        for ports in (each.outer_ports, each.inner_ports)
    )
    return f'{each.protocol} {outer} to {each.address}:{inner}'


def _no_single_forwarding(path: Path, name: str) -> Note:
    listed = text.listed(list(map(_words, path.forwardings)), _MOST_SHOWN)
    about = (path.ref('floating-ip'),)
    if path.packet.protocol is None:
        words = f'{name} forwards {listed}. Give a protocol and a port.'
        return Note(UNKNOWN, words, about)
    wanted = path.packet._replace(source=None)
    words = f'{name} has no port forwarding for {wanted}, only for {listed}.'
    return Note(BROKEN, words, about)


def _given_up(path: Path, name: str) -> Note:
    assert path.floating_ip
    ip, port = path.ref('floating-ip'), path.ref('port')
    forwarding, router = path.forwarding, path.router
    old = (
        forwarding.address if forwarding else path.floating_ip.fixed_ip_address
    )
    reached = [
        address
        for address, subnet in path.addresses.items()
        if subnet.ip_version == 4
        and router
        and router.interfaces_on(subnet.id)
    ]
    fix = None
    if len(reached) == 1 and path.entry and not forwarding:
        address = f'--fixed-ip-address={reached[0]}'
        # The client does not send a port that is unchanged.
        command = steps.in_turn(
            steps.openstack('floating ip unset --port', ip.id),
            steps.openstack('floating ip set --port', port.id, address, ip.id),
        )
        fix = steps.Fix(command, (ip,), command)
    words = f'{name} leads to {old}, which port {port.id} no longer has.'
    return Note(BROKEN, words, (ip, port), fix)
