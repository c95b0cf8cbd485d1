"""A security group lets the packet in, and the reply out."""

from __future__ import annotations

from typing import Iterator, Sequence

from neutron_consistency.common import text
from neutron_consistency.diagnose import opening
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import port as port_step
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.rules import Filter
from neutron_consistency.diagnose.rules import Rule
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref

_MOST_SHOWN = 20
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
    if scene.is_bare_metal:
        words = 'It is bare metal: only its switch could apply the groups.'
        yield Note(UNKNOWN, words, (ref,))
        return
    if seen.hides_source:
        words = 'The router turns the source into one that you cannot see.'
        yield Note(OK, words, (ref,))
    elif seen.packet.source != scene.path.packet.source:
        words = f'The router turns the source into {seen.packet.source}.'
        yield Note(OK, words, (scene.path.ref('router'),))
    notes = list(_way_in(scene, seen))
    if seen.is_stateless and seen.packet.protocol is not None:
        notes.append(_way_out(scene, seen))
    for note in notes:
        if note.state == BROKEN and seen.depends_on_secrets:
            note = Note(UNKNOWN, _SECRET, (ref,))
        yield ovn.doubted(scene, note)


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
        words = f'Only some sources may send {packet}.'
        words += ' Give the source.' * (not seen.hides_source)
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
    if seen.hides_source:
        return Note(BROKEN, words, (scene.path.ref('port'),))
    if not seen.packet.source:
        words += ' The fix is for every address: give the source to limit it.'
    return opening.note(scene, words, seen.packet, is_ingress, not is_ingress)
