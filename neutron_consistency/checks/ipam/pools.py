"""IPAM hands out the addresses of the subnet's pools, and no other."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import ipam_rebuilding as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ipam import subnets
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import allocation_pools as pools
from neutron_consistency.db.neutron import subnets as subnet_records
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_ipam, _own, _copy = t.ipam_subnets.c, t.pools.c, t.ipam_pools.c
# This leaves out the usual subnet, whose one pool is spelled alike on both
# sides.
_SUSPECTS = (
    sql.select(*_ipam)
    .select_from(
        t.ipam_subnets.outerjoin(
            t.pools, _own.subnet_id == _ipam.neutron_subnet_id
        ).outerjoin(t.ipam_pools, _copy.ipam_subnet_id == _ipam.id)
    )
    .where(
        sa.or_(
            _own.id.is_(None),
            _copy.id.is_(None),
            _own.first_ip != _copy.first_ip,
            _own.last_ip != _copy.last_ip,
        )
    )
    .distinct()
)


class PoolMismatch(base.Check):
    name = 'ipam-pool-mismatch'
    resource_type = 'subnet'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_internal_ipam(scan.conf)
        for page in subnets.pages(scan):
            with scan.db.read() as db:
                found = db.execute(_SUSPECTS.where(page))
                suspects = {row.id: row.neutron_subnet_id for row in found}
                own = pools.of_subnets(db, suspects.values())
                copies = pools.read(db, _copy.ipam_subnet_id, suspects)
                existing = subnet_records.by_id(db, suspects.values())
            for id, subnet_id in suspects.items():
                # A subnet that only IPAM has is one finding of its own.
                subnet = existing.get(subnet_id)
                if subnet and _differ(own[subnet_id], copies[id]):
                    yield self._report(id, subnet, own[subnet_id], copies[id])

    def _report(
        self,
        ipam_id: str,
        subnet: subnet_records.Subnet,
        own: list[pools.Pool],
        copy: list[pools.Pool],
    ) -> Finding:
        can_rebuild = pools.spans(own) is not None
        rebuild = actions.RebuildPools(ipam_id, subnet.id, own, copy)
        return self.finding(
            (subnet.id, ipam_id),
            text.sentences(
                f'The pools of {text.named("subnet", subnet.id, subnet.name)} '
                f'are: {pools.describe(own)}. IPAM hands out addresses from: '
                f'{pools.describe(copy)}.',
                subnets.warning_about(own),
            ),
            *([rebuild] if can_rebuild else []),
            resource_id=subnet.id,
            repair_class=constants.APPROVAL,
            revision=finding.derive_id(own, copy),
            **subnets.place(subnet),
        )


def _differ(own: list[pools.Pool], copy: list[pools.Pool]) -> bool:
    if own == copy:
        return False
    spans = pools.spans(own)
    return spans is None or spans != pools.spans(copy)
