"""A stored count that Neutron trusts is not above the true one.

A count that is too low corrects itself: the next create succeeds, and marks
it dirty. One that is too high can refuse that create for ever.
"""

from __future__ import annotations

from typing import Iterator

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.actions import quotas as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import quotas as drivers
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import quota_usages
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_USAGES_PER_PAGE = 2000
_usage = t.quota_usages.c


def _require_stored_counts(conf: cfg.ConfigOpts) -> None:
    driver = conf.QUOTAS.quota_driver or drivers.default_driver()
    if driver != drivers.TRACKING_DRIVER:
        name = text.printable(driver or 'not known').rpartition('.')[2]
        raise exceptions.NotApplicable(
            f'quota_driver is {name}, and only DbQuotaDriver uses stored '
            'counts'
        )
    if not conf.QUOTAS.track_quota_usage:
        raise exceptions.NotApplicable('track_quota_usage is off')


def _too_high(conf: cfg.ConfigOpts, resource: str) -> sql.Query:
    own_limit = sql.select(sa.func.max(t.quotas.c.limit)).where(
        t.quotas.c.project_id == _usage.project_id,
        t.quotas.c.resource == resource,
    )
    limit = sa.func.coalesce(
        sql.scalar(own_limit), deployment.default_quota(conf, resource)
    )
    counted = sql.scalar(quota_usages.count(resource, _usage.project_id))
    return sql.select(
        _usage.project_id,
        _usage.in_use,
        counted.label('counted'),
        limit.label('quota'),
    ).where(
        _usage.resource == resource,
        _usage.dirty == sa.false(),
        limit >= 0,  # With no limit, Neutron does not look at the count.
        _usage.in_use > counted,
    )


class UsageDrift(base.Check):
    name = 'quota-usage-drift'
    resource_type = 'project'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        _require_stored_counts(scan.conf)
        if scan.scope.network_id or scan.scope.subnet_id:
            return
        queries = {r: _too_high(scan.conf, r) for r in quota_usages.TRACKED}
        key, only = _usage.project_id, scan.scope.resource_id
        pages = [key == only] if only else scan.pages(key, _USAGES_PER_PAGE)
        for page in pages:
            for resource, query in queries.items():
                for row in scan.db.fetch(query.where(page)):
                    yield self._report(resource, row)

    def _report(self, resource: str, row: sql.Row) -> Finding:
        return self.finding(
            (row.project_id, resource),
            f'Neutron counts {row.in_use} against the {resource} quota of '
            f'project {row.project_id}, which has {row.counted}. It answers '
            f'"Quota exceeded" below the limit of {row.quota}.',
            actions.MarkUsageDirty(
                row.project_id, resource, row.in_use, row.counted
            ),
            resource_id=row.project_id,
            revision=f'{row.in_use}/{row.counted}',
            project_id=row.project_id,
            row=resource,
        )
