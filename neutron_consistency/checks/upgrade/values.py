"""Each value fits the column that a later release keeps it in."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import upgrade as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.common import commands
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.migrations import Migration
from neutron_consistency.db.own.finding import Finding


class VlanOutOfRange(blocker.Blocker):
    name = 'upgrade-vlan-out-of-range'
    resource_type = 'segmentation-id'
    stops = (migrations.VLAN_RANGE,)

    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[Finding]:
        outside = ~t.vlans.c.vlan_id.between(1, 4094)
        for row in scan.db.fetch(sql.select(t.vlans).where(outside)):
            yield self._report(scan, row)

    def _report(self, scan: base.Scan, vlan: sql.Row) -> Finding:
        physnet, number = vlan.physical_network, int(vlan.vlan_id)
        has_it = rows.matching(
            t.segments, physical_network=physnet, segmentation_id=number
        )
        ids = [each.network_id for each in scan.db.ask(segments.find, has_it)]
        delete = f'DELETE FROM ml2_vlan_allocations WHERE vlan_id = {number};'
        moves = [commands.SET_NETWORK_VLAN('VLAN', id) for id in ids]
        steps = text.sentences(
            'It is in use, and Neutron fails on any request that reads the '
            f'row. So first, in SQL: {delete}',
            *(
                f'Network {id} has it. Choose a free VLAN that your switches '
                f'carry, and run: {move}.'
                for id, move in zip(ids, moves)
            ),
            'Neutron refuses that for a network of several segments, and for '
            'some bound ports. Then move its ports to a new network, and '
            'delete it.',
        )
        return self.finding(
            (physnet, number),
            f'The pool of {physnet} has VLAN {number}, which is not from 1 to '
            f'4094. {steps if ids else "No segment has it."}',
            *([] if ids else [actions.RemoveVlan(vlan)]),
            resource_id=f'vlan:{physnet}:{number}',
            repair_class=constants.APPROVAL,
            touches=ids,
            commands=[delete, *moves] if ids else [],
        )


class LongDescription(blocker.Blocker):
    name = 'upgrade-long-description'
    resource_type = 'address-group'
    stops = (migrations.SHORT_DESCRIPTION,)
    needs = x.described_groups

    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[Finding]:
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
    ) -> Iterator[Finding]:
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
