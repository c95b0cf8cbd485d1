"""This module spells each kind of resource, once.

Findings, answers and the command line use these spellings. Where Neutron has
another spelling, look it up here. Never derive one from the text of another.
"""

from __future__ import annotations

from typing import Mapping, NewType

Kind = NewType('Kind', str)

ADDRESS_GROUP = Kind('address-group')
ADDRESS_SCOPE = Kind('address-scope')
AGENT = Kind('agent')
FLOATING_IP = Kind('floating-ip')
HOST = Kind('host')
LOCAL_IP = Kind('local-ip')
METER = Kind('meter')
NDP_PROXY = Kind('ndp-proxy')
NETWORK = Kind('network')
PORT = Kind('port')
PORT_FORWARDING = Kind('port-forwarding')
PROJECT = Kind('project')
QOS_POLICY = Kind('qos-policy')
RBAC_POLICY = Kind('rbac-policy')
ROUTER = Kind('router')
SECURITY_GROUP = Kind('security-group')
SECURITY_GROUP_RULE = Kind('security-group-rule')
SEGMENT = Kind('segment')
SEGMENT_RANGE = Kind('segment-range')
SEGMENTATION_ID = Kind('segmentation-id')
SUBNET = Kind('subnet')
SUBNET_POOL = Kind('subnet-pool')
TABLE = Kind('table')
TRUNK = Kind('trunk')

# Neutron uses these names in plugin methods, policy rules and quotas.
NEUTRON_NAME: Mapping[str, str] = {
    ADDRESS_GROUP: 'address_group',
    FLOATING_IP: 'floatingip',
    LOCAL_IP: 'local_ip',
    NDP_PROXY: 'ndp_proxy',
    NETWORK: 'network',
    PORT: 'port',
    PORT_FORWARDING: 'floatingip_port_forwarding',
    RBAC_POLICY: 'rbac_policy',
    ROUTER: 'router',
    SECURITY_GROUP: 'security_group',
    SECURITY_GROUP_RULE: 'security_group_rule',
    SUBNET: 'subnet',
    SUBNET_POOL: 'subnetpool',
    TRUNK: 'trunk',
}
# Neutron uses these names for lists, and in the table ovn_revision_numbers.
NEUTRON_COLLECTION: Mapping[str, str] = {
    ADDRESS_GROUP: 'address_groups',
    FLOATING_IP: 'floatingips',
    LOCAL_IP: 'local_ips',
    NDP_PROXY: 'ndp_proxies',
    NETWORK: 'networks',
    PORT: 'ports',
    RBAC_POLICY: 'rbac_policies',
    ROUTER: 'routers',
    SECURITY_GROUP: 'security_groups',
    SECURITY_GROUP_RULE: 'security_group_rules',
    SUBNET: 'subnets',
    TRUNK: 'trunks',
}
_NOUNS: Mapping[str, str] = {
    ADDRESS_GROUP: 'address group',
    ADDRESS_SCOPE: 'address scope',
    FLOATING_IP: 'floating IP',
    LOCAL_IP: 'local IP',
    NDP_PROXY: 'NDP proxy',
    PORT_FORWARDING: 'port forwarding',
    QOS_POLICY: 'QoS policy',
    RBAC_POLICY: 'RBAC policy',
    SECURITY_GROUP: 'security group',
    SECURITY_GROUP_RULE: 'security group rule',
    SEGMENT_RANGE: 'segment range',
    SEGMENTATION_ID: 'segmentation id',
    SUBNET_POOL: 'subnet pool',
}


def noun(kind: str) -> str:
    """Return the words that a sentence uses for the kind."""
    return _NOUNS.get(kind, kind)


def of_finding(resource_type: str) -> Kind:
    """Return the kind that a finding's `resource_type` stands for.

    Two released checks store Neutron's name for a floating IP.
    """
    is_floating_ip = resource_type == NEUTRON_NAME[FLOATING_IP]
    return FLOATING_IP if is_floating_ip else Kind(resource_type)
