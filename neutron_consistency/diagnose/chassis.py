"""These notes judge the chassis of OVN that carry the port and the gateway."""

from __future__ import annotations

import time
from typing import Iterator

from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn.chassis import Chassis
from neutron_consistency.common import commands
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.ports import Port
from neutron_consistency.diagnose import binding as bindings
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note


def of_port(path: Path, evidence: Evidence) -> Iterator[Note]:
    """Say whether a chassis has claimed the port, and when it was heard."""
    view, port, binding = evidence.view, path.port, path.binding
    # The step of OVN explains a port that has no southbound row.
    if not (view and port and binding and port.id in view.claims):
        return
    type, chassis = view.claims[port.id]
    if type == 'virtual' and not chassis:
        # A neighbour's question for the address would make its holder answer.
        yield Note(
            UNKNOWN if path.is_local else BROKEN,
            f'No chassis has claimed {path.address}: no guest has announced '
            'it. See keepalived, or whatever should hold it.',
        )
    elif type or path.is_virtual or not port.admin_state_up:
        return
    elif not chassis:
        why = f'it is not plugged in on {binding.host}'
        yield Note(BROKEN, f'No chassis has claimed it: {why}.')
    elif chassis.host != binding.host:
        yield Note(
            UNKNOWN, f'But the chassis of {chassis.host} has claimed it.'
        )
    elif chassis.is_alive:
        yield _heard(chassis, evidence)


def of_gateway(path: Path, evidence: Evidence) -> Iterator[Note]:
    """Judge the chassis on which the packet meets the physical network."""
    assert path.entry
    gateway, view = path.entry.port, evidence.view
    claim = (
        view.claims.get(northd.GATEWAY_PREFIX + gateway.id) if view else None
    )
    # Even a distributed floating IP needs a claim, since OVN translates
    # nothing on a gateway that was given to no chassis at all.
    if view and claim and view.is_distributed:
        host = path.binding.host if path.binding else ''
        yield Note(OK, f'The floating IP is distributed, and so is on {host}.')
        for each in view.alive_on(host):
            yield from _bridge(path, gateway, each, evidence)
        return
    unhosted = list(_unhosted(path, gateway, evidence))
    yield from unhosted
    if not view:
        yield from _stored_bridge(path, gateway, evidence)
    elif claim and not unhosted:
        yield from _carrier(path, gateway, claim.chassis, evidence)


def _carrier(
    path: Path, gateway: Port, chassis: Chassis | None, evidence: Evidence
) -> Iterator[Note]:
    if not chassis:
        yield Note(BROKEN, 'No chassis has claimed its gateway.')
    elif not chassis.is_alive:
        words = f'Its gateway is on the dead chassis of {chassis.host}'
        yield Note(BROKEN, f'{words}, {chassis.last_heard}.')
    else:
        yield Note(OK, f'Its gateway is on {chassis.host}.')
        yield from _bridge(path, gateway, chassis, evidence)
        yield _heard(chassis, evidence)


def _unhosted(path: Path, gateway: Port, evidence: Evidence) -> Iterator[Note]:
    yield from evidence.gaps(checks.UNHOSTED)
    may_pass = not evidence.view and _may_be_distributed(path, evidence)
    for found in evidence.findings(checks.UNHOSTED):
        if gateway.id in found.touches:
            yield evidence.note(found, UNKNOWN if may_pass else BROKEN)
        elif not found.has_fields:
            yield evidence.note(found, UNKNOWN)


def _may_be_distributed(path: Path, evidence: Evidence) -> bool:
    is_plain = path.floating_ip and not path.floating_ip.forwardings
    return bool(is_plain and evidence.conf.ovn.enable_distributed_floating_ip)


def _bridge(
    path: Path, gateway: Port, chassis: Chassis, evidence: Evidence
) -> Iterator[Note]:
    own = evidence.ask(segments.of_networks, [gateway.network_id])
    names = {each.physical_network or '' for each in own}
    if names and all(names) and names.isdisjoint(chassis.physnets):
        # Two routers on one chassis reach each other without the bridge.
        is_ours = rows.exists(
            t.addresses,
            network_id=gateway.network_id,
            ip_address=path.packet.remote or '',
        )
        may_pass = evidence.ask(rows.holds, is_ours)
        yield Note(
            UNKNOWN if may_pass else path.state_if_down(gateway.id),
            f'The chassis of {chassis.host} has no bridge for physical '
            f'network {" or ".join(sorted(names))}. Add it to '
            'external_ids:ovn-bridge-mappings in Open vSwitch there.',
        )


def _stored_bridge(
    path: Path, gateway: Port, evidence: Evidence
) -> Iterator[Note]:
    yield from evidence.gaps(checks.NO_MAPPING)
    binding = path.binding
    if not _may_be_distributed(path, evidence):
        binding = evidence.ask(bindings.read, gateway.id)
    host = binding.host if binding else ''
    for found in evidence.findings(checks.NO_MAPPING):
        # Old releases do not record the host of a gateway.
        if gateway.network_id in found.touches and host in (
            '',
            found.resource_id,
        ):
            state = path.state_if_down(gateway.id) if host else UNKNOWN
            yield evidence.note(found, state)


def _heard(chassis: Chassis, evidence: Evidence) -> Note:
    """A chassis speaks only when asked, so a crashed one may look alive."""
    words = f'The chassis of {chassis.host} was {chassis.last_heard}.'
    if time.time() - chassis.heard_at < evidence.conf.agent_down_time:
        return Note(OK, words)
    ask = commands.LIST_AGENTS()
    words += f' It may have crashed since. To ask it now, run: {ask}'
    return Note(UNKNOWN, words, ask, quoted=[str(ask)])
