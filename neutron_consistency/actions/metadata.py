"""These actions repair OVN's metadata ports."""

from __future__ import annotations

import hashlib
from typing import ContextManager

from neutron_consistency.actions import base
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.actions.ovn import metadata_routes
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

_IDENTITY = ('network_id', 'mac_address')
_LABEL = ('device_owner', 'device_id')


def _requests(subnet_ids: list[str]) -> list[dict[str, str]]:
    return [{'subnet_id': id} for id in subnet_ids]


def _renew_dhcp(api: neutron.Neutron, subnet_ids: list[str]) -> str | None:
    """Update each subnet, which makes Neutron write its DHCP options anew."""
    troubles = []
    for id in subnet_ids:
        try:
            subnet = api.show('subnet', id)
            same = {'name': subnet['name']}
            api.update('subnet', id, subnet['revision_number'], same)
        except exceptions.ConsistencyError as error:
            troubles.append(
                f'DHCP may name an old address until subnet {id} is updated: '
                f'{error}'
            )
    return text.sentences(*troubles) or None


def _require_label(now: neutron.Resource, old: neutron.Resource) -> None:
    uses = ('binding:host_id', 'port_security_enabled', 'security_groups')
    is_relabelled = any(now[name] != old[name] for name in _LABEL)
    if is_relabelled or any(map(now.get, uses)):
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
        # The MAC is always the same, so Neutron refuses a second request.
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
        addresses = _requests(self.subnet_ids)
        api.create('port', {**self.port, 'fixed_ips': addresses})
        return _renew_dhcp(api, self.subnet_ids)

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        key = {name: changes['port'][name] for name in _IDENTITY + _LABEL}
        return rows.get(db, t.ports, **key) is not None

    @classmethod
    def around_undo(
        cls, cloud: cloud_module.Cloud, changes: base.Changes
    ) -> ContextManager[None]:
        key = {name: changes['port'][name] for name in _IDENTITY}
        found = cloud.db.ask(ports.find, rows.matching(t.ports, **key))
        freed = [address for port in found for address in port.addresses]
        return metadata_routes.withdrawn(cloud, freed)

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

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        super().send(api, changes)
        return _renew_dhcp(api, self.subnet_ids)

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        port = ports.get(db, changes['port']['id'])
        has = {a.subnet_id for a in port.addresses} if port else set()
        return has.issuperset(changes['subnet_ids'])

    @classmethod
    def around_undo(
        cls, cloud: cloud_module.Cloud, changes: base.Changes
    ) -> ContextManager[None]:
        port = cloud.db.ask(ports.get, changes['port']['id'])
        held = port.addresses if port else []
        freed = [a for a in held if a.subnet_id in changes['subnet_ids']]
        return metadata_routes.withdrawn(cloud, freed)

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
    __slots__ = ()

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        super().send(api, changes)
        subnet_ids = {ip['subnet_id'] for ip in changes['port']['fixed_ips']}
        return _renew_dhcp(api, sorted(subnet_ids))
