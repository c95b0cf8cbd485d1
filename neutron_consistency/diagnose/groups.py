"""A security group lets the packet in, and the reply out."""

from __future__ import annotations

import shlex
from typing import Iterator, Sequence

from neutron_consistency.common import protocols
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose import port as port_step
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.rules import Filter
from neutron_consistency.diagnose.rules import Rule
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref

_MOST_SHOWN = 20
_MOST_COUNTED = 100
_SECRET = (
    'The packet passes only if its source is in a group that other projects '
    'use. Only your operator can see their addresses.'
)


def judge(scene: Scene) -> Iterator[Note]:
    ref, seen = scene.path.ref('port'), scene.filter
    assert seen
    if port_step.stands_for_others(scene):
        yield Note(UNKNOWN, 'The port that has the address filters it.', ())
        return
    if seen.why_off:
        yield Note(OK, f'No group filters the port: {seen.why_off}.', (ref,))
        return
    if seen.packet.source != scene.path.packet.source:
        words = f'The router turns the source into {seen.packet.source}.'
        yield Note(OK, words, (scene.path.ref('router'),))
    notes = list(_way_in(scene, seen))
    if seen.is_stateless and seen.packet.protocol is not None:
        notes.append(_way_out(scene, seen))
    is_looser = ovn.may_let_more_pass(scene)
    for note in notes:
        if note.state == BROKEN and seen.depends_on_secrets:
            note = Note(UNKNOWN, _SECRET, (ref,))
        elif note.state == BROKEN and is_looser:
            words = f'{note.text} But OVN does not follow these rules now.'
            note = note._replace(state=UNKNOWN, text=words)
        yield note


def _way_in(scene: Scene, seen: Filter) -> Iterator[Note]:
    packet, ref = seen.packet, scene.path.ref('port')
    admitting = seen.admitting
    # Members' own addresses do not come in by a floating IP.
    if scene.path.asked.kind == 'floating-ip' and not packet.source:
        admitting = [rule for rule in admitting if not rule.is_for_members]
    sure = [r for r in admitting if packet.source or r.is_for_all]
    if packet.protocol is None:
        yield from _open(seen.admitting if packet.source else _ingress(seen))
        if not admitting:
            source = packet.source or (
                'outside' if scene.path.floating_ip else 'anywhere'
            )
            words = (
                f'No rule lets anything in from {source}. Give a protocol '
                'and a port to get the rule.'
            )
            yield Note(BROKEN, words, (ref,))
    elif sure:
        group = sure[0].group_id
        words = f'Security group {group} lets in {packet}, by: {sure[0]}.'
        yield Note(OK, words, _about(sure[:1]))
    elif admitting:
        words = f'Only some sources may send {packet}. Give the source.'
        yield Note(UNKNOWN, words, (ref,))
        yield from _open(admitting)
    else:
        yield _with_fix(scene, seen, f'No rule lets in {packet}.', True)
        yield from _open(_ingress(seen))


def _way_out(scene: Scene, seen: Filter) -> Note:
    replying, words = seen.replying(), 'The groups are stateless'
    if sure := [r for r in replying if seen.packet.source or r.is_for_all]:
        return Note(OK, f'{words}, and let the reply out.', _about(sure[:1]))
    # A client other than Linux may wait on any port.
    has_some = seen.packet.port and any(
        not rule.is_ingress
        and rule.has_protocol(seen.packet.protocol or 0)
        and (rule.high or 0) >= rules.CLIENT_PORTS.start
        and rule.low != rule.high
        for rule in seen.near
    )
    if replying or has_some:
        words += ', and let the reply out only to some addresses or ports.'
        return Note(UNKNOWN, words, (scene.path.ref('port'),))
    words += ', and no rule lets the reply out.'
    return _with_fix(scene, seen, words, False)


def _ingress(seen: Filter) -> list[Rule]:
    return [rule for rule in seen.rules if rule.is_ingress]


