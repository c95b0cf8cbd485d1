"""Each port has its switch port, in its groups and in no other."""

from __future__ import annotations

from typing import Iterator, Mapping

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import chassis_groups
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import port_dhcp
from neutron_consistency.checks.ovn import port_fields
from neutron_consistency.checks.ovn import port_status
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.checks.ovn.wanted_ports import WantedPort
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t

COLUMNS = (
    'name type addresses port_security enabled up options parent_name tag '
    'tag_request dhcpv4_options dhcpv6_options ha_chassis_group external_ids'
)
_ROUTER_ROLES = (*terms.INTERFACE_OWNERS, terms.GATEWAY)


def is_neutrons(row: Row) -> bool:
    external_ids = row.external_ids if text.is_uuid(row.name) else {}
    return (
        ovn.REVISION in external_ids
        and ovn.id_in(external_ids.get(ovn.NETWORK, '')) is not None
    )


def faults(
    snapshot: Snapshot,
    network: fault.Resource,
    members: list[Row],
    wanted: list[WantedPort],
    groups: Mapping[str, tuple[str, ...]],
) -> Iterator[Fault]:
    rows = {row.name: row for row in members}
    has_routers = deployment.has_ovn_routers(snapshot.conf)
    has_groups = snapshot.has_security_groups
    for port in wanted:
        row = rows.pop(port.id, None)
        if port.device_owner == terms.FLOATING_IP:
            continue
        is_peer = has_routers and port.router_role in _ROUTER_ROLES
        if not row:
            yield _missing(port, is_peer)
            continue
        found = _of_port(
            snapshot, port, row, groups if has_groups else None, is_peer
        )
        for each in port.resource.isolated(found):
            yield each.compared_with(row, port.revision)
    for row in (each for each in rows.values() if is_neutrons(each)):
        id = row.name
        held = ', '.join(row.all('addresses')) or 'no address'
        gone = network._replace(
            type=kinds.PORT, id=id, port_id=id, part_of=network.id
        )
        what = (
            f'is gone from network {network.id}, but OVN still answers for '
            f'it with {held}'
        )
        sign = restore_sign(snapshot, [row])
        yield gone.leftover(row, what)._replace(restore_sign=sign)


def restore_sign_anywhere(snapshot: Snapshot) -> str | None:
    """Look for the sign of restore_sign() among all of OVN's ports."""
    up = snapshot.north.select(ovn.PORT, '_uuid', ['up', '==', True])
    found = snapshot.north.get(
        ovn.PORT, 'name type up external_ids', (r.uuid for r in up)
    )
    rows = {row.name: row for row in found}
    gone = rows.keys() - snapshot.ids(t.ports.c.id, rows)
    return restore_sign(
        snapshot, [rows[n] for n in gone if is_neutrons(rows[n])]
    )


def restore_sign(snapshot: Snapshot, gone: list[Row]) -> str | None:
    """Return a sign that Neutron's database was restored from a backup.

    The sign is a port that is up in OVN, and that Neutron never deleted.
    """
    for name in sorted(row.name for row in gone if ovn.is_live(row)):
        if not snapshot.db.ask(ovn_revisions.is_known, name):
            return f'port {name} is up, but Neutron has no trace of it'
    return None


def _of_port(
    snapshot: Snapshot,
    port: WantedPort,
    row: Row,
    groups: Mapping[str, tuple[str, ...]] | None,
    is_peer: bool,
) -> Iterator[Fault]:
    is_member = True
    if groups is not None:
        for each in _membership(snapshot, port, row, groups.get(row.uuid, ())):
            is_member = False
            yield each
    if is_peer:
        found = _peer(port, row)
    # Other checks report a router's port that is only half attached.
    elif port.device_owner in terms.ROUTER_OWNERS:
        return
    else:
        found = _fields(snapshot, port, row, is_member)
    if found:
        yield found
        return
    yield from port_status.faults(snapshot, port, row)
    if row.one('type') == 'external':
        yield from chassis_groups.faults(snapshot, port, row)


def _subjects_of_peer(port: WantedPort) -> list[Subject]:
    """Only the draft of its router makes it more than a plain port."""
    return writes.whole(kinds.ROUTER, port.device_id)


