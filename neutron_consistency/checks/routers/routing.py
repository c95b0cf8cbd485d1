"""A router can tell where each packet goes.

Only the router's owner knows which part of a conflict is wanted, so these
findings are advice.
"""

from __future__ import annotations

import collections
from typing import Iterable, Iterator, NamedTuple

import netaddr

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.routers import router_check
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t


class Attachment(NamedTuple):
    cidr: netaddr.IPNetwork
    subnet_id: str
    link: routers.Link

    def __str__(self) -> str:
        return (
            f'{self.cidr} (subnet {self.subnet_id}, port {self.link.port_id})'
        )


def overlaps(
    links: Iterable[routers.Link],
) -> Iterator[tuple[Attachment, Attachment]]:
    """Each subnet that lies within another, after the widest such one."""
    attachments = [
        Attachment(netaddr.IPNetwork(cidr), subnet_id, link)
        for link in links
        for subnet_id, cidr in link.cidrs.items()
        if cidr != terms.NO_PREFIX_YET
    ]
    attachments.sort(key=lambda a: (a.cidr, a.subnet_id, a.link.port_id))
    widest = None
    for each in attachments:
        if widest and each.cidr in widest.cidr:
            yield widest, each
        else:
            widest = each


class OverlappingSubnets(router_check.RouterCheck):
    name = 'router-overlapping-subnets'

    def judge(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[finding.Finding]:
        for router in page:
            for pair in overlaps(router.interfaces):
                yield self._report(scan, router, *pair)

    def _report(
        self,
        scan: base.Scan,
        router: routers.Router,
        wide: Attachment,
        narrow: Attachment,
    ) -> finding.Finding:
        def place(each: Attachment) -> tuple[str, str, str]:
            return each.link.network_id, each.subnet_id, each.link.port_id

        scope = scan.scope
        asked = {scope.network_id, scope.subnet_id, scope.port_id} - {None}
        shown = narrow if asked <= set(place(narrow)) else wide
        network_id, subnet_id, port_id = place(shown)
        return self.finding(
            (router.id, *place(wide), *place(narrow)),
            f'Two interfaces of {router_check.named(router)} overlap: {wide} '
            f'and {narrow}. Detach one with: openstack router remove port '
            f'{router.id} PORT',
            resource_id=router.id,
            project_id=router.project_id,
            network_id=network_id,
            subnet_id=subnet_id,
            port_id=port_id,
        )


class UnreachableRoute(router_check.RouterCheck):
    name = 'router-unreachable-route'
    only = (sql.exists(t.routes, t.routes.c.router_id == t.routers.c.id),)

    def judge(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[finding.Finding]:
        routes = collections.defaultdict(list)
        for ids in paging.batches(router.id for router in page):
            query = sql.select(*t.routes.c).where(
                t.routes.c.router_id.in_(ids)
            )
            for route in db.execute(query):
                routes[route.router_id].append(route)
        for router in page:
            # Neutron accepts a next hop beside any port that names the router.
            connected = netaddr.IPSet(
                cidr for link in router.links for cidr in link.cidrs.values()
            )
            for _, destination, nexthop in routes[router.id]:
                if netaddr.IPAddress(nexthop) in connected:
                    continue
                yield self.finding(
                    (router.id, destination, nexthop),
                    f'The route to {destination} of '
                    f'{router_check.named(router)} has the next hop '
                    f'{nexthop}, which is on none of its subnets. Attach that '
                    'subnet, or remove the route with: '
                    'openstack router remove route '
                    f'--route destination={destination},gateway={nexthop} '
                    f'{router.id}',
                    resource_id=router.id,
                    project_id=router.project_id,
                )
