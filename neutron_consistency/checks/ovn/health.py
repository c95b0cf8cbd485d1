"""OVN's chassis carry each gateway, and Neutron's task keeps up."""

from __future__ import annotations

import collections
from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.ovn import drift
from neutron_consistency.checks.ovn import writes
from neutron_consistency.clients.ovn import chassis as ovn_chassis
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.own.finding import Finding


class UnhostedGateway(drift.OvnCheck):
    name = 'ovn-gateway-unhosted'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        drift.require_our_database(scan)
        chassis = ovn_chassis.every(scan.cloud.ovn)
        if not chassis:
            scan.warning = 'OVN has no chassis at all, so it carries nothing'
            return
        alive = {each.name for each in chassis if each.is_alive}
        only = scan.only('router') if scan.is_narrow else None
        port_ids = scan.db.ask(routers.gateway_ports, only)
        gateways = [
            gateway
            for gateway in ovn_chassis.gateways(scan.cloud.ovn, port_ids, only)
            if alive.isdisjoint(gateway.chassis)
        ]
        found = scan.db.ask(routers.by_id, {g.router_id for g in gateways})
        known = {each.name for each in chassis}
        has_host = any(each.is_alive and each.is_gateway for each in chassis)
        for gateway in gateways:
            names = ', '.join(sorted(gateway.chassis)) or 'none'
            if router := found.get(gateway.router_id):
                # Neutron moves a gateway only off a chassis that is deleted.
                can_move = has_host and known.isdisjoint(gateway.chassis)
                yield self.finding(
                    (gateway.port_id,),
                    f'Router {router.id} has no way out: its gateway '
                    f'{gateway.port_id} is on no live chassis (it has: '
                    f'{names}). Start ovn-controller there, or give a live '
                    'chassis enable-chassis-as-gw and its physnet.',
                    *([_scheduling(gateway)] if can_move else []),
                    resource_id=router.id,
                    repair_class=constants.APPROVAL,
                    project_id=router.project_id,
                    touches=[gateway.port_id],
                )._replace(resource_type='router')


def _scheduling(gateway: ovn_chassis.Gateway) -> actions.Rewrite:
    """Return an action that has Neutron's scheduler choose the chassis."""
    name = ovn.ROUTER_PORT_PREFIX + gateway.port_id
    columns = 'gateway_chassis', 'ha_chassis_group'
    return actions.Rewrite(
        actions.Stage.GATEWAY,
        writes.whole(kinds.ROUTER, gateway.router_id),
        Part(ovn.ROUTER_PORT, {'name': name}, columns=columns),
        writes.named(
            ovn.CHASSIS_GROUP, ovn.NEUTRON_PREFIX + gateway.router_id
        ),
        Part(ovn.ROUTER, columns=['options']),
    )


class StaleChassis(drift.OvnCheck):
    name = 'ovn-chassis-stale'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        drift.require_our_database(scan)
        # These are read first, since ovn-controller adds both at once.
        private = ovn_chassis.private_rows(scan.cloud.ovn)
        chassis = ovn_chassis.every(scan.cloud.ovn)
        alive = {each.host: each.name for each in chassis if each.is_alive}
        for each in chassis:
            if not each.is_alive and each.host and each.host in alive:
                yield self._report(
                    each.name,
                    f'Host {each.host} has the dead chassis {each.name} '
                    f'beside the live {alive[each.host]}, so its ports may '
                    'not bind. Once it is deleted, restart ovn-controller on '
                    "that host: Neutron forgets a host's segments when any "
                    'of its chassis goes.',
                )
        names = {each.name for each in chassis}
        for row in private:
            if row.name not in names:
                yield self._report(
                    row.name,
                    f'Chassis {row.name} has only a Chassis_Private row, so '
                    'the list of agents is wrong.',
                    actions.RemoveFromSouth(removes=[row]),
                )

    def _report(
        self, name: str, detail: str, *repair: actions.OvnAction
    ) -> Finding:
        found = self.finding(
            (name,),
            detail,
            *repair,
            resource_id=name,
            repair_class=constants.APPROVAL,
        )
        return found._replace(resource_type='chassis')


class MaintenanceBehind(drift.OvnCheck):
    name = 'ovn-maintenance-behind'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        with scan.db.read() as db:
            keys = ovn_revisions.overdue(db)
        ids = collections.defaultdict(list)
        for key in keys:
            ids[key.resource_type].append(key.id)
        for kind, own in ids.items():
            yield self.finding(
                (kind,),
                f"For two rounds, Neutron's maintenance task has not written "
                f'these {kind} to OVN: {text.listed(own, 3)}. It is not '
                'running, or it fails: see "Maintenance task" in the log.',
                resource_id=kind,
            )
