"""This module counts a subnet's addresses, and a project's use of quota."""

from __future__ import annotations

import collections

import sqlalchemy as sa

from neutron_consistency.common import ips
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import quota_usages
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import CommandLine
from neutron_consistency.explain import answer
from neutron_consistency.explain.steps import Steps

_QUOTAS = {**quota_usages.TRACKED, 'trunk': t.trunks}


def release_all(command_line: CommandLine, subnet_id: str) -> str:
    """Return the one command that releases all the leaks of a subnet."""
    return command_line(
        'repair',
        '--apply',
        '--wait',
        f'--check={answer.LEAKED}',
        f'--subnet={subnet_id}',
    )


def addresses(steps: Steps, subnet_id: str) -> None:
    def tell(name: str, what: str, *quoted: str) -> None:
        steps.inform('addresses', subnet_id, name, what, *quoted)

    pools = allocation_pools.of_subnets(steps.inventory.db, [subnet_id])[
        subnet_id
    ]
    size = allocation_pools.size(pools)
    tell('pools', f'{size} in the pools: {allocation_pools.describe(pools)}')

    held = {
        ips.number(address): port.device_owner
        for port in steps.inventory.holders(subnet_id)
        for each, address in port.addresses
        if each.id == subnet_id
    }
    for owner, count in collections.Counter(held.values()).most_common():
        who = f'ports of {owner}' if owner else 'ports with no owner'
        tell(owner or 'no owner', f'{count} held by {who}')

    leaked: set[int] = set()
    if steps.has_internal_ipam:
        reserved = steps.inventory.reserved(subnet_id) or ()
        leaked = set(map(ips.number, reserved)) - set(held)
    advice = command = ''
    if any(
        found.check == answer.LEAKED and not found.is_dismissed
        for found in steps.findings.values()
        if found.subnet_id == subnet_id
    ):
        command = release_all(steps.command_line, subnet_id)
        advice = f'. Release them with: {command}'
    tell('leaked', f'{len(leaked)} leaked{advice}', command)

    inside = allocation_pools.count_inside(pools, {*held, *leaked})
    outside = len(held) + len(leaked) - inside
    if outside:
        tell('outside', f'{outside} of these outside the pools')
    tell('free', f'{size - inside} free')


def quotas(steps: Steps, project_id: str) -> None:
    limits = own_limits(steps, project_id)
    for resource, table in _QUOTAS.items():
        count = sql.select(sa.func.count()).select_from(table)
        is_its = table.c.project_id == project_id
        used = steps.inventory.db.execute(count.where(is_its)).scalar()
        default = deployment.default_quota(steps.conf, resource)
        limit = limits.get(resource, default)
        of = f'of {limit}' if limit >= 0 else 'with no limit'
        what = f'{resource}: {used} used {of}'
        steps.inform('quota-usage', project_id, resource, what)


def own_limits(steps: Steps, project_id: str) -> dict[str, int]:
    rows = steps.inventory.rows(t.quotas.c.project_id, [project_id])
    return {row.resource: row.limit for row in rows[project_id.lower()]}
