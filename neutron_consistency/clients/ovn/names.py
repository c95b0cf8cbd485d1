"""These are OVN's tables, and the names and keys that Neutron writes there."""

from __future__ import annotations

import re
from typing import Iterable

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import text

SWITCH = 'Logical_Switch'
PORT = 'Logical_Switch_Port'
ROUTER = 'Logical_Router'
ROUTER_PORT = 'Logical_Router_Port'
ROUTE = 'Logical_Router_Static_Route'
POLICY = 'Logical_Router_Policy'
NAT = 'NAT'
BALANCER = 'Load_Balancer'
GROUP = 'Port_Group'
ACL = 'ACL'
SET = 'Address_Set'
DHCP = 'DHCP_Options'
DNS = 'DNS'
QOS = 'QoS'
BFD = 'BFD'
CHASSIS_GROUP = 'HA_Chassis_Group'
# A row of these tables puts a gateway on one chassis, with a priority.
GATEWAY_HOSTS = ('Gateway_Chassis', 'HA_Chassis')
BINDING = 'Port_Binding'  # It is in the southbound database.
# A router holds the rows of these tables, in these columns.
ROUTER_COLUMNS = {
    ROUTER_PORT: 'ports',
    NAT: 'nat',
    ROUTE: 'static_routes',
    BALANCER: 'load_balancer',
}

# Neutron writes these keys into external_ids.
REVISION = 'neutron:revision_number'
NETWORK = 'neutron:network_name'
ROUTER_NAME = 'neutron:router_name'
FLOATING_IP = 'neutron:fip_id'
FLOATING_NETWORK = 'neutron:fip_network_id'
PORT_FLOATING_IP = 'neutron:port_fip'
FIXED_PORT = 'neutron:fip_port_id'
GROUP_ID = 'neutron:security_group_id'
GROUP_IDS = 'neutron:security_group_ids'
RULE_ID = 'neutron:security_group_rule_id'
ADDRESS_GROUP_ID = 'neutron:address_group_id'
DEVICE_OWNER = 'neutron:device_owner'
PORT_ID = 'neutron:port_id'
NETWORK_ID = 'neutron:network_id'
DEVICE_ID = 'neutron:device_id'
PROJECT_ID = 'neutron:project_id'
CIDRS = 'neutron:cidrs'
MTU = 'neutron:mtu'
ROUTER_ID = 'neutron:router_id'
NETWORK_TYPE = 'neutron:provnet-network-type'
EXTERNAL_MAC = 'neutron:fip_external_mac'
SUBNET_IDS = 'neutron:subnet_ids'
IS_GATEWAY = 'neutron:is_ext_gw'
IS_ROUTE = 'neutron:is_static_route'

# The load balancer of a port forwarding has this as its DEVICE_OWNER.
FORWARDING_OWNER = 'port_forwarding_plugin'

# A row's name is one of these prefixes, followed by the id of its resource.
NEUTRON_PREFIX = 'neutron-'
ROUTER_PORT_PREFIX = 'lrp-'
LOCALNET_PREFIX = 'provnet-'
EXTERNAL_PORT_PREFIX = 'neutron-extport-'

DEFAULT_CHASSIS_GROUP = 'default_ha_chassis_group'
# This port group drops all that no security group allows.
DROP_GROUP = 'neutron_pg_drop'

_OF_SERVERS = ('', 'virtual', 'external')
_MAC = re.compile(r'(\w\w:){5}\w\w')


def id_in(name: str, prefix: str = NEUTRON_PREFIX) -> str | None:
    """Return the id that follows the prefix, if the name has that form."""
    rest = name[len(prefix) :]
    return rest if name.startswith(prefix) and text.is_uuid(rest) else None


def row_names(ids: Iterable[str]) -> set[str]:
    """Return the names of these networks' switches, or of these routers."""
    return {NEUTRON_PREFIX + id for id in ids}


def group_name(security_group_id: str) -> str:
    return f'pg-{security_group_id}'.replace('-', '_')


def set_name(address_group_id: str, ip_version: int) -> str:
    return f'ag-{address_group_id}-ip{ip_version}'.replace('-', '_')


def chassis_group_names(port_id: str, network_id: str) -> list[str]:
    """Return the names that releases give to an external port's group."""
    return [
        EXTERNAL_PORT_PREFIX + port_id,
        NEUTRON_PREFIX + network_id,
        DEFAULT_CHASSIS_GROUP,
    ]


def has_external_id(key: str, value: str) -> ovsdb.Clause:
    return ['external_ids', 'includes', ovsdb.map_of({key: value})]


def tag(port: ovsdb.Row) -> int | None:
    """Return a port's VLAN. Releases of Neutron use different columns."""
    return port.one('tag_request') or port.one('tag')


def is_live(port: ovsdb.Row) -> bool:
    """Return whether a chassis has claimed the switch port for a server."""
    return bool(port.one('up')) and port.one('type') in _OF_SERVERS


def is_mac(word: str | None) -> bool:
    return bool(word and _MAC.fullmatch(word))


def placed(rows: Iterable[ovsdb.Row]) -> list[tuple[str, int]]:
    """Return the chassis and the priority of each row of GATEWAY_HOSTS."""
    return sorted(
        (row.one('chassis_name'), row.one('priority')) for row in rows
    )
