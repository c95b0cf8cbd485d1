"""A floating IP leads, through its router, to an address of its port."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

_FLOATING_IPS_PER_PAGE = 1000
_floating = t.floating_ips.c
_ASSOCIATED = sql.select(*_floating, t.ports.c.network_id).where(
    t.ports.c.id == _floating.fixed_port_id
)


def _subnets(
    db: sql.Connection, port_ids: set[str]
) -> dict[tuple[str, str], str]:
    """By port and address.

    A join would look up the address, which many projects' subnets share.
    """
    query = sql.select(*t.addresses.c)
    return {
        (row.port_id, row.ip_address): row.subnet_id
        for ids in paging.batches(port_ids)
        for row in db.execute(query.where(t.addresses.c.port_id.in_(ids)))
    }


def _reach(db: sql.Connection, router_ids: set[str]) -> set[tuple[str, str]]:
    """Each router with its interfaces' subnets and its gateways' networks."""
    found: set[tuple[str, str]] = set()
    for ids in paging.batches(router_ids):
        for router in routers.find(db, t.routers.c.id.in_(ids)):
            for link in router.links:
                if link.role == terms.GATEWAY:
                    found.add((router.id, link.network_id))
                elif link.is_interface and link.row:
                    found.update((router.id, id) for id in link.cidrs)
    return found


def _obstacle(
    row: sql.Row, subnet_id: str | None, reach: set[tuple[str, str]]
) -> str | None:
    router = f'its router {row.router_id}'
    if not subnet_id:
        return 'the port no longer has that address'
    if not row.router_id:
        return 'it has no router'
    if (row.router_id, subnet_id) not in reach:
        return f'{router} has no interface on subnet {subnet_id}'
    if (row.router_id, row.floating_network_id) not in reach:
        return f'{router} has no gateway on network {row.floating_network_id}'
    return None


class Unreachable(base.Check):
    name = 'floatingip-unreachable'
    resource_type = 'floatingip'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_l3_tables(scan.conf)
        if scan.scope.port_id or scan.scope.network_id:
            pages = scan.port_pages()
        else:
            pages = scan.pages(_floating.id, _FLOATING_IPS_PER_PAGE)
        for page in pages:
            with scan.db.read() as db:
                rows = db.execute(_ASSOCIATED.where(page)).fetchall()
                reach = _reach(db, {r.router_id for r in rows if r.router_id})
                subnets = _subnets(db, {r.fixed_port_id for r in rows})
            for row in rows:
                subnet_id = subnets.get(
                    (row.fixed_port_id, row.fixed_ip_address)
                )
                if obstacle := _obstacle(row, subnet_id, reach):
                    yield self._report(row, subnet_id, obstacle)

    def _report(
        self, row: sql.Row, subnet_id: str | None, obstacle: str
    ) -> finding.Finding:
        return self.finding(
            (row.id, row.fixed_port_id, row.fixed_ip_address),
            f'Floating IP {row.floating_ip_address} points at '
            f'{row.fixed_ip_address} of port {row.fixed_port_id}, but '
            f'{obstacle}. Once a router joins both networks, associate it '
            'again with: openstack floating ip set --port '
            f'{row.fixed_port_id} {row.id}',
            resource_id=row.id,
            project_id=row.project_id,
            network_id=row.network_id,
            subnet_id=subnet_id,
            port_id=row.fixed_port_id,
            ip_address=row.fixed_ip_address,
        )
