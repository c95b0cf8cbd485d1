"""This step checks that the security groups let the packet in and out."""

from __future__ import annotations

from typing import Iterator, Sequence

from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.common import protocols
from neutron_consistency.common import text
from neutron_consistency.db.neutron.security_groups import Rule
from neutron_consistency.diagnose import new_rule
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.rules import Filter
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_MOST_SHOWN = 20
# These are the words for a direction, by whether it is outbound.
_WAY, _END = ('in', 'out'), ('from', 'to')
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
    if groups.packet.remote != path.packet.remote:
        source = groups.packet.remote or 'one that you cannot see'
        yield Note(OK, f'The router turns the source into {source}.')
    if groups.packet.protocol is None:
        yield from _any_packet(path, groups, resources)
        return
    yield from _request(path, groups, resources)
    if groups.is_stateless:
        yield _reply(path, groups, resources)


def _admitting(path: Path, groups: Filter) -> list[Rule]:
    # The addresses of a group's members do not come in by a floating IP.
    if path.asked.kind == kinds.FLOATING_IP and not groups.packet.remote:
        return [rule for rule in groups.admitting if not rule.remote_group_id]
    return groups.admitting


def _any_packet(
    path: Path, groups: Filter, resources: Resources
) -> Iterator[Note]:
    """List what is open, for a packet that has no protocol."""
    source, out = groups.packet.remote, groups.packet.is_outbound
    yield from _listed(
        groups.admitting if source else groups.rules, groups, resources
    )
    if not _admitting(path, groups):
        source = source or ('outside' if path.floating_ip else 'anywhere')
        words = (
            f'No rule lets anything {_WAY[out]} {_END[out]} {source}. Give a '
            'protocol and a port to get the rule.'
        )
        yield Note(BROKEN, words, rests_on_rules=True)


def _request(
    path: Path, groups: Filter, resources: Resources
) -> Iterator[Note]:
    packet, admitting = groups.packet, _admitting(path, groups)
    way = _WAY[packet.is_outbound]
    if sure := [r for r in admitting if packet.remote or rules.is_for_all(r)]:
        group, rule = sure[0].security_group_id, _described(sure[0], resources)
        yield Note(
            OK, f'Security group {group} lets {way} {packet}, by: {rule}.'
        )
    elif admitting:
        words = f'Only some sources may send {packet}.'
        words += ' Give the source.' * (not path.packet.remote)
        yield Note(UNKNOWN, words)
        yield from _listed(admitting, groups, resources)
    else:
        words = f'No rule lets {way} {packet}.'
        yield _with_fix(path, groups, resources, words)
        yield from _listed(groups.rules, groups, resources)


def _reply(path: Path, groups: Filter, resources: Resources) -> Note:
    """Judge the reply, which stateless groups do not let pass unasked."""
    packet, words = groups.packet, 'The groups are stateless'
    way = _WAY[not packet.is_outbound]
    if any(packet.remote or rules.is_for_all(r) for r in groups.replying):
        return Note(OK, f'{words}, and let the reply {way}.')
    # A client other than Linux may wait on any port.
    has_some_ports = packet.port and any(
        rule.is_ingress == packet.is_outbound
        and rules.has_protocol(rule, packet.protocol or 0)
        and (rule.port_range_max or 0) >= rules.CLIENT_PORTS.start
        and rule.port_range_min != rule.port_range_max
        for rule in groups.for_source
    )
    if groups.replying or has_some_ports:
        words += f', and let the reply {way} only for some addresses or ports.'
        return Note(UNKNOWN, words)
    words += f', and no rule lets the reply {way}.'
    return _with_fix(path, groups, resources, words, is_reply=True)


def _with_fix(
    path: Path,
    groups: Filter,
    resources: Resources,
    words: str,
    is_reply: bool = False,
) -> Note:
    if not groups.packet.remote:
        if path.packet.remote:  # The router turns it into a hidden address.
            return Note(BROKEN, words)
        words += ' The fix is for every address: give the source to limit it.'
    options = new_rule.options(groups.packet, groups.version, is_reply)
    return new_rule.note(path, resources, words, options)


def _listed(
    found: Sequence[Rule], groups: Filter, resources: Resources
) -> Iterator[Note]:
    """Yield a note for each group, which lists its rules of that way."""
    out = groups.packet.is_outbound
    found = [rule for rule in found if rule.is_ingress != out]
    for id in sorted({rule.security_group_id for rule in found}):
        own = (rule for rule in found if rule.security_group_id == id)
        listed = [_described(rule, resources) for rule in own]
        words = text.listed(listed, _MOST_SHOWN)
        yield Note(OK, f'Security group {id} lets {_WAY[out]}: {words}.')


def _described(rule: Rule, resources: Resources) -> str:
    """Return words such as "tcp 22 from 0.0.0.0/0"."""
    bounds = rule.port_range_min, rule.port_range_max
    numbers = [str(number) for number in bounds if number is not None]
    ports = '-'.join(dict.fromkeys(numbers))
    if rules.is_icmp(rule) and numbers:
        ports = f'type {" code ".join(numbers)}'
    source = rule.remote_ip_prefix or ips.default_prefix(rule.ip_version)
    if remote := rules.remote(rule):
        id = remote.id if resources.sees(*remote) else 'of another project'
        source = f'{kinds.noun(remote.kind)} {id} (IPv{rule.ip_version})'
    name = rule.protocol or 'all'
    if name.isdecimal():
        name = protocols.TRANSPORT.get(int(name), f'protocol {name}')
    return text.sentences(name, ports, f'{_END[not rule.is_ingress]} {source}')
