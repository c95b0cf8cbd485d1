"""Actions on the label of a router's port: device_owner and device_id."""

from __future__ import annotations

from neutron_consistency.actions import base
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports


class Relabel(port_actions.PortAction):
    name = 'relabel-port'
    verb = 'relabel'
    __slots__ = ('label',)

    def __init__(self, port: ports.Port, owner: str, device_id: str) -> None:
        super().__init__(port)
        self.label = {'device_owner': owner, 'device_id': device_id}

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        return {**super().describe(cloud), 'update': self.label}

    def send(self, api: neutron.Neutron, changes: base.Changes) -> None:
        api.update('port', self.port_id, self.revision, changes['update'])

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        port = ports.get(db, changes['port']['id'])
        return port is not None and all(
            getattr(port, key) == value
            for key, value in changes['update'].items()
        )

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        old, label = changes['port'], changes['update']
        now = api.show('port', old['id'])
        if any(now[key] != value for key, value in label.items()):
            raise exceptions.Refused(f'Port {old["id"]} has a new owner.')
        values = {key: old[key] for key in label}
        api.update('port', old['id'], now['revision_number'], values)
        return f'Port {old["id"]} has its earlier owner and device_id again.'


class Unlabel(Relabel):
    """Leaves the port, with its binding, to whoever uses it."""

    name = 'unlabel-port'
    verb = 'unlabel'
    __slots__ = ()

    def __init__(self, port: ports.Port) -> None:
        super().__init__(port, '', '')
