"""Releases of Neutron differ in what they write to OVN's rows.

A check asks here before it misses something that only some releases write.
Each function raises Unknown if Neutron is not installed.
"""

from __future__ import annotations

import ast
import functools

from neutron_consistency.compat import neutron_source

_OVSDB = 'plugins/ml2/drivers/ovn/mech_driver/ovsdb'
CLIENT, _QOS = f'{_OVSDB}/ovn_client.py', f'{_OVSDB}/extensions/qos.py'
_FORWARDING = 'services/portforwarding/drivers/ovn/driver.py'

# Each feature has a file, a function in it, and a name that the function uses.
BARE_METAL_DHCP = (
    'common/ovn/utils.py',
    'get_lsp_dhcp_opts',
    'is_ovn_dhcp_disabled_for_baremetal',
)
METADATA_AS_DHCP = CLIENT, 'create_metadata_port', 'DEVICE_OWNER_DHCP'
NETWORK_TYPE = CLIENT, '_gen_network_parameters', 'OVN_NETTYPE_EXT_ID_KEY'
GATEWAY_LABEL = CLIENT, '_gen_router_port_ext_ids', 'OVN_ROUTER_IS_EXT_GW'
OPTIONAL_MTU = (
    CLIENT,
    '_gen_router_port_options',
    'is_ovn_emit_need_to_frag_enabled',
)
DISTRIBUTED_VLAN = (
    CLIENT,
    '_gen_router_port_options',
    'is_ovn_distributed_floating_ip',
)
BRIDGED_REDIRECT = CLIENT, '_gen_router_port_options', 'BRIDGE_REDIRECT_TYPE'
METADATA_ROUTE_V6 = (
    CLIENT,
    '_get_nets_and_ipv6_ra_confs_for_router_port',
    'route_info',
)
GATEWAY_PORT = CLIENT, '_create_or_update_floatingip', 'gateway_port'
SHARED_CHASSIS = CLIENT, 'link_network_ha_chassis_group', 'ha_chassis_group'
REVERSE_DNS = CLIENT, 'get_port_dns_records', 'reverse_dns'
MINIMUM_RATE = _QOS, '_qos_rules', 'QosMinimumBandwidthRule'
FLOATING_IP_QOS = _QOS, 'update_floatingip', 'qos_policy_id'
FLOATING_IP_INHERITS = _QOS, 'update_floatingip', 'qos_network_policy_id'
GATEWAY_QOS = _QOS, 'update_router', 'gw_port_id'
GATEWAY_INHERITS = _QOS, 'update_router', 'effective_qos_policy_id'
FORWARDING_ON_SWITCH = _FORWARDING, '_port_forwarding_created', 'ls_lb_add'


@functools.lru_cache(maxsize=None)
def has(feature: tuple[str, str, str]) -> bool:
    path, function, name = feature
    found = neutron_source.definitions(neutron_source.root() / path)
    return name in found.get(function, ())


@functools.lru_cache(maxsize=None)
def is_external(vnic_type: str) -> bool:
    """Return whether OVN serves such a port from a gateway's chassis."""
    path = neutron_source.root() / 'common/ovn/constants.py'
    found = neutron_source.definitions(path)
    names = found.get('EXTERNAL_PORT_TYPES', {'VNIC_DIRECT'})
    return f'VNIC_{vnic_type.upper().replace("-", "_")}' in names


@functools.lru_cache(maxsize=None)
def dhcp_option_names(ip_version: int) -> dict[str, str]:
    """Return OVN's name for each DHCP option that a port may have."""
    path = neutron_source.root() / 'common/ovn/constants.py'
    names = neutron_source.literal('SUPPORTED_DHCP_OPTS_MAPPING', path)
    if names:
        return names[ip_version]
    # Neutron 16 has only a list of the names, with dashes.
    known = neutron_source.literal('SUPPORTED_DHCP_OPTS', path)[ip_version]
    return {name: name.replace('-', '_') for name in known}


@functools.lru_cache(maxsize=None)
def makes_servers_ports_virtual() -> bool:
    """Return False if this Neutron first tests `not port['device_owner']`."""
    tree = neutron_source.parsed(neutron_source.root() / CLIENT)
    return not any(
        isinstance(node, ast.UnaryOp)
        and isinstance(node.operand, ast.Subscript)
        and "'device_owner'" in ast.dump(node.operand)
        for node in ast.walk(tree)
    )
