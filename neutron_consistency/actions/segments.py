"""Actions on segments and their ids.

They are SQL because ML2's own release of an id, or of a dynamic segment, is:
no driver hears of either.
"""

from __future__ import annotations

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import segment_ids
from neutron_consistency.db.neutron import tables as t

_ADD_FILES = (
    'Add its ml2_conf.ini, and every other file that it is started with, '
    'with --config-file or --config-dir.'
)


def _release(
    db: sql.Connection, conf: cfg.ConfigOpts, id: segment_ids.SegmentId
) -> bool:
    """Free the id as the type driver would.

    It returns to the pool only if a range has it.
    """
    if id.segmentation_id is None:
        return segment_ids.release(db, id, to_pool=False)
    pool = (id.network_type, id.physical_network)
    in_database = deployment.has_ranges_in_database(conf)
    ranges = segment_ids.ranges_of(db, conf, id)
    inside = any(low <= id.segmentation_id <= high for low, high in ranges)
    if not inside:
        # Its row would go, and with it the id, until Neutron restarts.
        agrees = segment_ids.pool_agrees(db, id, ranges)
        if agrees is False:
            raise exceptions.Refused(
                f'The server has other {id.network_type} ranges than these '
                f'configuration files. {_ADD_FILES}'
            )
        if not (
            agrees or in_database or deployment.says_no_ranges(conf, *pool)
        ):
            raise exceptions.Refused(
                f'{id} is outside the ranges of these configuration files, '
                'and no free id shows that the server has the same ranges. '
                f'{_ADD_FILES} If it has no range, set the option empty.'
            )
    return segment_ids.release(db, id, to_pool=inside)


class _IdAction(base.SqlAction):
    tests_everything = True
    __slots__ = ('id',)

    def __init__(self, id: segment_ids.SegmentId) -> None:
        self.id = id


class ReleaseSegmentId(_IdAction):
    name = 'release-segment-id'
    verb = 'release'
    __slots__ = ()

    def frees(self, db: sql.Connection) -> list[base.Claim]:
        return [self.id]

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not _release(db, conf, self.id):
            raise exceptions.Gone('A segment has it now, or it is free.')
        return self.id._asdict()

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        id = segment_ids.SegmentId(**changes)
        if not segment_ids.reserve(db, id, in_use=False):
            raise exceptions.Refused(f'{id} has been handed out since.')
        return f'{id} is allocated again.'


class ReserveSegmentId(_IdAction):
    """A race with the segment's delete can at worst leave a leak."""

    name = 'reserve-segment-id'
    verb = 'reserve'
    __slots__ = ()

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not segment_ids.reserve(db, self.id, in_use=True):
            raise exceptions.Gone('No segment has it now, or it is allocated.')
        return self.id._asdict()

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        id = segment_ids.SegmentId(**changes)
        if not _release(db, conf, id):
            raise exceptions.Refused(
                f'{id} was left alone: a segment has it, or it is free.'
            )
        return f'{id} is free again.'


def is_unused(segment_id: str | sql.Column) -> sql.Condition:
    users = (t.levels, t.subnets)
    return sa.and_(*(~rows.exists(e, segment_id=segment_id) for e in users))


class DeleteDynamicSegment(base.SqlAction):
    name = 'delete-dynamic-segment'
    verb = 'delete'
    tests_everything = True

    def __init__(self, segment_id: str, id: segment_ids.SegmentId) -> None:
        self.segment_id, self.id = segment_id, id

    def frees(self, db: sql.Connection) -> list[base.Claim]:
        return [self.id]

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not conf.ml2.mechanism_drivers:
            raise exceptions.Refused(
                'These configuration files do not say which mechanism drivers '
                f'the server has. {_ADD_FILES}'
            )
        this = rows.matching(t.segments, id=self.segment_id, is_dynamic=True)
        found = rows.take(db, t.segments, this)
        mapped = t.segment_hosts.c.segment_id == self.segment_id
        hosts = rows.take(db, t.segment_hosts, mapped)
        if not rows.delete(db, t.segments, this, is_unused(self.segment_id)):
            raise exceptions.Gone('A port is bound to it now, or it is gone.')
        segment = found[0]
        attributes = t.attributes.c.id == segment.pop('standard_attr_id')
        description = rows.take(db, t.attributes, attributes)[0]['description']
        rows.delete(db, t.attributes, attributes)
        _release(db, conf, self.id)
        return {
            'segment': segment,
            'description': description,
            'hosts': hosts,
            'id': self.id._asdict(),
        }

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        id = segment_ids.SegmentId(**changes['id'])
        segment = changes['segment']
        if not segment_ids.reserve(db, id, in_use=False):
            raise exceptions.Refused(f'{id} has been handed out since.')
        attributes_id = rows.insert_numbered(
            db,
            t.attributes,
            resource_type=t.segments.name,
            description=changes['description'],
            revision_number=0,
            created_at=clock.Now(),
            updated_at=clock.Now(),
        )
        network = sql.exists(
            t.networks, t.networks.c.id == segment['network_id']
        )
        may_return = cls.may_return(db, segment)
        row = {**segment, 'standard_attr_id': attributes_id}
        if not rows.insert_if(db, t.segments, row, network, may_return):
            raise exceptions.Refused(
                'Its network is gone, or has a new dynamic segment there.'
            )
        rows.insert_all(db, t.segment_hosts, changes['hosts'])
        return f'Segment {segment["id"]} is back, with {id}.'

    @classmethod
    def may_return(
        cls, db: sql.Connection, segment: base.Changes
    ) -> sql.Condition:
        rival = rows.matching(
            t.segments,
            network_id=segment['network_id'],
            physical_network=segment['physical_network'],
            is_dynamic=True,
        )
        return ~sql.exists(t.segments, rival)
