"""The columns of Neutron's tables that we use: the same from 16 to 29.

Neutron's models would cost the command line seconds of imports.
"""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.compat import sql

_TYPES = {
    'admin_state_up': sa.Boolean,
    'allocated': sa.Boolean,
    'enable_dhcp': sa.Boolean,
    'is_dynamic': sa.Boolean,
    'created_at': sa.DateTime,
    'updated_at': sa.DateTime,
    'heartbeat_timestamp': sa.DateTime,
}


def _table(name: str, columns: str) -> sql.Table:
    return sa.table(
        name, *(sa.column(c, _TYPES.get(c)) for c in columns.split())
    )


attributes = _table(
    'standardattributes',
    'id resource_type description revision_number created_at updated_at',
)
networks = _table('networks', 'id name project_id admin_state_up')
subnets = _table(
    'subnets', 'id name cidr project_id network_id segment_id enable_dhcp'
)
ports = _table(
    'ports',
    'id project_id network_id mac_address device_id device_owner '
    'standard_attr_id',
)
addresses = _table('ipallocations', 'ip_address subnet_id port_id')

ipam_subnets = _table('ipamsubnets', 'id neutron_subnet_id')
ipam_pools = _table(
    'ipamallocationpools', 'id ipam_subnet_id first_ip last_ip'
)
reservations = _table('ipamallocations', 'ip_address ipam_subnet_id status')

segments = _table(
    'networksegments',
    'id name network_id network_type physical_network segmentation_id '
    'is_dynamic segment_index standard_attr_id',
)
segment_hosts = _table('segmenthostmappings', 'segment_id host')
segment_ranges = _table(
    'network_segment_ranges', 'network_type physical_network minimum maximum'
)
vlans = _table('ml2_vlan_allocations', 'physical_network vlan_id allocated')
vxlans = _table('ml2_vxlan_allocations', 'vxlan_vni allocated')
geneves = _table('ml2_geneve_allocations', 'geneve_vni allocated')
gres = _table('ml2_gre_allocations', 'gre_id allocated')
flats = _table('ml2_flat_allocations', 'physical_network')

bindings = _table(
    'ml2_port_bindings',
    'port_id host status vnic_type vif_type vif_details profile',
)
distributed_bindings = _table('ml2_distributed_port_bindings', 'port_id host')
levels = _table(
    'ml2_port_binding_levels', 'port_id host level driver segment_id'
)

agents = _table('agents', 'id host admin_state_up heartbeat_timestamp')
dhcp_schedule = _table('networkdhcpagentbindings', 'network_id dhcp_agent_id')
ovn_resources = _table('ovn_revision_numbers', 'resource_uuid')

routers = _table('routers', 'id gw_port_id')
router_ports = _table('routerports', 'port_id')
ha_ports = _table('ha_router_agent_port_bindings', 'port_id')
floating_ips = _table('floatingips', 'id floating_port_id fixed_port_id')
port_forwardings = _table('portforwardings', 'internal_neutron_port_id')
trunks = _table('trunks', 'port_id')
subports = _table('subports', 'port_id')
