"""No two rows share what a later release makes a unique key."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import segments
from neutron_consistency.actions import upgrade as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.upgrade.twins import Twins
from neutron_consistency.common import commands
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.common.shell import Command
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import segment_ids
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding


class Quota(Twins):
    name = 'upgrade-duplicate-quota'
    resource_type = 'project'
    stops = (migrations.UNIQUE_QUOTA,)
    table = t.quotas
    key = ('project_id', 'resource')
    resource_column = 'project_id'
    # The migration's own check_sanity() takes two nulls for equal.
    nulls_clash = True

    def judge(
        self, scan: base.Scan, db: sql.Connection, twins: list[sql.Row]
    ) -> Iterator[Finding]:
        # Neutron reads them unsorted, as we do, and the last one wins.
        *others, kept = twins
        for row in others:
            yield self.finding(
                (row.id,),
                f'Project {row.project_id} has a second {row.resource} quota, '
                f'of {row.limit}. The one in force, of {kept.limit}, stays.',
                actions.RemoveQuota(row, kept),
                resource_id=row.project_id,
                repair_class=constants.APPROVAL,
                revision=finding.derive_id(*row, *kept),
                project_id=row.project_id,
                row=row.id,
            )


class Segment(Twins):
    name = 'upgrade-duplicate-segment'
    resource_type = 'network'
    stops = (migrations.UNIQUE_SEGMENT,)
    table = t.segments
    key = ('network_id', 'network_type', 'physical_network')
    resource_column = 'network_id'

    def judge(
        self, scan: base.Scan, db: sql.Connection, twins: list[sql.Row]
    ) -> Iterator[Finding]:
        # Someone asked for a static segment, and switches may carry it.
        unused = {
            row.id
            for row in twins
            if row.is_dynamic and rows.holds(db, segments.is_unused(row.id))
        }
        kept, *others = sorted(
            twins, key=lambda r: (r.id in unused, r.is_dynamic, r.id)
        )
        network = rows.get(db, t.networks, id=kept.network_id)
        driver = deployment.driver_of_dynamic_segments(scan.conf)
        for row in others:
            id = segment_ids.of_segment(row)
            repairs = []
            if row.id not in unused:
                then = (
                    'Both may be in use. Move or unbind the ports of one, and '
                    'delete its subnets.'
                )
            elif driver or not id:
                then = (
                    'It is not in use, but a driver must hear of its delete.'
                )
            else:
                then = 'Nothing uses it.'
                repairs.append(actions.DeleteDuplicateSegment(row.id, id))
            # The operator chooses which of two segments in use has to go.
            which = row.id if row.id in unused else 'SEGMENT'
            delete = commands.delete(kinds.SEGMENT, which)
            if not repairs:
                then += f' With the segments plugin, delete it with: {delete}'
            yield self.finding(
                (row.id,),
                f'Network {row.network_id} has segment {row.id} '
                f'({id or row.network_type}) beside {kept.id}, of the same '
                f'type and physical network. {then}',
                *repairs,
                resource_id=row.network_id,
                repair_class=constants.APPROVAL,
                revision=kept.id,
                project_id=network.project_id if network else None,
                network_id=row.network_id,
                row=row.id,
                touches=[row.id, kept.id],
                commands=[] if repairs else [delete],
            )


class NdpProxy(Twins):
    name = 'upgrade-duplicate-ndp-proxy'
    resource_type = 'router'
    stops = (migrations.UNIQUE_NDP_PROXY,)
    needs = x.ndp_proxies
    table = x.ndp_proxies
    key = ('router_id', 'ip_address')
    resource_column = 'router_id'

    def judge(
        self, scan: base.Scan, db: sql.Connection, twins: list[sql.Row]
    ) -> Iterator[Finding]:
        used = {
            row.port_id
            for row in twins
            if rows.get(
                db, t.addresses, port_id=row.port_id, ip_address=row.ip_address
            )
        }
        kept, *others = sorted(
            twins, key=lambda r: (r.port_id not in used, r.standard_attr_id)
        )
        for row in others:
            is_spare = row.port_id == kept.port_id or row.port_id not in used
            delete = commands.delete(kinds.NDP_PROXY, row.id).then(
                commands.delete(kinds.NDP_PROXY, kept.id)
            )
            create = commands.CREATE_NDP_PROXY(
                'PORT', row.ip_address, row.router_id
            )
            then = (
                f'{kept.id} stays.'
                if is_spare
                else f'Both ports have the address: {row.port_id} and '
                f'{kept.port_id}. The delete of one proxy would silence the '
                f'other, so delete both: {delete}. Then, for the port that '
                f'must be reached: {create}'
            )
            yield self.finding(
                (row.id,),
                f'Router {row.router_id} has NDP proxy {row.id} beside '
                f'{kept.id}, both for {row.ip_address}. {then}',
                *([actions.RemoveNdpProxy(row, kept)] if is_spare else []),
                resource_id=row.router_id,
                repair_class=constants.APPROVAL,
                revision=kept.id,
                project_id=row.project_id,
                row=row.id,
                addresses=[row.ip_address],
                touches=[row.id, kept.id, row.port_id, kept.port_id],
                commands=[] if is_spare else [delete, create],
            )


class HaNetwork(Twins):
    name = 'upgrade-duplicate-ha-network'
    resource_type = 'project'
    stops = (migrations.UNIQUE_HA_NETWORK,)
    table = t.ha_networks
    key = ('project_id',)
    resource_column = 'project_id'

    def judge(
        self, scan: base.Scan, db: sql.Connection, twins: list[sql.Row]
    ) -> Iterator[Finding]:
        remove = actions.RemoveHaNetwork
        unused = {
            row.network_id
            for row in twins
            if rows.holds(db, remove.is_unused(sql.as_dict(row)))
        }
        kept, *others = sorted(
            twins, key=lambda r: (r.network_id in unused, r.network_id)
        )
        for row in others:
            is_spare = row.network_id in unused
            then = (
                'No router uses it. The repair makes it an ordinary network.'
                if is_spare
                else "Both are in use. Disable each of the project's HA "
                'routers, which stops its traffic, and set it to --no-ha. '
                'Delete the HA networks that are left. Then set each router '
                'to --ha, and enable it.'
            )
            yield self.finding(
                (row.project_id, row.network_id),
                f'Project {row.project_id} has HA network {row.network_id} '
                f'beside {kept.network_id}. {then}',
                *([remove(row, kept)] if is_spare else []),
                resource_id=row.project_id,
                repair_class=constants.APPROVAL,
                revision=kept.network_id,
                project_id=row.project_id,
                network_id=row.network_id,
                row=row.network_id,
                touches=[kept.network_id],
            )


class SegmentRange(Twins):
    name = 'upgrade-duplicate-segment-range'
    resource_type = 'segment-range'
    stops = (migrations.UNIQUE_RANGE,)
    table = t.segment_ranges
    key = ('default', 'network_type', 'physical_network', 'minimum', 'maximum')

    def judge(
        self, scan: base.Scan, db: sql.Connection, twins: list[sql.Row]
    ) -> Iterator[Finding]:
        kept, *others = sorted(twins, key=lambda r: r.standard_attr_id)
        for row in others:
            # The migration itself deletes a twin that is spelt the same.
            if row.physical_network == kept.physical_network:
                continue
            is_spare = (row.shared, row.project_id) == (
                kept.shared,
                kept.project_id,
            )
            advice, fix = _range_advice(row)
            then = f'{kept.id} stays.' if is_spare else f'{advice} {fix}'
            yield self.finding(
                (row.id,),
                f'Segment range {row.id} on "{row.physical_network}" has the '
                f'same ids as {kept.id} on "{kept.physical_network}", and the '
                f'database takes those names for equal. {then}',
                *([actions.RemoveSegmentRange(row, kept)] if is_spare else []),
                resource_id=row.id,
                repair_class=constants.APPROVAL,
                revision=kept.id,
                project_id=row.project_id,
                touches=[kept.id],
                commands=[] if is_spare else [fix],
            )


def _range_advice(row: sql.Row) -> tuple[str, Command | str]:
    """Return the advice for a range that is needed, and its command."""
    why = 'They serve different projects.'
    if row.minimum == row.maximum or not text.is_uuid(row.id):
        return (
            f'{why} Delete one, once no network has an id of it:',
            commands.delete(kinds.SEGMENT_RANGE, row.id),
        )
    # A longer range could hand out an id that no switch carries.
    return (
        f"{why} Make one shorter; a network keeps its id. Neutron's own "
        'update fails on the two spellings, so run in SQL:',
        'UPDATE network_segment_ranges SET maximum = maximum - 1 '
        f"WHERE id = '{row.id}';",
    )
