"""Actions on a port that has left its trunk, through Neutron's REST API."""

from __future__ import annotations

from neutron_consistency.actions import base
from neutron_consistency.actions import port_restoring as restoring
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text

# What OVN's trunk driver puts into a subport's binding profile.
_TRUNK_KEYS = ('parent_name', 'tag')


class ClearOwner(port_actions.UpdatePort):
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
    """As OVN's trunk driver leaves a port that it takes out of a trunk."""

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
