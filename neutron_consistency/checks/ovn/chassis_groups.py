"""An external port has chassis that serve it, beside its router's gateway.

They answer the DHCP and ARP of a port that OVN does not plug, such as SR-IOV.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.checks.ovn.wanted_ports import WantedPort
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.compat import ovn_rows
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

COLUMN = 'ha_chassis_group'


def faults(snapshot: Snapshot, port: WantedPort, row: Row) -> Iterator[Fault]:
    name, chassis = snapshot.chassis_group('_uuid', row.one(COLUMN))
    # Some releases give each port a group, and all others share one.
    is_shared = not chassis or name == ovn.NEUTRON_PREFIX + port.network_id
    gateways = _gateways(snapshot, port) if is_shared else {}
    hosts = snapshot.gateway_chassis()
    if hosts.keys().isdisjoint(chassis):
        physnets = _physnets(snapshot, port.network_id)
        if not any(physnets <= bridged for bridged in hosts.values()):
            return  # Neutron has no chassis to give it.
        what = 'has no chassis in OVN that answers its DHCP and its ARP'
    elif gateways and chassis[0] not in gateways.values():
        what = (
            f"is served by chassis {chassis[0]}, apart from its router's "
            f'gateway on {min(gateways.values())}, so routed traffic is lost'
        )
    else:
        return
    subjects = writes.port(port.id, port.network_id)
    subjects += [
        Subject(kinds.ROUTER, id, port.network_id) for id in gateways
    ][:1]
    names = ovn.chassis_group_names(port.id, port.network_id)
    action = actions.Rewrite(
        actions.Stage.ROUTING,
        subjects,
        writes.over(row, COLUMN),
        *(writes.named(ovn.CHASSIS_GROUP, each) for each in names),
    )
    yield port.resource.fault(fault.DIFFERENT, ovn.CHASSIS_GROUP, what, action)


def _gateways(snapshot: Snapshot, port: WantedPort) -> dict[str, str]:
    """Return the first chassis of each router that the port must be beside."""
    if not ovn_rows.has(ovn_rows.SHARED_CHASSIS):
        return {}
    link = t.router_ports.c
    query = sql.select(link.router_id).where(
        link.port_id == t.ports.c.id,
        link.port_type.in_(terms.INTERFACE_OWNERS),
        t.ports.c.network_id == port.network_id,
        t.routers.c.id == link.router_id,
        t.routers.c.gw_port_id.isnot(None),
    )
    ids = sorted(id for (id,) in snapshot.once(query, port.network_id))
    groups = (
        snapshot.chassis_group('name', ovn.NEUTRON_PREFIX + i) for i in ids
    )
    hosts = snapshot.gateway_chassis()
    return {
        id: chassis[0]
        for id, (_, chassis) in zip(ids, groups)
        if chassis and chassis[0] in hosts
    }


def _physnets(snapshot: Snapshot, network_id: str) -> set[str]:
    first = (
        s for s in snapshot.segments_of(network_id) if not s.segment_index
    )
    return {s.physical_network for s in first if s.physical_network}
