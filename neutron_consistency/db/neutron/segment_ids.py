"""ML2's tables of VLAN, tunnel and flat allocations."""

from __future__ import annotations

from typing import Any, NamedTuple

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t


class _Kind(NamedTuple):
    table: sql.Table
    # A flat network has no number. Its row is the allocation.
    number: str | None
    has_physnet: bool = False


_KINDS = {
    'vlan': _Kind(t.vlans, 'vlan_id', has_physnet=True),
    'vxlan': _Kind(t.vxlans, 'vxlan_vni'),
    'geneve': _Kind(t.geneves, 'geneve_vni'),
    'gre': _Kind(t.gres, 'gre_id'),
    'flat': _Kind(t.flats, None, has_physnet=True),
}


class SegmentId(NamedTuple):
    network_type: str
    physical_network: str | None
    segmentation_id: int | None

    def __str__(self) -> str:
        number = self.segmentation_id
        name = f'{self.network_type} {"network" if number is None else number}'
        physnet = self.physical_network
        return f'{name} on {physnet}' if physnet else name

    def folded(self) -> SegmentId:
        """Return the id in the form in which MySQL compares it."""
        physnet = self.physical_network
        return self._replace(physical_network=physnet and physnet.lower())


def of_segment(segment: sql.Row) -> SegmentId | None:
    """Return the segment's id, or None if we do not know its type."""
    kind = _KINDS.get(segment.network_type)
    if not kind or (kind.number and segment.segmentation_id is None):
        return None
    return SegmentId(
        segment.network_type,
        segment.physical_network if kind.has_physnet else None,
        segment.segmentation_id if kind.number else None,
    )


def allocated(db: sql.Connection) -> list[SegmentId]:
    found = []
    for name, (table, number, has_physnet) in _KINDS.items():
        query = sql.select(
            table.c.physical_network if has_physnet else sa.null().label('p'),
            table.c[number] if number else sa.null().label('n'),
        )
        if number:
            query = query.where(table.c.allocated == sa.true())
        found += [SegmentId(name, *row) for row in db.execute(query)]
    return found


def count_free(db: sql.Connection) -> dict[tuple[str, str | None], int]:
    """Count the free ids of each network type and physical network."""
    found = {}
    for name, (table, number, has_physnet) in _KINDS.items():
        if number:
            pool = [table.c.physical_network] if has_physnet else []
            query = sql.select(sa.func.count(), *pool).group_by(*pool)
            for row in db.execute(
                query.where(table.c.allocated == sa.false())
            ):
                found[name, row[1] if pool else None] = row[0]
    return {pool: count for pool, count in found.items() if count}


def ranges_of(
    db: sql.Connection, conf: cfg.ConfigOpts, id: SegmentId
) -> list[tuple[int, int]]:
    """Return the ranges from which the id's pool is filled."""
    if not deployment.has_ranges_in_database(conf):
        return deployment.configured_ranges(conf, *id[:2])
    table = t.segment_ranges
    query = sql.select(table.c.minimum, table.c.maximum).where(
        table.c.network_type == id.network_type
    )
    if id.physical_network:
        query = query.where(table.c.physical_network == id.physical_network)
    return sorted({(low, high) for low, high in db.execute(query)})


def pool_agrees(
    db: sql.Connection, id: SegmentId, ranges: list[tuple[int, int]]
) -> bool | None:
    """Return whether the pool's free ids lie in these ranges.

    Return None if it has no free id.
    """
    table, number, _ = _KINDS[id.network_type]
    assert number
    pool = {k: v for k, v in _key(id).items() if k != number}
    free = sql.select(table.c[number]).where(
        rows.matching(table, allocated=False, **pool)
    )
    if not db.execute(free.limit(1)).first():
        return None
    outside = (~table.c[number].between(*pair) for pair in ranges)
    strays = free.where(sa.true(), *outside)
    return not db.execute(strays.limit(1)).first()


def release(db: sql.Connection, id: SegmentId, *, to_pool: bool) -> bool:
    """Free the id, in one statement, unless a segment has it."""
    table, number, _ = _KINDS[id.network_type]
    statement = (
        table.update().values(allocated=False) if to_pool else table.delete()
    )
    key = {**_key(id), 'allocated': True} if number else _key(id)
    unused = sa.and_(rows.matching(table, **key), ~_in_use(id))
    return bool(db.execute(statement.where(unused)).rowcount)


def reserve(db: sql.Connection, id: SegmentId, *, in_use: bool) -> bool:
    """Allocate a free id, if a segment has it (or none has it)."""
    table, number, _ = _KINDS[id.network_type]
    key = _key(id)
    as_expected = _in_use(id) if in_use else ~_in_use(id)
    if number:
        free = rows.matching(table, allocated=False, **key)
        if rows.update(db, table, free, as_expected, allocated=True):
            return True
    absent = ~rows.exists(table, **key)
    row = {**key, 'allocated': True} if number else key
    return rows.insert_if(db, table, row, absent, as_expected)


def _key(id: SegmentId) -> dict[str, Any]:
    _, number, has_physnet = _KINDS[id.network_type]
    key: dict[str, Any] = {}
    if has_physnet:
        key['physical_network'] = id.physical_network
    if number:
        key[number] = id.segmentation_id
    return key


def _in_use(id: SegmentId) -> sql.Condition:
    known = {k: v for k, v in id._asdict().items() if v is not None}
    return rows.exists(t.segments, **known)
