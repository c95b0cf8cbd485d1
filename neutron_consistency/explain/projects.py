"""The commands that remove all that a project has."""

from __future__ import annotations

import shlex

from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import attachments
from neutron_consistency.explain import floating_ips
from neutron_consistency.explain import networks
from neutron_consistency.explain import ports
from neutron_consistency.explain import records
from neutron_consistency.explain import related
from neutron_consistency.explain import routers
from neutron_consistency.explain import security_groups
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import item_of
from neutron_consistency.explain.steps import openstack

_OWNED = 'The project owns it.'
# `openstack quota delete` refuses a project that Keystone does not have.
_DELETE_QUOTA = (
    'import openstack, sys; '
    'openstack.connect().network.delete_quota(sys.argv[1])'
)
# A kind, its table, the table of its policies with its key there, and how
# the client removes the policy.
_QOS_USERS = (
    (
        'network',
        t.networks,
        x.network_qos,
        'network_id',
        'set --no-qos-policy',
    ),
    ('port', t.ports, x.port_qos, 'port_id', 'unset --qos-policy'),
    (
        'floating-ip',
        t.floating_ips,
        x.floating_ip_qos,
        'fip_id',
        'unset --qos-policy',
    ),
    ('router', t.routers, x.gateway_qos, 'router_id', 'unset --qos-policy'),
)


def clear(steps: Steps, project_id: str) -> None:
    def owned(table: sql.Table) -> list[records.Record]:
        return steps.reader.find(table.c.project_id, project_id)

    def others(used_by: list[records.Record]) -> str:
        return users.beyond_project(steps, used_by, project_id)

    its_ports = owned(t.ports)
    for floating_ip in owned(t.floating_ips):
        floating_ips.delete(steps, floating_ip, _OWNED)
    for local_ip in owned(x.local_ips):
        attachments.delete_local_ip(steps, local_ip)
    for trunk in owned(t.trunks):
        attachments.delete_trunk(steps, trunk)
    for router in owned(t.routers):
        note = others(_behind(router))
        routers.delete(steps, router, _OWNED + note, bool(note))
    for network in owned(t.networks):
        note = others(network.all(t.ports.c.network_id) + _routers_on(network))
        networks.clear_network(steps, network)
        _delete(steps, 'network', network, note)
    for port in ports.in_order(its_ports):
        ports.remove(steps, port)
    for subnet in owned(t.subnets):
        note = others(related.holders_of(subnet))
        networks.delete_subnet(steps, subnet, _OWNED + note, bool(note))
    for group in owned(t.security_groups):
        note = others(security_groups.members(group))
        security_groups.clear(steps, group)
        _delete(steps, 'security-group', group, note)
    for pool in owned(x.subnet_pools):
        _delete(steps, 'subnet-pool', pool, _clear_pool(steps, pool))
    for scope in owned(x.address_scopes):
        _delete(steps, 'address-scope', scope, _clear_scope(steps, scope))
    for policy in owned(x.qos_policies):
        note = _clear_policy(steps, policy)
        _delete(steps, 'qos-policy', policy, note, 'network qos policy')
    for address_group in owned(x.address_groups):
        note = _clear_address_group(steps, address_group)
        _delete(steps, 'address-group', address_group, note)
    for meter in owned(x.meters):
        _delete(steps, 'meter', meter, noun='network meter')
    if owned(t.quotas):
        _delete_quotas(steps, project_id, owned(t.quotas))
    _mark_others(steps, project_id)


def _mark_others(steps: Steps, project_id: str) -> None:
    """Every step on another project's resource takes something from it."""
    own = text.parse_project(project_id)
    for index, step in enumerate(steps.items):
        owner = text.parse_project(step.project_id or own)
        if step.role == answer.BLOCKER and owner != own:
            steps.items[index] = step._replace(in_use=True)


def _delete(
    steps: Steps,
    kind: str,
    record: records.Record,
    other_users: str = '',
    noun: str | None = None,
) -> None:
    steps.first('gone', record.id)
    command = openstack(f'{noun or kind.replace("-", " ")} delete', record.id)
    steps.block(kind, record, _OWNED + other_users, command, bool(other_users))


def _behind(router: records.Record) -> list[records.Record]:
    """The ports of the subnets that a router serves."""
    return [
        port
        for interface in related.ports_of(router, *terms.INTERFACE_OWNERS)
        for subnet in related.subnets_of(interface)
        for port in related.holders_of(subnet)
    ]


def _routers_on(network: records.Record) -> list[records.Record]:
    """Gateways and floating IPs have ports that name no project."""
    return [
        device
        for port in network.all(t.ports.c.network_id)
        for column in (
            t.routers.c.gw_port_id,
            t.floating_ips.c.floating_port_id,
        )
        for device in port.all(column)
    ]


def _left(steps: Steps, found: list[records.Record]) -> list[records.Record]:
    return [each for each in found if not steps.is_done('gone', each.id)]


def _note(others: list[records.Record]) -> str:
    return ' Other projects still use it.' if others else ''


def _clear_pool(steps: Steps, pool: records.Record) -> str:
    subnets = _left(steps, pool.all(t.subnets.c.subnetpool_id))
    for subnet in subnets:
        why = f'It has its addresses from subnet pool {pool.id}.'
        networks.delete_subnet(steps, subnet, why)
    return _note(subnets)


def _clear_scope(steps: Steps, scope: records.Record) -> str:
    pools = _left(steps, scope.all(x.subnet_pools.c.address_scope_id))
    for pool in pools:
        command = openstack('subnet pool set --no-address-scope', pool.id)
        why = f'It is in address scope {scope.id}.'
        steps.block('subnet-pool', pool, why, command)
    return _note(pools)


def _clear_address_group(steps: Steps, group: records.Record) -> str:
    rules = [
        rule
        for rule in group.all(x.address_group_rules.c.remote_address_group_id)
        if not steps.is_done('gone', rule.security_group_id)
    ]
    for rule in rules:
        command = openstack('security group rule delete', rule.id)
        why = f'It names address group {group.id}.'
        steps.block('security-group-rule', rule, why, command)
    return _note(rules)


def _clear_policy(steps: Steps, policy: records.Record) -> str:
    others = []
    for kind, table, policies, key, change in _QOS_USERS:
        links = policy.all(policies.c.policy_id)
        found = [link.parent(table, key) for link in links]
        for record in _left(steps, found):
            others.append(record)
            verb = f'{kind.replace("-", " ")} {change}'
            why = f'It has QoS policy {policy.id}.'
            steps.block(kind, record, why, openstack(verb, record.id))
    return _note(others)


def _delete_quotas(
    steps: Steps, project_id: str, quotas: list[records.Record]
) -> None:
    limits = ', '.join(sorted(f'{q.resource} {q.limit}' for q in quotas))
    step = item_of(
        'quota',
        quotas[0],
        f'The project has quotas of its own: {limits}. The command needs '
        'openstacksdk, because `openstack quota delete` fails for a project '
        'that Keystone no longer has.',
        key='project_id',
    )
    command = shlex.join(['python3', '-c', _DELETE_QUOTA, project_id])
    steps.items.append(step._replace(role=answer.BLOCKER, command=command))
