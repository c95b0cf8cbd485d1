"""These actions remove or change single rows that would stop a migration."""

from __future__ import annotations

from typing import ClassVar, Mapping

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.actions import base
from neutron_consistency.actions import segments
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import constraints
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import tables as t

LONGEST_DESCRIPTION = 255


def _require_pending(
    db: sql.Connection, migration: migrations.Migration
) -> None:
    if migration not in (constraints.lacking(db) or ()):
        raise exceptions.Refused(
            'The database has been upgraded since, and from Neutron '
            f'{migration.release} it cannot hold that row.'
        )


class RemoveRow(base.SqlAction):
    """Any standard attributes stay, so that undo brings back the tags too."""

    verb = 'remove'
    table: ClassVar[sql.Table]
    migration: ClassVar[migrations.Migration]
    # By column, the tables that its foreign keys lead to.
    parents: ClassVar[Mapping[str, sql.Table]] = {}

    def __init__(self, row: sql.Row, kept: sql.Row | None = None) -> None:
        """Take the row to remove, and its twin, which must still be there."""
        self.row = sql.as_dict(row)
        self.kept = sql.as_dict(kept) if kept else None

    @classmethod
    def is_unused(cls, row: base.Changes) -> sql.Condition:
        return sa.true()

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        table = self.table
        if self.kept and not rows.take(
            db, table, rows.matching(table, **self.kept)
        ):
            raise exceptions.Changed('The row that was to stay has changed.')
        this = rows.matching(table, **self.row)
        if not rows.delete(db, table, this, self.is_unused(self.row)):
            raise exceptions.Changed('The row has changed, or is in use now.')
        return {'row': self.row, 'kept': self.kept}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        _require_pending(db, cls.migration)
        row = changes['row']
        needs = [
            sql.exists(parent, parent.c.id == row[column])
            for column, parent in cls.parents.items()
        ]
        needs.append(cls.may_return(changes))
        if not rows.insert_if(db, cls.table, row, *needs):
            raise exceptions.Refused(
                f'The rows of {cls.table.name} have changed since, or what '
                'this one refers to is gone.'
            )
        return f'The row is back in {cls.table.name}.'

    @classmethod
    def may_return(cls, changes: base.Changes) -> sql.Condition:
        """Without its twin, it would revive what someone has deleted."""
        return rows.exists(cls.table, **changes['kept'])


class RemoveQuota(RemoveRow):
    name = 'remove-duplicate-quota'
    table = t.quotas
    migration = migrations.UNIQUE_QUOTA

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        done = super().undo(db, conf, changes)
        # Neutron uses the row that it reads last. On PostgreSQL, that is the
        # newest.
        kept = changes['kept']
        rows.delete(db, t.quotas, t.quotas.c.id == kept['id'])
        rows.insert_all(db, t.quotas, [kept])
        return done


class RemoveHaNetwork(RemoveRow):
    name = 'remove-duplicate-ha-network'
    table = t.ha_networks
    migration = migrations.UNIQUE_HA_NETWORK
    parents: ClassVar = {'network_id': t.networks}

    @classmethod
    def is_unused(cls, row: base.Changes) -> sql.Condition:
        return sa.and_(
            *(
                ~sql.exists(table, table.c.network_id == row['network_id'])
                for table in (t.ports, t.vr_ids)
            )
        )


class RemoveNdpProxy(RemoveRow):
    """This works in SQL.

    An agent that heard of the delete would stop proxying for the twin too.
    """

    name = 'remove-duplicate-ndp-proxy'
    table = x.ndp_proxies
    migration = migrations.UNIQUE_NDP_PROXY
    parents: ClassVar = {
        'router_id': t.routers,
        'port_id': t.ports,
        'standard_attr_id': t.attributes,
    }


class RemoveSegmentRange(RemoveRow):
    name = 'remove-duplicate-segment-range'
    table = t.segment_ranges
    migration = migrations.UNIQUE_RANGE
    parents: ClassVar = {'standard_attr_id': t.attributes}


class RemoveVlan(RemoveRow):
    name = 'remove-vlan-out-of-range'
    table = t.vlans
    migration = migrations.VLAN_RANGE

    @classmethod
    def is_unused(cls, row: base.Changes) -> sql.Condition:
        return ~rows.exists(
            t.segments,
            physical_network=row['physical_network'],
            segmentation_id=row['vlan_id'],
        )

    @classmethod
    def may_return(cls, changes: base.Changes) -> sql.Condition:
        key = {k: changes['row'][k] for k in ('physical_network', 'vlan_id')}
        return ~rows.exists(t.vlans, **key)


class DeleteDuplicateSegment(segments.DeleteDynamicSegment):
    name = 'delete-duplicate-segment'
    tests_everything = False

    @classmethod
    def may_return(
        cls, db: sql.Connection, segment: base.Changes
    ) -> sql.Condition:
        _require_pending(db, migrations.UNIQUE_SEGMENT)
        return sa.true()


def _describe(db: sql.Connection, id: str, old: str, new: str) -> bool:
    table = x.described_groups
    this = rows.matching(table, id=id, description=old)
    return bool(rows.update(db, table, this, description=new))


class ShortenDescription(base.SqlAction):
    name = 'shorten-description'
    verb = 'shorten'

    def __init__(self, group_id: str, description: str) -> None:
        self.id, self.whole = group_id, description

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        short = self.whole[:LONGEST_DESCRIPTION]
        if not _describe(db, self.id, self.whole, short):
            raise exceptions.Changed('The description has changed.')
        return {'id': self.id, 'whole': self.whole, 'short': short}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        _require_pending(db, migrations.SHORT_DESCRIPTION)
        if not _describe(
            db, changes['id'], changes['short'], changes['whole']
        ):
            raise exceptions.Refused(
                'The address group is gone, or has a new description.'
            )
        return f'Address group {changes["id"]} has its whole description.'