def _about(shown: Sequence[Rule]) -> tuple[Ref, ...]:
    refs = [Ref('security-group', rule.group_id) for rule in shown]
    return tuple({*refs, *(rule.remote for rule in shown if rule.remote)})


def _open(found: Sequence[Rule]) -> Iterator[Note]:
    for id in sorted({rule.group_id for rule in found}):
        own = [rule for rule in found if rule.group_id == id]
        listed = text.listed(list(map(str, own)), _MOST_SHOWN)
        words = f'Security group {id} lets in: {listed}.'
        yield Note(OK, words, _about(own[:_MOST_SHOWN]))


def _with_fix(
    scene: Scene, seen: Filter, words: str, is_ingress: bool
) -> Note:
    """The rule goes into the group where it opens the fewest other ports."""
    port, ref = scene.path.port, scene.path.ref('port')
    assert port
    arguments = _rule_arguments(seen, is_ingress)
    if not seen.packet.source:
        words += ' The fix is for every address: give the source to limit it.'
    sizes = {g.id: _size(scene.db, g.id) for g in seen.groups}
    # A rule in a shared group would open the ports of other projects.
    own = [
        g.id
        for g in seen.groups
        if g.project_id == port.project_id and not _is_shared(scene.db, g.id)
    ]
    if not own:
        return Note(BROKEN, words, (ref,), _new_group(port, seen, arguments))
    group = Ref('security-group', min(own, key=lambda id: (sizes[id], id)))
    if others := sizes[group.id] - 1:
        more = ' or more' * (others == _MOST_COUNTED)
        words += (
            f' The fix also counts for {text.counted(others, "other port")}'
            f'{more} in security group {group.id}.'
        )
    change: steps.Change = 'security group rule create'
    fix = steps.creation(group, port.project_id, change, *arguments, group.id)
    return Note(BROKEN, words, (ref, group), fix)


def _size(db: sql.Connection, group_id: str) -> int:
    member = t.group_ports.c
    query = sql.select(member.port_id).where(
        member.security_group_id == group_id
    )
    return len(db.execute(query.limit(_MOST_COUNTED + 1)).fetchall())


def _is_shared(db: sql.Connection, group_id: str) -> bool:
    return bool(rows.get(db, x.group_shares, object_id=group_id))


def _rule_arguments(seen: Filter, is_ingress: bool) -> list[str]:
    packet, is_six = seen.packet, seen.version == 6
    name = packet.protocol_name
    arguments = [
        '--ingress' if is_ingress else '--egress',
        f'--protocol={"ipv6-icmp" if is_six and name == "icmp" else name}',
        *['--ethertype=IPv6'] * is_six,
    ]
    if packet.protocol in protocols.ICMP:
        types = rules.PING if is_ingress else rules.PONG
        arguments.append(f'--icmp-type={types[seen.version]}')
    elif packet.port:
        ports = f'{rules.CLIENT_PORTS[0]}:{rules.CLIENT_PORTS[-1]}'
        arguments.append(f'--dst-port={packet.port if is_ingress else ports}')
    everywhere = '::/0' if is_six else '0.0.0.0/0'
    prefix = packets.alone(packet.source) if packet.source else everywhere
    return [*arguments, f'--remote-ip={prefix}']


def _new_group(port: sql.Row, seen: Filter, rule: list[str]) -> steps.Fix:
    kind = ['--stateless'] * seen.is_stateless

    def command(*project: str) -> str:
        name = f'port-{port.id}'
        create = [*project, *kind, '-f', 'value', '-c', 'id', name]
        group = steps.openstack('security group create', *create)
        add = steps.openstack('security group rule create', *project, *rule)
        join = steps.openstack('port set --security-group').rstrip()
        return (
            f'group=$({group}) && {add} "$group" && '
            f'{join} "$group" {shlex.quote(port.id)}'
        )

    changed = (Ref('port', port.id),)
    return steps.Fix(
        command(f'--project={port.project_id}'), changed, command()
    )
