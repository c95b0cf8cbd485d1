"""Actions on a port that has left its trunk, through Neutron's REST API."""

from __future__ import annotations

from neutron_consistency.actions import base
from neutron_consistency.actions import port_restoring as restoring
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports

# What OVN's trunk driver puts into a subport's binding profile.
_TRUNK_KEYS = ('parent_name', 'tag')


class ClearOwner(port_actions.PortAction):
    name = 'clear-subport-owner'
    verb = 'clear'
    __slots__ = ()

    def _update(self, port: neutron.Resource) -> neutron.Resource:
        return {'device_owner': ''}

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        port = super().describe(cloud)['port']
        return {'port': port, 'update': self._update(port)}

    def send(self, api: neutron.Neutron, changes: base.Changes) -> None:
        api.update('port', self.port_id, self.revision, changes['update'])

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        port = ports.get(db, changes['port']['id'])
        return port is not None and not port.device_owner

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
    """As OVN's trunk driver leaves a port that it takes out of a trunk."""

    name = 'free-subport'
    __slots__ = ()

    def _update(self, port: neutron.Resource) -> neutron.Resource:
        update = super()._update(port)
        for key in ('device_id', restoring.HOST):
            if port[key]:
                update[key] = ''
        profile = port[restoring.PROFILE] or {}
        kept = {k: v for k, v in profile.items() if k not in _TRUNK_KEYS}
        if kept != profile:
            update[restoring.PROFILE] = kept
        return update
