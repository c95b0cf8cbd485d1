"""This module gives a port back what it had, and says what still differs."""

from __future__ import annotations

import ipaddress
import json
from typing import Iterable

from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms

HOST = 'binding:host_id'
# We send this only if we must, since new releases allow it only to the service
# role.
PROFILE = 'binding:profile'

_LABELS = ('device_id', 'device_owner')
# A port's create can set these attributes again.
_CREATABLE = (
    'admin_state_up',
    'allowed_address_pairs',
    'binding:vnic_type',
    'description',
    'device_profile',
    'dns_domain',
    'dns_name',
    'extra_dhcp_opts',
    'hardware_offload_type',
    'hints',
    'mac_address',
    'name',
    'network_id',
    'numa_affinity_policy',
    'port_security_enabled',
    'project_id',
    'propagate_uplink_status',
    'pvlan_community',
    'pvlan_type',
    'qos_policy_id',
    'security_groups',
    'trusted',
    HOST,
    *_LABELS,
)
# An update sets these attributes, if the create did not.
_LATER = (*_LABELS, 'data_plane_status', 'pvlan_community', 'pvlan_type')
# These follow from the new id, or an agent sets them a moment later.
_NEVER_ALIKE = ('id', 'created_at', 'updated_at', 'revision_number', 'status')


def recreate(
    api: neutron.Neutron, old: neutron.Resource
) -> tuple[neutron.Resource, list[str]]:
    """Return the new port, and what went wrong after its create."""
    # Neutron refuses a MAC or an address that is no longer free.
    new = api.create('port', _creatable(api, old))
    id, troubles = new['id'], []
    later = {
        key: old[key]
        for key in _LATER
        if old.get(key) and old[key] != new.get(key)
    }
    if later:
        try:
            new = api.update('port', id, None, later)
        except exceptions.ConsistencyError as error:
            troubles.append(f'Its update failed: {error}')
    try:
        if old.get('tags'):
            api.tag('port', id, old['tags'])
        new = api.show('port', id)
    except exceptions.ConsistencyError as error:
        troubles.append(f'It could not be tagged or read again: {error}')
    return new, troubles


def _creatable(
    api: neutron.Neutron, old: neutron.Resource
) -> neutron.Resource:
    values = {key: old[key] for key in _CREATABLE if old.get(key) is not None}
    # Neutron writes this much of the profile by itself.
    derived = {'capabilities': [old.get('hardware_offload_type')]}
    if old.get(PROFILE) and old[PROFILE] != derived:
        values[PROFILE] = old[PROFILE]
    # An empty list would mean "no address, ever".
    if old['fixed_ips'] or old.get('ip_allocation') != 'deferred':
        values['fixed_ips'] = [_request(api, ip) for ip in old['fixed_ips']]
    is_filtered = old.get('security_groups') or old.get(
        'port_security_enabled'
    )
    if is_filtered and old['device_owner'].startswith(terms.OF_NEUTRON):
        # Neutron creates no such port. It became one by an update.
        values.update(dict.fromkeys(_LABELS, ''))
    return values


def _request(api: neutron.Neutron, fixed_ip: dict[str, str]) -> dict[str, str]:
    """Return the entry of fixed_ips that asks for this address again.

    Neutron derives a SLAAC address from the MAC, and may refuse one.
    """
    address = ipaddress.ip_address(fixed_ip['ip_address'])
    if address.packed[11:13] == b'\xff\xfe':
        subnet = api.show('subnet', fixed_ip['subnet_id'])
        modes = {subnet['ipv6_address_mode'], subnet['ipv6_ra_mode']}
        if modes & terms.STATELESS_MODES:
            return {'subnet_id': fixed_ip['subnet_id']}
    return {key: fixed_ip[key] for key in ('subnet_id', 'ip_address')}


def set_again(
    api: neutron.Neutron,
    old: neutron.Resource,
    now: neutron.Resource,
    keys: Iterable[str],
) -> neutron.Resource:
    """Give a port that is still as `now` its old values; return it."""
    values = {key: old[key] for key in keys}
    # Binding takes a second transaction, in which Neutron 16 tests If-Match
    # again, against the revision that its first one raised.
    host = values.pop(HOST, None)
    new = api.update('port', old['id'], now['revision_number'], values)
    return api.update('port', old['id'], None, {HOST: host}) if host else new


def differences(old: neutron.Resource, new: neutron.Resource) -> str | None:
    """Every attribute is compared, known to us or not."""
    found = []
    for key in sorted(old.keys() - set(_NEVER_ALIKE)):
        was, now = _spelt(old[key]), _spelt(new.get(key))
        if was != now and (old[key] or new.get(key)):
            # A profile may hold credentials.
            values = '' if key == PROFILE else f' (was {was}, is {now})'
            found.append(f'{key}{values}')
    return f'It differs in: {"; ".join(found)}.' if found else None


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return f'[{", ".join(sorted(map(_spelt, value)))}]'
    return json.dumps(value, sort_keys=True)