def _missing(port: WantedPort, is_peer: bool) -> Fault:
    subjects, parts = (
        writes.port(port.id, port.network_id),
        writes.qos_of_port(port.id),
    )
    effect = 'it cannot send or receive'
    if is_peer:
        subjects, parts = _subjects_of_peer(port), []
        effect = f'its network is cut off from router {port.device_id}'
    action = actions.Rebuild(
        actions.Stage.PORT,
        subjects,
        writes.named(ovn.PORT, port.id),
        Part(ovn.DHCP, {'port_id': port.id}),
        *parts,
    )
    return port.resource.fault(
        fault.MISSING, ovn.PORT, f'is not in OVN, so {effect}', action
    )


def _peer(port: WantedPort, row: Row) -> Fault | None:
    options, name = row.map('options'), ovn.ROUTER_PORT_PREFIX + port.id
    fields: list[fault.Field] = [
        ('its type', row.one('type'), 'router'),
        ('its peer', options.get('router-port'), name),
        ('enabled', row.one('enabled') is not False, bool(port.is_enabled)),
        ('its address list', set(row.all('addresses')), {'router'}),
    ]
    if port.router_role == terms.GATEWAY:
        fields.append(
            ('nat-addresses', options.get('nat-addresses'), 'router')
        )
    if not (wrong := fault.differences(*fields)):
        return None
    return port.resource.fault(
        fault.DIFFERENT,
        'peer',
        f'does not lead to router {port.device_id} in OVN: {wrong}',
        actions.Rewrite(
            actions.Stage.PORT, _subjects_of_peer(port), writes.over(row)
        ),
    )


def _fields(
    snapshot: Snapshot, port: WantedPort, row: Row, is_member: bool
) -> Fault | None:
    """Return the worst difference, since one repair writes the whole row."""
    key, effect = ovn.PORT, 'gets or sends the wrong traffic'
    wrong = port_fields.differences(snapshot, port, row)
    if not wrong:
        key, effect = ovn.DHCP, 'gets a wrong lease'
        wrong = fault.differences(*port_dhcp.options(snapshot, port, row))
    # The repair of a membership corrects the label that lists the groups.
    if not wrong and is_member:
        key, effect = (
            fault.LABELS,
            'may get no metadata, or miss a later change',
        )
        wrong = fault.differences(*port_fields.labels(port, row))
    if not wrong:
        return None
    action = writes.rewrite_port(row, port.network_id)
    what = f'{effect}, since in OVN {wrong}'
    return port.resource.fault(fault.DIFFERENT, key, what, action)


def _membership(
    snapshot: Snapshot, port: WantedPort, row: Row, has: tuple[str, ...]
) -> Iterator[Fault]:
    ids = port.group_ids
    wanted = {ovn.group_name(id) for id in ids}
    if port.is_filtered or (
        port.is_filtered is None and ovn.DROP_GROUP in has
    ):
        wanted.add(ovn.DROP_GROUP)
    if not (wrong := wanted.symmetric_difference(has)):
        return
    # Its allowed traffic must not stop between one repair and the next.
    last = {ovn.DROP_GROUP, *has}
    for name in sorted(wrong, key=lambda name: (name in last, name)):
        joins, check = name in wanted, fault.UNFILTERED
        what = f'security group {name[3:].replace("_", "-")}'
        if name != ovn.DROP_GROUP and joins:
            predicate = f'is not filtered by {what}: OVN has it outside {name}'
        elif name != ovn.DROP_GROUP:
            predicate = f'has left {what}, whose rules still let traffic pass'
        elif joins:
            predicate = (
                'is not filtered by its security groups: OVN has it outside '
                f'{name}, so it is open to all'
            )
        else:
            check = fault.DIFFERENT
            predicate = f'has no port security, but {name} drops its traffic'
        action = actions.Correct(needs=f'port group {name}')
        if group := snapshot.row(ovn.GROUP, 'name', name):
            action = actions.Correct(
                edits.Link(group.table, group.uuid, 'ports', row.uuid, joins),
                *_set_group_ids(row, ids),
                relies_on=[row.only('external_ids')],
            )
        yield port.resource.fault(check, name, predicate, action)


def _set_group_ids(row: Row, ids: list[str]) -> Iterator[edits.Change]:
    if sorted(row.external_ids.get(ovn.GROUP_IDS, '').split()) != ids:
        yield edits.set_external_ids(row, {ovn.GROUP_IDS: ' '.join(ids)})
