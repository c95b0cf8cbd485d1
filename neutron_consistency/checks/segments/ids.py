"""Segments and ML2's allocations of their ids match, one to one."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import segments as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import segment_ids
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

SegmentId = segment_ids.SegmentId


def _segments(db: sql.Connection, *conditions: sql.Condition) -> list[sql.Row]:
    query = sql.select(
        t.segments.c.id,
        t.segments.c.network_id,
        t.segments.c.network_type,
        t.segments.c.physical_network,
        t.segments.c.segmentation_id,
        t.networks.c.project_id,
    ).where(t.networks.c.id == t.segments.c.network_id, *conditions)
    return list(db.execute(query.order_by(t.segments.c.id)))


def _unmatched(
    scan: base.Scan,
) -> tuple[list[SegmentId], list[tuple[SegmentId, sql.Row]]]:
    """Return the allocations that lack a segment, and the reverse.

    They are compared here because networksegments has no index on the id.
    """
    deployment.require_ml2(scan.conf)
    with scan.db.read() as db:
        allocated = {id.folded(): id for id in segment_ids.allocated(db)}
        pairs = ((segment_ids.of_segment(row), row) for row in _segments(db))
        used = {id.folded(): (id, row) for id, row in pairs if id}
    return (
        [id for key, id in allocated.items() if key not in used],
        [pair for key, pair in used.items() if key not in allocated],
    )


class LeakedId(base.Check):
    """An allocated id belongs to a segment."""

    name = 'segment-leaked-id'
    resource_type = 'segmentation-id'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        leaked, _ = scan.once('segment ids', lambda: _unmatched(scan))
        for id in leaked:
            yield self.finding(
                id,
                f'{id} is allocated, but no segment has it.',
                actions.ReleaseSegmentId(id),
                resource_id=':'.join(str(part) for part in id if part),
            )


class UnreservedId(base.Check):
    """A segment's id is allocated."""

    name = 'segment-unreserved-id'
    resource_type = 'segment'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        _, unreserved = scan.once('segment ids', lambda: _unmatched(scan))
        for id, segment in unreserved:
            yield self.finding(
                (segment.id, *id),
                f'Segment {segment.id} of network {segment.network_id} '
                f'has {id}, which could be handed out again.',
                actions.ReserveSegmentId(id),
                resource_id=segment.id,
                project_id=segment.project_id,
                network_id=segment.network_id,
            )


class UnusedDynamic(base.Check):
    """A dynamic segment serves a binding. A driver may keep one on purpose."""

    name = 'segment-unused-dynamic'
    resource_type = 'segment'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_ml2(scan.conf)
        unused = scan.db.ask(
            _segments,
            t.segments.c.is_dynamic == sa.true(),
            actions.is_unused(t.segments.c.id),
        )
        driver = deployment.driver_of_dynamic_segments(scan.conf)
        advice = driver and (
            f'It has no repair: the driver {driver} may keep an OVN localnet '
            "port for it. If that port stayed, the VLAN's next network would "
            'be bridged to this one.'
        )
        for segment in unused:
            # Only its own type driver can release an id of another type.
            id = segment_ids.of_segment(segment)
            yield self.finding(
                (segment.id,),
                text.sentences(
                    f'No port is bound to dynamic segment {segment.id} '
                    f'({id or segment.network_type}) of network '
                    f'{segment.network_id}.',
                    advice,
                ),
                *(
                    [actions.DeleteDynamicSegment(segment.id, id)]
                    if id and not driver
                    else []
                ),
                resource_id=segment.id,
                repair_class=constants.APPROVAL,
                project_id=segment.project_id,
                network_id=segment.network_id,
            )
