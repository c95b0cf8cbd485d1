"""These actions change a port's labels: device_owner and device_id."""

from __future__ import annotations

from neutron_consistency.actions import base
from neutron_consistency.actions import port_restoring as restoring
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import ports

# OVN's trunk driver puts these keys into a subport's binding profile.
_TRUNK_KEYS = ('parent_name', 'tag')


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
    """This clears the labels, and leaves the port and its binding alone."""

    name = 'unlabel-port'
    verb = 'unlabel'
    __slots__ = ()

    def __init__(self, port: ports.Port) -> None:
        super().__init__(port, '', '')


class ClearOwner(port_actions.UpdatePort):
    """This clears the device_owner of a port that has left its trunk."""

    name = 'clear-subport-owner'
    verb = 'clear'
    __slots__ = ()

    def new_values(self, port: neutron.Resource) -> neutron.Resource:
        return {'device_owner': ''}

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        old = changes['port']
        now, left = api.show('port', old['id']), {**old, **changes['update']}
        if now.get('trunk_details') or any(
            (now[key] or '') != (left[key] or '')
            for key in ('device_id', 'device_owner', restoring.HOST)
        ):
            raise exceptions.Refused(f'Port {old["id"]} is in use again.')
        new = restoring.set_again(api, old, now, changes['update'])
        return text.sentences(
            f'Port {old["id"]} has the owner {terms.SUBPORT} again.',
            restoring.differences(old, new),
        )


class FreeSubport(ClearOwner):
    """This resets a former subport, as OVN's trunk driver would have done."""

    name = 'free-subport'
    __slots__ = ()

    def new_values(self, port: neutron.Resource) -> neutron.Resource:
        update = super().new_values(port)
        for key in ('device_id', restoring.HOST):
            if port[key]:
                update[key] = ''
        profile = port[restoring.PROFILE] or {}
        kept = {k: v for k, v in profile.items() if k not in _TRUNK_KEYS}
        if kept != profile:
            update[restoring.PROFILE] = kept
        return update
