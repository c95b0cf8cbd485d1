"""A DNS name that a floating IP took from a port ends with the association."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import floating_dns as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import constants
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_ROWS_PER_PAGE = 5000
_dns, _floating = t.floating_dns.c, t.floating_ips.c
_STALE = sql.select(
    *_dns,
    _floating.project_id,
    _floating.floating_network_id,
    _floating.floating_ip_address,
).where(
    sa.and_(
        _floating.id == _dns.floatingip_id,
        _floating.fixed_port_id.is_(None),
        # A floating IP with a name of its own needs no port.
        _dns.dns_name == '',
    )
)


class StaleDns(base.Check):
    name = 'floatingip-stale-dns'
    resource_type = 'floatingip'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_l3_tables(scan.conf)
        for page in self._pages(scan):
            for row in scan.db.fetch(_STALE.where(page)):
                name = f'{row.published_dns_name}.{row.published_dns_domain}'
                values = sql.as_dict(row)
                yield self.finding(
                    (row.floatingip_id,),
                    f'Floating IP {row.floating_ip_address} has no port, but '
                    f'Neutron believes that it is published as "{name}". Its '
                    'next association would get wrong DNS records.',
                    actions.RemoveDnsRow(
                        {c.name: values[c.name] for c in _dns}
                    ),
                    resource_id=row.floatingip_id,
                    repair_class=constants.APPROVAL,
                    revision=finding.derive_id(name),
                    project_id=row.project_id,
                    network_id=row.floating_network_id,
                    ip_address=row.floating_ip_address,
                    addresses=[row.floating_ip_address],
                )

    def _pages(self, scan: base.Scan) -> Iterator[sql.Condition]:
        if scan.scope.resource_id:
            yield _dns.floatingip_id == scan.scope.resource_id
        else:
            yield from scan.pages(_dns.floatingip_id, _ROWS_PER_PAGE)
