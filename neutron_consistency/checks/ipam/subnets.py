"""Neutron's subnets and IPAM's records of them match, one to one."""

from __future__ import annotations

from typing import Iterator, TypedDict

from neutron_consistency.actions import ipam as actions
from neutron_consistency.actions import ipam_rebuilding
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import subnets
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_SUBNETS_PER_PAGE = 4000
_SUBNET_ID = t.ipam_subnets.c.neutron_subnet_id


class Place(TypedDict):
    project_id: str | None
    network_id: str
    subnet_id: str


def place(subnet: subnets.Subnet) -> Place:
    return {
        'project_id': subnet.project_id,
        'network_id': subnet.network_id,
        'subnet_id': subnet.id,
    }


def pages(scan: base.Scan) -> Iterator[sql.Condition]:
    if scan.scope.subnet_id:
        yield _SUBNET_ID.in_([scan.scope.subnet_id])
    elif scan.scope.network_id:
        its_subnets = sql.select(t.subnets.c.id).where(
            t.subnets.c.network_id == scan.scope.network_id
        )
        yield _SUBNET_ID.in_([r.id for r in scan.db.fetch(its_subnets)])
    else:
        yield from scan.pages(t.ipam_subnets.c.id, _SUBNETS_PER_PAGE)


def warning_about(own: list[allocation_pools.Pool]) -> str | None:
    """Return what could go wrong if IPAM were rebuilt from these pools."""
    if allocation_pools.spans(own) is None:
        return (
            "The subnet's own pools are not ranges of addresses. Correct its "
            'rows in ipallocationpools first.'
        )
    if not own:
        return 'The subnet has no pool, so IPAM would choose no address.'
    return None


def _unmatched(scan: base.Scan) -> tuple[dict[str, str], list[str]]:
    """Return the subnets that only IPAM has, and the reverse."""
    deployment.require_internal_ipam(scan.conf)
    with scan.db.read() as db:
        rows = db.execute(sql.select(t.ipam_subnets.c.id, _SUBNET_ID))
        in_ipam = {row[0]: row[1] for row in rows}
        ids = {row[0] for row in db.execute(sql.select(t.subnets.c.id))}
    orphans = {own: id for own, id in in_ipam.items() if id not in ids}
    return orphans, sorted(ids.difference(in_ipam.values()))


class OrphanSubnet(base.Check):
    """IPAM's record of a subnet goes when the subnet does."""

    name = 'ipam-orphan-subnet'
    resource_type = 'subnet'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        orphans, _ = scan.once('IPAM subnets', lambda: _unmatched(scan))
        for ipam_id, subnet_id in orphans.items():
            yield self.finding(
                (ipam_id,),
                f'IPAM still has a record of subnet {subnet_id}, which '
                'was deleted.',
                actions.RemoveIpamSubnet(ipam_id, subnet_id),
                resource_id=subnet_id,
                subnet_id=subnet_id,
            )


class MissingSubnet(base.Check):
    """IPAM has a record of every subnet."""

    name = 'ipam-missing-subnet'
    resource_type = 'subnet'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        _, ids = scan.once('IPAM subnets', lambda: _unmatched(scan))
        with scan.db.read() as db:
            missing = subnets.by_id(db, ids)
            pools = allocation_pools.of_subnets(db, missing)
        for subnet in missing.values():
            own = pools[subnet.id]
            can_rebuild = allocation_pools.spans(own) is not None
            rebuild = ipam_rebuilding.RebuildIpamSubnet(subnet.id, own)
            yield self.finding(
                (subnet.id,),
                text.sentences(
                    'IPAM has no record of '
                    f'{text.named("subnet", subnet.id, subnet.name)}, so no '
                    'port can get an address there. If ipam_driver was '
                    'changed by mistake, change it back. Otherwise the '
                    "record can be rebuilt from the subnet's pools and ports.",
                    warning_about(own),
                ),
                *([rebuild] if can_rebuild else []),
                resource_id=subnet.id,
                repair_class=constants.APPROVAL,
                revision=finding.derive_id(own),
                **place(subnet),
            )
