"""This step checks that the security groups let the packet in and out."""

from __future__ import annotations

from typing import Iterator, Sequence

from neutron_consistency.common import kinds
from neutron_consistency.common import protocols
from neutron_consistency.common import text
from neutron_consistency.db.neutron.security_groups import Rule
from neutron_consistency.diagnose import new_rule
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.rules import Filter
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_MOST_SHOWN = 20
_DEPENDS_ON_HIDDEN = Note(
    UNKNOWN,
    'The packet passes only by a group whose rules or addresses you cannot '
    'see.',
)


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    groups = path.filter
    if not (path.port and path.binding and groups):
        return
    if path.is_virtual:
        yield Note(UNKNOWN, 'The port that has the address filters it.')
    elif groups.why_off:
        yield Note(OK, f'No group filters the port: {groups.why_off}.')
    elif path.binding.is_bare_metal:
        words = 'It is bare metal: only its switch could apply the groups.'
        yield Note(UNKNOWN, words)
    elif resources.bypasses_groups(path.port) is None:
        yield Note(UNKNOWN, 'Its kind of NIC may bypass the groups.')
    else:
        for note in _by_rules(path, groups, resources):
            is_unsure = note.state == BROKEN and groups.may_pass_unseen
            yield _DEPENDS_ON_HIDDEN if is_unsure else note


def _by_rules(
    path: Path, groups: Filter, resources: Resources
) -> Iterator[Note]:
    if groups.packet.source != path.packet.source:
        source = groups.packet.source or 'one that you cannot see'
        yield Note(OK, f'The router turns the source into {source}.')
    if groups.packet.protocol is None:
        yield from _any_packet(path, groups, resources)
        return
    yield from _way_in(path, groups, resources)
    if groups.is_stateless:
        yield _way_out(path, groups, resources)


def _admitting(path: Path, groups: Filter) -> list[Rule]:
    # The addresses of a group's members do not come in by a floating IP.
    if path.asked.kind == kinds.FLOATING_IP and not groups.packet.source:
        return [rule for rule in groups.admitting if not rule.remote_group_id]
    return groups.admitting


def _any_packet(
    path: Path, groups: Filter, resources: Resources
) -> Iterator[Note]:
    """List what is open, for a packet that has no protocol."""
    source = groups.packet.source
    yield from _listed(groups.admitting if source else groups.rules, resources)
    if not _admitting(path, groups):
        source = source or ('outside' if path.floating_ip else 'anywhere')
        words = (
            f'No rule lets anything in from {source}. Give a protocol and a '
            'port to get the rule.'
        )
        yield Note(BROKEN, words, rests_on_rules=True)


def _way_in(
    path: Path, groups: Filter, resources: Resources
) -> Iterator[Note]:
    packet, admitting = groups.packet, _admitting(path, groups)
    if sure := [r for r in admitting if packet.source or rules.is_for_all(r)]:
        group, rule = sure[0].security_group_id, _described(sure[0], resources)
        yield Note(OK, f'Security group {group} lets in {packet}, by: {rule}.')
    elif admitting:
        words = f'Only some sources may send {packet}.'
        words += ' Give the source.' * (not path.packet.source)
        yield Note(UNKNOWN, words)
        yield from _listed(admitting, resources)
    else:
        words = f'No rule lets in {packet}.'
        yield _with_fix(path, groups, resources, words, 'ingress')
        yield from _listed(groups.rules, resources)


def _way_out(path: Path, groups: Filter, resources: Resources) -> Note:
    """Judge the reply, which stateless groups do not let out by themselves."""
    packet, words = groups.packet, 'The groups are stateless'
    if any(packet.source or rules.is_for_all(r) for r in groups.replying):
        return Note(OK, f'{words}, and let the reply out.')
    # A client other than Linux may wait on any port.
    has_some_ports = packet.port and any(
        not rule.is_ingress
        and rules.has_protocol(rule, packet.protocol or 0)
        and (rule.port_range_max or 0) >= rules.CLIENT_PORTS.start
        and rule.port_range_min != rule.port_range_max
        for rule in groups.for_source
    )
    if groups.replying or has_some_ports:
        words += ', and let the reply out only to some addresses or ports.'
        return Note(UNKNOWN, words)
    words += ', and no rule lets the reply out.'
    return _with_fix(path, groups, resources, words, 'reply')


def _with_fix(
    path: Path,
    groups: Filter,
    resources: Resources,
    words: str,
    direction: new_rule.Direction,
) -> Note:
    if not groups.packet.source:
        if path.packet.source:  # The router turns it into a hidden address.
            return Note(BROKEN, words)
        words += ' The fix is for every address: give the source to limit it.'
    options = new_rule.options(groups.packet, groups.version, direction)
    return new_rule.note(path, resources, words, options)


def _listed(found: Sequence[Rule], resources: Resources) -> Iterator[Note]:
    """Yield a note for each group, which lists its ingress rules."""
    ingress = [rule for rule in found if rule.is_ingress]
    for id in sorted({rule.security_group_id for rule in ingress}):
        own = (rule for rule in ingress if rule.security_group_id == id)
        listed = [_described(rule, resources) for rule in own]
        words = text.listed(listed, _MOST_SHOWN)
        yield Note(OK, f'Security group {id} lets in: {words}.')


def _described(rule: Rule, resources: Resources) -> str:
    """Return words such as "tcp 22 from 0.0.0.0/0"."""
    bounds = rule.port_range_min, rule.port_range_max
    numbers = [str(number) for number in bounds if number is not None]
    ports = '-'.join(dict.fromkeys(numbers))
    if rules.is_icmp(rule) and numbers:
        ports = f'type {" code ".join(numbers)}'
    source = rule.remote_ip_prefix or packets.default_prefix(rule.ip_version)
    if remote := rules.remote(rule):
        id = remote.id if resources.sees(*remote) else 'of another project'
        source = f'{kinds.noun(remote.kind)} {id} (IPv{rule.ip_version})'
    name = rule.protocol or 'all'
    if name.isdecimal():
        name = protocols.TRANSPORT.get(int(name), f'protocol {name}')
    return text.sentences(name, ports, f'from {source}')
