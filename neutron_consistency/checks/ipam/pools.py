"""IPAM hands out the addresses of the subnet's pools, and no other."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import ipam_rebuilding as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ipam import subnets as ipam_subnets
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import allocation_pools as pools
from neutron_consistency.db.neutron import tables as t


class PoolMismatch(base.Check):
    name = 'ipam-pool-mismatch'
    resource_type = 'subnet'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_internal_ipam(scan.conf)
        query = sql.select(*t.ipam_subnets.c)
        for page in ipam_subnets.record_pages(scan):
            with scan.db.read() as db:
                found = db.execute(query.where(page))
                records = {row.id: row.neutron_subnet_id for row in found}
                own = pools.of_subnets(db, records.values())
                copies = pools.of_records(db, records)
                differing = {
                    id: subnet_id
                    for id, subnet_id in records.items()
                    if _differ(own[subnet_id], copies[id])
                }
                subnets = ipam_subnets.subnets_by_id(db, differing.values())
            for id, subnet_id in differing.items():
                # The record of a deleted subnet is one finding of its own.
                if subnet_id in subnets:
                    yield self._report(
                        id, subnets[subnet_id], own[subnet_id], copies[id]
                    )

    def _report(
        self,
        record_id: str,
        subnet: sql.Row,
        own: list[pools.Pool],
        copy: list[pools.Pool],
    ) -> finding.Finding:
        can_rebuild = pools.spans(own) is not None
        rebuild = actions.RebuildPools(record_id, subnet.id, own, copy)
        return self.finding(
            (subnet.id, record_id),
            text.sentences(
                f'The pools of {text.named("subnet", subnet.id, subnet.name)} '
                f'are: {pools.describe(own)}. IPAM hands out addresses from: '
                f'{pools.describe(copy)}.',
                ipam_subnets.warning_about(own),
            ),
            *([rebuild] if can_rebuild else []),
            resource_id=subnet.id,
            repair_class=constants.APPROVAL,
            revision=finding.derive_id(own, copy),
            **ipam_subnets.place(subnet),
        )


def _differ(own: list[pools.Pool], copy: list[pools.Pool]) -> bool:
    if own == copy:
        return False
    spans = pools.spans(own)
    return spans is None or spans != pools.spans(copy)
