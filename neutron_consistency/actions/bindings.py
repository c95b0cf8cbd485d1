"""These actions change ML2's binding rows.

No REST call reaches an orphan level or a missing binding. The call that
deletes a binding supports no If-Match, tells no driver, and would as readily
delete one that a migration has just activated. So these are SQL.
"""

from __future__ import annotations

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t


def is_bound_on(
    port_id: str | sql.Column, host: str | sql.Column
) -> sql.Condition:
    tables = (t.bindings, t.distributed_bindings)
    return sa.or_(
        *(rows.exists(e, port_id=port_id, host=host) for e in tables)
    )


def has_active_binding(db: sql.Connection, port_id: str) -> bool:
    active = rows.matching(t.bindings, port_id=port_id, status=terms.ACTIVE)
    return bool(rows.take(db, t.bindings, active))


def restore_levels(
    db: sql.Connection, levels: list[base.Changes], *conditions: sql.Condition
) -> None:
    for level in levels:
        key = {name: level[name] for name in ('port_id', 'host', 'level')}
        needs = [
            ~rows.exists(t.levels, **key),
            rows.exists(t.ports, id=level['port_id']),
            *conditions,
        ]
        if level['segment_id']:
            needs.append(rows.exists(t.segments, id=level['segment_id']))
        if not rows.insert_if(db, t.levels, level, *needs):
            raise exceptions.Refused(
                f'Port {level["port_id"]} has been bound on that host since, '
                'or it or its segment is gone.'
            )


class RemoveLevels(base.SqlAction):
    name = 'remove-binding-levels'
    verb = 'remove'

    def __init__(self, port_id: str, host: str) -> None:
        self.key = {'port_id': port_id, 'host': host}

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        these = rows.matching(t.levels, **self.key)
        levels = rows.take(db, t.levels, these)
        if not rows.delete(db, t.levels, these, ~is_bound_on(**self.key)):
            raise exceptions.Gone('The levels have a binding, or are gone.')
        return {**self.key, 'levels': levels}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        unbound = ~is_bound_on(changes['port_id'], changes['host'])
        restore_levels(db, changes['levels'], unbound)
        return f'The binding levels of port {changes["port_id"]} are back.'


class DeleteInactiveBinding(base.SqlAction):
    name = 'delete-inactive-binding'
    verb = 'delete'

    def __init__(self, port_id: str, host: str, revision: int) -> None:
        self.key = {'port_id': port_id, 'host': host}
        self.revision = revision

    @property
    def changed_port(self) -> str:
        return self.key['port_id']

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        port_id = self.key['port_id']
        this = rows.matching(t.bindings, status=terms.INACTIVE, **self.key)
        binding = rows.take(db, t.bindings, this)
        # An activation bumps the revision before it switches the bindings.
        unchanged = ports.at_revision(port_id, self.revision)
        if not (
            has_active_binding(db, port_id)
            and rows.delete(db, t.bindings, this, unchanged)
        ):
            raise exceptions.Changed('The port has changed.')
        its_levels = rows.matching(t.levels, **self.key)
        levels = rows.take(db, t.levels, its_levels)
        rows.delete(db, t.levels, its_levels)
        return {'binding': binding[0], 'levels': levels}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        binding = changes['binding']
        port_id = binding['port_id']
        unbound = ~is_bound_on(port_id, binding['host'])
        if not (
            has_active_binding(db, port_id)
            and rows.insert_if(db, t.bindings, binding, unbound)
        ):
            raise exceptions.Refused(
                f'Port {port_id} is gone, or is bound on that host again.'
            )
        restore_levels(db, changes['levels'])
        return f'The inactive binding of port {port_id} is back.'


class RestoreBinding(base.SqlAction):
    name = 'restore-binding'
    verb = 'restore'

    def __init__(self, port_id: str, revision: int) -> None:
        self.port_id, self.revision = port_id, revision

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        binding = {
            'port_id': self.port_id,
            'host': '',
            'status': terms.ACTIVE,
            'vnic_type': 'normal',
            'vif_type': terms.UNBOUND,
            'vif_details': '',
            'profile': '',
        }
        none = ~rows.exists(t.bindings, port_id=self.port_id)
        # Without the bump, a rival could add a second active binding.
        if not (
            ports.bump_revision(db, self.port_id, self.revision)
            and rows.insert_if(db, t.bindings, binding, none)
        ):
            raise exceptions.Changed('The port has changed.')
        return {'binding': binding, 'revision': self.revision + 1}

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        port_id = changes['binding']['port_id']
        untouched = rows.matching(t.bindings, **changes['binding'])
        if not (
            ports.bump_revision(db, port_id, changes['revision'])
            and rows.delete(db, t.bindings, untouched)
        ):
            raise exceptions.Refused(
                f'Port {port_id} has changed since, and may need its binding.'
            )
        return f'Port {port_id} has no binding again.'
