"""Actions on the rows of a host that has no agent.

They are SQL because Neutron has no API for these rows.
"""

from __future__ import annotations

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t


def _remove(
    db: sql.Connection, table: sql.Table, host: str, which: sql.Condition
) -> list[base.Changes]:
    these = sa.and_(table.c.host == host, which)
    found = rows.take(db, table, these)
    # An agent of any type counts, even a dead one. Like MySQL, we ignore case.
    agent = sql.exists(
        t.agents, sa.func.lower(t.agents.c.host) == host.lower()
    )
    if not found or rows.delete(db, table, these, ~agent) != len(found):
        raise exceptions.Gone('The host has an agent now, or its rows went.')
    return found


class RemoveSegmentMappings(base.SqlAction):
    name = 'remove-segment-mappings'
    verb = 'remove'

    def __init__(self, host: str, segment_ids: list[str]) -> None:
        self.host, self.segment_ids = host, segment_ids

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        table = t.segment_hosts
        removed = [
            row['segment_id']
            for ids in paging.batches(self.segment_ids)
            for row in _remove(
                db, table, self.host, table.c.segment_id.in_(ids)
            )
        ]
        return {'host': self.host, 'segment_ids': removed}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        host, table, restored = changes['host'], t.segment_hosts, 0
        # An agent alone is no reason to refuse: one that never stopped comes
        # back without writing its mappings.
        if rows.get(db, table, host=host):
            raise exceptions.Refused(f'Host {host} has new mappings.')
        for segment_id in changes['segment_ids']:
            row = {'segment_id': segment_id, 'host': host}
            exists = rows.exists(t.segments, id=segment_id)
            absent = ~rows.exists(table, **row)
            restored += rows.insert_if(db, table, row, exists, absent)
        if not restored:
            raise exceptions.Refused('Its segments are gone.')
        return (
            f'Host {host} is mapped again to {restored} of its '
            f'{len(changes["segment_ids"])} segment(s).'
        )


class RemoveTunnelEndpoints(base.SqlAction):
    name = 'remove-tunnel-endpoints'
    verb = 'remove'

    def __init__(self, host: str, addresses: dict[str, str]) -> None:
        """Name the host, and its tunnel endpoints.

        :param addresses: This has the address for each type of tunnel.
        """
        self.host, self.addresses = host, addresses

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        removed = {}
        for kind, address in self.addresses.items():
            table = t.tunnel_endpoints[kind]
            this = table.c.ip_address == address
            (removed[kind],) = _remove(db, table, self.host, this)
        return {'host': self.host, 'endpoints': removed}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        host = changes['host']
        for kind, row in changes['endpoints'].items():
            table, address = t.tunnel_endpoints[kind], row['ip_address']
            rival = sa.or_(table.c.host == host, table.c.ip_address == address)
            if not rows.insert_if(db, table, row, ~sql.exists(table, rival)):
                raise exceptions.Refused(
                    f'{address} or host {host} has a new {kind} endpoint.'
                )
        return f'Host {host} has its tunnel endpoints again.'
