"""These are Neutron's own words. neutron-lib is slow to import."""

# These are values of a port's device_owner. The first two are prefixes.
OF_NEUTRON = 'network:'
OF_NOVA = 'compute:'
DHCP = 'network:dhcp'
OVN_METADATA = 'network:distributed'
FLOATING_IP = 'network:floatingip'
AGENT_GATEWAY = 'network:floatingip_agent_gateway'
LOCAL_IP = 'network:local_ip'
SUBPORT = 'trunk:subport'

# A router's ports have these owners. Each is also a port_type in routerports.
INTERFACE = 'network:router_interface'
DVR_INTERFACE = 'network:router_interface_distributed'
HA_INTERFACE = 'network:ha_router_replicated_interface'
GATEWAY = 'network:router_gateway'
SNAT = 'network:router_centralized_snat'
HA_PORT = 'network:router_ha_interface'
INTERFACE_OWNERS = (INTERFACE, DVR_INTERFACE, HA_INTERFACE)
ROUTER_OWNERS = (*INTERFACE_OWNERS, GATEWAY, SNAT, HA_PORT)

# A DHCP port that waits for an agent has this device_id.
RESERVED_DHCP = 'reserved_dhcp_port'

# A port or a binding has such a status.
ACTIVE = 'ACTIVE'
INACTIVE = 'INACTIVE'

# A binding with one of these VIF types carries no traffic.
UNBOUND, BINDING_FAILED = NOT_PLUGGED = ('unbound', 'binding_failed')

# Nova writes this key into a binding's profile during a live migration.
MIGRATING_TO = 'migrating_to'

BARE_METAL_VNICS = ('baremetal', 'smart-nic')

# The IPv6 modes in which an address follows from the port's MAC.
STATELESS_MODES = frozenset(['slaac', 'dhcpv6-stateless'])
# Every subnet that waits for its delegated prefix has this CIDR.
NO_PREFIX_YET = '::/64'
