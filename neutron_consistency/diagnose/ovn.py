"""Which of the findings about OVN stop this packet."""

from __future__ import annotations

import re
from typing import Iterator

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import look
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import text
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.rules import Rule
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note


def judge(scene: Scene) -> Iterator[Note]:
    notes = list(scene.unread(*evidence.DRIFT))
    stopping = _stopping_rules(scene)
    for found in sorted(scene.evidence.of(*evidence.DRIFT), key=_repair_order):
        if found.check != fault.DOWN and found.resource_type != 'subnet':
            state = BROKEN if found in stopping else _state(scene, found)
            if state:
                notes.append(scene.report(found, state))
    if scanned_at := scene.evidence.scanned_at:
        words = f'This is from the last scan, at {text.timestamp(scanned_at)}.'
        notes.append(Note(OK, words, ()))
        if scene.evidence.is_outdated(scanned_at):
            notes.append(Note(UNKNOWN, 'The path has changed since.', ()))
    if all(note.state == OK for note in notes):
        words = 'No row of OVN stops the packet.'
        yield Note(OK, words, ())
    yield from notes


def _repair_order(found: Finding) -> tuple[bool, bool]:
    """A row's repair may wait for the row that holds it."""
    is_part = found.resource_type in ('port', 'floating-ip')
    return found.check != fault.MISSING, is_part


def unheard(scene: Scene) -> Iterator[Note]:
    for found in scene.evidence.of(fault.DOWN):
        if found.resource_id == scene.path.ref('port').id:
            yield scene.report(found, UNKNOWN)


def of_subnet(scene: Scene) -> Iterator[Note]:
    for found in scene.evidence.of(*evidence.DRIFT):
        if found.resource_id == scene.path.ref('subnet').id:
            is_left = found.check == fault.LEFTOVER
            yield scene.report(found, OK if is_left else BROKEN)


def doubted(scene: Scene, note: Note) -> Note:
    """What Neutron's rules stop may pass, if OVN has other ones."""
    if note.state != BROKEN or not scene.evidence.has_ovn:
        return note
    why = _ignored_by_old_releases(scene)
    if _may_let_more_pass(scene):
        why = 'OVN does not follow these rules now'
    words = f'{note.text} But {why}.'
    return note._replace(state=UNKNOWN, text=words) if why else note


def _ignored_by_old_releases(scene: Scene) -> str | None:
    seen, db = scene.filter, scene.db
    assert seen
    named = (rule.remote for rule in seen.rules if rule.remote)
    ids = {ref.id for ref in named if ref.kind == 'address-group'}
    if ids - ovn_revisions.given(db, 'address_groups', ids).keys():
        return 'this Neutron may open a rule with an address group to all'
    if seen.is_stateless and not look.surely_writes_stateless(db):
        return 'this Neutron may make stateless groups stateful'
    return None


def _may_let_more_pass(scene: Scene) -> bool:
    return any(
        _is_open_to_all(scene.path, found)
        # Without SNAT, the rules see another source.
        or (scene.path.turns_back and found.resource_type == 'router')
        or (
            found.resource_type in ('security-group', 'address-group')
            and found.check != fault.MISSING
        )
        or (found.check == fault.UNFILTERED and not _lost_group(scene, found))
        for found in scene.evidence.of(*evidence.DRIFT)
    )


def is_about(found: Finding, *keys: str) -> bool:
    """A finding's id tells which of its resource's rows it is about."""
    ids = (finding.derive_id(found.check, found.resource_id, k) for k in keys)
    return found.id in ids


def _is_open_to_all(path: Path, found: Finding) -> bool:
    is_ours = path.port and found.resource_id == path.port.id
    return found.check == fault.UNFILTERED and (
        found.resource_id == ovn.DROP_GROUP
        or bool(is_ours and is_about(found, ovn.DROP_GROUP))
    )


def _lost_group(scene: Scene, found: Finding) -> bool:
    groups = scene.filter.groups if scene.filter else ()
    return is_about(found, *(ovn.group_name(group.id) for group in groups))


def _voids(found: Finding, rule: Rule) -> bool:
    if found.check == fault.UNFILTERED:  # the port is outside the group
        return is_about(found, ovn.group_name(rule.group_id))
    if rule.remote and found.resource_id == rule.remote.id:
        is_addresses = found.resource_type == 'address-group'
        if is_addresses or is_about(found, ovn.GROUP):
            return True
    is_its = found.resource_id == rule.group_id
    return is_its and is_about(found, ovn.GROUP, rule.id)


def _stopping_rules(scene: Scene) -> list[Finding]:
    """The findings that leave the packet, or its reply, without any rule."""
    seen, every = scene.filter, scene.evidence.of(*evidence.DRIFT)
    if not seen or any(_is_open_to_all(scene.path, f) for f in every):
        return []
    choices = [seen.admitting, seen.replying() if seen.is_stateless else []]
    if seen.packet.protocol is None or not seen.packet.source:
        choices = [[rule] for each in choices for rule in each]
    if scene.path.needs_lease:
        choices.append(seen.sending(rules.DHCP_REQUEST[seen.version]))
    stopping = []
    for choice in choices:
        voiding = [[f for f in every if _voids(f, rule)] for rule in choice]
        if all(voiding):
            stopping += [found for each in voiding for found in each]
    return stopping


def _state(scene: Scene, found: Finding) -> str | None:
    """Of a finding that voids no needed rule. None if it is off the path."""
    path, kind = scene.path, found.resource_type
    if found.check == fault.LEFTOVER:
        return _of_leftover(path, found)
    if kind in ('security-group', 'address-group', 'port-group'):
        return OK
    if found.check == fault.UNFILTERED:
        return OK
    if kind == 'router':
        return _of_router(path, found)
    if kind == 'floating-ip':
        return _of_floating_ip(path, found)
    ids = {id for port in path.ports for id in (port.id, port.network_id)}
    id = found.resource_id
    return path.state_without(id) if id in ids else None


def _of_leftover(path: Path, found: Finding) -> str | None:
    words = set(re.split('[ ,]', found.detail))
    if found.resource_type == 'port':
        is_here = path.network and found.network_id == path.network.id
        return BROKEN if is_here and path.address in words else None
    if path.floating_ip and path.floating_ip.floating_ip_address in words:
        return BROKEN
    if found.resource_type != 'router':
        return OK
    # A route, a port or a NAT row that is left may take the reply.
    is_ours = path.router and found.resource_id == path.router.id
    return UNKNOWN if is_ours else None


def _of_router(path: Path, found: Finding) -> str | None:
    if not (path.router and found.resource_id == path.router.id):
        return None
    keys = [leg.port.id for leg in path.legs]
    if path.reply_route:
        keys.append(str(path.reply_route))
    if path.subnet and not path.needs_router:  # its way out
        keys += 'snat', path.subnet.cidr
    if is_about(found, ovn.ROUTER, *keys):
        return BROKEN
    # Then it needs the sender's interface and SNAT too.
    return UNKNOWN if path.turns_back else OK


def _of_floating_ip(path: Path, found: Finding) -> str | None:
    if not (path.floating_ip and found.resource_id == path.floating_ip.id):
        return None
    packet = path.packet
    if is_about(found, ovn.BALANCER) and packet.port:
        socket = f'{path.floating_ip.floating_ip_address}:{packet.port}'
        if f'{packet.protocol_name} {socket} ' not in found.detail:
            return UNKNOWN if ' more ' in found.detail else OK
    return BROKEN
