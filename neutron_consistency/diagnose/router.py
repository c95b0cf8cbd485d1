"""The router runs somewhere, and has a way to the packet's source."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.diagnose import agents
from neutron_consistency.diagnose import binding
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.path import Leg
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref


def judge(scene: Scene) -> Iterator[Note]:
    path, router = scene.path, scene.path.router
    if not (router and path.router_row):
        yield Note(BROKEN, 'No router has it.', (path.asked,))
        yield from scene.reports(BROKEN, evidence.UNREACHABLE)
        return
    ref = path.ref('router')
    if not path.router_row.admin_state_up:
        fix = steps.owners_fix(ref, 'router set --enable', ref.id)
        yield Note(
            BROKEN, f'{named("router", router)} is disabled.', (ref,), fix
        )
    yield from _way_in(scene, router)
    if router.has_foreign_driver:
        yield Note(UNKNOWN, "Its flavor's own driver runs it.", (ref,))
    elif deployment.has_ovn_routers(scene.evidence.conf):
        yield from _in_ovn(scene)
    elif deployment.has_plugin(scene.evidence.conf, 'router'):
        yield from _on_agents(scene, router)
    else:
        yield Note(UNKNOWN, "Neither Neutron's agents nor OVN run it.")
    yield from scene.reports(OK, evidence.NO_ATTRIBUTES)
    yield from scene.unread(evidence.NO_ATTRIBUTES)


def _way_in(scene: Scene, router: routers.Router) -> Iterator[Note]:
    path, ref = scene.path, scene.path.ref('router')
    entry, name = path.entry, named('router', router)
    if not entry:
        yield _no_gateway(path, router)
        if path.address:
            yield from scene.reports(BROKEN, evidence.UNREACHABLE)
        return
    network = Ref('network', entry.network.id)
    kind = 'its gateway' if entry.is_gateway else 'an interface'
    words = f'{name} has {kind} on network {network.id}.'
    yield Note(OK, words, (ref, network))
    yield from of_leg(scene, entry)
    source = path.packet.source
    if source and not (path.reply_route or path.link_to(source)):
        words = (
            f'It has no route to {source}: no IPv{path.version} subnet of its '
            'gateway has a gateway address.'
        )
        if path.version == 6 and not scene.evidence.has_ovn:
            words += ' Its agent may have one by advertisement or by option.'
            yield Note(UNKNOWN, words, (ref,))
        else:
            yield Note(BROKEN, words, (ref,))


def _no_gateway(path: Path, router: routers.Router) -> Note:
    ref, name = path.ref('router'), named('router', router)
    if not path.floating_ip:
        if not path.needs_router:
            return Note(OK, f'{name} has no gateway.', (ref,))
        words = (
            f'{name} has no way to {path.packet.source}: no interface on its '
            'subnet, no route and no gateway.'
        )
        return Note(BROKEN, words, (ref,))
    network = Ref('network', path.floating_ip.floating_network_id)
    fix = None
    # The command would replace another gateway, which may be in use.
    if not any(link.role == terms.GATEWAY for link in router.ports):
        change: steps.Change = 'router set --external-gateway'
        fix = steps.owners_fix(ref, change, network.id, ref.id)
    words = f'{name} has no gateway on network {network.id}.'
    return Note(BROKEN, words, (ref, network), fix)


def of_leg(scene: Scene, leg: Leg) -> Iterator[Note]:
    """What stops a port of the router."""
    name = f"The router's port {leg.port.id}"
    if not leg.port.admin_state_up:
        fix = steps.owners_fix(leg.ref, 'port set --enable', leg.port.id)
        state = scene.path.state_without(leg.port.id)
        yield Note(state, f'{name} is disabled.', (leg.ref,), fix)
    bound = binding.read(scene.db, leg.port, None)
    if bound.vif_type == binding.FAILED and not scene.evidence.has_ovn:
        yield Note(BROKEN, f'{name} could not be bound on {bound.host}.')
    for found in scene.evidence.of(evidence.MISMATCH):
        if found.resource_id == leg.port.id:
            yield scene.report(found, UNKNOWN)
    yield from scene.unread(evidence.MISMATCH)


def _in_ovn(scene: Scene) -> Iterator[Note]:
    entry = scene.path.entry
    if entry and entry.is_gateway:
        yield from scene.unread(evidence.UNHOSTED)
        for found in scene.evidence.of(evidence.UNHOSTED):
            if entry.port.id in found.detail:
                yield scene.report(found, BROKEN)


def _on_agents(scene: Scene, router: routers.Router) -> Iterator[Note]:
    host = scene.binding.host if scene.binding else ''
    if router.distributed and host:
        local = scene.agents_on(agents.L3, host)
        if not any(agent.works for agent in local):
            why = agents.troubles(local) or f'{host} has no L3 agent'
            yield Note(BROKEN, f'It is distributed, and {why}.')
            return
        yield Note(OK, f'It is distributed, and runs on {host}.')
        if not _needs_centre(scene.path, local[0]):
            return
    schedule = t.l3_schedule.c
    hosting = scene.find_agents(
        schedule.router_id == router.id, schedule.l3_agent_id == t.agents.c.id
    )
    working = [agent for agent in hosting if agent.works]
    if not hosting:
        yield Note(BROKEN, 'No L3 agent hosts it.', None, _host(scene, router))
    elif not working:
        # Moved away, it would answer twice if only the agent is dead.
        why = agents.troubles(hosting)
        yield Note(BROKEN, f'No working L3 agent hosts it: {why}.')
    elif router.ha:
        yield _instances(scene, router, working)
    else:
        yield Note(OK, f'The L3 agent on {agents.hosts(working)} hosts it.')


def _needs_centre(path: Path, local: agents.Agent) -> bool:
    """Whether the packet meets the central part of a distributed router."""
    if not (path.entry and path.entry.is_gateway):
        return False
    is_local = path.floating_ip and not path.forwardings
    return not is_local or local.mode == 'dvr_no_external'


def _instances(
    scene: Scene, router: routers.Router, working: list[agents.Agent]
) -> Note:
    states = whole_rows.having(scene.db, t.ha_ports.c.router_id, [router.id])
    ids = {row.l3_agent_id for row in states if row.state == 'active'}
    active = [agent for agent in working if agent.id in ids]
    if len(active) == 1:
        return Note(OK, f'Its active HA instance is on {active[0].host}.')
    if active:
        return Note(
            BROKEN,
            f'{len(active)} of its HA instances are active, on '
            f'{agents.hosts(active)}. See whether its HA network carries '
            'VRRP between them.',
        )
    return Note(
        BROKEN,
        'None of its HA instances is active. See keepalived on '
        f'{agents.hosts(working)}.',
    )


def _host(scene: Scene, router: routers.Router) -> steps.Fix | None:
    modes = ('dvr_snat',) if router.distributed else ('dvr_snat', 'legacy')
    extra = rows.get(scene.db, t.router_modes, router_id=router.id)
    able = scene.find_agents(t.agents.c.agent_type == agents.L3)
    able = agents.in_zones(
        able, extra.availability_zone_hints if extra else None
    )
    if entry := scene.path.entry:
        able = agents.beside(scene.db, able, entry.network.id)
    for agent in able:
        if agent.works and agent.mode in modes:
            change: steps.Change = 'network agent add router --l3'
            return steps.Fix(steps.openstack(change, agent.id, router.id))
    return None
