"""Deletes a port that names a router which still exists.

Neutron refuses that, so the port first gets another owner. A device_id that
names no router would do as well, but OVN's driver fails on one.
"""

from __future__ import annotations

import contextlib
from typing import Callable

from neutron_consistency.actions import base
from neutron_consistency.actions import port_gate
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.actions import router_rows
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers

# A backend reacts to the new owner by reporting the port's status.
_SET_BY_BACKEND = ('status', 'revision_number', 'updated_at')
_ATTEMPTS = 3


def _essentials(port: neutron.Resource) -> neutron.Resource:
    return {k: v for k, v in port.items() if k not in _SET_BY_BACKEND}


class _Requests(port_actions.DeletePort):
    __slots__ = ('row',)

    def __init__(self, port: ports.Port, row: dict[str, str] | None) -> None:
        super().__init__(port)
        self.row = row

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        return {**super().describe(cloud), 'row': self.row}

    def send(self, api: neutron.Neutron, changes: base.Changes) -> None:
        owner = {'device_owner': routers.DELETING}
        marked = api.update('port', self.port_id, self.revision, owner)
        try:
            self._delete(api, marked)
        except exceptions.ConsistencyError:
            # If this fails too, router-port-mismatch reports the port.
            with contextlib.suppress(exceptions.ConsistencyError):
                self._unmark(api, changes['port']['device_owner'])
            raise

    def _delete(self, api: neutron.Neutron, marked: neutron.Resource) -> None:
        port = marked
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(exceptions.Changed):
                api.delete('port', self.port_id, port['revision_number'])
                return
            port = api.show('port', self.port_id)
            if _essentials(port) != _essentials(marked):
                break
        raise exceptions.Changed('The port has changed.')

    def _unmark(self, api: neutron.Neutron, owner: str) -> None:
        port = api.show('port', self.port_id)
        if port['device_owner'] == routers.DELETING:
            revision = port['revision_number']
            api.update('port', self.port_id, revision, {'device_owner': owner})


class _UndoWithRow:
    """Implements base.Undo: the port's row goes in with the journal entry."""

    def __init__(self, undo: base.Undo, changes: base.Changes) -> None:
        self._undo, self._changes = undo, changes

    def write_ahead(self) -> None:
        self._undo.write_ahead()

    def commit(self, work: Callable[[sql.Connection], str]) -> str:
        return self._undo.commit(
            lambda db: text.sentences(work(db), self._restore_row(db))
        )

    def _restore_row(self, db: sql.Connection) -> str | None:
        row = self._changes['row']
        if not row:
            return None
        id = _Requests.successor(db, self._changes)
        if id and router_rows.insert_row(db, {**row, 'port_id': id}):
            return None
        return 'Its row in routerports could not be made again.'


class DeleteRouterPort(base.Action):
    """A RestAction, but for its undo, which takes a request and then SQL."""

    name = 'delete-router-port'
    verb = 'delete'
    __slots__ = ('_requests',)

    def __init__(
        self, port: ports.Port, router_id: str, port_type: str | None
    ) -> None:
        """:param port_type: of its row in routerports, if it has one."""
        row = None
        if port_type:
            row = {'router_id': router_id, 'port_type': port_type}
        self._requests = _Requests(port, row)

    @property
    def changed_port(self) -> str:
        return self._requests.changed_port

    def caveat(self, facts: port_gate.Facts) -> str:
        return self._requests.caveat(facts)

    def require_means(self, cloud: cloud_module.Cloud, ask: bool) -> None:
        self._requests.require_means(cloud, ask)

    def execute(self, cloud: cloud_module.Cloud, repair: base.Repair) -> None:
        self._requests.execute(cloud, repair)

    @classmethod
    def revert(
        cls, cloud: cloud_module.Cloud, changes: base.Changes, undo: base.Undo
    ) -> str:
        return _Requests.revert(cloud, changes, _UndoWithRow(undo, changes))

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        return _Requests.took_effect(db, changes)

    @classmethod
    def successor(
        cls, db: sql.Connection, changes: base.Changes
    ) -> str | None:
        return _Requests.successor(db, changes)
