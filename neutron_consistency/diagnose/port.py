"""This step checks that the port is enabled, and plugged in on a live host."""

from __future__ import annotations

from typing import Iterator, Sequence

from neutron_consistency.checks.ovn import fault
from neutron_consistency.common import commands
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import agents
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron.networks import Network
from neutron_consistency.db.neutron.ports import Port
from neutron_consistency.diagnose import chassis
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose import server
from neutron_consistency.diagnose.binding import Binding
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_MOST_SHOWN = 3


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    port, binding = path.port, path.binding
    if not (port and binding):
        return
    yield _address(path, port)
    if path.is_virtual:
        yield _virtual(port, binding)
        return
    if not port.admin_state_up:
        fix = commands.ENABLE_PORT(port.id)
        yield Note(BROKEN, f'{named(port)} is disabled.', fix)
    if path.network and not path.network.admin_state_up:
        yield _disabled_network(path.network, resources)
    is_down = port.admin_state_up and port.status != terms.ACTIVE
    if is_down or not binding.has_host:
        yield server.guess(port, binding.has_host)


def from_backend(path: Path, evidence: Evidence) -> Iterator[Note]:
    port, binding = path.port, path.binding
    if not (port and binding):
        return
    yield from evidence.gaps(checks.DUPLICATE)
    for found in evidence.findings(checks.DUPLICATE):
        if found.ip_address == path.address:
            yield evidence.note(found, BROKEN)
    if path.is_virtual:
        yield from chassis.of_port(path, evidence)
        return
    if binding.port_id != port.id:
        yield Note(OK, f"Its trunk's parent is port {binding.port_id}.")
    yield from evidence.notes(BROKEN, checks.NO_BINDING)
    yield from evidence.gaps(checks.NO_BINDING)
    if not binding.has_host:
        return
    troubles = list(_host_troubles(path, port, binding, evidence))
    yield from troubles
    if not binding.is_bound:
        yield _binding_failed(binding, is_host_ready=not troubles)
        return
    yield Note(OK, f'It is bound to {binding.host}.')
    yield from chassis.of_port(path, evidence)
    for found in evidence.findings(fault.DOWN):
        if found.resource_id == port.id:
            yield evidence.note(found, UNKNOWN)


def _address(path: Path, port: Port) -> Note:
    if virtual := path.virtual_port:
        words = f'holds {path.address} now, the address of port {virtual.id}.'
        return Note(OK, f'{named(port)} {words}')
    if path.address:
        others = [a for _, a in port.addresses if a != path.address]
        rest = others and f', and also {text.listed(others, _MOST_SHOWN)}'
        return Note(OK, f'{named(port)} has {path.address}{rest or ""}.')
    if path.floating_ip:  # Its own step says that the address is lost.
        return Note(OK, f'{named(port)} exists.')
    kind = f'IPv{path.packet.version} ' if path.packet.version else ''
    return Note(BROKEN, f'{named(port)} has no {kind}address.')


def _virtual(port: Port, binding: Binding) -> Note:
    words = 'has no host, as is usual for its kind.'
    if binding.address_users:
        words = (
            'is unbound, but other ports may use its address. Diagnose the '
            f'one that has it now: {", ".join(binding.address_users)}.'
        )
    return Note(UNKNOWN, f'{named(port)} {words}')


def _disabled_network(network: Network, resources: Resources) -> Note:
    if resources.has_ovn:
        return Note(OK, f'{named(network)} is disabled, which OVN ignores.')
    fix = commands.ENABLE_NETWORK(network.id)
    return Note(BROKEN, f'{named(network)} is disabled.', fix)


def _binding_failed(binding: Binding, is_host_ready: bool) -> Note:
    words = f'It could not be bound on {binding.host}.'
    if not is_host_ready:
        return Note(BROKEN, words)
    # The client sends no value that is unchanged.
    fix = commands.UNBIND_PORT(binding.port_id).then(
        commands.BIND_PORT(binding.host, binding.port_id)
    )
    return Note(BROKEN, f'{words} Nothing is wrong with that host now.', fix)


def _host_troubles(
    path: Path, port: Port, binding: Binding, evidence: Evidence
) -> Iterator[Note]:
    """Yield nothing if the host is ready to serve the port."""
    if binding.segment:
        usable = [binding.segment]
    else:
        segment_id = path.subnet.segment_id if path.subnet else None
        every = evidence.ask(segments.of_networks, [port.network_id])
        usable = [each for each in every if segment_id in (None, each.id)]
    drivers = evidence.conf.ml2.mechanism_drivers
    if binding.driver:
        drivers = [binding.driver]
    elif binding.vnic_type != 'normal':
        drivers = [name for name in drivers if name == 'sriovnicswitch']
    types = [agents.L2[name] for name in drivers if name in agents.L2]
    host = binding.host
    if evidence.has_ovn and binding.vnic_type == 'normal':
        yield from _chassis_troubles(host, usable, evidence)
    elif types:
        found = [a for type in types for a in evidence.agents_on(type, host)]
        yield from _agent_troubles(host, usable, found, evidence)
    else:
        yield Note(UNKNOWN, f'We cannot see how {host} plugs it in.')


def _agent_troubles(
    host: str,
    usable: Sequence[segments.Segment],
    found: list[agents.Agent],
    evidence: Evidence,
) -> Iterator[Note]:
    alive = [agent for agent in found if agent.is_alive]
    if not alive:
        why = agents.troubles(found) or f'{host} has no L2 agent'
        yield evidence.without(found, f'Its host does not serve it: {why}.')
    elif not any(agent.reaches(s) for agent in alive for s in usable):
        yield _lacks_segments(f'The {alive[0].type} on {host}', usable)


def _chassis_troubles(
    host: str, usable: Sequence[segments.Segment], evidence: Evidence
) -> Iterator[Note]:
    view = evidence.view
    own = [c for c in view.chassis if c.host == host] if view else []
    if down := [
        f for f in evidence.findings(checks.HOST_DOWN) if f.resource_id == host
    ]:
        yield evidence.note(down[0], BROKEN)
    elif not view and evidence.scanned_at:
        words = 'The last scan does not say whether its host is alive.'
        yield Note(UNKNOWN, words)
    elif not view:
        yield Note(UNKNOWN, f'OVN did not say whether {host} is alive.')
    elif not any(each.is_alive for each in own):
        state = f'is dead, {own[0].last_heard}' if own else 'does not exist'
        yield Note(BROKEN, f'The chassis of {host} {state}.')
    elif not any(
        not segment.physical_network or segment.physical_network in c.physnets
        for segment in usable
        for c in view.alive_on(host)
    ):
        yield _lacks_segments(f'The chassis of {host}', usable)


def _lacks_segments(who: str, usable: Sequence[segments.Segment]) -> Note:
    needs = {
        f'physical network {each.physical_network}'
        if each.physical_network
        else f'{each.network_type} tunnels'
        for each in usable
    }
    listed = text.listed(sorted(needs), _MOST_SHOWN)
    return Note(BROKEN, f'{who} lacks {listed or "a segment of its network"}.')
