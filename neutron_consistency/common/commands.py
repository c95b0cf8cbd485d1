"""This table has every command of another program that we can print.

`explain`, `diagnose` and the checks all build their commands from it. A test
fails unless a suite runs each operation with the real client.
"""

from __future__ import annotations

from neutron_consistency.common.shell import Command
from neutron_consistency.common.shell import Operation
from neutron_consistency.common.shell import Policy

_ENABLED = {'admin_state_up': True}


def _sdk(call: str) -> str:
    """Return a program for a request that the client cannot send."""
    return (
        "python3 -c 'import openstack, sys; "
        f"openstack.connect().network.{call}'"
    )


# Networks and subnets

ENABLE_NETWORK = Operation(
    'network set --enable {network}', Policy('update_network', _ENABLED)
)
SET_NETWORK_VLAN = Operation('network set --provider-segment {VLAN} {network}')
# `openstack subnet set --dhcp` sends no request if the subnet has DHCP.
TOUCH_DHCP_SUBNET = Operation(
    '{subnet}',
    program=_sdk('update_subnet(sys.argv[1], is_dhcp_enabled=True)'),
)
SET_SUBNET_GATEWAY = Operation(
    'subnet set --gateway {ADDRESS} {subnet}',
    Policy('update_subnet', {'gateway_ip': ''}),
)
ADD_HOST_ROUTE = Operation(
    'subnet set --host-route destination={CIDR},gateway={ADDRESS} {subnet}',
    Policy('update_subnet', {'host_routes': []}),
)
UNSET_ADDRESS_SCOPE = Operation(
    'subnet pool set --no-address-scope {subnet-pool}'
)
SET_RBAC_TARGET = Operation(
    'network rbac set --target-project {PROJECT} {rbac-policy}'
)

# Ports and trunks

ENABLE_PORT = Operation(
    'port set --enable {port}', Policy('update_port', _ENABLED)
)
BIND_PORT = Operation('port set --host {HOST} {port}')
UNBIND_PORT = Operation('port unset --host {port}')
CLEAR_DEVICE_OWNER = Operation(
    'port set --device-owner= {port}',
    Policy('update_port', {'device_owner': ''}),
)
ADD_FIXED_IP = Operation('port set --fixed-ip subnet={SUBNET} {port}')
REMOVE_FIXED_IPS = Operation(
    'port unset [options] {port}',
    Policy(
        'update_port',
        {'fixed_ips': [{'subnet_id': '', 'ip_address': ''}]},
        reveals='fixed_ips',
    ),
)
ENABLE_TRUNK = Operation(
    'network trunk set --enable {trunk}', Policy('update_trunk', _ENABLED)
)
REMOVE_SUBPORT = Operation(
    'network trunk unset --subport {port} {trunk}', Policy('remove_subports')
)
DISASSOCIATE_LOCAL_IP = Operation(
    'local ip association delete {local-ip} {port}',
    Policy('delete_local_ip_port_association', target='local-ip'),
)

# Security groups

CREATE_SECURITY_GROUP = Operation(
    'security group create [options] -f value -c id {NAME}',
    Policy('create_security_group'),
    creates=True,
)
CREATE_SECURITY_GROUP_RULE = Operation(
    'security group rule create [options] {security-group}',
    Policy('create_security_group_rule'),
    creates=True,
)
ADD_SECURITY_GROUP = Operation(
    'port set --security-group {security-group} {port}',
    Policy('update_port', {'security_groups': []}),
)
REMOVE_SECURITY_GROUP = Operation(
    'port unset --security-group {security-group} {port}',
    Policy('update_port', {'security_groups': []}),
)

# Routers

ENABLE_ROUTER = Operation(
    'router set --enable {router}', Policy('update_router', _ENABLED)
)
ADD_ROUTER_SUBNET = Operation(
    'router add subnet {router} {subnet}',
    Policy('add_router_interface', target='router'),
)
REMOVE_ROUTER_SUBNET = Operation(
    'router remove subnet {router} {subnet}',
    Policy('remove_router_interface', target='router'),
)
REMOVE_ROUTER_PORT = Operation(
    'router remove port {router} {port}',
    Policy('remove_router_interface', target='router'),
)
ADD_ROUTE = Operation(
    'router add route --route destination={CIDR},gateway={ADDRESS} {router}',
    Policy('add_extraroutes'),
)
REMOVE_ROUTES = Operation(
    'router remove route [options] {router}',
    Policy('remove_extraroutes', reveals='routes'),
)
SET_GATEWAY = Operation(
    'router set --external-gateway {NETWORK} {router}',
    Policy('update_router', {'external_gateway_info': {'network_id': ''}}),
)
# Only an admin may choose a gateway's addresses and its SNAT setting.
RESTORE_GATEWAY = Operation(
    'router set --external-gateway {NETWORK} [options] {router}'
)
UNSET_GATEWAY = Operation(
    'router unset --external-gateway {router}',
    Policy('update_router', {'external_gateway_info': {}}),
)
ADD_GATEWAY = Operation('router add gateway [options] {router} {NETWORK}')
REMOVE_GATEWAY = Operation(
    'router remove gateway [options] {router} {NETWORK}'
)
# Without a name, the client sends a null, which Neutron refuses.
CREATE_NDP_PROXY = Operation(
    'router ndp proxy create --name= --port {port} --ip-address {ADDRESS} '
    '{router}'
)

