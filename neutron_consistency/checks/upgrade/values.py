"""Each value fits the column that a later release keeps it in."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import upgrade as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.migrations import Migration


class VlanOutOfRange(blocker.Blocker):
    name = 'upgrade-vlan-out-of-range'
    resource_type = 'segmentation-id'
    stops = (migrations.VLAN_RANGE,)

    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[finding.Finding]:
        outside = ~t.vlans.c.vlan_id.between(1, 4094)
        for row in scan.db.fetch(sql.select(t.vlans).where(outside)):
            remove = actions.RemoveVlan(row)
            is_unused = scan.db.ask(rows.holds, remove.is_unused(remove.row))
            then = 'No segment has it.' if is_unused else _steps(scan, row)
            yield self.finding(
                (row.physical_network, row.vlan_id),
                f'The pool of {row.physical_network} has VLAN {row.vlan_id}, '
                f'which is not from 1 to 4094. {then}',
                *([remove] if is_unused else []),
                resource_id=f'vlan:{row.physical_network}:{row.vlan_id}',
                repair_class=constants.APPROVAL,
            )


def _steps(scan: base.Scan, vlan: sql.Row) -> str:
    segments = rows.matching(
        t.segments,
        physical_network=vlan.physical_network,
        segmentation_id=vlan.vlan_id,
    )
    query = sql.select(t.segments.c.network_id).where(segments)
    return text.sentences(
        'It is in use, and Neutron fails on any request that reads the row. '
        'So first, in SQL: DELETE FROM ml2_vlan_allocations WHERE vlan_id = '
        f'{int(vlan.vlan_id)};',
        *(
            f'Network {id} has it. Choose a free VLAN that your switches '
            'carry, and run: openstack network set --provider-segment VLAN '
            f'{id} (Neutron refuses that for a network of several segments, '
            'and for some bound ports: then move its ports to a new network, '
            'and delete it).'
            for (id,) in scan.db.fetch(query)
        ),
    )


class LongDescription(blocker.Blocker):
    name = 'upgrade-long-description'
    resource_type = 'address-group'
    stops = (migrations.SHORT_DESCRIPTION,)
    needs = x.described_groups

    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[finding.Finding]:
        table, most = x.described_groups, actions.LONGEST_DESCRIPTION
        too_long = sa.func.char_length(table.c.description) > most
        for row in scan.db.fetch(sql.select(table).where(too_long)):
            yield self.finding(
                (row.id,),
                f'The description of address group {row.id} has '
                f'{len(row.description)} characters, and only {most} fit.',
                actions.ShortenDescription(row.id, row.description),
                resource_id=row.id,
                repair_class=constants.APPROVAL,
                revision=finding.derive_id(row.description),
                project_id=row.project_id,
            )


class PortForwardings(blocker.Blocker):
    """Its new columns are NOT NULL with no default, which only MySQL fills."""

    name = 'upgrade-port-forwardings'
    resource_type = 'table'
    stops = (migrations.PORT_RANGES,)

    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[finding.Finding]:
        table = t.port_forwardings
        count = sql.select(sa.func.count()).select_from(table)
        with scan.db.read() as db:
            number = sql.is_postgresql(db) and db.execute(count).scalar()
        if number:
            yield self.finding(
                (),
                'On PostgreSQL it fails if any port forwarding exists, and '
                f'this cloud has {text.counted(number, "port forwarding")}. '
                'Move the database to MariaDB or MySQL first. Or note them '
                'down, delete them, and create them again after the upgrade.',
                resource_id=table.name,
            )
