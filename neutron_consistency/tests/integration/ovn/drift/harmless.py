"""The damage of `sweep.py` that no check finds, or that no repair mends whole.

Each reason has the patterns of the cases that it explains.
"""

from neutron_consistency.tests.servers import schema

UNCOMPARED = {
    'OVN takes an empty value for the one that Neutron wrote.': [
        r'clear enabled$',
        r'clear .*=false$',
    ],
    'northd sets it from tag_request. Without that, the tag is compared.': [
        r'Port (localnet|subport): \w+ tag$',
        r'clear tag_request$',
    ],
    'OVN reads it only on another kind of port.': [
        r'^Logical_Switch_Port: \w+ tag$',
        r'Router_Port gateway: .*reside-on-redirect-chassis',
    ],
    'With one gateway, OVN finds it by itself.': [
        r'^NAT \w+( distributed)?: clear gateway_port',
    ],
    'No port uses this group.': [r'^HA_Chassis\w* unused'],
    'Any order of the chassis serves.': [r'_Chassis.*: change priority'],
    'Network logs carry no traffic.': [
        r'^Meter',
        r'^ACL.*: \w+ (label|log|meter|name|severity|options:log-related)$',
    ],
    'It tunes how OVN learns or announces addresses. Packets pass anyway.': [
        r'always_learn_from_arp_request|dynamic_neigh_routers|_age_threshold',
        r'broadcast-arps-to-all-routers|exclude-lb-vips-from-garp',
        r'localnet_learn_fdb',
    ],
    'It counts only with IGMP snooping. Neutron sets it at each start.': [
        r'mcast_flood',
    ],
    'Neutron draws it at random, and any MAC address serves.': [
        r'change options:server_mac$',
        r'v6: change options:server_id$',
    ],
    'It comes from the configuration or the host of the day that wrote it.': [
        r'^DHCP_Options: \w+ options:(dns_server|domain_name)$',
        r'^DHCP_Options: change options:lease_time$',
    ],
    'TCP to the metadata agent takes the smaller MTU of its two ends.': [
        r'localport: \w+ external_ids:neutron:mtu$',
    ],
    'No packet depends on this label. It only tells whose row this is, or '
    'saves Neutron a write.': [
        r'neutron:(revision_number|project_id|port_name|vnic_type|host_id)$',
        r'neutron:(provnet-physical-network|port_fip|address_group_id)$',
        r'^Logical_Switch: \w+ external_ids:neutron:mtu$',
        r'^DHCP_Options.*neutron:network_id$',
        r'^Logical_Switch_Port(?! localport).*neutron:device_owner$',
        r'Switch_Port router.*neutron:(cidrs|device_id|network_name)$',
        r'Switch_Port virtual.*neutron:cidrs$',
        r'^Logical_Router_Port: .*neutron:is_ext_gw=false$',
        r'^ACL.*change external_ids:neutron:security_group_rule_id$',
    ],
    'Neutron needs it only to find the row again. A row that it then leaves '
    'behind, or adds twice, is found.': [
        r'^HA_Chassis_Group.*: \w+ (name|external_ids:.*)$',
        r'^Load_Balancer: \w+ (name|external_ids:neutron:router_name)$',
        r'Static_Route.*neutron:(is_static_route|subnet_id)$',
        r'Static_Route.*change external_ids:neutron:is_ext_gw$',
        r'^NAT.*neutron:fip_network_id$',
        r'^Gateway_Chassis: \w+ name$',
        r'^Logical_Router: .*neutron:gw_port_id$',
        r'^QoS: clear external_ids:neutron:port_id$',
    ],
}

# The repair adds a whole row, and leaves the damaged one beside it.
DISOWNED = {
    "Nothing shows any more that the row is not an operator's own.": [
        r'^(Address_Set|Logical_\w+|Port_Group).*: \w+ name$',
        r'^ACL drop: \w+ match$',
        r'^BFD: ',
        r'^NAT snat.*: \w+ (logical_ip|type)$',
        r'^(DHCP_Options.*subnet_id|DNS.*ls_name)$',
        r'Static_Route.*: clear nexthop$',
    ],
    'Old releases give an extra route no label.': [
        r'Static_Route: \w+ (ip_prefix|nexthop)$',
    ]
    * (schema.RELEASE < (24,)),
    "Neutron 16 gives a port's QoS row no label.": [r'^QoS: \w+ match$']
    * (schema.RELEASE < (17,)),
}

UNREPAIRED = {
    "Its ports are on a row that we cannot prove to be Neutron's.": [
        r'^Logical_(Switch|Router): clear name$',
    ],
    "Its chassis rows keep their names on a port that is not Neutron's.": [
        r'^Logical_Router_Port gateway: clear name$',
    ],
}
