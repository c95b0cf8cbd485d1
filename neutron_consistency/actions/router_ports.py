"""This action deletes a port that names a router which still exists.

Neutron refuses that, so the port first gets another owner. A device_id that
names no router would do as well, but OVN's driver fails on one.
"""

from __future__ import annotations

import contextlib

from neutron_consistency.actions import base
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.actions import router_rows
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers

# A backend reacts to the new owner by reporting the port's status.
_SET_BY_BACKEND = ('status', 'revision_number', 'updated_at')
_ATTEMPTS = 3


def _essentials(port: neutron.Resource) -> neutron.Resource:
    return {k: v for k, v in port.items() if k not in _SET_BY_BACKEND}


class DeleteRouterPort(port_actions.DeletePort):
    name = 'delete-router-port'
    __slots__ = ('row',)

    def __init__(
        self, port: ports.Port, router_id: str, port_type: str | None
    ) -> None:
        """Take the port_type of the port's row in routerports, if any."""
        super().__init__(port)
        row = {'router_id': router_id, 'port_type': port_type}
        self.row = row if port_type else None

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

    @classmethod
    def undo_in_sql(
        cls, db: sql.Connection, changes: base.Changes
    ) -> str | None:
        row = changes['row']
        if not row:
            return None
        id = cls.successor(db, changes)
        if id and router_rows.insert_row(db, {**row, 'port_id': id}):
            return None
        return 'Its row in routerports could not be made again.'
