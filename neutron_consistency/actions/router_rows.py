"""These actions change those rows of a router that no request reaches.

No agent or driver hears of them. Each change of routerports bumps the port's
revision, so that it conflicts with a rival request on any database node.
"""

from __future__ import annotations

from typing import NamedTuple

from oslo_config import cfg

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t


def _router_exists(row: base.Changes) -> sql.Condition:
    return rows.exists(t.routers, id=row['router_id'])


def insert_row(db: sql.Connection, row: base.Changes) -> bool:
    none = ~rows.exists(t.router_ports, port_id=row['port_id'])
    return rows.insert_if(db, t.router_ports, row, _router_exists(row), none)


def _delete_row(
    db: sql.Connection, row: base.Changes, *conditions: sql.Condition
) -> bool:
    this = rows.matching(t.router_ports, **row)
    return bool(rows.delete(db, t.router_ports, this, *conditions))


def _bump_if_untouched(db: sql.Connection, changes: base.Changes) -> bool:
    port_id = changes['row']['port_id']
    return ports.bump_revision(db, port_id, changes['revision'])


class _RowAction(base.SqlAction):
    def __init__(self, port: ports.Port, router_id: str, role: str) -> None:
        self.port_id, self.revision = port.id, port.revision
        self.row = {
            'router_id': router_id,
            'port_id': port.id,
            'port_type': role,
        }

    @property
    def changed_port(self) -> str:
        return self.port_id

    def change(self, db: sql.Connection) -> bool:
        raise NotImplementedError

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not (
            ports.bump_revision(db, self.port_id, self.revision)
            and self.change(db)
        ):
            raise exceptions.Changed('The port or its router has changed.')
        return {'row': self.row, 'revision': self.revision + 1}


class RestoreRow(_RowAction):
    name = 'restore-router-port-row'
    verb = 'restore'

    def change(self, db: sql.Connection) -> bool:
        return insert_row(db, self.row)

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        row = changes['row']
        if not (_bump_if_untouched(db, changes) and _delete_row(db, row)):
            raise exceptions.Refused(
                f'Port {row["port_id"]} has changed since, and its router '
                'may be using it.'
            )
        return f'Port {row["port_id"]} has no row in routerports again.'


class RemoveRow(_RowAction):
    name = 'remove-router-port-row'
    verb = 'remove'

    def change(self, db: sql.Connection) -> bool:
        return _delete_row(db, self.row, ~routers.is_referred_to(self.port_id))

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        row = changes['row']
        if not (_bump_if_untouched(db, changes) and insert_row(db, row)):
            raise exceptions.Refused(
                f'Port {row["port_id"]} has changed since, and may have a new '
                'user, or its router is gone.'
            )
        return f'Router {row["router_id"]} has port {row["port_id"]} again.'


def _point(
    db: sql.Connection, row: base.Changes, old: str | None, new: str | None
) -> bool:
    this = rows.matching(t.routers, id=row['router_id'], gw_port_id=old)
    has_row = rows.exists(t.router_ports, **row)
    return bool(rows.update(db, t.routers, this, has_row, gw_port_id=new))


def _floating_ids(db: sql.Connection, row: base.Changes) -> list[str]:
    its = t.floating_ips.c.router_id == row['router_id']
    return [each['id'] for each in rows.take(db, t.floating_ips, its)]


class SetGateway(_RowAction):
    name = 'set-router-gateway-port'
    verb = 'link'

    def change(self, db: sql.Connection) -> bool:
        return _point(db, self.row, None, self.port_id)

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        changes = super().apply(db, conf)
        return {**changes, 'floating_ips': _floating_ids(db, self.row)}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        row = changes['row']
        if not (
            _bump_if_untouched(db, changes)
            and _point(db, row, row['port_id'], None)
            and set(_floating_ids(db, row)) <= set(changes['floating_ips'])
        ):
            raise exceptions.Refused(
                f'Port {row["port_id"]} has changed since, or its router has '
                'another gateway or a new floating IP.'
            )
        return f'The gw_port_id of router {row["router_id"]} is empty again.'


class Attributes(NamedTuple):
    """Every other column has a default."""

    router_id: str
    distributed: bool
    ha: bool
    ha_vr_id: int
    availability_zone_hints: str = '[]'


class RestoreAttributes(base.SqlAction):
    name = 'restore-router-attributes'
    verb = 'restore'

    def __init__(self, attributes: Attributes) -> None:
        self.row = attributes._asdict()

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        table, row = t.router_modes, self.row
        none = ~rows.exists(table, router_id=row['router_id'])
        if not rows.insert_if(db, table, row, _router_exists(row), none):
            raise exceptions.Gone('The router has its row, or is gone.')
        return {'row': row}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        table, row = t.router_modes, changes['row']
        if not rows.delete(db, table, rows.matching(table, **row)):
            raise exceptions.Refused(
                f'Router {row["router_id"]} is gone, or its attributes have '
                'changed since.'
            )
        return f'Router {row["router_id"]} has no extra attributes again.'
