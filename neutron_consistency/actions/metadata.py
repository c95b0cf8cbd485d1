"""Actions on OVN's metadata ports.

Only an update of such a port makes Neutron write its address into the
subnets' DHCP options. So each action ends with one.
"""

from __future__ import annotations

import hashlib

from neutron_consistency.actions import base
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

_IDENTITY = ('network_id', 'mac_address')


def _requests(subnet_ids: list[str]) -> list[dict[str, str]]:
    return [{'subnet_id': id} for id in subnet_ids]


def _require_label(now: neutron.Resource, old: neutron.Resource) -> None:
    if now['device_id'] != old['device_id'] or now.get('binding:host_id'):
        raise exceptions.Refused(f'Port {now["id"]} has another use now.')


class CreatePort(base.RestAction):
    name = 'create-metadata-port'
    verb = 'create'

    def __init__(
        self,
        network_id: str,
        project_id: str | None,
        owner: str,
        device_id: str,
        subnet_ids: list[str],
    ) -> None:
        # Always the same MAC, so that Neutron refuses a second request.
        digest = hashlib.sha256(device_id.encode()).digest()
        self.subnet_ids = subnet_ids
        self.port = {
            'network_id': network_id,
            'project_id': project_id or '',
            'mac_address': f'fa:{digest[:5].hex(":")}',
            'device_owner': owner,
            'device_id': device_id,
        }

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        return {'port': self.port, 'subnet_ids': self.subnet_ids}

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        id = api.create('port', {**self.port, 'fixed_ips': []})['id']
        addresses = {'fixed_ips': _requests(self.subnet_ids)}
        try:
            api.update('port', id, None, addresses)
        except exceptions.ConsistencyError as error:
            return f'The port has no address yet: {error}'
        return None

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        key = {name: changes['port'][name] for name in _IDENTITY}
        return rows.get(db, t.ports, **key) is not None

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        made = changes['port']
        for port in api.find('port', {name: made[name] for name in _IDENTITY}):
            _require_label(port, made)
            api.delete('port', port['id'], port['revision_number'])
            return f'Metadata port {port["id"]} is deleted.'
        raise exceptions.Refused('The metadata port is gone already.')


class AddAddresses(port_actions.UpdatePort):
    name = 'add-metadata-addresses'
    verb = 'add'
    __slots__ = ('subnet_ids',)

    def __init__(self, port: ports.Port, subnet_ids: list[str]) -> None:
        super().__init__(port)
        self.subnet_ids = subnet_ids

    def new_values(self, port: neutron.Resource) -> neutron.Resource:
        return {'fixed_ips': port['fixed_ips'] + _requests(self.subnet_ids)}

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        return {**super().describe(cloud), 'subnet_ids': self.subnet_ids}

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        port = ports.get(db, changes['port']['id'])
        has = {a.subnet_id for a in port.addresses} if port else set()
        return has.issuperset(changes['subnet_ids'])

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        port = api.show('port', changes['port']['id'])
        _require_label(port, changes['port'])
        added = changes['subnet_ids']
        left = [ip for ip in port['fixed_ips'] if ip['subnet_id'] not in added]
        revision = port['revision_number']
        api.update('port', port['id'], revision, {'fixed_ips': left})
        return f'Port {port["id"]} has given those addresses back.'


class DeleteSpare(port_actions.DeletePort):
    name = 'delete-spare-metadata-port'
    __slots__ = ('kept_id',)

    def __init__(self, port: ports.Port, kept_id: str) -> None:
        super().__init__(port)
        self.kept_id = kept_id

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        super().send(api, changes)
        try:
            kept = api.show('port', self.kept_id)
            same = {'name': kept['name']}
            api.update('port', kept['id'], kept['revision_number'], same)
        except exceptions.ConsistencyError as error:
            return (
                f'DHCP may name its address until port {self.kept_id} is '
                f'updated: {error}'
            )
        return None