# Floating IPs

CREATE_FLOATING_IP = Operation(
    'floating ip create [options] --port={port} --fixed-ip-address={ADDRESS} '
    '{NETWORK}',
    Policy('create_floatingip'),
    creates=True,
)
ASSOCIATE_FLOATING_IP = Operation(
    'floating ip set --port {port} [options] {floating-ip}',
    Policy('update_floatingip', {'port_id': ''}),
)
DISASSOCIATE_FLOATING_IP = Operation(
    'floating ip unset --port {floating-ip}',
    Policy('update_floatingip', {'port_id': None}),
)
DELETE_PORT_FORWARDING = Operation(
    'floating ip port forwarding delete {floating-ip} {port-forwarding}',
    Policy('delete_floatingip_port_forwarding'),
)

# QoS policies

UNSET_NETWORK_QOS = Operation('network set --no-qos-policy {network}')
UNSET_PORT_QOS = Operation('port unset --qos-policy {port}')
UNSET_FLOATING_IP_QOS = Operation(
    'floating ip unset --qos-policy {floating-ip}'
)
UNSET_GATEWAY_QOS = Operation('router unset --qos-policy {router}')

# Agents

# Under OVN, this makes Neutron ask each chassis whether it is alive.
LIST_AGENTS = Operation('network agent list')
ADD_TO_DHCP_AGENT = Operation(
    'network agent add network --dhcp {agent} {network}'
)
REMOVE_FROM_DHCP_AGENT = Operation(
    'network agent remove network --dhcp {agent} {network}'
)
ADD_TO_L3_AGENT = Operation('network agent add router --l3 {agent} {router}')
REMOVE_FROM_L3_AGENT = Operation(
    'network agent remove router --l3 {agent} {router}'
)

# Other services

DETACH_FROM_SERVER = Operation(
    'server remove port {SERVER} {port}',
    Policy(None, {'device_owner': '', 'device_id': ''}, reveals='device_id'),
)
FIND_LOAD_BALANCER = Operation(
    'loadbalancer list -f value -c id --vip-port-id {port}', Policy(None)
)
DELETE_LOAD_BALANCER = Operation(
    'loadbalancer delete --cascade --wait {LOAD_BALANCER}', Policy(None)
)
DELETE_SHARE_SERVER = Operation('share server delete --wait {SHARE_SERVER}')

# Deletes

# `openstack quota delete` refuses a project that Keystone does not have.
DELETE_QUOTA = Operation(
    '{PROJECT}', program=_sdk('delete_quota(sys.argv[1])')
)
# Each kind has its noun in the client, and a policy rule if a tenant may be
# told to delete it.
_DELETABLE = {
    'address-group': ('address group', None),
    'address-scope': ('address scope', None),
    'agent': ('network agent', None),
    'floating-ip': ('floating ip', 'delete_floatingip'),
    'local-ip': ('local ip', 'delete_local_ip'),
    'meter': ('network meter', None),
    'ndp-proxy': ('router ndp proxy', 'delete_ndp_proxy'),
    'network': ('network', 'delete_network'),
    'port': ('port', 'delete_port'),
    'qos-policy': ('network qos policy', None),
    'rbac-policy': ('network rbac', None),
    'router': ('router', 'delete_router'),
    'security-group': ('security group', 'delete_security_group'),
    'security-group-rule': ('security group rule', None),
    'segment': ('network segment', None),
    'segment-range': ('network segment range', None),
    'subnet': ('subnet', 'delete_subnet'),
    'subnet-pool': ('subnet pool', None),
    'trunk': ('network trunk', 'delete_trunk'),
}
DELETES = {
    kind: Operation(
        f'{noun} delete {{{kind}}}', Policy(rule) if rule else None
    )
    for kind, (noun, rule) in _DELETABLE.items()
}


def delete(kind: str, id: str) -> Command:
    return DELETES[kind](id)


def fixed_ip_option(subnet_id: str, address: str) -> str:
    return f'--fixed-ip=subnet={subnet_id},ip-address={address}'


def route_option(destination: str, next_hop: str) -> str:
    return f'--route=destination={destination},gateway={next_hop}'
