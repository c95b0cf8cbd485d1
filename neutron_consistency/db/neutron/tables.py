"""We use these columns of Neutron's tables, in each release from 16 to 29.

Neutron's models would cost the command line seconds of imports.
"""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from neutron_consistency.compat import sql


class _Reference(sa.types.TypeDecorator):
    """This column has the id of another row, and is read in lower case.

    MySQL ignores the case of an id, so Neutron may store it as a request
    spelled it.
    """

    impl, cache_ok = sa.String, True

    def result_processor(self, dialect: Any, coltype: Any) -> Any:
        is_mysql = dialect.name in ('mysql', 'mariadb')
        return (lambda id: id and id.lower()) if is_mysql else None


_REFERENCES = (
    'fixed_port_id floating_network_id floatingip_id network_id port_id '
    'router_id security_group_id segment_id subnet_id trunk_id'
)
_TYPES = {
    **dict.fromkeys(_REFERENCES.split(), _Reference),
    'admin_state_up': sa.Boolean,
    'allocated': sa.Boolean,
    'default': sa.Boolean,
    'dirty': sa.Boolean,
    'distributed': sa.Boolean,
    'enable_dhcp': sa.Boolean,
    'enable_snat': sa.Boolean,
    'ha': sa.Boolean,
    'ha_vr_id': sa.Integer,
    'availability_zone_hints': sa.String,
    'is_dynamic': sa.Boolean,
    'port_security_enabled': sa.Boolean,
    'shared': sa.Boolean,
    'stateful': sa.Boolean,
    'created_at': sa.DateTime,
    'updated_at': sa.DateTime,
    'heartbeat_timestamp': sa.DateTime,
}


def _table(name: str, columns: str) -> sql.Table:
    return sa.table(
        name, *(sa.column(c, _TYPES.get(c)) for c in columns.split())
    )


revisions = _table('alembic_version', 'version_num')
attributes = _table(
    'standardattributes',
    'id resource_type description revision_number created_at updated_at',
)
networks = _table(
    'networks',
    'id name project_id admin_state_up mtu availability_zone_hints '
    'vlan_transparent standard_attr_id',
)
subnets = _table(
    'subnets',
    'id name cidr project_id network_id segment_id enable_dhcp ip_version '
    'gateway_ip ipv6_ra_mode ipv6_address_mode subnetpool_id standard_attr_id',
)
pools = _table('ipallocationpools', 'id subnet_id first_ip last_ip')
name_servers = _table('dnsnameservers', 'subnet_id address')
host_routes = _table('subnetroutes', 'subnet_id destination nexthop')
external_networks = _table('externalnetworks', 'network_id')
ports = _table(
    'ports',
    'id name project_id network_id mac_address device_id device_owner '
    'status admin_state_up standard_attr_id',
)
addresses = _table('ipallocations', 'ip_address subnet_id network_id port_id')
port_security = _table('portsecuritybindings', 'port_id port_security_enabled')
port_dns = _table('portdnses', 'port_id dns_name current_dns_name')
address_pairs = _table('allowedaddresspairs', 'port_id mac_address ip_address')
port_dhcp_options = _table(
    'extradhcpopts', 'port_id opt_name opt_value ip_version'
)
provisioning_blocks = _table('provisioningblocks', 'standard_attr_id entity')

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
    'network_segment_ranges',
    'id name default shared project_id network_type physical_network minimum '
    'maximum standard_attr_id',
)
vlans = _table('ml2_vlan_allocations', 'physical_network vlan_id allocated')
vxlans = _table('ml2_vxlan_allocations', 'vxlan_vni allocated')
geneves = _table('ml2_geneve_allocations', 'geneve_vni allocated')
gres = _table('ml2_gre_allocations', 'gre_id allocated')
flats = _table('ml2_flat_allocations', 'physical_network')
tunnel_endpoints = {
    'geneve': _table('ml2_geneve_endpoints', 'ip_address host'),
    'gre': _table('ml2_gre_endpoints', 'ip_address host'),
    'vxlan': _table('ml2_vxlan_endpoints', 'ip_address host udp_port'),
}

bindings = _table(
    'ml2_port_bindings',
    'port_id host status vnic_type vif_type vif_details profile',
)
distributed_bindings = _table('ml2_distributed_port_bindings', 'port_id host')
levels = _table(
    'ml2_port_binding_levels', 'port_id host level driver segment_id'
)

agents = _table(
    'agents',
    'id agent_type binary host admin_state_up created_at heartbeat_timestamp '
    'availability_zone configurations',
)
dhcp_schedule = _table('networkdhcpagentbindings', 'network_id dhcp_agent_id')
l3_schedule = _table('routerl3agentbindings', 'router_id l3_agent_id')
ovn_resources = _table('ovn_revision_numbers', 'resource_uuid')

routers = _table(
    'routers',
    'id name project_id gw_port_id flavor_id admin_state_up enable_snat '
    'standard_attr_id',
)
router_snat = _table('routers', 'id gw_port_id enable_snat')
router_modes = _table(
    'router_extra_attributes',
    'router_id distributed ha ha_vr_id availability_zone_hints',
)
providers = _table('providerresourceassociations', 'resource_id provider_name')
router_ports = _table('routerports', 'port_id router_id port_type')
routes = _table('routerroutes', 'router_id destination nexthop')
ha_ports = _table(
    'ha_router_agent_port_bindings', 'port_id router_id l3_agent_id state'
)
ha_networks = _table('ha_router_networks', 'project_id network_id')
vr_ids = _table('ha_router_vrid_allocations', 'network_id vr_id')
floating_ips = _table(
    'floatingips',
    'id project_id floating_ip_address floating_network_id floating_port_id '
    'fixed_port_id fixed_ip_address router_id standard_attr_id',
)
floating_dns = _table(
    'floatingipdnses',
    'floatingip_id dns_name dns_domain published_dns_name '
    'published_dns_domain',
)
port_forwardings = _table(
    'portforwardings',
    'id floatingip_id internal_neutron_port_id standard_attr_id',
)
trunks = _table(
    'trunks', 'id name project_id port_id admin_state_up standard_attr_id'
)
subports = _table('subports', 'port_id trunk_id segmentation_id')

security_groups = _table(
    'securitygroups', 'id name project_id stateful standard_attr_id'
)
group_rules = _table(
    'securitygrouprules',
    'id project_id security_group_id direction ethertype protocol '
    'port_range_min port_range_max remote_ip_prefix remote_group_id '
    'standard_attr_id',
)
group_ports = _table('securitygroupportbindings', 'port_id security_group_id')

quotas = _table('quotas', 'id project_id resource limit')
quota_usages = _table(
    'quotausages', 'project_id resource dirty in_use reserved'
)
