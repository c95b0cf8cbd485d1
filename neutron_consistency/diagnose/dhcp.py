"""This step checks that the guest gets its address and its metadata."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.checks.ovn import fault
from neutron_consistency.common import commands
from neutron_consistency.common import shell
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import agents
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose import new_rule
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    subnet = path.subnet
    if not subnet:
        return
    if not subnet.enable_dhcp:
        # No fix turns it on, since Neutron may not know of another server.
        words = 'has no DHCP: the guest must know its address.'
        yield Note(UNKNOWN, f'Subnet {subnet.id} {words}')
    elif not path.needs_lease:
        yield _slaac(path, subnet, resources)
    else:
        yield Note(OK, f'Subnet {subnet.id} has DHCP.')
        yield from _guests_requests(path, resources)


def from_backend(path: Path, evidence: Evidence) -> Iterator[Note]:
    if path.subnet and path.needs_lease:
        judge = _in_ovn if evidence.has_ovn else _on_agents
        yield from judge(path, path.subnet, evidence)
    subnet, view = path.subnet, evidence.view
    is_advertised = subnet and subnet.ipv6_ra_mode and subnet.ipv6_address_mode
    if not (subnet and is_advertised and evidence.has_ovn):
        return
    if view and view.has_advertisements is False:
        words = "But the router's port in OVN has no advertisements."
        is_needed = subnet.is_stateless or path.needs_router
        yield Note(BROKEN if is_needed else OK, words, _repair(path, evidence))
    elif not view and not path.needs_lease:
        yield from evidence.gaps(*checks.DRIFT)


def _repair(path: Path, evidence: Evidence) -> shell.Command | str | None:
    for found in evidence.findings(*checks.DRIFT):
        if (found.row or '').startswith(fault.ADVERTISEMENTS):
            return evidence.note(found, BROKEN).fix
    return None


def _guests_requests(path: Path, resources: Resources) -> Iterator[Note]:
    """Yield a note if the security groups stop DHCP or metadata requests."""
    groups, binding = path.filter, path.binding
    assert groups and binding
    if groups.why_off or binding.is_bare_metal or path.is_virtual:
        return
    request = rules.DHCP_REQUEST[groups.version]
    # Agents always let DHCP out. OVN does so only by a rule (LP 1926515).
    if resources.has_ovn and not groups.sending(request):
        words = "No rule lets the guest's DHCP request out."
        if groups.has_hidden_groups:
            yield Note(UNKNOWN, f'{words} A group that you cannot see may.')
        else:
            options = new_rule.options(request, groups.version)
            yield new_rule.note(path, resources, words, options)
    if groups.version == 4 and not (
        groups.sending(rules.METADATA_REQUEST) or groups.has_hidden_groups
    ):
        yield Note(OK, 'No rule lets the guest ask for metadata.')


def _slaac(path: Path, subnet: Subnet, resources: Resources) -> Note:
    words = f'Subnet {subnet.id} uses SLAAC'
    if not subnet.ipv6_ra_mode:
        words += ", by the advertisements of a router that is not Neutron's."
        return Note(UNKNOWN, words)
    if resources.has_ovn_routers and not subnet.ipv6_address_mode:
        words += ', but OVN advertises no subnet that lacks ipv6_address_mode.'
        return Note(BROKEN, words)
    if path.interface or any(resources.routers_on(subnet, subnet.gateway_ip)):
        return Note(OK, f'{words}, and has a router to advertise it.')
    if not resources.is_complete:
        return Note(UNKNOWN, f'{words}, but you can see no router for it.')
    return Note(BROKEN, f'{words}, but no router advertises it.')


def _state_of(found: Finding) -> str:
    if found.row == fault.NOT_COMPARED:
        return UNKNOWN
    return OK if found.check == fault.LEFTOVER else BROKEN


def _in_ovn(path: Path, subnet: Subnet, evidence: Evidence) -> Iterator[Note]:
    notes = [
        evidence.note(found, _state_of(found))
        for found in evidence.findings(*checks.DRIFT)
        if found.resource_id == subnet.id
    ]
    notes += evidence.gaps(*checks.DRIFT)
    if subnet.ip_version == 4:
        notes += evidence.gaps(*checks.METADATA)
        for found in evidence.findings(*checks.METADATA):
            if subnet.id in (found.subnet_id, *found.touches):
                notes.append(evidence.note(found, BROKEN))
            elif not found.has_fields:
                notes.append(evidence.note(found, UNKNOWN))
    yield from notes
    if all(note.state == OK for note in notes):
        words = 'OVN serves it.'
        if evidence.conf.ovn.ovn_metadata_enabled and subnet.ip_version == 4:
            words += ' It has a metadata port, whose agent was not looked at.'
        yield Note(OK, words)


def _on_agents(
    path: Path, subnet: Subnet, evidence: Evidence
) -> Iterator[Note]:
    schedule = t.dhcp_schedule.c
    hosting = evidence.find_agents(
        schedule.network_id == subnet.network_id,
        schedule.dhcp_agent_id == t.agents.c.id,
        *_on_segment(subnet),
    )
    working = [agent for agent in hosting if agent.works]
    has_dhcp_port = sql.exists(
        t.ports,
        t.ports.c.network_id == subnet.network_id,
        ports.IS_DHCP,
        ports.has(t.addresses.c.port_id, t.addresses.c.subnet_id == subnet.id),
    )
    if _has_distributed_dhcp(path, evidence):
        words = "No DHCP agent is needed if its host's own agent serves DHCP."
        yield Note(UNKNOWN, words)
    elif not working:
        why = agents.troubles(hosting) or 'none has its network'
        words = f'No DHCP agent serves the subnet: {why}.'
        fix = _schedule(path, subnet, evidence)
        yield evidence.without(hosting, words)._replace(fix=fix)
    elif not evidence.ask(rows.holds, has_dhcp_port):
        yield Note(
            BROKEN,
            f'The DHCP agent on {agents.hosts(working)} has no port on the '
            'subnet. The subnet may be full.',
        )
    else:
        yield Note(OK, f'The DHCP agent on {agents.hosts(working)} serves it.')
    yield from evidence.notes(OK, checks.NO_DHCP_PORT)
    yield from evidence.gaps(checks.NO_DHCP_PORT)
    if subnet.ip_version == 4:
        yield from _metadata_agents(path, working, evidence)


def _has_distributed_dhcp(path: Path, evidence: Evidence) -> bool:
    """Return whether the Open vSwitch agent of the port's host serves DHCP."""
    host = path.binding.host if path.binding else ''
    found = evidence.agents_on(agents.L2['openvswitch'], host)
    return any('dhcp' in a.settings.get('extensions', ()) for a in found)


