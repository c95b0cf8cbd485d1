"""A router can tell where each packet goes.

Only the router's owner knows which part of a conflict is wanted, so these
findings are advice.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.routers import faults
from neutron_consistency.checks.routers import router_check
from neutron_consistency.common import commands
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.own.finding import Finding


class OverlappingSubnets(router_check.RouterCheck):
    name = 'router-overlapping-subnets'

    def examine(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[Finding]:
        for router in page:
            for pair in faults.overlaps(faults.attachments(router.interfaces)):
                yield self._report(scan, router, *pair)

    def _report(
        self,
        scan: base.Scan,
        router: routers.Router,
        wide: faults.Attachment,
        narrow: faults.Attachment,
    ) -> Finding:
        def place(each: faults.Attachment) -> tuple[str, str, str]:
            return each.network_id, each.subnet_id, each.port_id

        # A finding has one place. It is the one that the scope asks about.
        scope = scan.scope
        asked = {scope.network_id, scope.subnet_id, scope.port_id} - {None}
        shown = narrow if asked <= set(place(narrow)) else wide
        network_id, subnet_id, port_id = place(shown)
        detach = commands.REMOVE_ROUTER_PORT(router.id, 'PORT')
        return self.finding(
            (router.id, *place(wide), *place(narrow)),
            f'Two interfaces of {router_check.named(router)} overlap: {wide} '
            f'and {narrow}. Detach one with: {detach}',
            resource_id=router.id,
            project_id=router.project_id,
            network_id=network_id,
            subnet_id=subnet_id,
            port_id=port_id,
            touches=(wide.port_id, narrow.port_id),
            commands=[detach],
        )


class UnreachableRoute(router_check.RouterCheck):
    name = 'router-unreachable-route'

    def examine(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[Finding]:
        for router in page:
            for route in faults.unreachable_routes(router):
                option = commands.route_option(*route)
                remove = commands.REMOVE_ROUTES(router.id, options=[option])
                yield self.finding(
                    (router.id, *route),
                    f'The route to {route.destination} of '
                    f'{router_check.named(router)} has the next hop '
                    f'{route.nexthop}, which is on none of its subnets. '
                    f'Attach that subnet, or remove the route with: {remove}',
                    resource_id=router.id,
                    project_id=router.project_id,
                    row=str(route),
                    commands=[remove],
                )
