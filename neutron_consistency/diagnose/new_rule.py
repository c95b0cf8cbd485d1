"""This module proposes the smallest rule that lets a packet pass."""

from __future__ import annotations

from neutron_consistency.common import commands
from neutron_consistency.common import ips
from neutron_consistency.common import protocols
from neutron_consistency.common import shell
from neutron_consistency.common import text
from neutron_consistency.db.neutron.ports import Port
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import Note

MOST_COUNTED = 100


def options(packet: Packet, version: int, is_reply: bool = False) -> list[str]:
    """Return the client's options for a rule that matches only the packet."""
    name, is_six = packet.protocol_name, version == 6
    words = [
        '--ingress' if packet.is_outbound == is_reply else '--egress',
        f'--protocol={"ipv6-icmp" if is_six and name == "icmp" else name}',
        *['--ethertype=IPv6'] * is_six,
    ]
    if packet.protocol in protocols.ICMP:
        types = rules.ECHO_REPLY if is_reply else rules.ECHO_REQUEST
        words.append(f'--icmp-type={types[version]}')
    elif packet.port:
        ports = f'{rules.CLIENT_PORTS[0]}:{rules.CLIENT_PORTS[-1]}'
        words.append(f'--dst-port={ports if is_reply else packet.port}')
    prefix = ips.default_prefix(version)
    if packet.remote:
        prefix = ips.host_prefix(packet.remote)
    return [*words, f'--remote-ip={prefix}']


def note(
    path: Path, resources: Resources, words: str, rule: list[str]
) -> Note:
    """Return a broken note, whose fix adds the rule where it opens least."""
    port, groups = path.port, path.filter
    assert port and groups
    # A rule in a shared group would open the ports of other projects.
    sizes = {
        group.id: resources.count_ports(group.id, MOST_COUNTED + 1)
        for group in groups.groups
        if group.project_id == port.project_id
        and not resources.is_shared(group.id)
    }
    has_own_group = 1 in sizes.values()
    # A new group would let more out, unless everything may go out already.
    if not sizes or (groups.lets_all_out and not has_own_group):
        words += (
            ' The fix adds a group for this port alone. By default, a new '
            'group also lets everything out.'
        )
        fix = _in_new_group(port, groups.is_stateless, rule)
    else:
        id = min(sorted(sizes), key=sizes.__getitem__)
        if others := sizes[id] - 1:
            more = ' or more' * (others == MOST_COUNTED)
            words += (
                f' The fix also opens {text.counted(others, "other port")}'
                f'{more} of security group {id}.'
            )
        fix = commands.CREATE_SECURITY_GROUP_RULE(id, options=rule)
    fix = fix.in_project(port.project_id)
    return Note(BROKEN, words, fix, rests_on_rules=True)


def _in_new_group(
    port: Port, is_stateless: bool, rule: list[str]
) -> shell.Command:
    group = shell.Variable('group')
    create = commands.CREATE_SECURITY_GROUP(
        f'port-{port.id}', options=['--stateless'] * is_stateless
    )
    return (
        create.saved_in(group)
        .then(commands.CREATE_SECURITY_GROUP_RULE(group, options=rule))
        .then(commands.ADD_SECURITY_GROUP(group, port.id))
    )