def _on_segment(subnet: Subnet) -> Iterator[sql.Condition]:
    """On a routed network, select the agents on the subnet's own segment."""
    if subnet.segment_id:
        mapping = t.segment_hosts.c
        yield mapping.segment_id == subnet.segment_id
        yield mapping.host == t.agents.c.host


def _schedule(
    path: Path, subnet: Subnet, evidence: Evidence
) -> shell.Command | None:
    """Return the command that gives the network one more DHCP agent."""
    able = agents.in_zones(
        evidence.find_agents(
            t.agents.c.agent_type == agents.DHCP, *_on_segment(subnet)
        ),
        path.network.availability_zone_hints if path.network else None,
    )
    for agent in evidence.ask(agents.on_network, able, subnet.network_id):
        if agent.works:
            return commands.ADD_TO_DHCP_AGENT(agent.id, subnet.network_id)
    return None


def _metadata_agents(
    path: Path, dhcp_agents: list[agents.Agent], evidence: Evidence
) -> Iterator[Note]:
    """Look for a metadata agent beside the router or the DHCP agents."""
    router_hosts: list[str] = []
    if path.router and path.router.distributed and path.binding:
        router_hosts = [path.binding.host]
    elif path.router:
        hosting = evidence.find_agents(agents.hosting_router(path.router.id))
        router_hosts = [agent.host for agent in hosting]
    hosts = [*router_hosts, *(agent.host for agent in dhcp_agents)]
    found = evidence.agents_on(agents.METADATA, *hosts)
    alive = [agent for agent in found if agent.is_alive]
    at_router = [agent for agent in found if agent.host in router_hosts]
    if alive and at_router and not any(a.is_alive for a in at_router):
        why = agents.troubles(at_router)
        yield Note(UNKNOWN, f'Metadata needs force_metadata now: {why}.')
    elif alive:
        yield Note(OK, f'A metadata agent runs on {agents.hosts(alive)}.')
    elif found:
        why = agents.troubles(found)
        yield Note(BROKEN, f'Nothing serves metadata: {why}.')
    elif hosts:
        # This is not broken, because a cloud may rely on config drives.
        yield Note(OK, 'No metadata agent runs beside its router or its DHCP.')
