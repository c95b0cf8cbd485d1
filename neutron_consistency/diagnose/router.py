"""This step checks that the router runs, and has a way to the source."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.common import commands
from neutron_consistency.common import shell
from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import agents
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.routers import Router
from neutron_consistency.db.neutron.routers import RouterPort
from neutron_consistency.diagnose import binding
from neutron_consistency.diagnose import chassis
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note


def applies(path: Path, resources: Resources) -> bool:
    return bool(path.floating_ip or path.router)


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    router, entry = path.router, path.entry
    if not router:
        if path.port:
            yield Note(BROKEN, 'No router has it.')
        return
    if not router.admin_state_up:
        fix = commands.ENABLE_ROUTER(router.id)
        yield Note(BROKEN, f'{named(router)} is disabled.', fix)
    if path.may_be_behind_router:
        end = path.packet.other_end
        words = (
            f'has a subnet that you cannot see, which may lead to the {end}.'
        )
        yield Note(UNKNOWN, f'{named(router)} {words}')
        if not path.floating_ip:
            return
    if not entry:
        yield _no_entry(path, router)
        return
    kind = 'its gateway' if entry.is_gateway else 'an interface'
    network_id = entry.port.network_id
    yield Note(OK, f'{named(router)} has {kind} on network {network_id}.')
    yield from port_from_api(path, entry)
    source = path.packet.remote
    # A gateway's subnet that the asker cannot see may give a default route.
    sees_subnets = entry.subnets.keys() >= set(entry.port.subnet_ids)
    has_route = path.reply_route or (source and path.router_port_to(source))
    if source and sees_subnets and not has_route:
        yield _no_route(path, resources)


def from_backend(path: Path, evidence: Evidence) -> Iterator[Note]:
    router = path.router
    if (path.address and not path.entry) or (path.port and not router):
        yield from evidence.notes(BROKEN, checks.UNREACHABLE)
    if not router:
        return
    if path.entry:
        yield from port_from_backend(path.entry, evidence)
    if router.has_foreign_driver:
        yield Note(UNKNOWN, "Its flavor's own driver runs it.")
    elif deployment.has_ovn_routers(evidence.conf):
        yield from _in_ovn(path, evidence)
    elif deployment.has_plugin(evidence.conf, 'router'):
        yield from _on_agents(path, router, evidence)
    else:
        yield Note(UNKNOWN, "Neither Neutron's agents nor OVN run it.")
    yield from evidence.notes(OK, checks.NO_ATTRIBUTES)
    yield from evidence.gaps(checks.NO_ATTRIBUTES)


def port_from_api(path: Path, router_port: RouterPort) -> Iterator[Note]:
    """Yield a note if this port of the router is disabled."""
    id = router_port.port.id
    if not router_port.port.admin_state_up:
        words = f"The router's port {id} is disabled."
        yield Note(path.state_if_down(id), words, commands.ENABLE_PORT(id))


def port_from_backend(
    router_port: RouterPort, evidence: Evidence
) -> Iterator[Note]:
    """Yield a note if this port of the router is unbound or has a finding."""
    id = router_port.port.id
    bound = evidence.ask(binding.read, id)
    if bound.vif_type == terms.BINDING_FAILED and not evidence.has_ovn:
        words = f"The router's port {id} could not be bound on {bound.host}."
        yield Note(BROKEN, words)
    for found in evidence.findings(checks.MISMATCH):
        if found.resource_id == id:
            yield evidence.note(found, UNKNOWN)
    yield from evidence.gaps(checks.MISMATCH)


def _no_entry(path: Path, router: Router) -> Note:
    """Say that no port of the router leads to the packet's source."""
    if not (path.floating_ip or path.packet.remote):
        return Note(OK, f'{named(router)} has no gateway.')
    if not path.floating_ip:
        return Note(
            BROKEN,
            f'{named(router)} has no way to {path.packet.remote}: no '
            'interface on its subnet, no route and no gateway.',
        )
    network_id, fix = path.floating_ip.floating_network_id, None
    # The command would replace another gateway, which may be in use.
    if not any(each.is_gateway for each in router.ports):
        fix = commands.SET_GATEWAY(network_id, router.id)
    words = f'{named(router)} has no gateway on network {network_id}.'
    return Note(BROKEN, words, fix)


def _no_route(path: Path, resources: Resources) -> Note:
    words = (
        f'It has no route to {path.packet.remote}: no IPv{path.version} '
        'subnet of its gateway has a gateway address.'
    )
    if path.version == 6 and not resources.has_ovn:
        words += ' Its agent may have one by advertisement or by option.'
        return Note(UNKNOWN, words)
    return Note(BROKEN, words)


def _in_ovn(path: Path, evidence: Evidence) -> Iterator[Note]:
    yield from ovn.of_missing_router(path, evidence)
    if path.entry and path.entry.is_gateway:
        yield from chassis.of_gateway(path, evidence)


def _on_agents(
    path: Path, router: Router, evidence: Evidence
) -> Iterator[Note]:
    host = path.binding.host if path.binding else ''
    if router.distributed and host:
        local = evidence.agents_on(agents.L3, host)
        if not any(agent.works for agent in local):
            why = agents.troubles(local) or f'{host} has no L3 agent'
            yield evidence.without(local, f'It is distributed, and {why}.')
            return
        yield Note(OK, f'It is distributed, and runs on {host}.')
        if not _needs_snat_node(path, local[0]):
            return
    hosting = evidence.find_agents(agents.hosting_router(router.id))
    working = [agent for agent in hosting if agent.works]
    if not hosting:
        fix = _schedule(path, router, evidence)
        yield Note(BROKEN, 'No L3 agent hosts it.', fix)
    elif not working:
        # If only the agent is dead, a router that we moved would answer twice.
        why = agents.troubles(hosting)
        yield evidence.without(
            hosting, f'No working L3 agent hosts it: {why}.'
        )
    elif router.ha:
        yield _ha_instances(router, working, evidence)
    else:
        yield Note(OK, f'The L3 agent on {agents.hosts(working)} hosts it.')


def _needs_snat_node(path: Path, local: agents.Agent) -> bool:
    """Return whether the packet meets a distributed router's central part."""
    if not (path.entry and path.entry.is_gateway):
        return False
    is_distributed = path.floating_ip and not path.floating_ip.forwardings
    return not is_distributed or local.mode == 'dvr_no_external'


def _ha_instances(
    router: Router, working: list[agents.Agent], evidence: Evidence
) -> Note:
    is_active = rows.matching(t.ha_ports, router_id=router.id, state='active')
    found = evidence.find_agents(
        is_active, t.ha_ports.c.l3_agent_id == t.agents.c.id
    )
    ids = {agent.id for agent in found}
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


def _schedule(
    path: Path, router: Router, evidence: Evidence
) -> shell.Command | None:
    """Return the command that gives the router to a suitable L3 agent."""
    modes = ('dvr_snat',) if router.distributed else ('dvr_snat', 'legacy')
    extra = evidence.ask(
        lambda db: rows.get(db, t.router_modes, router_id=router.id)
    )
    able = agents.in_zones(
        evidence.find_agents(t.agents.c.agent_type == agents.L3),
        extra.availability_zone_hints if extra else None,
    )
    if path.entry:
        able = evidence.ask(
            agents.on_network, able, path.entry.port.network_id
        )
    for agent in able:
        if agent.works and agent.mode in modes:
            return commands.ADD_TO_L3_AGENT(agent.id, router.id)
    return None
