"""This module finds the fullest subnets and pools of VLAN and tunnel ids."""

from __future__ import annotations

from typing import Iterable, NamedTuple, Sequence

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.segments.ids import LeakedId
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import ips
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import segment_ids
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

MOST_SHOWN = 10
_NEARLY_FULL = 0.9
_SUBNETS_PER_QUERY = 20
_ADDRESSES = sql.select(t.addresses.c.subnet_id, t.addresses.c.ip_address)


class Pool(NamedTuple):
    name: str
    description: str
    used: int
    leaked: int
    free: int

    @property
    def size(self) -> int:
        return self.used + self.leaked + self.free

    @property
    def share(self) -> float:
        return (self.used + self.leaked) / self.size

    @property
    def is_nearly_full(self) -> bool:
        return self.share >= _NEARLY_FULL


class Fullest(NamedTuple):
    pools: Sequence[Pool] = ()
    # They were chosen from this many.
    total: int = 0


def of_subnets(
    cloud: Cloud, scope: finding.Scope, leaks: Iterable[Finding]
) -> Fullest:
    leaked = paging.grouped((f.subnet_id, f.ip_address) for f in leaks)
    # The gateway is outside the pools, so a count gives only an upper limit.
    candidates = [
        (
            (subnet.held + len(leaked.get(subnet.id, ()))) / size,
            subnet,
        )
        for subnet in allocation_pools.capacities(cloud.db)
        if (size := allocation_pools.size(subnet.pools))
        and scope.covers(
            finding.Scope(subnet.project_id, subnet.network_id, subnet.id)
        )
    ]
    candidates.sort(key=lambda pair: (-pair[0], pair[1].id))
    fullest: list[Pool] = []
    for batch in paging.batches(candidates, _SUBNETS_PER_QUERY):
        if len(fullest) == MOST_SHOWN and batch[0][0] <= fullest[-1].share:
            break
        these = t.addresses.c.subnet_id.in_([s.id for _, s in batch])
        found = cloud.db.fetch(_ADDRESSES.where(these))
        held = paging.grouped((id, address) for id, address in found)
        exact = [_pool(s, held[s.id], leaked[s.id]) for _, s in batch]
        fullest = _fullest([*fullest, *exact])
    return Fullest(fullest, len(candidates))


def _pool(
    subnet: allocation_pools.Capacity,
    held: list[str],
    leaked: list[str | None],
) -> Pool:
    numbers = set(map(ips.number, held))
    others = set(map(ips.number, filter(None, leaked))) - numbers
    used, lost = (
        allocation_pools.count_inside(subnet.pools, each)
        for each in (numbers, others)
    )
    free = allocation_pools.size(subnet.pools) - used - lost
    name = f'{subnet.name or ""} {subnet.cidr}'.strip()
    return Pool(name, subnet.id, used, lost, free)


def of_segment_ids(cloud: Cloud, leaks: Iterable[Finding]) -> Fullest:
    deployment.require_ml2(cloud.conf)
    leaked = {leak.id for leak in leaks}
    with cloud.db.read() as db:
        allocated, free = segment_ids.allocated(db), segment_ids.count_free(db)
    taken: dict[tuple[str, str | None], list[segment_ids.SegmentId]]
    taken = {key: [] for key in free}
    for id in allocated:
        if id.segmentation_id is not None:
            taken.setdefault(id[:2], []).append(id)
    pools = []
    for (network_type, physnet), ids in taken.items():
        pool = segment_ids.SegmentId(network_type, physnet, None)
        ranges = cloud.db.ask(segment_ids.ranges_of, cloud.conf, pool)
        if ranges:  # A provider network's id may be outside the ranges.
            ids = [
                id
                for id in ids
                if any(a <= (id.segmentation_id or 0) <= b for a, b in ranges)
            ]
        left = free.get((network_type, physnet), 0)
        if left or (ranges and ids):  # Any other pool hands out no ids.
            lost = sum(
                finding.derive_id(LeakedId.name, *i) in leaked for i in ids
            )
            name = f'{network_type} on {physnet}' if physnet else network_type
            spans = ', '.join(f'{a}-{b}' for a, b in sorted(ranges)[:5])
            spans += ', ...' * (len(ranges) > 5)
            pools.append(Pool(name, spans, len(ids) - lost, lost, left))
    return Fullest(_fullest(pools), len(pools))


def _fullest(pools: list[Pool]) -> list[Pool]:
    return sorted(pools, key=lambda p: (-p.share, p.name))[:MOST_SHOWN]
