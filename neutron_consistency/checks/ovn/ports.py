"""Each port has its switch port, in its groups and in no other."""

from __future__ import annotations

from typing import Iterator, Mapping

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import dependents
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import port_fields
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.checks.ovn.wanted_ports import WantedPort
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t

# The external_ids are most of a row, and only a suspect needs them.
COLUMNS = (
    'name type addresses port_security enabled up options parent_name tag '
    'tag_request dhcpv4_options dhcpv6_options'
)
_ROUTER_ROLES = (*terms.INTERFACE_OWNERS, terms.GATEWAY)


def is_neutrons(snapshot: Snapshot, row: Row) -> bool:
    external_ids = (
        snapshot.with_external_ids(row).external_ids
        if text.is_uuid(row.name)
        else {}
    )
    return (
        ovn.REVISION in external_ids
        and ovn.id_in(external_ids.get(ovn.NETWORK, '')) is not None
    )


def faults(
    snapshot: Snapshot,
    network: fault.Resource,
    switch: Row | None,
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
            yield _missing(port, switch, is_peer)
            continue
        found = _of_port(
            snapshot, port, row, groups if has_groups else None, is_peer
        )
        for each in _resource(port).isolated(found):
            yield each.compared_with(
                snapshot.with_external_ids(row), port.revision
            )
    for row in (each for each in rows.values() if is_neutrons(snapshot, each)):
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
    found = snapshot.north.get(ovn.PORT, 'name type up', (r.uuid for r in up))
    rows = {row.name: row for row in found}
    gone = rows.keys() - snapshot.ids(t.ports.c.id, rows)
    return restore_sign(
        snapshot, [rows[n] for n in gone if is_neutrons(snapshot, rows[n])]
    )


def restore_sign(snapshot: Snapshot, gone: list[Row]) -> str | None:
    """Return a sign that Neutron's database was restored from a backup.

    The sign is a port that is up in OVN, and that Neutron never deleted.
    """
    for name in sorted(row.name for row in gone if dependents.is_live(row)):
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
    if groups is not None:
        yield from _membership(snapshot, port, row, groups.get(row.uuid, ()))
    if is_peer:
        yield from _peer(snapshot, port, row)
    # Other checks report a router's port that is only half attached.
    elif port.device_owner not in terms.ROUTER_OWNERS:
        yield from _fields(snapshot, port, row)


def _resource(port: WantedPort) -> fault.Resource:
    subnet_id, address = min(port.addresses, default=(None, None))
    return fault.Resource(
        kinds.PORT,
        port.id,
        port.revision,
        port.project_id,
        port.network_id,
        subnet_id,
        port.id,
        address,
        part_of=port.network_id,
    )


def _missing(port: WantedPort, switch: Row | None, is_peer: bool) -> Fault:
    asks = [ovn_revisions.Key('ports', port.id)]
    action: actions.OvnAction = actions.Rebuild(
        asks=asks, builds=BuiltRows.named(ovn.PORT, port.id)
    )
    effect = 'it cannot send or receive'
    if is_peer:  # Neutron would make it a plain port.
        effect = f'its network is cut off from router {port.device_id}'
        action = actions.Correct(needs="its network's switch")
    if is_peer and switch:
        external_ids = {ovn.REVISION: '-1', ovn.NETWORK: switch.name}
        added = edits.add(
            switch,
            'ports',
            ovn.PORT,
            name=port.id,
            enabled=bool(port.is_enabled),
            external_ids=ovsdb.map_of(external_ids),
            **_peer_columns(port, {}),
        )
        action = actions.Correct(*added, asks=asks)
    return _resource(port).fault(
        fault.MISSING, ovn.PORT, f'is not in OVN, so {effect}', action
    )


def _peer_columns(port: WantedPort, options: dict[str, str]) -> ovsdb.Json:
    options = {**options, 'router-port': ovn.ROUTER_PORT_PREFIX + port.id}
    if port.router_role == terms.GATEWAY:
        options['nat-addresses'] = 'router'
        options['exclude-lb-vips-from-garp'] = 'true'
    return {
        'type': 'router',
        'addresses': 'router',
        'options': ovsdb.map_of(options),
    }


def _peer(snapshot: Snapshot, port: WantedPort, row: Row) -> Iterator[Fault]:
    options = row.map('options')
    if wrong := fault.differences(
        ('its type', row.one('type'), 'router'),
        (
            'its peer',
            options.get('router-port'),
            ovn.ROUTER_PORT_PREFIX + port.id,
        ),
    ):
        change = edits.update(row, **_peer_columns(port, options))
        yield _resource(port).fault(
            fault.DIFFERENT,
            'peer',
            f'does not lead to router {port.device_id} in OVN: {wrong}',
            actions.Correct(
                change, relies_on=[snapshot.with_external_ids(row)]
            ),
        )


def _fields(snapshot: Snapshot, port: WantedPort, row: Row) -> Iterator[Fault]:
    if wrong := port_fields.differences(snapshot, port, row):
        yield _resource(port).fault(
            fault.DIFFERENT,
            ovn.PORT,
            f'gets or sends the wrong traffic, since in OVN {wrong}',
            actions.Rewrite(
                snapshot.with_external_ids(row),
                ovn_revisions.Key('ports', port.id),
            ),
        )
    elif port_fields.is_up_only_in_ovn(port, row):
        yield _resource(port).fault(
            fault.DOWN,
            ovn.PORT,
            "is DOWN in Neutron, though OVN has it up, so its server's build "
            'would time out',
            actions.Wake(row),
        )


def _membership(
    snapshot: Snapshot, port: WantedPort, row: Row, has: tuple[str, ...]
) -> Iterator[Fault]:
    ids = [] if port.is_trusted else sorted(id for (id,) in port.groups)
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
        if group := snapshot.group(name):
            action = actions.Correct(
                edits.Link(group.table, group.uuid, 'ports', row.uuid, joins),
                *_set_group_ids(snapshot.with_external_ids(row), ids),
                relies_on=[row],
            )
        yield _resource(port).fault(check, name, predicate, action)


def _set_group_ids(row: Row, ids: list[str]) -> Iterator[edits.Change]:
    if sorted(row.external_ids.get(ovn.GROUP_IDS, '').split()) != ids:
        yield edits.set_external_ids(row, {ovn.GROUP_IDS: ' '.join(ids)})
