"""This action corrects a stored count of a project's resources."""

from __future__ import annotations

from oslo_config import cfg

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import quota_usages
from neutron_consistency.db.neutron import tables as t


def _mark(db: sql.Connection, usage: base.Changes, dirty: bool) -> bool:
    this = rows.matching(t.quota_usages, dirty=not dirty, **usage)
    return bool(rows.update(db, t.quota_usages, this, dirty=dirty))


class MarkUsageDirty(base.SqlAction):
    """We write no count: a request could change it before we commit."""

    name = 'mark-quota-usage-dirty'
    verb = 'recount'

    def __init__(
        self, project_id: str, resource: str, in_use: int, counted: int
    ) -> None:
        self.counted = counted
        self.usage = {
            'project_id': project_id,
            'resource': resource,
            'in_use': in_use,
        }

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not _mark(db, self.usage, dirty=True):
            raise exceptions.Gone('Neutron has counted again, or is about to.')
        return {'usage': self.usage, 'counted': self.counted}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        usage = changes['usage']
        count = quota_usages.count(usage['resource'], usage['project_id'])
        is_as_left = db.execute(count).scalar() == changes['counted']
        if not (is_as_left and _mark(db, usage, dirty=False)):
            raise exceptions.Refused(
                'Neutron has counted again, or the usage has changed since.'
            )
        return f'Neutron uses its stored count of {usage["in_use"]} again.'
