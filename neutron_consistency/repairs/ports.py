"""Repairs of whole ports, through Neutron's REST API."""

from __future__ import annotations

import ipaddress
from typing import Any

from neutron_consistency import exceptions
from neutron_consistency.clients import neutron
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.repairs import base

_HOST = 'binding:host_id'
# Sent only when it must be: new releases keep it for the service role.
_PROFILE = 'binding:profile'
_FROM_MAC = {'slaac', 'dhcpv6-stateless'}

# What a port's create can set again.
_CREATABLE = (
    'admin_state_up',
    'allowed_address_pairs',
    'binding:vnic_type',
    'description',
    'device_id',
    'device_owner',
    'device_profile',
    'dns_domain',
    'dns_name',
    'extra_dhcp_opts',
    'hints',
    'mac_address',
    'name',
    'network_id',
    'numa_affinity_policy',
    'port_security_enabled',
    'project_id',
    'propagate_uplink_status',
    'qos_policy_id',
    'security_groups',
    'trusted',
    _HOST,
)

# What Nova puts into a binding profile for one server.
_NOVA_PROFILE_KEYS = (
    'allocation',
    'arq_uuid',
    'card_serial_number',
    'device_mac_address',
    'migrating_to',
    'pci_slot',
    'pci_vendor_info',
    'pf_mac_address',
    'physical_network',
    'vf_num',
)


class _PortAction(base.RestAction):
    __slots__ = ('port_id', 'revision')

    def __init__(self, port: ports.Port) -> None:
        self.port_id, self.revision = port.id, port.revision

    def describe(self, api: neutron.Neutron) -> dict[str, Any]:
        port = api.show_port(self.port_id)
        if 'revision_number' not in port or _HOST not in port:
            raise exceptions.Refused(
                "Neutron does not show the port's revision and binding: the "
                f'user of [{api.group}] needs the admin role.'
            )
        if port['revision_number'] != self.revision:
            raise exceptions.Changed('The port has changed.')
        return {'port': port}


class DeletePort(_PortAction):
    name = 'delete-port'
    verb = 'delete'
    __slots__ = ()

    def send(self, api: neutron.Neutron, changes: Any) -> None:
        api.delete_port(self.port_id, self.revision)

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: Any) -> bool:
        return ports.get(db, changes['port']['id']) is None

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: Any) -> str:
        old = changes['port']
        values = {k: old[k] for k in _CREATABLE if old.get(k) is not None}
        values['fixed_ips'] = [_request(api, ip) for ip in old['fixed_ips']]
        if old.get(_PROFILE):
            values[_PROFILE] = old[_PROFILE]
        # Neutron refuses a MAC or an address that is no longer free.
        new = api.create_port(values)
        done = (
            f'Port {old["id"]} is back with its MAC and addresses, but its id '
            f'is new: {new["id"]}.'
        )
        try:
            if old.get('tags'):
                api.tag_port(new['id'], old['tags'])
        except exceptions.ConsistencyError as error:
            return f'{done} Its tags are not: {error}'
        return done


def _request(api: neutron.Neutron, fixed_ip: dict[str, str]) -> dict[str, str]:
    """Neutron derives a SLAAC address from the MAC, and may refuse one."""
    address = ipaddress.ip_address(fixed_ip['ip_address'])
    if address.packed[11:13] == b'\xff\xfe':
        subnet = api.show_subnet(fixed_ip['subnet_id'])
        if {subnet['ipv6_address_mode'], subnet['ipv6_ra_mode']} & _FROM_MAC:
            return {'subnet_id': fixed_ip['subnet_id']}
    return {key: fixed_ip[key] for key in ('subnet_id', 'ip_address')}


class UnbindPort(_PortAction):
    """As Nova leaves a port that its user supplied."""

    name = 'unbind-port'
    verb = 'unbind'
    __slots__ = ()

    def describe(self, api: neutron.Neutron) -> dict[str, Any]:
        port = super().describe(api)['port']
        profile = {
            key: value
            for key, value in (port[_PROFILE] or {}).items()
            if key not in _NOVA_PROFILE_KEYS
        }
        update: dict[str, Any] = {
            'device_id': '',
            'device_owner': '',
            _HOST: None,
        }
        if profile != (port[_PROFILE] or {}):
            update[_PROFILE] = profile
        if port.get('dns_name'):
            update['dns_name'] = ''
        return {'port': port, 'update': update}

    def send(self, api: neutron.Neutron, changes: Any) -> None:
        api.update_port(self.port_id, self.revision, changes['update'])

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: Any) -> bool:
        port = ports.get(db, changes['port']['id'])
        return port is not None and not port.device_id

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: Any) -> str:
        old = changes['port']
        now = api.show_port(old['id'])
        if now['device_id'] or now['device_owner'] or now.get(_HOST):
            raise exceptions.Refused(f'Port {old["id"]} is in use again.')
        values = {key: old[key] for key in changes['update']}
        api.update_port(old['id'], now['revision_number'], values)
        return f'Port {old["id"]} belongs to {old["device_id"]} again.'
