"""These steps remove all that a project has."""

from __future__ import annotations

from typing import Callable

from neutron_consistency.common import commands
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import attachments
from neutron_consistency.explain import networks
from neutron_consistency.explain import ports
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import router_users
from neutron_consistency.explain import routers
from neutron_consistency.explain import security_groups
from neutron_consistency.explain import usage
from neutron_consistency.explain.steps import Steps

_OWNED = 'The project owns it.'
# Each command takes a QoS policy from a table's rows, through these links.
_QOS_USERS = {
    commands.UNSET_NETWORK_QOS: (t.networks, x.network_qos),
    commands.UNSET_PORT_QOS: (t.ports, x.port_qos),
    commands.UNSET_FLOATING_IP_QOS: (t.floating_ips, x.floating_ip_qos),
    commands.UNSET_GATEWAY_QOS: (t.routers, x.gateway_qos),
}


def clear(steps: Steps, project_id: str) -> None:
    inventory, find = steps.inventory, steps.inventory.find
    own = text.parse_project(project_id)

    def is_anothers(item: answer.Item) -> bool:
        return text.parse_project(item.project_id or own) != own

    def delete_all(
        table: sql.Table, clear: Callable[[Steps, r.Resource], None]
    ) -> None:
        for resource in find(table.c.project_id, project_id):
            start = len(steps.items)
            clear(steps, resource)
            affected = steps.items[start:]
            others = {str(i.project_id) for i in affected if is_anothers(i)}
            names = text.listed(sorted(others), 3)
            why = f'{_OWNED} Others use it: {names}.' if others else _OWNED
            in_use = bool(others) or any(item.in_use for item in affected)
            steps.delete(resource, why, in_use)

    its_ports = inventory.ports_with(t.ports.c.project_id, project_id)
    ip = t.floating_ips.c
    ids = inventory.values(ip.floating_port_id, ip.project_id, project_id)
    for port in inventory.ports(ids):
        if port.floating_ip:
            router_users.delete_floating_ip(steps, port.floating_ip, _OWNED)
    delete_all(x.local_ips, attachments.clear_local_ip)
    for trunk in inventory.trunks(t.trunks.c.project_id, project_id):
        attachments.delete_trunk(steps, trunk)
    delete_all(t.routers, routers.clear)
    delete_all(t.networks, networks.clear_network)
    for port in ports.in_order(its_ports):
        ports.remove(steps, port)
    delete_all(t.subnets, networks.clear_subnet)
    delete_all(t.security_groups, security_groups.clear)
    delete_all(x.subnet_pools, _clear_pool)
    delete_all(x.address_scopes, _clear_scope)
    delete_all(x.qos_policies, _clear_policy)
    delete_all(x.address_groups, _clear_address_group)
    delete_all(x.meters, lambda steps, meter: None)
    _delete_quotas(steps, project_id)
    # Every step on another project's resource takes something from it.
    for index, item in enumerate(steps.items):
        if item.role == answer.BLOCKER and is_anothers(item):
            steps.items[index] = item._replace(in_use=True)


def _clear_pool(steps: Steps, pool: r.Resource) -> None:
    key = t.subnets.c.subnetpool_id
    for subnet in steps.inventory.subnets(key, pool.id):
        networks.clear_subnet(steps, subnet)
        steps.delete(subnet, f'It has its addresses from pool {pool.id}.')


def _clear_scope(steps: Steps, scope: r.Resource) -> None:
    key = x.subnet_pools.c.address_scope_id
    for pool in steps.inventory.find(key, scope.id):
        command = commands.UNSET_ADDRESS_SCOPE(pool.id)
        steps.block(pool, f'It is in address scope {scope.id}.', command)


def _clear_address_group(steps: Steps, group: r.Resource) -> None:
    key = x.address_group_rules.c.remote_address_group_id
    for rule, owner in steps.inventory.rules(key, group.id):
        if owner not in steps.gone:
            steps.delete(rule, f'It names address group {group.id}.')


def _clear_policy(steps: Steps, policy: r.Resource) -> None:
    for unset, (table, link) in _QOS_USERS.items():
        for user in steps.inventory.linked(table, link.c.policy_id, policy.id):
            why = f'It has QoS policy {policy.id}.'
            steps.block(user, why, unset(user.id))


def _delete_quotas(steps: Steps, project_id: str) -> None:
    if limits := sorted(usage.own_limits(steps, project_id).items()):
        listed = ', '.join(f'{name} {limit}' for name, limit in limits)
        steps.block(
            r.Resource('quota', project_id, None, project_id, None),
            f'The project has quotas of its own: {listed}. The command needs '
            'openstacksdk, because `openstack quota delete` fails for a '
            'project that Keystone no longer has.',
            commands.DELETE_QUOTA(project_id),
        )
