"""This module finds the ports that another service filters in OVN.

FWaaS and PVLAN put a switch port into port groups of their own. A switch port
that we add again is in none of those, so its traffic would pass unfiltered.
"""

from __future__ import annotations

import functools
import re

from neutron_consistency.checks.ovn import snapshot as snapshots
from neutron_consistency.checks.ovn.fault import MISSING
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t

_PVLAN_PREFIX, _PVLAN_DROP_GROUP = 'pvlan_', 'pvlan_pg_drop'
_FIREWALL_GROUP_ID = 'neutron:firewall_group_id'


class OtherFilters:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._north = snapshot, snapshot.north

    def warning(self, fault: Fault) -> str | None:
        """Return why the repair may open traffic that a service had closed."""
        for id in self._port_ids(fault):
            if id in self._groups and not self._is_member(id):
                service, group = self._groups[id]
                return (
                    f'{service} filters port {id}, but OVN would have it '
                    f'outside {group}, and so unfiltered'
                )
        adds_port = fault.check == MISSING and fault.row == ovn.PORT
        if adds_port and (name := self._unknown_group):
            return (
                f'another service drops traffic by port group {name}. If the '
                'port was in that group, it comes back unfiltered'
            )
        return None

    def _port_ids(self, fault: Fault) -> list[str]:
        """Return the ports through which the repair lets traffic pass."""
        resource = fault.resource
        if resource.type == kinds.PORT:
            return [resource.id]
        is_routed = resource.type in (kinds.ROUTER, kinds.FLOATING_IP)
        if not (is_routed and self._groups):
            return []
        link = t.router_ports.c
        is_its = link.router_id == (resource.part_of or resource.id)
        query = sql.select(link.port_id).where(is_its).order_by(link.port_id)
        return [id for (id,) in self._snapshot.db.fetch(query)]

    @functools.cached_property
    def _groups(self) -> dict[str, tuple[str, str]]:
        """Return the service and the port group of each filtered port."""
        fetch, found = self._snapshot.db.fetch, {}
        if self._snapshot.has_table(x.pvlan_ports):
            for row in fetch(sql.select(x.pvlan_ports)):
                if row.pvlan_type:
                    found[row.port_id] = 'PVLAN', _PVLAN_DROP_GROUP
        if self._snapshot.has_table(x.firewall_ports):
            for row in fetch(sql.select(x.firewall_ports)):
                group = ovn.group_name(row.firewall_group_id)
                found[row.port_id] = 'FWaaS', group
        return found

    def _is_member(self, port_id: str) -> bool:
        return any(
            group.name == self._groups[port_id][1]
            for port in self._north.named(ovn.PORT, 'name', [port_id])
            for group in self._north.holders(ovn.GROUP, 'ports', port)
        )

    @functools.cached_property
    def _unknown_group(self) -> str | None:
        """Return a group that drops traffic, and whose ports no table has."""
        clauses = (['action', '==', each] for each in ('drop', 'reject'))
        names = {
            name
            for acl in self._north.any_of(ovn.ACL, 'match', clauses)
            for name in re.findall(r'@(\w+)', acl.one('match'))
        }
        groups = self._north.named(
            ovn.GROUP, 'name external_ids', names - {ovn.DROP_GROUP}
        )
        return min(
            (g.name for g in groups if not self._is_known(g)), default=None
        )

    def _is_known(self, group: Row) -> bool:
        if group.name.startswith(_PVLAN_PREFIX):
            return self._snapshot.has_table(x.pvlan_ports)
        if _FIREWALL_GROUP_ID in group.external_ids:
            return self._snapshot.has_table(x.firewall_ports)
        return snapshots.is_neutrons(group)
