"""Actions on the label of a router's port: device_owner and device_id."""

from __future__ import annotations

from neutron_consistency.actions import base
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.db.neutron import ports


class Relabel(port_actions.UpdatePort):
    name = 'relabel-port'
    verb = 'relabel'
    __slots__ = ('label',)

    def __init__(self, port: ports.Port, owner: str, device_id: str) -> None:
        super().__init__(port)
        self.label = {'device_owner': owner, 'device_id': device_id}

    def new_values(self, port: neutron.Resource) -> neutron.Resource:
        return self.label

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
