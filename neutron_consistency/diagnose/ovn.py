"""This step checks that no finding about OVN's rows stops the packet."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import routes
from neutron_consistency.checks.ovn import snapshot
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.security_groups import Rule
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.evidence import DRIFT
from neutron_consistency.diagnose.evidence import NORTHD
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_MOST_SHOWN = 5
_GROUPS = (kinds.SECURITY_GROUP, kinds.ADDRESS_GROUP)
# A fault in one of these parts does not stop every packet of its resource.
_BY_PART = {
    fault.LABELS: OK,
    fault.OPTIONS: UNKNOWN,
    fault.ADVERTISEMENTS: UNKNOWN,
    ovn.DHCP: UNKNOWN,
    ovn.DNS: OK,
    ovn.QOS: OK,
}


def applies(path: Path, resources: Resources) -> bool:
    return resources.has_ovn


def from_backend(path: Path, evidence: Evidence) -> Iterator[Note]:
    notes = [*evidence.gaps(*DRIFT, NORTHD), *of_last_scan(evidence)]
    notes += [*_of_northd(path, evidence), *_of_foreign_rows(evidence)]
    every = evidence.findings(*DRIFT)
    stopping = _stopping_rules(path, every)
    for found in sorted(every, key=_repair_order):
        # The steps of the port and of DHCP have the other findings.
        if found.check == fault.DOWN or found.resource_type == kinds.SUBNET:
            continue
        if state := BROKEN if found in stopping else _state(path, found):
            note = evidence.note(found, state)
            if path.port and _is_open_to_all(path, found):
                warning = (
                    f'Port {path.port.id} is open to all: see {found.id}.'
                )
                note = note._replace(warning=warning)
            notes.append(note)
    if path.address and all(note.state == OK for note in notes):
        yield Note(OK, 'No row of OVN stops the packet.')
    yield from (note for note in notes if path.address or note.state != OK)


def of_missing_router(path: Path, evidence: Evidence) -> Iterator[Note]:
    """Yield a note if OVN lacks the whole router, with one fix for it all."""
    missing = evidence.findings(fault.MISSING)
    for found in missing:
        if (
            found.row == ovn.ROUTER
            and path.router
            and found.resource_id == path.router.id
        ):
            note = evidence.note(found, BROKEN)
            ids = {path.router.id, *(p.port.id for p in path.router.ports)}
            is_its = t.floating_ips.c.router_id == path.router.id
            ids.update(ip.id for ip in evidence.ask(floating_ips.find, is_its))
            parts = [each for each in missing if each.resource_id in ids]
            fix = note.fix and evidence.repair(parts)
            yield note._replace(fix=fix, suggestion=fix)


def _of_northd(path: Path, evidence: Evidence) -> Iterator[Note]:
    """Flows that are in place stay, so only a new path is surely dead."""
    for found in evidence.findings(NORTHD):
        is_new = any(port.id in found.touches for port in path.ports) or (
            _answers_for_floating_ip(path, found)
            and not path.packet.is_outbound
        )
        yield evidence.note(found, BROKEN if is_new else UNKNOWN)


def _of_foreign_rows(evidence: Evidence) -> Iterator[Note]:
    rows = evidence.view.foreign_rows if evidence.view else ()
    if names := [row.description for row in rows if row.may_stop]:
        listed = text.listed(names, _MOST_SHOWN)
        words = (
            f"Rows that are not Neutron's own may stop the packet: {listed}."
        )
        yield Note(UNKNOWN, words)


def of_last_scan(evidence: Evidence) -> Iterator[Note]:
    """Say how old the findings are, if they are stored ones."""
    if evidence.scanned_at:
        when = text.timestamp(evidence.scanned_at)
        yield Note(OK, f'This is from the last scan, at {when}.')
        if evidence.has_changed_since_scan:
            yield Note(UNKNOWN, 'The path has changed since.')


def _repair_order(found: Finding) -> tuple[bool, bool]:
    """Sort a row after the row that holds it, which its repair may need."""
    is_part = found.resource_type in (kinds.PORT, kinds.FLOATING_IP)
    return found.check != fault.MISSING, is_part


def doubted(path: Path, evidence: Evidence, note: Note) -> Note:
    """Turn a refusal by the rules into `unknown`, if OVN has other rules."""
    if not (note.rests_on_rules and evidence.has_ovn):
        return note
    why = _ignored_by_old_releases(path, evidence)
    if any(_may_let_more_pass(path, f) for f in evidence.findings(*DRIFT)):
        why = 'OVN does not follow these rules now'
    for row in evidence.view.foreign_rows if evidence.view else ():
        if not row.may_stop:
            why = f'{row.description} may let it pass'
    words = f'{note.text} But {why}.'
    return note._replace(state=UNKNOWN, text=words) if why else note


def _ignored_by_old_releases(path: Path, evidence: Evidence) -> str | None:
    assert path.filter
    named = (rule.remote_address_group_id for rule in path.filter.rules)
    ids = set(filter(None, named))
    if ids - evidence.ask(ovn_revisions.given, 'address_groups', ids).keys():
        return 'this Neutron may open a rule with an address group to all'
    if path.filter.is_stateless and not evidence.ask(
        snapshot.surely_writes_stateless
    ):
        return 'this Neutron may make stateless groups stateful'
    return None


def _may_let_more_pass(path: Path, found: Finding) -> bool:
    if found.resource_type in _GROUPS:
        return found.check != fault.MISSING
    if found.resource_type == kinds.ROUTER:
        return path.is_hairpin  # Without SNAT, the rules see another source.
    own = path.filter.groups if path.filter else ()
    has_lost_group = found.row in [ovn.group_name(group.id) for group in own]
    return found.check == fault.UNFILTERED and not has_lost_group


def _is_open_to_all(path: Path, found: Finding) -> bool:
    is_ours = path.port and found.resource_id == path.port.id
    return found.check == fault.UNFILTERED and (
        found.resource_id == ovn.DROP_GROUP
        or bool(is_ours and found.row == ovn.DROP_GROUP)
    )


def _voids(found: Finding, rule: Rule) -> bool:
    """Return whether the finding says that the rule lets nothing pass."""
    if found.check == fault.UNFILTERED:
        return found.row == ovn.group_name(rule.security_group_id)
    if found.row == fault.NOT_COMPARED:
        return False
    if found.resource_id == rule.remote_address_group_id:
        return True
    if found.resource_id == rule.security_group_id:
        return found.row in (ovn.GROUP, rule.id)
    return found.resource_id == rule.remote_group_id and found.row == ovn.GROUP


def _stopping_rules(path: Path, every: list[Finding]) -> list[Finding]:
    """Return the findings that leave the packet or its reply with no rule."""
    groups = path.filter
    if not groups or any(_is_open_to_all(path, found) for found in every):
        return []
    # The packet needs one rule of each of these lists.
    choices = [
        groups.admitting,
        groups.replying if groups.is_stateless else [],
    ]
    if groups.packet.protocol is None or not groups.packet.remote:
        choices = [[rule] for each in choices for rule in each]
    if path.needs_lease:
        choices.append(groups.sending(rules.DHCP_REQUEST[groups.version]))
    stopping = []
    for choice in choices:
        voiding = [[f for f in every if _voids(f, rule)] for rule in choice]
        if all(voiding):
            stopping += [found for each in voiding for found in each]
    return stopping


def _state(path: Path, found: Finding) -> str | None:
    """Judge a finding that voids no needed rule. None means off the path."""
    if not found.has_fields or found.row == fault.NOT_COMPARED:
        return UNKNOWN
    if found.check == fault.LEFTOVER:
        return _of_leftover(path, found)
    if state := _BY_PART.get((found.row or '').partition(' ')[0]):
        return state if _is_on(path, found) else None
    if found.check == fault.UNFILTERED or found.resource_type in _GROUPS:
        return OK
    if found.resource_type == kinds.ROUTER:
        return _of_router(path, found)
    if found.resource_type == kinds.FLOATING_IP:
        return _of_floating_ip(path, found)
    ids = {id for port in path.ports for id in (port.id, port.network_id)}
    id = found.resource_id
    return path.state_if_down(id) if id in ids else None


def _is_on(path: Path, found: Finding) -> bool:
    ids = {id for port in path.ports for id in (port.id, port.network_id)}
    ids |= {each.id for each in (path.router, path.floating_ip) if each}
    return found.resource_id in ids


def _answers_for_floating_ip(path: Path, found: Finding) -> bool:
    ip = path.floating_ip
    return bool(ip and ip.floating_ip_address in found.addresses)


def _of_leftover(path: Path, found: Finding) -> str | None:
    if _answers_for_floating_ip(path, found):
        return BROKEN
    if found.resource_type == kinds.PORT:
        is_here = path.port and found.network_id == path.port.network_id
        has_address = (
            addresses.canonical(path.address or '') in found.addresses
        )
        return BROKEN if is_here and has_address else None
    if found.resource_type != kinds.ROUTER:
        return OK
    # A route, a port or a NAT row that is left may take the reply.
    is_ours = path.router and found.resource_id == path.router.id
    return UNKNOWN if is_ours else None


def _of_router(path: Path, found: Finding) -> str | None:
    if not (path.router and found.resource_id == path.router.id):
        return None
    needed = [ovn.ROUTER, *(each.port.id for each in path.router_ports)]
    if path.reply_route:
        needed.append(routes.row_name(*path.reply_route))
    by_snat = path.translated_address and not (
        path.floating_ip or path.is_hairpin
    )
    # A guest with no source to answer still needs a way out.
    if path.subnet and (by_snat or not path.needs_router):
        needed += 'snat', path.subnet.cidr
    if found.row in needed:
        return BROKEN
    # A hairpinned packet needs the sender's interface and SNAT too.
    return UNKNOWN if path.is_hairpin else OK


def _of_floating_ip(path: Path, found: Finding) -> str | None:
    if not (path.floating_ip and found.resource_id == path.floating_ip.id):
        return BROKEN if _answers_for_floating_ip(path, found) else None
    if path.packet.is_outbound:  # SNAT may take the packet instead.
        return UNKNOWN
    if found.row == ovn.BALANCER and path.forwarding and path.packet.port:
        return BROKEN if path.forwarding.id in found.touches else OK
    return BROKEN
