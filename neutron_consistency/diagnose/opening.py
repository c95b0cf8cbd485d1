"""The smallest security group rule that lets a packet pass."""

from __future__ import annotations

import shlex

from neutron_consistency.common import protocols
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref

_MOST_COUNTED = 100


def note(
    scene: Scene,
    words: str,
    packet: Packet,
    is_ingress: bool,
    is_reply: bool = False,
) -> Note:
    """The rule goes where it opens the least.

    :param packet: its source is the other end, in either direction.
    """
    port, ref, seen = scene.path.port, scene.path.ref('port'), scene.filter
    assert port and seen
    rule = _arguments(packet, seen.version, is_ingress, is_reply)
    # A rule in a shared group would open the ports of other projects.
    sizes = {
        group.id: _size(scene.db, group.id)
        for group in seen.groups
        if group.project_id == port.project_id
        and not rows.get(scene.db, x.group_shares, object_id=group.id)
    }
    is_alone = 1 in sizes.values()
    # A new group would let more out, unless everything may go out already.
    if not sizes or (seen.lets_all_out and not is_alone):
        words += (
            ' The fix adds a group for this port alone. By default, a new '
            'group also lets everything out.'
        )
        fix = _new_group(port, seen.is_stateless, rule)
        return Note(BROKEN, words, (ref,), fix)
    group = Ref('security-group', min(sorted(sizes), key=sizes.__getitem__))
    if others := sizes[group.id] - 1:
        more = ' or more' * (others == _MOST_COUNTED)
        words += (
            f' The fix also opens {text.counted(others, "other port")}{more} '
            f'of security group {group.id}.'
        )
    change: steps.Change = 'security group rule create'
    fix = steps.creation(group, port.project_id, change, *rule, group.id)
    return Note(BROKEN, words, (ref, group), fix)


def _size(db: sql.Connection, group_id: str) -> int:
    member = t.group_ports.c
    ids = sql.select(member.port_id).limit(_MOST_COUNTED + 1)
    found = db.execute(ids.where(member.security_group_id == group_id))
    return len(found.fetchall())


def _arguments(
    packet: Packet, version: int, is_ingress: bool, is_reply: bool
) -> list[str]:
    name, is_six = packet.protocol_name, version == 6
    arguments = [
        '--ingress' if is_ingress else '--egress',
        f'--protocol={"ipv6-icmp" if is_six and name == "icmp" else name}',
        *['--ethertype=IPv6'] * is_six,
    ]
    if packet.protocol in protocols.ICMP:
        types = rules.PONG if is_reply else rules.PING
        arguments.append(f'--icmp-type={types[version]}')
    elif packet.port:
        ports = f'{rules.CLIENT_PORTS[0]}:{rules.CLIENT_PORTS[-1]}'
        arguments.append(f'--dst-port={ports if is_reply else packet.port}')
    everywhere = '::/0' if is_six else '0.0.0.0/0'
    prefix = packets.alone(packet.source) if packet.source else everywhere
    return [*arguments, f'--remote-ip={prefix}']


def _new_group(
    port: sql.Row, is_stateless: bool, rule: list[str]
) -> steps.Fix:
    create = ['--stateless'] * is_stateless
    create += '-f', 'value', '-c', 'id', f'port-{port.id}'

    def command(*project: str) -> str:
        group = steps.openstack('security group create', *project, *create)
        add = steps.openstack('security group rule create', *project, *rule)
        join = steps.openstack('port set --security-group').rstrip()
        return steps.in_turn(
            f'group=$({group})',
            f'{add} "$group"',
            f'{join} "$group" {shlex.quote(port.id)}',
        )

    changed = (Ref('port', port.id),)
    return steps.Fix(
        command(*steps.in_project(port.project_id)), changed, command()
    )
