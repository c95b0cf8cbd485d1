"""A floating IP leads, through its router, to an address of its port."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.common import commands
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_FLOATING_IPS_PER_PAGE = 1000
_floating = t.floating_ips.c
_row, _address = t.router_ports.c, t.addresses.c
_attached, _gateway = t.addresses.alias('attached'), t.ports.alias('gateway')

# lower() keeps a search on the index by port. In the other indexes, thousands
# of rows can have one address, or one subnet.
_WITH_ADDRESS = t.floating_ips.join(
    t.ports, t.ports.c.id == _floating.fixed_port_id
).outerjoin(
    t.addresses,
    sa.and_(
        _address.port_id == _floating.fixed_port_id,
        sa.func.lower(_address.ip_address) == _floating.fixed_ip_address,
    ),
)
_IS_PLAINLY_REACHABLE = sa.and_(
    sql.exists(
        t.router_ports.join(_attached, _attached.c.port_id == _row.port_id),
        _row.router_id == _floating.router_id,
        _row.port_type.in_(terms.INTERFACE_OWNERS),
        sa.func.lower(_attached.c.subnet_id) == _address.subnet_id,
    ),
    sql.exists(
        t.routers.join(_gateway, _gateway.c.id == t.routers.c.gw_port_id),
        t.routers.c.id == _floating.router_id,
        _gateway.c.network_id == _floating.floating_network_id,
    ),
)
_SUSPECTS = (
    sql.select(*_floating, t.ports.c.network_id, _address.subnet_id)
    .select_from(_WITH_ADDRESS)
    .where(~_IS_PLAINLY_REACHABLE)
)


def _obstacle(row: sql.Row, router: routers.Router | None) -> str | None:
    its = f'its router {row.router_id}'
    if not row.subnet_id:
        return 'the port no longer has that address'
    if not router:
        return 'it has no router'
    if not router.interfaces_on(row.subnet_id):
        return f'{its} has no interface on subnet {row.subnet_id}'
    if not router.gateway_on(row.floating_network_id):
        return f'{its} has no gateway on network {row.floating_network_id}'
    return None


class Unreachable(base.Check):
    name = 'floatingip-unreachable'
    resource_type = 'floatingip'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_l3_tables(scan.conf)
        if scan.scope.port_id or scan.scope.network_id:
            pages = scan.port_pages()
        else:
            pages = scan.pages(_floating.id, _FLOATING_IPS_PER_PAGE)
        for page in pages:
            with scan.db.read() as db:
                rows = db.execute(_SUSPECTS.where(page)).fetchall()
                ids = filter(None, (row.router_id for row in rows))
                found = routers.by_id(db, ids)
            for row in rows:
                if obstacle := _obstacle(row, found.get(row.router_id)):
                    yield self._report(row, obstacle)

    def _report(self, row: sql.Row, obstacle: str) -> Finding:
        # Neutron cannot choose among several addresses of a port.
        address = [f'--fixed-ip-address={row.fixed_ip_address}']
        associate = commands.ASSOCIATE_FLOATING_IP(
            row.fixed_port_id, row.id, options=address if row.subnet_id else []
        )
        # The client does not send a port that is unchanged.
        fix = commands.DISASSOCIATE_FLOATING_IP(row.id).then(associate)
        return self.finding(
            (row.id, row.fixed_port_id, row.fixed_ip_address),
            f'Floating IP {row.floating_ip_address} points at '
            f'{row.fixed_ip_address} of port {row.fixed_port_id}, but '
            f'{obstacle}. Once a router joins both networks, associate it '
            f'again with: {fix}',
            resource_id=row.id,
            project_id=row.project_id,
            network_id=row.network_id,
            subnet_id=row.subnet_id,
            port_id=row.fixed_port_id,
            ip_address=row.fixed_ip_address,
            addresses=[row.floating_ip_address],
            touches=filter(None, [row.router_id]),
            commands=[fix],
        )
