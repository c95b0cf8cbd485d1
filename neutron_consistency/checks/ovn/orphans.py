"""These rows belong to no other row, so OVN never removes them by itself."""

from __future__ import annotations

from typing import Collection, Iterator

from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import port_forwardings
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import kind_tables

_NOUNS = {
    ovn.CHASSIS_GROUP: 'chassis group',
    ovn.BFD: 'BFD session',
    ovn.BALANCER: 'port forwarding',
}
# While one of these refers to the row, the finding about that one comes first.
_USERS = {
    ovn.CHASSIS_GROUP: [
        (ovn.PORT, 'ha_chassis_group'),
        (ovn.ROUTER_PORT, 'ha_chassis_group'),
    ],
    ovn.BFD: [(ovn.ROUTE, 'bfd')],
    ovn.BALANCER: [(ovn.ROUTER, 'load_balancer')],
}


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    owned = paging.grouped(
        (kind, (id, row))
        for kind, id, row in _owned(snapshot)
        if id and (only is None or id in only)
    )
    for kind, rows in sorted(owned.items()):
        known = snapshot.ids(
            kind_tables.TABLE[kind].c.id, [id for id, _ in rows]
        )
        for id, row in rows:
            if id not in known and not _is_used(snapshot, row):
                what = f'is gone, but OVN still has its {_NOUNS[row.table]}'
                yield fault.Resource(kind, id).leftover(row, what)


def _owned(snapshot: Snapshot) -> Iterator[tuple[str, str | None, Row]]:
    """Yield each row with the kind and any id of its resource."""
    north = snapshot.north
    for row in north.walk(ovn.CHASSIS_GROUP, 'name external_ids'):
        id, labels = ovn.id_in(row.name), row.external_ids
        if port_id := ovn.id_in(row.name, ovn.EXTERNAL_PORT_PREFIX):
            yield kinds.PORT, port_id, row
        elif labels.get(ovn.NETWORK_ID) == id:
            yield kinds.NETWORK, id, row
        elif labels.get(ovn.ROUTER_ID) == id:
            yield kinds.ROUTER, id, row
    for row in (
        north.walk(ovn.BFD, 'logical_port') if ovn.BFD in north.tables else ()
    ):
        port_id = ovn.id_in(row.one('logical_port'), ovn.ROUTER_PORT_PREFIX)
        yield kinds.PORT, port_id, row
    for row in north.walk(ovn.BALANCER, 'name vips external_ids'):
        if port_forwardings.is_neutrons(row):
            id = ovn.id_in(row.external_ids[ovn.FLOATING_IP], '')
            yield kinds.FLOATING_IP, id, row


def _is_used(snapshot: Snapshot, row: Row) -> bool:
    return any(
        snapshot.north.holders(table, column, row, '_uuid')
        for table, column in _USERS[row.table]
    )
