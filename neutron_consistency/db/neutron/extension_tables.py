"""These are the tables of Neutron's extensions.

Those in NEWER are missing from old releases.
"""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron.tables import _table

subnet_pools = _table(
    'subnetpools', 'id name project_id address_scope_id standard_attr_id'
)
address_scopes = _table('address_scopes', 'id name project_id')
meters = _table('meteringlabels', 'id name project_id')

network_shares = _table('networkrbacs', 'id project_id object_id action')
group_shares = _table('securitygrouprbacs', 'id project_id object_id action')

qos_policies = _table('qos_policies', 'id name project_id standard_attr_id')
network_qos = _table('qos_network_policy_bindings', 'policy_id network_id')
port_qos = _table('qos_port_policy_bindings', 'policy_id port_id')
floating_ip_qos = _table('qos_fip_policy_bindings', 'policy_id fip_id')
gateway_qos = _table('qos_router_gw_policy_bindings', 'policy_id router_id')


bandwidth_limits = _table(
    'qos_bandwidth_limit_rules',
    'qos_policy_id direction max_kbps max_burst_kbps',
)
dscp_marks = _table('qos_dscp_marking_rules', 'qos_policy_id dscp_mark')
minimum_bandwidths = _table(
    'qos_minimum_bandwidth_rules', 'qos_policy_id direction min_kbps'
)
address_groups = _table('address_groups', 'id name project_id')
group_addresses = _table('address_associations', 'address_group_id address')
# Only Neutron 17 keeps the description here.
described_groups = _table('address_groups', 'id project_id description')
# Only releases that have address groups have this column.
address_group_rules = _table(
    'securitygrouprules',
    'id project_id security_group_id remote_address_group_id',
)
local_ips = _table(
    'local_ips', 'id name project_id local_port_id standard_attr_id'
)
local_ip_users = _table('local_ip_associations', 'local_ip_id fixed_port_id')
ndp_proxies = _table(
    'ndp_proxies',
    'id name project_id router_id port_id ip_address standard_attr_id',
)
evpn_routers = _table('evpn_l3_instances', 'router_id')
evpn_networks = _table('evpn_networks', 'network_id router_id')
# Only some clouds have these two.
firewall_ports = _table(
    'firewall_group_port_associations_v2', 'firewall_group_id port_id'
)
pvlan_ports = _table('portpvlan', 'port_id pvlan_type')
NEWER = (
    address_groups,
    local_ips,
    local_ip_users,
    ndp_proxies,
    evpn_routers,
    evpn_networks,
)

RBAC = {
    kind: _table(
        f'{kind.replace(" ", "").lower()}rbacs',
        'id project_id object_id target_tenant target_project',
    )
    for kind in (
        'network',
        'QoS policy',
        'security group',
        'address scope',
        'subnet pool',
        'address group',
    )
}


def rbac_targets(db: sql.Connection) -> dict[str, sql.Column]:
    """Return each RBAC table's target column, which Neutron 20 renamed."""
    inspector = sa.inspect(db)
    present = set(inspector.get_table_names())
    return {
        kind: table.c[column['name']]
        for kind, table in RBAC.items()
        if table.name in present
        for column in inspector.get_columns(table.name)
        if column['name'] in ('target_tenant', 'target_project')
    }
