"""This action clears Neutron's note of a floating IP's DNS record."""

from __future__ import annotations

from oslo_config import cfg

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t


def _lock_if_free(db: sql.Connection, row: base.Changes) -> bool:
    free = rows.matching(
        t.floating_ips, id=row['floatingip_id'], fixed_port_id=None
    )
    return bool(rows.take(db, t.floating_ips, free))


class RemoveDnsRow(base.SqlAction):
    name = 'remove-floatingip-dns'
    verb = 'remove'

    def __init__(self, row: base.Changes) -> None:
        self.row = row

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        table = t.floating_dns
        this = rows.matching(table, **self.row)
        if not (_lock_if_free(db, self.row) and rows.delete(db, table, this)):
            raise exceptions.Gone('It is associated now, or the row is gone.')
        return {'row': self.row}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        table, row = t.floating_dns, changes['row']
        id = row['floatingip_id']
        none = ~rows.exists(table, floatingip_id=id)
        if not (
            _lock_if_free(db, row) and rows.insert_if(db, table, row, none)
        ):
            raise exceptions.Refused(
                f'Floating IP {id} is gone, or has been associated since.'
            )
        return f'Floating IP {id} has its row in {table.name} again.'
