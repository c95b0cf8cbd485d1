"""Something gives the guest its address, and its metadata."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.diagnose import agents
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import opening
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import port
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note


def judge(scene: Scene) -> Iterator[Note]:
    path, subnet = scene.path, scene.path.subnet
    assert subnet
    ref = path.ref('subnet')
    if not subnet.enable_dhcp:
        # Turned on, it could compete with a server that Neutron does not know.
        words = (
            f'Subnet {ref.id} has no DHCP: the guest must know its address.'
        )
        yield Note(UNKNOWN, words, (ref,))
    elif not path.needs_lease:
        yield _advertised(scene, subnet)
    elif scene.evidence.has_ovn:
        yield from _in_ovn(scene, subnet)
    else:
        yield from _on_agents(scene, subnet)
    if path.needs_lease and not port.stands_for_others(scene):
        yield from _requests(scene)


def _requests(scene: Scene) -> Iterator[Note]:
    """Agents always let DHCP out, and OVN only by a rule (LP 1926515)."""
    seen = scene.filter
    if not seen or seen.why_off or scene.is_bare_metal:
        return
    request = rules.DHCP_REQUEST[seen.version]
    if scene.evidence.has_ovn and not seen.sending(request):
        words = "No rule lets the guest's DHCP request out."
        yield ovn.doubted(scene, opening.note(scene, words, request, False))
    if seen.version == 4 and not seen.sending(rules.METADATA_REQUEST):
        words = 'No rule lets the guest ask for metadata.'
        yield Note(OK, words, (scene.path.ref('port'),))


def _advertised(scene: Scene, subnet: sql.Row) -> Note:
    path, ref = scene.path, scene.path.ref('subnet')
    words = f'Subnet {ref.id} uses SLAAC'
    links = t.router_ports.join(
        t.addresses, t.addresses.c.port_id == t.router_ports.c.port_id
    )
    gateway = rows.matching(
        t.addresses, subnet_id=subnet.id, ip_address=subnet.gateway_ip
    )
    if not subnet.ipv6_ra_mode:
        words += ", by the advertisements of a router that is not Neutron's."
        return Note(UNKNOWN, words, (ref,))
    if path.interface or rows.holds(scene.db, sql.exists(links, gateway)):
        return Note(OK, f'{words}, and its router advertises it.', (ref,))
    return Note(BROKEN, f'{words}, but no router advertises it.', (ref,))


def _in_ovn(scene: Scene, subnet: sql.Row) -> Iterator[Note]:
    notes = [*ovn.of_subnet(scene), *scene.unread(*evidence.DRIFT)]
    if subnet.ip_version == 4:
        notes += scene.unread(*evidence.METADATA)
        for found in scene.evidence.of(*evidence.METADATA):
            if subnet.id == found.subnet_id or subnet.id in found.detail:
                notes.append(scene.report(found, BROKEN))
    yield from notes
    if all(note.state == OK for note in notes):
        words = f'OVN serves DHCP on subnet {subnet.id}.'
        has_metadata = scene.evidence.conf.ovn.ovn_metadata_enabled
        if has_metadata and subnet.ip_version == 4:
            words += ' It has a metadata port, whose agent was not looked at.'
        yield Note(OK, words, (scene.path.ref('subnet'),))


def _on_agents(scene: Scene, subnet: sql.Row) -> Iterator[Note]:
    schedule = t.dhcp_schedule.c
    hosting = _near(
        scene,
        subnet,
        scene.find_agents(
            schedule.network_id == subnet.network_id,
            schedule.dhcp_agent_id == t.agents.c.id,
        ),
    )
    working = [agent for agent in hosting if agent.works]
    served = ports.has(
        t.addresses.c.port_id, t.addresses.c.subnet_id == subnet.id
    )
    here = t.ports.c.network_id == subnet.network_id
    if _is_served_on_its_host(scene):
        words = "No DHCP agent is needed if its host's own agent serves DHCP."
        yield Note(UNKNOWN, words)
    elif not working:
        why = agents.troubles(hosting) or 'none has its network'
        words = f'No DHCP agent serves the subnet: {why}.'
        yield Note(BROKEN, words, None, _another(scene, subnet))
    elif not rows.holds(
        scene.db, sql.exists(t.ports, here, ports.IS_DHCP, served)
    ):
        yield Note(
            BROKEN,
            f'The DHCP agent on {agents.hosts(working)} has no port on the '
            'subnet. The subnet may be full.',
        )
    else:
        yield Note(OK, f'The DHCP agent on {agents.hosts(working)} serves it.')
    yield from scene.reports(OK, evidence.NO_DHCP_PORT)
    yield from scene.unread(evidence.NO_DHCP_PORT)
    if subnet.ip_version == 4:
        yield from _metadata(scene, working)


def _is_served_on_its_host(scene: Scene) -> bool:
    host = scene.binding.host if scene.binding else ''
    found = scene.agents_on(agents.L2['openvswitch'], host)
    return any('dhcp' in a.settings.get('extensions', ()) for a in found)


def _near(
    scene: Scene, subnet: sql.Row, found: list[agents.Agent]
) -> list[agents.Agent]:
    """On a routed network, an agent serves only its own segment."""
    if not subnet.segment_id:
        return found
    column = t.segment_hosts.c.segment_id
    query = sql.select(t.segment_hosts.c.host).where(
        column == subnet.segment_id
    )
    hosts = {row.host for row in scene.db.execute(query)}
    return [agent for agent in found if agent.host in hosts]


def _another(scene: Scene, subnet: sql.Row) -> steps.Fix | None:
    """Several agents may serve one network, so this takes nothing away."""
    assert scene.path.network
    every = _near(
        scene, subnet, scene.find_agents(t.agents.c.agent_type == agents.DHCP)
    )
    every = agents.in_zones(every, scene.path.network.availability_zone_hints)
    for agent in agents.beside(scene.db, every, subnet.network_id):
        if agent.works:
            change: steps.Change = 'network agent add network --dhcp'
            return steps.Fix(
                steps.openstack(change, agent.id, subnet.network_id)
            )
    return None


def _metadata(scene: Scene, dhcp: list[agents.Agent]) -> Iterator[Note]:
    """The router's host passes the requests on; or that of DHCP, if set so."""
    hosts: list[str] = []
    router = scene.path.router
    if router and router.distributed and scene.binding:
        hosts.append(scene.binding.host)
    elif router:
        schedule = t.l3_schedule.c
        its = schedule.router_id == router.id
        hosting = scene.find_agents(its, schedule.l3_agent_id == t.agents.c.id)
        hosts += [agent.host for agent in hosting]
    found = scene.agents_on(agents.METADATA, *hosts, *(a.host for a in dhcp))
    alive = [agent for agent in found if agent.is_alive]
    of_router = [agent for agent in found if agent.host in hosts]
    if alive and of_router and not any(a.is_alive for a in of_router):
        why = agents.troubles(of_router)
        yield Note(UNKNOWN, f'Metadata needs force_metadata now: {why}.')
    elif alive:
        yield Note(OK, f'A metadata agent runs on {agents.hosts(alive)}.')
    elif found:
        yield Note(
            BROKEN, f'Nothing serves metadata: {agents.troubles(found)}.'
        )
    elif hosts or dhcp:  # a cloud may rely on config drives
        yield Note(OK, 'No metadata agent runs beside its router or its DHCP.')
