"""The port is enabled, and plugged in on a host that has its network."""

from __future__ import annotations

from typing import Iterator, Sequence

from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.diagnose import agents
from neutron_consistency.diagnose import binding
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.binding import Binding
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref

# Their ports are healthy without a host, and Octavia's are disabled too.
_NEVER_BOUND = (terms.OF_NEUTRON, 'Octavia', 'ovn-lb-')


def judge(scene: Scene) -> Iterator[Note]:
    path, bound = scene.path, scene.binding
    assert path.port and path.network and bound
    ref, name = path.ref('port'), named('port', path.port)
    yield from _address(scene, name)
    if stands_for_others(scene):
        yield _address_only(bound, ref, name)
        return
    if not path.port.admin_state_up:
        fix = steps.owners_fix(ref, 'port set --enable', ref.id)
        yield Note(BROKEN, f'{name} is disabled.', (ref,), fix)
    if not path.network.admin_state_up:
        yield _disabled_network(scene, path.network)
    if bound.port_id != ref.id:
        parent = Ref('port', bound.port_id)
        yield Note(
            OK, f"Its trunk's parent is port {parent.id}.", (ref, parent)
        )
    yield from scene.reports(BROKEN, evidence.NO_BINDING)
    yield from scene.unread(evidence.NO_BINDING)
    if not bound.host:
        words = f'{name} is unbound: it is attached to no server.'
        yield Note(BROKEN, words, (ref,))
        return
    troubles = list(_of_host(scene, bound))
    yield from troubles
    if bound.vif_type in (binding.FAILED, 'unbound'):
        yield _failed(bound, is_host_ready=not troubles)
        return
    yield Note(OK, f'It is bound to {bound.host}.')
    yield from ovn.unheard(scene)
    if path.port.admin_state_up and path.port.status != terms.ACTIVE:
        words = f'Its status is {path.port.status}: its server may be stopped.'
        yield Note(UNKNOWN, words, (ref,))


def stands_for_others(scene: Scene) -> bool:
    """It only holds an address, and packets go to another port."""
    port, bound = scene.path.port, scene.binding
    assert port and bound
    labels = port.device_owner, port.name or ''
    is_labelled = any(label.startswith(_NEVER_BOUND) for label in labels)
    return not bound.host and (bool(bound.sharers) or is_labelled)


def _address_only(bound: Binding, ref: Ref, name: str) -> Note:
    if not bound.sharers:
        words = f'{name} has no host, as is usual for its kind.'
        return Note(UNKNOWN, words, (ref,))
    words = (
        f'{name} is unbound, but other ports may use its address. Diagnose '
        f'the one that has it now: {", ".join(bound.sharers)}.'
    )
    others = (Ref('port', id) for id in bound.sharers)
    return Note(UNKNOWN, words, (ref, *others))


def _address(scene: Scene, name: str) -> Iterator[Note]:
    path, ref = scene.path, scene.path.ref('port')
    if path.address:
        others = [each for each in path.addresses if each != path.address]
        rest = f', and also {text.listed(others, 3)}' if others else ''
        yield Note(OK, f'{name} has {path.address}{rest}.', (ref,))
    elif path.floating_ip:
        yield Note(OK, f'{name} exists.', (ref,))
    else:
        kind = f'IPv{path.packet.version} ' if path.packet.version else ''
        yield Note(BROKEN, f'{name} has no {kind}address.', (ref,))
    yield from scene.unread(evidence.DUPLICATE)
    for found in scene.evidence.of(evidence.DUPLICATE):
        if found.ip_address == path.address:
            yield scene.report(found, BROKEN)


def _disabled_network(scene: Scene, network: sql.Row) -> Note:
    ref, name = scene.path.ref('network'), named('network', network)
    if scene.evidence.has_ovn:
        return Note(OK, f'{name} is disabled, which OVN ignores.', (ref,))
    fix = steps.owners_fix(ref, 'network set --enable', ref.id)
    return Note(BROKEN, f'{name} is disabled.', (ref,), fix)


def _failed(bound: Binding, is_host_ready: bool) -> Note:
    words = f'It could not be bound on {bound.host}.'
    if not is_host_ready:
        return Note(BROKEN, words)
    # The client sends no value that is unchanged.
    command = steps.in_turn(
        steps.openstack('port unset --host', bound.port_id),
        steps.openstack('port set --host', bound.host, bound.port_id),
    )
    words += ' Nothing is wrong with that host now.'
    return Note(BROKEN, words, None, steps.Fix(command))


def _of_host(scene: Scene, bound: Binding) -> Iterator[Note]:
    """Nothing, if the host is ready."""
    path, drivers = scene.path, scene.evidence.conf.ml2.mechanism_drivers
    segment_id = path.subnet.segment_id if path.subnet else None
    segments = [s for s in path.segments if segment_id in (None, s.id)]
    if bound.segment:
        segments = [bound.segment]
    if bound.driver:
        drivers = [bound.driver]
    elif bound.vnic_type != 'normal':
        drivers = [name for name in drivers if name == 'sriovnicswitch']
    types = [agents.L2[name] for name in drivers if name in agents.L2]
    if scene.evidence.has_ovn and bound.vnic_type == 'normal':
        yield from _of_chassis(scene, bound.host, segments)
    elif types:
        found = [
            a for type in types for a in scene.agents_on(type, bound.host)
        ]
        yield from _of_agents(found, bound.host, segments)
    else:
        yield Note(UNKNOWN, f'We cannot see how {bound.host} plugs it in.')


def _of_agents(
    found: list[agents.Agent], host: str, segments: Sequence[sql.Row]
) -> Iterator[Note]:
    alive = [agent for agent in found if agent.is_alive]
    if not alive:
        why = agents.troubles(found) or f'{host} has no L2 agent'
        yield Note(BROKEN, f'Its host does not serve it: {why}.')
    elif not any(agent.reaches(s) for agent in alive for s in segments):
        yield _lacks(f'The {alive[0].type} on {host}', segments)


def _of_chassis(
    scene: Scene, host: str, segments: Sequence[sql.Row]
) -> Iterator[Note]:
    chassis = scene.evidence.chassis
    if chassis is None and scene.evidence.scanned_at:
        words = 'The last scan does not say whether its host is alive.'
        yield Note(UNKNOWN, words, ())
    elif chassis is None:
        yield Note(UNKNOWN, f'OVN did not say whether {host} is alive.')
    elif not any(each.is_alive for each in chassis):
        state = 'is dead' if chassis else 'does not exist'
        yield Note(BROKEN, f'The chassis of {host} {state}.')
    elif not any(
        not segment.physical_network or segment.physical_network in c.physnets
        for segment in segments
        for c in chassis
        if c.is_alive
    ):
        yield _lacks(f'The chassis of {host}', segments)


def _lacks(who: str, segments: Sequence[sql.Row]) -> Note:
    needs = {
        f'physical network {s.physical_network}'
        if s.physical_network
        else f'{s.network_type} tunnels'
        for s in segments
    }
    listed = text.listed(sorted(needs), 3) or 'a segment of its network'
    return Note(BROKEN, f'{who} lacks {listed}.')
